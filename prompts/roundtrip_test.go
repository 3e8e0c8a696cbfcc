package prompts

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"
)

// awkward draws text made of what breaks out of strings.
var awkward = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "word", "n", "1", " ", "  ", "\t", "\n", "\n\n", `"`, `""`, `"""`, "'", "'''", "`", `\`, `\\`, "$", "{", "}", "${", "${evil()}", "{evil()}",
		"#", " #", ": ", "- ", ",", "]", "//", "/*", "%", "é", "😀", "\u2028", "\u0085", "\ufeff", "\x1b", `\u`, `\N{`, "---",
	}), 0, 5).Draw(t, "pieces"), "")
})

// mutate replaces a few stretches of text, none of them within an interpolation.
func mutate(t *rapid.T, s slot) string {
	text := s.Text
	for i, c := range s.code {
		text = strings.Replace(text, c, string(rune(0xE000+i)), 1)
	}
	runes := []rune(text)
	for range rapid.IntRange(1, 3).Draw(t, "changes") {
		i := rapid.IntRange(0, len(runes)).Draw(t, "at")
		j := i
		for drop := rapid.IntRange(0, 6).Draw(t, "drop"); j < min(i+drop, len(runes)) && (runes[j] < 0xE000 || runes[j] > 0xE0FF); {
			j++
		}
		runes = []rune(string(runes[:i]) + awkward.Draw(t, "add") + string(runes[j:]))
	}
	text = string(runes)
	for i, c := range s.code {
		text = strings.Replace(text, string(rune(0xE000+i)), c, 1)
	}
	return text
}

// roundTrip writes a drawn change to the file, and checks that it reads back.
// It returns false for a change that is refused, if mayRefuse.
func roundTrip(t *rapid.T, root string, spec Spec, content string, mayRefuse bool) (slot, bool) {
	if rapid.Bool().Draw(t, "crlf") {
		content = strings.ReplaceAll(content, "\n", "\r\n")
	}
	put(t, root, spec.File, content)
	source := NewSource([]Spec{spec})
	_, slots, err := source.open(root)
	if err != nil || len(slots) != 1 {
		t.Fatal(slots, err)
	}
	s := slots[0]
	s.Text = mutate(t, s)
	files, err := source.Render(root, New(s.Part))
	if err != nil {
		if !mayRefuse && !strings.HasPrefix(s.Text, "\ufeff") {
			t.Fatalf("%q: %v", s.Text, err)
		}
		return s, false
	}
	put(t, root, spec.File, string(files[spec.File]))
	if got, err := source.Read(root); !reflect.DeepEqual(got, New(s.Part)) {
		t.Fatalf("wrote %+v, read %+v, %v", s.Text, got, err)
	}
	return s, true
}

func TestTextRoundTrips(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		roundTrip(t, root, Spec{File: "a.md"}, "one\n\ntwo  \n", false)
		roundTrip(t, root, Spec{File: "a.md", Region: "s"}, "promptopt:begin s\none\ntwo\npromptopt:end", false)
	})
}

func TestScalarsRoundTrip(t *testing.T) {
	root := t.TempDir()
	for _, scalar := range []string{
		"Be kind. # c", "one two\n    three\n\n    four", "'it''s\n    so'", `"a\tb \x41\u00e9 \" \\"`, "\"a \\\n    b\n\n    c\"", `""`,
		"|\n    one\n\n      two\n    three  ", "|-\n    one\n", "|+\n    one\n", "|2\n      one\n    two", ">\n    one\n    two\n\n    three\n      four", "|", "!!str &x one two",
	} {
		rapid.Check(t, func(t *rapid.T) {
			s, _ := roundTrip(t, root, Spec{File: "a.yaml", Key: "é.b"}, "é:\n  a: 1\n  b: "+scalar+"\n  c: 2\n", false)
			var got map[string]map[string]any
			err := yaml.Unmarshal([]byte(get(t, root, "a.yaml")), &got)
			if want := map[string]any{"a": 1, "b": s.Text, "c": 2}; !strings.HasPrefix(s.Text, "\ufeff") && (len(got) != 1 || !reflect.DeepEqual(got["é"], want)) {
				t.Fatalf("got %q, %v", got, err)
			}
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		s, ok := roundTrip(t, root, Spec{File: "a.json", Key: "b"}, `{"é": "😀", "b": "a\n\ud83d\ude00\/ \"", "c": "2"}`, false)
		var got map[string]string
		err := json.Unmarshal([]byte(get(t, root, "a.json")), &got)
		if ok && !reflect.DeepEqual(got, map[string]string{"é": "😀", "b": s.Text, "c": "2"}) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

// TestLiteralsEvaluateToTheirText has each language itself evaluate the edited
// strings. Every interpolation in them comes to "X", and evil is not defined.
func TestLiteralsEvaluateToTheirText(t *testing.T) {
	for _, c := range []struct {
		file, command, head, item, foot string
		literals                        []string
	}{
		{"a.py", "python3 -W ignore", "import json\nv = 'X'\nall = []\n", "all.append(\n%s)\n", "print(json.dumps(all))\n", []string{
			`"a\n\"b\" \d \0 \101\xe9 {k}"`, "'''\\\none '' \"two\"\nthree'''", `"""say "a" ""b"" c"""`,
			"f\"\"\"a {v} {{b}} {dict(k='}X')['k'][1]:#<{1}}\n\"c\" \"\"\"", "'a ' # it's\n f\"{v} b\" + '''c'''", `"{0} {{b}}".format(v)`,
			`r"""a\n \" b"""`, `rf'\d{v}'`,
		}},
		{"a.js", "node", "const v = 'X', re = /[/`']/, half = 1 / 2, all = [];\n", "all.push(\n%s);\n", "console.log(JSON.stringify(all));\n", []string{
			"`a $ {b} \\` \\${c} ${v}\n${/[}`]/.test('}') ? `${v}` : '' /* } */} \\0 \\u{1F600}\\\n$`", `'it\'s \ud83d\ude00 \a\x41\0'`, "\"a\" + // it's\n `b${v}` + 'c'",
			"String.raw`a\\n ${v}`",
		}},
		{"a.go", "go run", "package main\nimport (\"encoding/json\"; \"os\")\nvar _ = '\"'\nvar all = []string{\n", "\"\" +\n%s\"\",\n", "}\nfunc main() { json.NewEncoder(os.Stdout).Encode(all) }\n", []string{
			"`a \\n \"b\"\nc` +", `"a\n\"b\" \101\u00e9" +`, "`a` + \"`\" + /* ` */ `b` +",
		}},
	} {
		t.Run(c.file, func(t *testing.T) {
			command := strings.Fields(c.command)
			if _, err := exec.LookPath(command[0]); err != nil {
				t.Skip(err)
			}
			root := t.TempDir()
			var items, want []string
			for _, literal := range c.literals {
				raw, written := strings.HasPrefix(literal, "r") || strings.HasPrefix(literal, "String.raw"), len(items)
				rapid.Check(t, func(t *rapid.T) {
					s, ok := roundTrip(t, root, Spec{File: c.file, Region: "s"}, c.head+fmt.Sprintf(c.item, inRegion(c.file, literal)), raw)
					if ok {
						for _, code := range s.code {
							s.Text = strings.Replace(s.Text, code, "X", 1)
						}
						f := file{text: get(t, root, c.file)}
						start, end, _ := f.region("s") // it has just been read back
						region := f.text[start:end]
						items, want = append(items, fmt.Sprintf(c.item, region)), append(want, s.Text)
					}
				})
				if len(items) == written {
					t.Fatalf("every edit of %s was refused", literal)
				}
			}
			put(t, root, c.file, c.head+strings.Join(items, "")+c.foot)
			for i, got := range evaluate(t, append(command, filepath.Join(root, c.file)), len(want)) {
				if got != want[i] {
					t.Fatalf("%s\ngot  %q\nwant %q", items[i], got, want[i])
				}
			}
		})
	}
}

func evaluate(t *testing.T, command []string, count int) []string {
	var stderr strings.Builder
	var values []string
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || json.Unmarshal(out, &values) != nil || len(values) != count {
		t.Fatalf("%v, %d values of %d: %.2000s", err, len(values), count, &stderr)
	}
	return values
}

// fuzzSlots checks that any file is read or refused, and that whatever is written reads back.
func fuzzSlots(f *testing.F, spec Spec, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, "\"'`${x}\\\n")
	}
	f.Fuzz(func(t *testing.T, content, added string) {
		before := file{name: spec.File, text: strings.ToValidUTF8(content, "")}
		slots, _ := spec.find(before)
		for i, s := range slots {
			if same, err := s.replace(before, s.Text); err == nil && spec.Key == "" && s.Text != "" && same.text != before.text {
				t.Fatalf("writing the same text gave %q", same.text)
			}
			after, err := s.replace(before, s.Text+added)
			if err != nil {
				continue
			}
			again, err := spec.find(after)
			if len(again) != len(slots) || again[i].Text != s.Text+added {
				t.Fatalf("wrote %q, and read %d parts: %v", after.text, len(again), err)
			}
		}
	})
}

func FuzzPython(f *testing.F) {
	fuzzSlots(f, Spec{File: "a.py", Region: "s"}, inRegion("a.py", `P = (f'''{a["b"]:{c}} {{\N{DASH}''' r"\"" "\1{}".format(1)), b'x'`))
}

func FuzzJavaScript(f *testing.F) {
	fuzzSlots(f, Spec{File: "a.ts", Region: "s"}, inRegion("a.ts", "p = `a${/}/.x(`${b}`)}\\u{41}` + '\\ud83d' /* ` */, String.raw`\\``"))
}

func FuzzGo(f *testing.F) {
	fuzzSlots(f, Spec{File: "a.go", Region: "s"}, inRegion("a.go", "p = `a` + \"\\xff\\n\", '\\''"))
}

func FuzzTextRegion(f *testing.F) {
	fuzzSlots(f, Spec{File: "a.md", Region: "s"}, "promptopt:begin s\r\na\n<!-- promptopt:end -->")
}

func FuzzScalars(f *testing.F) {
	fuzzSlots(f, Spec{File: "a.yaml", Key: "*"}, "a: |+\n  x\n\nb: >\n  y\n  z\nc: 'd''e'\nf: \"\\x41\\\n g\"\nh: &i j k\n", `["a\u00e9", "b"]`)
}

func FuzzKey(f *testing.F) {
	f.Add(`$.a[*]["b.c"]`)
	f.Fuzz(func(t *testing.T, key string) {
		slots, err := findKey(file{name: "a.yaml", text: "a: [{name: n, b.c: x}, {b.c: y}]"}, key)
		if (err == nil) == (len(slots) == 0) {
			t.Fatalf("%d slots, %v", len(slots), err)
		}
	})
}
