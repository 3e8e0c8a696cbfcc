package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

func TestMarkWords(t *testing.T) {
	for _, c := range [][3]string{
		{"Be very brief.", "Be  rather more brief.", "Be [very] brief.|Be  [rather more] brief."},
		{"one two three\nfour", "one new two\nthree four", "one two three|four|one [new] two|three four"},
		{"Be brief.", "Run the tests.", "Be brief.|Run the tests."},
		{"a", "a\nb", "a|b"},
	} {
		var lines []string
		for _, l := range MarkWords(prompts.Lines(c[0], c[1])) {
			var line strings.Builder
			for _, s := range l.Spans {
				if s.Changed {
					s.Text = "[" + s.Text + "]"
				}
				line.WriteString(s.Text)
			}
			lines = append(lines, line.String())
		}
		if got := strings.Join(lines, "|"); got != c[2] {
			t.Errorf("got %q, want %q", got, c[2])
		}
	}
}

func TestSpansAddUpToTheirLine(t *testing.T) {
	text := rapid.StringOf(rapid.SampledFrom([]rune("ab  \n\t\u00A0é")))
	for seed := range 500 {
		for _, l := range MarkWords(prompts.Lines(text.Example(seed), text.Example(seed+1))) {
			var whole strings.Builder
			for _, s := range l.Spans {
				whole.WriteString(s.Text)
			}
			if whole.String() != l.Text {
				t.Fatalf("%+v", l)
			}
		}
	}
}

func TestTurnsPairCallsWithResults(t *testing.T) {
	var got []string
	for _, turn := range Turns(suite.Transcript{Messages: []llm.Message{
		{Role: llm.Assistant, Calls: []llm.Call{{Name: "write", Args: `{"z": "a\nb", "a": [1]}`}, {Name: "run", Args: `{"cut`}, {ID: "3", Name: "ask"}}},
		{Role: llm.ToolRole, Content: "first"},
		{Role: llm.ToolRole, Content: "second"},
		{Role: llm.ToolRole, Content: "stray", CallID: "9"},
	}}) {
		got = append(got, string(turn.Role)+" "+turn.Text)
		for _, c := range turn.Calls {
			result := "unanswered"
			if c.Result != nil {
				result = *c.Result
			}
			got = append(got, fmt.Sprint(c.Name, c.Args, result))
		}
	}
	if want := []string{"assistant ", "write[{z a\nb} {a [1]}]first", `run[{ {"cut}]second`, "ask[]unanswered", "tool stray"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimit(t *testing.T) {
	c := judged(gate.Accepted,
		gate.Measure{ID: "t", Target: true}, gate.Measure{ID: "unmeasured"}, gate.Measure{ID: "critical", Critical: true},
		gate.Measure{ID: "half", Old: gate.Counts{Pass: 5, Fail: 5}}, gate.Measure{ID: "none", Old: gate.Counts{Fail: 5}})
	for _, e := range c.Evals {
		want := map[string]string{"t": "80%", "unmeasured": "70%", "critical": "90%", "half": "20%", "none": "0%"}[e.ID]
		if got := Percent(c.Limit(e)); got != want {
			t.Errorf("%s is held to %s, want %s", e.ID, got, want)
		}
	}
}
