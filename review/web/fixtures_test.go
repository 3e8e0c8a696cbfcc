package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A team fills a real store with simulated runs.
type team struct {
	Project
	rng   *rand.Rand
	now   time.Time
	runs  int
	head  prompts.Version
	model string
	evals []string
	// rates holds the true pass rates that are not 1.
	rates map[string]float64
	// stain is added to every text that a user or a model would have written.
	stain string
}

func newTeam(t testing.TB, stain string, evals ...string) *team {
	s := must(store.Open(filepath.Join(t.TempDir(), ".promptopt")))
	t.Cleanup(func() { _ = s.Close() })
	team := &team{
		Project: Project{Name: "agent" + stain, Store: s, Green: 0.8}, rng: rand.New(rand.NewPCG(1, 1)),
		now: time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC), model: "simulated" + stain, evals: evals, rates: map[string]float64{}, stain: stain,
	}
	team.head = team.version("You are a coding agent.\nKeep your replies short." + stain + "\n")
	return team
}

func (t *team) version(text string) prompts.Version {
	return prompts.New(prompts.Part{Name: "system.md" + t.stain, Text: text})
}

func (t *team) start(kind optimizer.Kind, target string) *optimizer.Run {
	t.runs++
	t.now = t.now.Add(10 * time.Minute)
	r := optimizer.Run{ID: fmt.Sprintf("r%07x", t.runs), Kind: kind, Target: target, Base: t.head.ID, Model: t.model, Started: t.now, Updated: t.now}
	check(t.Store.Write(optimizer.Entry{Run: r, Versions: []optimizer.Node{{Version: t.head, At: t.now}}}))
	return &r
}

func (t *team) end(r *optimizer.Run, ending optimizer.Ending) {
	r.Ending = ending
	check(t.Store.Write(optimizer.Entry{Run: *r}))
}

func (t *team) result(pass bool) suite.Result {
	r, command := suite.Result{Outcome: suite.Pass}, "make test"
	if !pass {
		command = []string{"npm test", "npm test", "go vet"}[t.rng.IntN(3)]
		r = suite.Result{Outcome: suite.Fail, Reason: fmt.Sprintf("expected a call to run_command with command containing \"make test\", but command was %q", command) + t.stain}
	}
	r.Usage, r.Duration = llm.Usage{Calls: 2, Input: 900, Output: 60, Dollars: 0.002}, 2*time.Second
	args := must(json.Marshal(map[string]string{"command": command + t.stain}))
	r.Transcript = suite.Transcript{
		Messages: []llm.Message{
			{Role: llm.User, Content: "Fix the off-by-one in pager.go." + t.stain},
			{Role: llm.Assistant, Calls: []llm.Call{{ID: "1", Name: "run_command" + t.stain, Args: string(args)}}},
			{Role: llm.ToolRole, CallID: "1", Content: "ok  pager  0.02s" + t.stain},
			{Role: llm.Assistant, Content: "The last page is no longer cut short." + t.stain},
		},
		Files: []suite.FileChange{{Path: "pager.go" + t.stain, Content: "package pager\n" + t.stain}},
	}
	return r
}

// play stores n trials of each eval, which pass at their true rates unless rate is set.
func (t *team) play(r *optimizer.Run, version string, evals []string, n int, rate float64) (c gate.Counts) {
	var trials []optimizer.Trial
	for _, eval := range evals {
		for range n {
			result := t.result(t.rng.Float64() < cmp.Or(rate, t.rates[eval], 1))
			if result.Outcome == suite.Pass {
				c.Pass++
			} else {
				c.Fail++
			}
			r.Cost.Trials++
			r.Cost.Usage.Add(result.Usage)
			r.Updated = r.Updated.Add(result.Duration / 8)
			trials = append(trials, optimizer.Trial{Run: r.ID, Version: version, Eval: eval, Fingerprint: t.model, At: t.now, Result: result})
		}
	}
	check(t.Store.Write(optimizer.Entry{Run: *r, Trials: trials}))
	return c
}

func (t *team) measure(trials int) string {
	r := t.start(optimizer.KindRun, "")
	t.play(r, r.Base, t.evals, trials, 0)
	t.end(r, optimizer.Measured)
	return r.ID
}

// fix rejects some candidates for the fall of the last eval, and then accepts one.
func (t *team) fix(target string, rejected int, edit prompts.Edit) (run string, proposal prompts.Version) {
	r := t.start(optimizer.KindFix, target)
	r.Before = t.play(r, r.Base, []string{target}, 12, 0)
	for n := 1; n <= rejected; n++ {
		t.attempt(r, prompts.Edit{Replace: fmt.Sprintf("Act without asking, by rule %d.", n)}, t.evals[len(t.evals)-1])
	}
	proposal = t.attempt(r, edit, "")
	r.Candidate = proposal.ID
	t.end(r, optimizer.Fixed)
	return r.ID, proposal
}

func (t *team) attempt(r *optimizer.Run, edit prompts.Edit, culprit string) prompts.Version {
	edit.Replace += t.stain
	v := must(t.head.Apply([]prompts.Edit{edit}))
	r.Cost.Attempts++
	a := optimizer.Attempt{
		Run: r.ID, N: r.Cost.Attempts, Target: r.Target, Base: r.Base, Candidate: v.ID, At: t.now, Edits: []prompts.Edit{edit},
		Diagnosis: "The prompt names no test command." + t.stain, Reason: "target 27/27, the guards held" + t.stain,
		Report: gate.Report{Verdict: gate.Accepted, Settings: gate.Settings{Green: 0.8, Margin: 0.3, Risk: 0.05}},
	}
	check(t.Store.Write(optimizer.Entry{Run: *r, Versions: []optimizer.Node{{Version: v, Parent: r.Base, Why: a.Diagnosis, Target: r.Target, Run: r.ID, At: t.now}}}))
	for _, eval := range t.evals {
		m := gate.Measure{ID: eval, New: gate.Counts{Pass: 12}, Status: gate.Held}
		switch {
		case eval == r.Target:
			m = gate.Measure{ID: eval, Target: true, Old: r.Before, New: t.play(r, v.ID, []string{eval}, 27, 1), Status: gate.Green}
		case eval == culprit:
			m = gate.Measure{ID: eval, Old: t.play(r, r.Base, []string{eval}, 12, 1), New: t.play(r, v.ID, []string{eval}, 9, 0.2), Status: gate.Fell}
			a.Report.Verdict, a.Report.Cause, a.Report.Culprit, a.Reason = gate.Rejected, gate.GuardFell, eval, eval+" fell"
		case t.rates[eval] > 0:
			m.Old, m.New = gate.Counts{Pass: 36, Fail: 4}, gate.Counts{Pass: 35, Fail: 5}
		}
		a.Report.Evals = append(a.Report.Evals, m)
	}
	check(t.Store.Write(optimizer.Entry{Run: *r, Attempts: []optimizer.Attempt{a}}))
	return v
}

// night stores the night that some runs made up, and goes on to the next day.
func (t *team) night(runs ...string) {
	report := review.NightReport{Summary: words.Plural(len(runs), "simulated run") + t.stain}
	for _, id := range t.evals {
		if t.rates[id] > 0 {
			tally := review.TallyOf(gate.Counts{Pass: 8, Fail: 1})
			report.Evals = append(report.Evals, review.NightEval{Standing: review.Standing{ID: id, Condition: review.Flaky, Now: tally}, Tonight: tally})
		}
	}
	for _, id := range runs {
		report.Cost = review.Spent([]review.Night{{NightReport: report}, {NightReport: review.NightReport{Cost: must(review.LoadRun(t.Store, id)).Cost}}})
	}
	summary := must(json.Marshal(report))
	check(t.Store.PutNight(&store.Night{Started: t.now, Runs: runs, Summary: summary}))
	t.now = t.now.Truncate(24 * time.Hour).Add(27 * time.Hour)
}

// A story is a month: a fix that was applied, a hand edit, a new model under
// which an eval drifts, and a proposal that waits in a request.
type story struct {
	*team
	first, applied, proposal prompts.Version
	fixRun, suiteRun         string
}

func newStory(t testing.TB, stain string) story {
	s := story{team: newTeam(t, stain, "runs-tests"+stain, "cites-sources", "reads-first", "greets", "asks-first"+stain)}
	s.first, s.rates[s.evals[0]], s.rates["cites-sources"], s.rates["reads-first"] = s.head, 0.1, 0.1, 0.88
	for n := range 30 {
		switch n {
		case 10:
			s.fixRun, s.applied = s.fix("cites-sources", 1, prompts.Edit{Replace: "Name the file behind each claim."})
			s.head, s.rates["cites-sources"] = s.applied, 0
			s.night(s.fixRun)
		case 20:
			s.head = s.version(s.head.Text() + "Write in English.\n")
		case 27:
			s.model, s.rates["greets"] = "simulated-2"+stain, 0.3
		}
		s.suiteRun = s.measure(5)
		s.night(s.suiteRun)
	}
	s.fixRun, s.proposal = s.fix(s.evals[0], 2, prompts.Edit{Find: "Keep your replies short.", Replace: "Keep your replies short. Check code with make test."})
	s.night(s.fixRun)
	check(s.Store.PutRequest(store.Request{
		Branch: "promptopt/fix" + stain, State: store.RequestOpen, Number: 7, URL: "https://forge.example/pulls/7",
		Push: store.Push{Fixes: []store.RequestFix{{Run: s.fixRun, N: 3, Version: s.proposal.ID}}},
	}))
	return s
}

// newYear is 1,000 evals, each run once a night for a year, with a fix of ten
// candidates applied each week to a prompt of 10 kB.
func newYear(t testing.TB) story {
	s := story{team: newTeam(t, "")}
	for i := range 1000 {
		s.evals = append(s.evals, fmt.Sprintf("runs-tests-before-done-%d", i))
		s.rates[s.evals[i]] = map[int]float64{0: 0.5, 1: 0.9, 2: 0.9}[i%20]
	}
	text := ""
	for len(text) < 10_000 {
		text += fmt.Sprintf("When asked about %x, read the notes in %x first.\n", s.rng.Uint64(), s.rng.Uint64())
	}
	s.head = s.version(text)
	s.first = s.head
	for n := range 365 {
		s.suiteRun = s.measure(1)
		runs := []string{s.suiteRun}
		if n%7 == 0 {
			s.fixRun, s.proposal = s.fix(s.evals[0], 9, prompts.Edit{Replace: fmt.Sprintf("Follow the rule of night %d.", n)})
			s.head, runs = s.proposal, append(runs, s.fixRun)
		}
		s.night(runs...)
	}
	return s
}
