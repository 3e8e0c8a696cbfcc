package yamlfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func parse(t *testing.T, text string) Node {
	t.Helper()
	n, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return n
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestJSON(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: é\r\n")
	for text, want := range map[string]string{
		"z: 01234\na: 2024-01-02\nm: [1.10, .5, no, True, ~, '7', !!str 8, <b>]": `{"z":"01234","a":"2024-01-02","m":[1.10,0.5,"no",true,null,"7","8","<b>"]}`,
		"- &a {x: 1, y: 2}\n- {y: 3, <<: *a}\n- *a":                              `[{"x":1,"y":2},{"y":3,"x":1},{"x":1,"y":2}]`,
		"---\na: 1\n---\n- b\n- c\n---\n":                                        `[{"a":1},"b","c"]`,
		"\ufeffa: |\r\n  x\r\n  y\r\n":                                           `{"a":"x\ny\n"}`,
		"{\n\t\"a\": \"\\ud83d\\ude00\\/\",\n\t\"<<\": [1e3]\n}":                 `{"a":"😀/","<<":[1e3]}`,
		"# nothing\n": `null`,
		utf16:         `{"a":"é"}`,
	} {
		if got := string(parse(t, text).JSON()); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	if got, want := parse(t, "a: [1, x]").Value(), (map[string]any{"a": []any{1.0, "x"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestBadFiles(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := 1; i < 60; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string][]string{
		"a: 1\nb: 2\na: 3":              {"f.yaml:3:", "line 1"},
		"{\"a\": 1,\n\"a\": 2}":         {"f.yaml:2:", "line 1"},
		"a:\n\tb: 1":                    {"f.yaml:2:", "spaces"},
		"a: 1\nb: Note: this":           {"f.yaml:2:", "quotes"},
		"a: \"\\d+\"":                   {"f.yaml:1:", "single quotes"},
		"a: 'open\nb: 1\n":              {"line 1", "close the quote"},
		"a: {{name}}":                   {"f.yaml:1:", "quotes"},
		"a: *.go":                       {"f.yaml:1:", "quotes"},
		"a: !important thing":           {"f.yaml:1:", "tag"},
		"a: 1\nb: caf\xe9":              {"f.yaml:2:", "UTF-8"},
		"a: 1\nb: \x1b[0m":              {"f.yaml:2:", "control"},
		"```yaml\na: 1\n```":            {"f.yaml:1:", "code fence"},
		"a: 1\nb:\u00a02\nc: 3":         {"f.yaml:2:", "non-breaking"},
		"a: &a [*a]":                    {"own anchor"},
		string(bomb):                    {"limit of 64 MiB"},
		strings.Repeat("[", 1e6):        {"limit of 100"},
		strings.Repeat("1,\n", 250_001): {"limit of 500000 lines and commas"},
		strings.Repeat("- ", 200):       {"limit of 100"},
		strings.Repeat("x", 1<<24+1):    {"limit of 16 MiB"},
	} {
		_, err := Parse("f.yaml", []byte(text))
		wantError(t, err, want...)
	}
	_, err := Parse("f.json", []byte("{\n\"a\": 1,\n}"))
	wantError(t, err, "f.json:3:", "comma")
	if _, err := Read(filepath.Join(t.TempDir(), "no"), "no"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestLoader(t *testing.T) {
	type settings struct {
		ID          string
		Tags        []string
		Steps, Kept int
		Rate        *float64
		On          bool
		Wait        time.Duration
	}
	load := func(text string) (settings, error) {
		s, n := settings{Kept: 7}, parse(t, text)
		f, err := n.Fields("id", "tags", "steps", "kept", "rate", "on", "wait")
		return s, cmp.Or(err, n.Require("id"), f["id"].Into(&s.ID), f["tags"].Into(&s.Tags), f["steps"].Into(&s.Steps),
			f["kept"].Into(&s.Kept), f["rate"].Into(&s.Rate), f["on"].Into(&s.On), f["wait"].Into(&s.Wait))
	}
	got, err := load("id: 1.10\ntags: a\nsteps: 1_000\nkept:\nrate: 0\non: yes\nwait: 1m 30s")
	if want := (settings{"1.10", []string{"a"}, 1000, 7, new(0.0), true, 90 * time.Second}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		"id: a\nstesp:\n  - 1": `f.yaml:2: unknown key "stesp"; did you mean "steps"?`,
		"id: a\nsteps: 2.9":    `f.yaml:2: "steps" must be a whole number`,
		"id: a\nwait: 30":      "30s for seconds",
		"id: a\nrate: NaN":     "must be a number",
		"id: a\non: [1]":       "true or false, but is a list",
		"id: {a: b}":           "must be text",
		"tags: a":              `f.yaml:1: the key "id" is missing`,
		"id:a":                 "space after the colon",
	} {
		_, err := load(text)
		wantError(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &x [1, .5]\nb: {<<: {c: *x}}\n---\n- |\n  t\n", `{"a": [1, "\u00e9", null]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := Parse("f", data)
		if err != nil {
			return
		}
		if raw := n.JSON(); !json.Valid(raw) {
			t.Fatalf("%q gave invalid JSON %s", data, raw)
		}
	})
}
