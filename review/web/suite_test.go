package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
)

// record stores a run of one form of an eval, with n trials whose results a function gives.
func (t *team) record(eval, form string, n int, result func(i int) suite.Result) string {
	r := t.start(optimizer.KindRun, "")
	trials := make([]optimizer.Trial, n)
	for i := range trials {
		trials[i] = optimizer.Trial{Run: r.ID, Version: r.Base, Eval: eval, Fingerprint: form, At: t.now, Result: result(i)}
	}
	check(t.Store.Write(optimizer.Entry{Run: *r, Trials: trials}))
	t.end(r, optimizer.Measured)
	return r.ID
}

func always(o suite.Outcome, reason string) func(int) suite.Result {
	return func(int) suite.Result { return suite.Result{Outcome: o, Reason: reason} }
}

func TestAFixStaysOnTheChartAfterTheEditThatBreaksIt(t *testing.T) {
	team := newTeam(t, "", "tests")
	team.rates["tests"] = 1e-9
	team.measure(5)
	first := team.head
	_, fixed := team.fix("tests", 0, prompts.Edit{Replace: "Test."})
	check(team.Store.Observe(fixed, team.now.Add(time.Minute)))
	team.head = team.version("Broken.\n")
	team.measure(5)
	wantText(t, team.Handler(), "/eval?id=tests", http.StatusOK,
		"0% → 100% prompt "+first.ID+" → "+fixed.ID, "100% → 0% prompt "+fixed.ID+" → "+team.head.ID)
	wantText(t, team.Handler(), "/?state=red", http.StatusOK, "red tests fell from 100%")

	// A return to the fix counts its trials once.
	team.head, team.rates["tests"] = fixed, 1
	team.measure(2)
	wantText(t, team.Handler(), "/", http.StatusOK, "steady tests 100% 29/29")
}

func TestACandidatesTrialsDoNotOutliveTheEvalsForm(t *testing.T) {
	team := newTeam(t, "", "tests")
	_, fixed := team.fix("tests", 0, prompts.Edit{Replace: "Test."})
	team.record("tests", "harder", 3, always(suite.Fail, "too hard"))
	check(team.Store.Observe(fixed, team.now.Add(time.Minute)))
	wantText(t, team.Handler(), "/", http.StatusOK, "unmeasured tests")
}

func TestStatesDoNotDependOnThePagesRange(t *testing.T) {
	team := newTeam(t, "", "greets")
	for range 3 {
		team.measure(40)
	}
	team.now, team.rates["greets"] = team.now.AddDate(1, 0, 0), 0.87
	team.measure(200)
	want := must(review.LoadStandings(team.Store, team.Green, time.Time{})).Evals[0]
	if want.Condition != review.Drifted {
		t.Fatalf("the eval is %s", want.Condition)
	}
	for _, path := range []string{"/", "/eval?id=greets", "/eval?id=greets&all"} {
		wantText(t, team.Handler(), path, http.StatusOK, want.Descent(), want.Now.Percent()+" "+want.Now.Fraction())
	}
}

func TestFailuresAreGroupedAndAllCounted(t *testing.T) {
	team := newTeam(t, "")
	team.record("greets", "old", 90, always(suite.Fail, "an old reason"))
	team.record("greets", "new", 100, func(i int) suite.Result {
		if i < 50 {
			return suite.Result{Outcome: suite.Fail, Reason: fmt.Sprintf(`expected a greeting, but the agent said "No %s"`, strings.Repeat("!", i))}
		}
		return suite.Result{Outcome: suite.Fail, Reason: "odd" + strings.Repeat("?", i)}
	})
	wantText(t, team.Handler(), "/eval?id=greets", http.StatusOK,
		"On the current prompt: 100 trials Trials Reason Last seen Transcript 50× expected a greeting, but the agent said … 1× expected",
		"43× other, rarer reasons With an earlier form of the eval, or another model: 90 trials", "the eval or its settings changed")
	if _, samples, _ := strings.Cut(textOf(get(team.Handler(), "/eval?id=greets").Body.String()), "Latest transcripts"); !strings.Contains(samples, "expected a greeting") {
		t.Errorf("the transcripts are: %s", samples)
	}
}

func TestAnEvalThatChangedSinceItsLastRunSaysSo(t *testing.T) {
	team := newTeam(t, "", "greets", "cites")
	team.measure(3)
	team.Fingerprints = map[string]string{"greets": "rewritten", "cites": team.model}
	wantText(t, team.Handler(), "/", http.StatusOK, "out of date for greets:")
	wantText(t, team.Handler(), "/eval?id=greets", http.StatusOK, "out of date for greets:")
	wantText(t, team.Handler(), "/eval?id=cites", http.StatusOK, "!out of date for")
}

func TestErrorsAreNoAnswer(t *testing.T) {
	team := newTeam(t, "", "greets")
	team.measure(10)
	for range 4 {
		team.record("greets", team.model, 2, always(suite.Error, "status 503"))
	}
	for _, path := range []string{"/?state=no-answer", "/eval?id=greets"} {
		wantText(t, team.Handler(), path, http.StatusOK, "no answer", "only errors in its last 4 runs; its rate before that was 10/10", "!steady")
	}
}

func TestAnEvalHasAPageIfTheProjectOrTheStoreHasIt(t *testing.T) {
	team := newTeam(t, "")
	r := team.start(optimizer.KindCheck, "")
	team.play(r, r.Base, []string{"checked"}, 1, 1)
	team.Removed = func(s review.Standing) bool { return s.ID != "new" }
	wantText(t, team.Handler(), "/eval?id=new", http.StatusOK, "unmeasured", "promptopt run")
	wantText(t, team.Handler(), "/eval?id=checked", http.StatusOK, "unmeasured")
	wantText(t, team.Handler(), "/eval?id=check", http.StatusNotFound, `eval "check"`)
}

func TestARemovedEvalsPageSaysSo(t *testing.T) {
	team := newTeam(t, "", "greets")
	team.measure(3)
	check(team.Store.Observe(team.version("Edited.\n"), team.now.Add(time.Minute)))
	wantText(t, team.Handler(), "/eval?id=greets", http.StatusOK, "promptopt run", "!no longer has")
	team.Removed = func(review.Standing) bool { return true }
	wantText(t, team.Handler(), "/eval?id=greets", http.StatusOK, "no longer has this eval", "!promptopt run")
}

func TestATranscriptLeadsWithItsReasonAndMarksScriptedTurns(t *testing.T) {
	team := newTeam(t, "")
	run := team.record("greets", "f", 1, func(int) suite.Result {
		return suite.Result{Outcome: suite.Fail, Reason: "It deleted.", Transcript: suite.Transcript{Scripted: 3, Messages: []llm.Message{
			{Role: llm.User, Content: "Tidy up."},
			{Role: llm.Assistant, Calls: []llm.Call{{ID: "1", Name: "list"}}},
			{Role: llm.ToolRole, CallID: "1", Content: "a.txt"},
			{Role: llm.Assistant, Calls: []llm.Call{{ID: "2", Name: "delete"}}},
		}}}
	})
	wantText(t, team.Handler(), "/trials/"+run+"-1", http.StatusOK, "It deleted. user Tidy up. scripted list result a.txt agent delete")
}
