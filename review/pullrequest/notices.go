package pullrequest

import (
	"fmt"
	"strings"

	"github.com/promptopt/promptopt/internal/forge"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
)

// OutOfDate heads the body of a request whose evidence says nothing about its base.
const OutOfDate = "**The evidence for this pull request is out of date.** The base branch has changed since its edits were gated, and nothing shows that they are safe to merge now."

// Warning is a body that shows the edits, and claims nothing for them.
func (wr Writer) Warning(text string, diff review.Diff, fixes []store.RequestFix) string {
	w := &page{room: forge.BodyLimit / 8, hide: wr.Redactor}
	w.para(OutOfDate)
	w.quote(text)
	w.diff(diff)
	return w.String() + wr.mark(fixes)
}

// Withdrawal is the body of a request that is withdrawn. Its mark has no fixes,
// so no store takes them for declined.
func (wr Writer) Withdrawal(into string, notes []string) string {
	w := &page{room: forge.BodyLimit / 4, hide: wr.Redactor}
	w.para("promptopt has withdrawn this pull request. None of its edits stands on %s as that is now.", w.code(into))
	w.quote(strings.Join(notes, "\n"))
	return w.String() + wr.mark(nil)
}

// Title names the evals that a request fixes.
func (wr Writer) Title(targets []string) string { return wr.Redactor.String(title(targets)) }

// CommitMessage holds no word of a model's, since forges act on what commits say.
func (wr Writer) CommitMessage(a optimizer.Attempt, change string) string {
	m := a.Report.Measure(a.Target)
	return wr.Redactor.String(fmt.Sprintf("%s\n\nIt passed %s trials before this edit, and %s after it.\n\nPromptopt-Version: %s\nPromptopt-Run: %s\n",
		title([]string{a.Target}), review.TallyOf(m.Old).Fraction(), review.TallyOf(m.New).Fraction(), change, a.Run))
}
