package prompts

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestApply(t *testing.T) {
	base := New(Part{"p/a.md", "Be kind.\nBe brief.\n"}, Part{"t.json#[x].description", "aaa"})
	for _, c := range []struct {
		edits []Edit
		a, b  string
		err   string
	}{
		{edits: []Edit{{Find: "kind.\r\nBe", Replace: "warm, and"}}, a: "Be warm, and brief.\n", b: "aaa"},
		{edits: []Edit{{Replace: "New.\n"}}, a: "Be kind.\nBe brief.\n", b: "aaa\nNew."},
		{edits: []Edit{{File: "a.md", Replace: "New."}, {Find: "New", Replace: "Newer"}}, a: "Be kind.\nBe brief.\nNewer.\n", b: "aaa"},
		{edits: []Edit{{File: "t.json", Find: "aaa"}}, a: "Be kind.\nBe brief.\n"},
		{edits: []Edit{{Find: "Be", Replace: "x"}}, err: "in 2 places"},
		{edits: []Edit{{Find: "aa", Replace: "x"}}, err: "in 2 places"},
		{edits: []Edit{{Find: "kind. be", Replace: "x"}}, err: "spacing"},
		{edits: []Edit{{Replace: "x"}, {Find: "rude", Replace: "x"}}, err: `edit 2 of 2: the "find" text "rude" is not in the prompt`},
		{edits: []Edit{{File: "b.md", Replace: "x"}}, err: "one of: p/a.md, t.json#"},
		{edits: []Edit{{Find: "kind", Replace: "kind"}}, err: "changes nothing"},
		{edits: []Edit{{Replace: " \n"}}, err: "changes nothing"},
		{edits: []Edit{{Find: "kind", Replace: "warm"}, {Find: "warm", Replace: "kind"}}, err: "undo"},
		{err: "no edit"},
	} {
		got, err := base.Apply(c.edits)
		if c.err != "" {
			wantError(t, err, c.err)
		} else if want := New(Part{"p/a.md", c.a}, Part{"t.json#[x].description", c.b}); !reflect.DeepEqual(got, want) {
			t.Errorf("%+v: got %+v, %v", c.edits, got, err)
		}
	}
	if New(base.Parts...).ID != base.ID {
		t.Error("Apply changed its receiver")
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestLines(t *testing.T) {
	want := []Line{{Same, "a", 1, 1}, {Removed, "b", 2, 0}, {Added, "B", 0, 2}, {Same, "c", 3, 3}, {Added, "d", 0, 4}}
	if got := Lines("a\nb\nc", "a\nB\nc\nd"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestGitAppliesDiff(t *testing.T) {
	root := t.TempDir()
	line := rapid.SampledFrom([]string{"a", "b", "c", "", " ", "é😀", "-- x", "++ y", "@@", `\ No newline`})
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"p.md", "my prompt é.md"}).Draw(t, "name")
		lines := rapid.SliceOfN(line, 0, 40).Draw(t, "lines")
		before := strings.Join(lines, "\n")
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			i := rapid.IntRange(0, len(lines)).Draw(t, "at")
			lines = slices.Replace(lines, i, min(i+rapid.IntRange(0, 2).Draw(t, "drop"), len(lines)), rapid.SliceOfN(line, 0, 2).Draw(t, "add")...)
		}
		after := strings.Join(lines, "\n")
		patch := Diff(New(Part{name, before}), New(Part{name, after}))
		if (patch == "") != (before == after) {
			t.Fatalf("patch %q", patch)
		}
		put(t, root, name, before)
		git := exec.Command("git", "-c", "core.autocrlf=false", "apply", "--allow-empty", "--whitespace=nowarn")
		git.Dir, git.Stdin = root, strings.NewReader(patch)
		git.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(root))
		if out, err := git.CombinedOutput(); err != nil || get(t, root, name) != after {
			t.Fatalf("%v %s\n%s", err, out, patch)
		}
	})
}

func TestKept(t *testing.T) {
	got := Kept("a\n<!-- promptopt:keep -->\nb\nc\n<!-- promptopt:end-keep -->\nd\n# promptopt:keep\ne")
	if want := []string{"b\nc\n", "e"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
