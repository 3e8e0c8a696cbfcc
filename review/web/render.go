package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"strings"
	"sync"
	"time"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/review"
)

//go:embed assets templates
var files embed.FS

// served and standalone are the templates, with links to other pages and without.
var (
	served     = sync.OnceValue(func() *template.Template { return parse(true) })
	standalone = sync.OnceValue(func() *template.Template { return parse(false) })
)

func parse(links bool) *template.Template {
	t := template.New("")
	t.Funcs(template.FuncMap{
		"links": func() bool { return links },
		"body": func(p page) (template.HTML, error) {
			html, err := render(t, p.template, p.Data)
			return template.HTML(html), err
		},
		"line": review.Line, "visible": review.Visible, "prose": prose,
		"count": words.Plural, "number": number, "percent": review.Percent, "duration": review.Duration,
		"marked": review.MarkWords, "turns": review.Turns, "tally": review.TallyOf,
		"requestState": review.RequestState, "fewer": func(a, b int) int { return min(a, b) },
		"badge": badgeOf, "when": when, "day": day, "size": size,
		"interval": interval, "comparison": comparison, "sparkline": sparkline,
	})
	return template.Must(t.ParseFS(files, "templates/*.html"))
}

func render(t *template.Template, name string, data any) ([]byte, error) {
	var b bytes.Buffer
	err := t.ExecuteTemplate(&b, name, data)
	return b.Bytes(), err
}

func prose(text string) string { return strings.TrimRight(review.Plain(text), "\n") }

func number(n int) string {
	digits, _, _ := strings.Cut(words.Plural(n, ""), " ")
	return digits
}

func when(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }
func day(t time.Time) string  { return t.Local().Format(time.DateOnly) }

type diffSize struct{ Added, Removed int }

func size(d review.Diff) diffSize {
	added, removed := d.Lines()
	return diffSize{added, removed}
}

// A badge shows a state by a word, a sign and a colour, so that any one will do.
type badge struct{ Word, Sign, Tone string }

// badgeOf takes any of the model's states, endings, verdicts and outcomes.
func badgeOf(state any) badge {
	word := cmp.Or(strings.ReplaceAll(fmt.Sprint(state), "-", " "), "not settled")
	switch word {
	case "steady", "pass", "green", "held", "fixed", "already green", "accepted", "applied", "merged", "merged beside another change", "ended":
		return badge{word, "✓", "good"}
	case "improved":
		return badge{word, "↑", "good"}
	case "red", "fail", "not fixed", "regressed", "rejected", "refused", "failed", "not started":
		return badge{word, "✕", "bad"}
	case "fell":
		return badge{word, "↓", "bad"}
	case "drifted":
		return badge{word, "↓", "drift"}
	case "eroded":
		return badge{word, "↘", "warn"}
	case "flaky":
		return badge{word, "≈", "warn"}
	case "error", "no answer", "killed", "stopped", "applied unproven":
		return badge{word, "!", "warn"}
	case "undecided", "stale":
		return badge{word, "?", "warn"}
	case "proposed", "open":
		return badge{word, "◆", "info"}
	case "reverted", "revert":
		return badge{word, "↩", "mute"}
	case "running":
		return badge{word, "●", "info busy"}
	}
	return badge{word, "○", "mute"}
}
