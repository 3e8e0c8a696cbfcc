package publish

import (
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/forge/forgetest"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review/pullrequest"
	"github.com/promptopt/promptopt/store"
)

const claim = "trials before this edit"

func (w *world) wantBody(warned bool, words string) {
	w.t.Helper()
	body := w.server.Pulls()[0].Body
	if m, _ := pullrequest.ReadMark(body); strings.HasPrefix(body, pullrequest.OutOfDate) != warned || strings.Contains(body, claim) == warned || len(m.Fixes) == 0 ||
		!strings.Contains(strings.Join(strings.Fields(body), " "), words) {
		w.t.Errorf("want a warning: %v, and %q, in\n%s", warned, words, body)
	}
}

// review adds a reviewer's commit to a branch, and returns it.
func (w *world) review(branch string) string {
	w.git("fetch", "origin")
	w.git("switch", branch)
	w.pushFile(branch, "notes", "Mine.")
	defer w.git("switch", "main")
	return w.git("rev-parse", "HEAD")
}

func TestAChangedSetupIsGatedAgainOnce(t *testing.T) {
	const both, onlyB = "Fix b in the prompt\nFix a in the prompt", "Fix b in the prompt"
	type fates = map[string]optimizer.Ending
	for name, c := range map[string]struct {
		reviewed, warned bool
		fates            fates
		words, commits   string
	}{
		"all holds":                 {commits: both},
		"one is rejected":           {fates: fates{"a": optimizer.NotFixed}, words: "a was dropped: it is now rejected (g fell)", commits: onlyB},
		"the whole is rejected":     {fates: fates{"": optimizer.Regressed}, words: "b was left out", commits: "Fix a in the prompt"},
		"one is undecided":          {fates: fates{"b": optimizer.Unsettled}, warned: true, words: "b is now undecided", commits: both},
		"reviewed, all holds":       {reviewed: true, commits: both},
		"reviewed, one is rejected": {reviewed: true, fates: fates{"b": optimizer.NotFixed}, warned: true, words: "b no longer stands: it is now rejected (g fell)", commits: both},
		"reviewed, one is needless": {reviewed: true, fates: fates{"a": optimizer.AlreadyGreen}, warned: true, words: "green without it", commits: both},
		"reviewed, the whole fails": {reviewed: true, fates: fates{"": optimizer.Regressed}, warned: true, words: "the whole is rejected", commits: both},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r := must(w.publish(w.add(w.add(w.stack(), "a"), "b")))
			tip := ""
			if c.reviewed {
				tip, c.commits = w.review(r.Branch), "By hand\n"+c.commits
			}
			w.setup, w.fates = "new", c.fates
			s := w.stack()
			w.wantBody(true, "not been gated again yet")
			must(w.publish(s))
			runs, body := w.runs, w.server.Pulls()[0].Body
			s = w.stack()
			if r := must(w.publish(s)); r.Action != Nothing || (s.Blocked != "") != c.warned || w.runs != runs || w.server.Pulls()[0].Body != body {
				t.Errorf("the same setup took %d more runs, for %+v", w.runs-runs, r)
			}
			w.wantBody(c.warned, c.words)
			if strings.Contains(body, "r0000001") {
				t.Errorf("the old evidence is in\n%s", body)
			}
			w.want(w.server.Pulls()[0].Title, c.commits)
			if c.reviewed && w.git("rev-parse", "origin/"+r.Branch) != tip {
				t.Error("the reviewer's branch has moved")
			}
		})
	}
}

func TestEvidenceComesBackWithItsSetup(t *testing.T) {
	w := newWorld(t)
	must(w.publish(w.add(w.stack(), "a")))
	w.setup, w.spent = "new", true
	must(w.publish(w.stack()))
	w.wantBody(true, "the budget ended")
	w.setup = ""
	must(w.publish(w.stack()))
	w.wantBody(false, "r0000001")
}

func TestAFixIsAddedToAReviewersBranchThatStillHolds(t *testing.T) {
	w := newWorld(t)
	w.review(must(w.publish(w.add(w.stack(), "a"))).Branch)
	w.setup = "new"
	s := w.stack()
	if err := s.Restack(t.Context(), w); err != nil {
		t.Fatal(err)
	}
	must(w.publish(w.add(s, "b")))
	w.want("Fix a and b in the prompt", "Fix b in the prompt\nBy hand\nFix a in the prompt")
	w.wantBody(false, "All together")
}

func TestAWarningThatIsNotWrittenIsTriedAgain(t *testing.T) {
	w := newWorld(t)
	must(w.publish(w.add(w.stack(), "a")))
	w.pushFile("main", "promptopt.yaml", "broken")
	base := must(w.Checkout(t.Context()))
	defer base.Close()
	w.server.Fail(forgetest.Fault{Method: "PATCH", Status: 403})
	if w.WarnUntested(t.Context(), base) == nil || w.WarnUntested(t.Context(), base) != nil {
		t.Fatal("want one failure")
	}
	w.wantBody(true, "could not be run")
}

func TestRequestsThatAreNotGatedHereAreWarnedToo(t *testing.T) {
	w := newWorld(t)
	w.Separate, w.setup = "a", "old"
	must(w.publish(w.add(w.stack(), "a")))
	body := w.server.Pulls()[0].Body
	own := w.Store

	w.Store, w.Separate, w.setup = must(store.Open(t.TempDir())), "", "new"
	if w.stack(); w.server.Pulls()[0].Body != body {
		t.Error("another machine's settings changed the body")
	}
	w.pushFile("main", "evals.yaml", "More.")
	w.stack()
	w.stack()
	if got := w.server.Pulls()[0].Body; strings.Count(got, pullrequest.OutOfDate) != 1 || !strings.HasSuffix(got, body) {
		t.Errorf("from another store, the body is\n%s", got)
	}
	w.setup = "old"
	if w.stack(); w.server.Pulls()[0].Body != body {
		t.Error("the heading stayed")
	}

	w.Store, w.setup = own, "new"
	w.stack()
	w.wantBody(true, "not been gated")
	if m, _ := pullrequest.ReadMark(w.server.Pulls()[0].Body); m.Separate != "a" {
		t.Errorf("the mark is %+v", m)
	}
}
