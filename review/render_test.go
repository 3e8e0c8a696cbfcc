package review

import (
	"encoding/xml"
	"html"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
)

// runWith has s wherever a user's or a model's text can stand.
func runWith(s string) Run {
	c := judged(gate.Rejected, gate.Measure{ID: s, Status: gate.Fell}, held("a"))
	c.Diff = DiffOf(version("a\n"), version(s+"\n"))
	return Run{ID: "r1", Kind: optimizer.KindCheck, Ending: optimizer.Regressed, Model: s, Summary: s, Why: s, Notes: []string{s}, Candidate: c}
}

// structure counts each kind of node, but text, that a Markdown parser finds.
func structure(markdown string) map[string]int {
	kinds := map[string]int{}
	doc := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader([]byte(markdown)))
	_ = ast.Walk(doc, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && n.Kind() != ast.KindText {
			kinds[n.Kind().String()]++
		}
		return ast.WalkContinue, nil
	})
	return kinds
}

func TestTextStaysText(t *testing.T) {
	pieces := []string{
		"`", "```", "~~~", "\n", "\r", " ", "|", "\\", "*", "_", "# ", "- ", "+ ", "1. ", "2) ", "> ", "[a](b)", "![", "[ ] ", "<b>", "</details>", "&amp;",
		"http://example.com", "www.example.com", "a@example.com", "---", "===", "\x1b[31m", "\x00", "\xff", "\u202E", "]]>", "x",
	}
	want, random := structure(runWith("x").Markdown()), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		picks := make([]string, 1+random.IntN(4))
		for i := range picks {
			picks[i] = pieces[random.IntN(len(pieces))]
		}
		s := strings.Join(picks, "")
		r := runWith(s + " x")
		markdown := r.Markdown()
		if got := structure(markdown); !maps.Equal(got, want) || strings.ContainsAny(markdown, "\x1b\x00\r\u202E") {
			t.Fatalf("%q gives %v, want %v:\n%s", s, got, want, markdown)
		}
		out, err := r.JUnit()
		var parsed struct {
			Suite junitSuite `xml:"testsuite"`
		}
		if err != nil || xml.Unmarshal(out, &parsed) != nil || len(parsed.Suite.Cases) != 3 || parsed.Suite.Failures != 2 {
			t.Fatalf("%q gives %v:\n%s", s, err, out)
		}
	}
}

func TestProseMentionsNobody(t *testing.T) {
	if got := html.UnescapeString(prose("/merge @all #12 !3 :tada:")); regexp.MustCompile(`^/|[@#!:]\w`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}
