package store

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/suite"
)

func TestReadingCreatesNothing(t *testing.T) {
	s := newStore(t)
	equal(t, "head", must(s.Head()), "")
	equal(t, "records", len(must(s.Runs(0)))+len(must(s.Lineage()).Changes)+len(must(s.Proposals(0)))+len(must(s.Trends(day(0)))), 0)
	equal(t, "ledger", must(s.Recall("base", "target", []suite.Eval{{ID: "a"}})).Ledger, optimizer.Ledger{})
	equal(t, "pruned", must(s.Prune(day(0))), Pruned{})
	equal(t, "lines exported", strings.Count(must(exported(s)), "\n"), 1)
	ok(t, s.Verify())
	if _, err := s.Run("r1"); !errors.Is(err, ErrNotFound) {
		t.Errorf("Run: %v", err)
	}
	if _, err := os.Stat(s.dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder was made: %v", err)
	}
}

func TestFolderIsPrivateAndIgnored(t *testing.T) {
	s := newStore(t)
	ok(t, s.Observe(version("a"), day(0)))
	equal(t, ".gitignore", string(must(os.ReadFile(filepath.Join(s.dir, ".gitignore")))), "*\n")
	if runtime.GOOS != "windows" {
		equal(t, "folder", must(os.Stat(s.dir)).Mode().Perm(), 0o700)
		equal(t, "file", must(os.Stat(s.path())).Mode().Perm(), 0o600)
	}
}

func TestEveryFieldComesBack(t *testing.T) {
	s, e := newStore(t), fullFix()
	ok(t, s.Write(e))
	checkFullFix(t, s)
}

func checkFullFix(t *testing.T, s *Store) {
	e := fullFix()
	equal(t, "run", must(s.Run("rf")), Run{Run: e.Run})
	for _, n := range e.Versions {
		equal(t, "version", must(s.Version(n.ID)), n)
	}
	equal(t, "attempts", must(s.Attempts("rf")), e.Attempts)
	equal(t, "tried", must(s.Tried(e.Attempts[0].Candidate)), e.Attempts[:1])
	equal(t, "proposals", must(s.Proposals(0)), e.Attempts[1:])
	m := must(s.Recall(e.Run.Base, "tests", []suite.Eval{{ID: "tests", Fingerprint: "f"}}))
	equal(t, "ledger", m.Ledger, *e.Ledger)
	equal(t, "recalled attempts", m.Attempts, e.Attempts)
	equal(t, "history", m.History["tests"].Counts, gate.Counts{Fail: 2, Error: 1, Skip: 1})
	failing := must(s.Samples("rf", "", "tests")).Failing
	equal(t, "sample", failing.Trial, e.Trials[0])
	equal(t, "trial", must(s.Trial(failing.ID)), *failing)
}

func TestAnEntryIsStoredWholeOrNotAtAll(t *testing.T) {
	s := newStore(t)
	ok(t, s.Write(night(0, version("a"), "a", "p")))
	before := must(exported(s))
	for name, spoil := range map[string]func(*optimizer.Entry){
		"unknown run":  func(e *optimizer.Entry) { e.Attempts[1].Run = "r404" },
		"wrong hash":   func(e *optimizer.Entry) { e.Versions[2].ID = "0123456789ab" },
		"id drawn too": func(e *optimizer.Entry) { *e = night(0, version("b"), "a", "p"); e.Run.Started = day(9) },
	} {
		e := fullFix()
		spoil(&e)
		if err := s.Write(e); err == nil || errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
		equal(t, name, must(exported(s)), before)
	}
}

func TestLaterRecordsReplaceEarlierOnes(t *testing.T) {
	s, e := newStore(t), fullFix()
	ok(t, s.Write(e))
	first := e.Versions[2]
	e.Versions[2].Why = "second thoughts"
	e.Attempts[1].Report.Verdict = gate.Undecided
	e.Ledger.Stakes, e.Ledger.Open = gate.Stakes{Target: 1, Guards: 5}, nil
	ok(t, s.Write(e))

	equal(t, "version", must(s.Version(first.ID)), first)
	equal(t, "proposals", must(s.Proposals(0)), nil)
	m := must(s.Recall(e.Run.Base, "tests", nil))
	equal(t, "attempts", m.Attempts, e.Attempts)
	equal(t, "stakes are never lowered", m.Ledger, optimizer.Ledger{Base: e.Run.Base, Target: "tests", Stakes: gate.Stakes{Target: 2, Guards: 5}})
}

func TestAnAcceptedCheckIsNoProposal(t *testing.T) {
	s, e := newStore(t), fullFix()
	e.Run.Kind = optimizer.KindCheck
	ok(t, s.Write(e))
	equal(t, "proposals", must(s.Proposals(0)), nil)
}

func TestPrefixes(t *testing.T) {
	s := newStore(t)
	for n := range 17 {
		ok(t, s.Write(night(n, version("a"), "a", "p")))
	}
	equal(t, "unique", must(s.Run("r000001")).ID, "r0000010")
	equal(t, "newest", each(must(s.Runs(2)), func(r Run) string { return r.ID }), []string{"r0000010", "r000000f"})
	if _, err := s.Run("r000000"); !errors.Is(err, ErrAmbiguous) || !strings.Contains(err.Error(), "r0000001, r0000002") {
		t.Errorf("several: %v", err)
	}
	for _, id := range []string{"", "zz", version("a").ID + "0"} {
		if _, err := s.Version(id); !errors.Is(err, ErrNotFound) {
			t.Errorf("version %q: %v", id, err)
		}
	}
	for _, id := range []string{"", "r0000001", "r0000001-2", "r0000001--1", "r0000001-x"} {
		if _, err := s.Trial(id); !errors.Is(err, ErrNotFound) {
			t.Errorf("trial %q: %v", id, err)
		}
	}
}

func TestTallyAndSamples(t *testing.T) {
	s, v := newStore(t), version("a")
	ok(t, s.Write(night(0, v, "a", "xyp")))
	ok(t, s.Write(night(0, v, "a", "eyp")))
	ok(t, s.Write(night(1, v, "a", "p")))

	tally := must(s.Tallies("r0000000"))[0]
	equal(t, "counts", tally.Counts, gate.Counts{Pass: 2, Fail: 3, Error: 1})
	equal(t, "tokens", tally.Usage.Tokens(), 60)
	equal(t, "time", tally.Duration, 6*time.Second)
	equal(t, "reasons", tally.Reasons, []Reason{
		{suite.Fail, "y", 2, "r0000000-2"}, {suite.Fail, "x", 1, "r0000000-1"}, {suite.Error, "e", 1, "r0000000-4"},
	})
	latest := must(s.Samples("", v.ID, "a"))
	equal(t, "latest of any run", []string{latest.Failing.ID, latest.Passing.ID}, []string{"r0000000-2", "r0000001-1"})
	equal(t, "failing in a run with none", must(s.Samples("r0000001", "", "a")).Failing, nil)
}

func TestReasonsAreBounded(t *testing.T) {
	s, e := newStore(t), night(0, version("a"), "a", strings.Repeat("e", 50)+"x")
	for i := range 50 {
		e.Trials[i].Reason = fmt.Sprint(i, strings.Repeat(" long", 1000))
	}
	ok(t, s.Write(e))
	tally := must(s.Tallies(e.Run.ID))[0]
	equal(t, "errors", tally.Error, 50)
	equal(t, "reasons", len(tally.Reasons), reasonsPerOutcome+2)
	equal(t, "the rest, as one pattern", tally.Reasons[0].Count, 50-reasonsPerOutcome)
	equal(t, "clipped", len(tally.Reasons[0].Text) < 2*reasonBytes, true)
	equal(t, "errors do not crowd out a failure", must(s.Samples(e.Run.ID, "", "a")).Failing.Reason, "x")
}

// However trials are cut into entries, and whatever their evals are called,
// each is counted once and can be read back.
func TestTalliesAgreeWithTrials(t *testing.T) {
	ok(t, flag.Set("rapid.seed", "1"))
	s, n := newStore(t), 0
	rapid.Check(t, func(rt *rapid.T) {
		n++
		r, want, total := ended(n, optimizer.KindRun, version("a")), map[string]gate.Counts{}, 0
		for range rapid.IntRange(1, 3).Draw(rt, "entries") {
			e := optimizer.Entry{Run: r}
			for range rapid.IntRange(0, 4).Draw(rt, "evals") {
				eval := rapid.StringMatching(`[a\x00ÿ]{0,2}`).Draw(rt, "eval")
				letters := rapid.StringMatching(`[px]{1,3}`).Draw(rt, "letters")
				e.Trials = append(e.Trials, played(r, version("a"), eval, letters)...)
				want[eval] = want[eval].Plus(gate.Counts{Pass: strings.Count(letters, "p"), Fail: strings.Count(letters, "x")})
				total += len(letters)
			}
			ok(t, s.Write(e))
		}
		tallied, read := map[string]gate.Counts{}, map[string]gate.Counts{}
		for _, tally := range must(s.Tallies(r.ID)) {
			tallied[tally.Eval] = tally.Counts
		}
		for i := range total {
			trial := must(s.Trial(trialID(r.ID, i+1)))
			one := map[suite.Outcome]gate.Counts{suite.Pass: {Pass: 1}, suite.Fail: {Fail: 1}}[trial.Outcome]
			read[trial.Eval] = read[trial.Eval].Plus(one)
		}
		if fmt.Sprint(tallied) != fmt.Sprint(want) || fmt.Sprint(read) != fmt.Sprint(want) {
			rt.Fatalf("tallied %v, read %v, want %v", tallied, read, want)
		}
	})
}

func TestRecall(t *testing.T) {
	s, parent, base := newStore(t), version("parent"), version("base")
	ok(t, s.Write(night(0, parent, "inherited", "px")))
	ok(t, s.Write(night(1, parent, "own", "xxx")))
	ok(t, s.Write(night(2, base, "inherited", "e")))
	ok(t, s.Write(night(3, base, "changed", "p")))
	ok(t, s.Write(night(4, base, "own", "xxx")))
	for n := range 3 {
		ok(t, s.Write(night(5+n, base, "own", strings.Repeat("p", 10))))
	}
	e := optimizer.Entry{Run: ended(9, optimizer.KindFix, base)}
	for n := range 300 {
		e.Attempts = append(e.Attempts, optimizer.Attempt{Run: e.Run.ID, N: n + 1, Target: "own"})
	}
	e.Attempts[299].Target = "owner"
	ok(t, s.Write(e))

	m := must(s.Recall(base.ID, "own", []suite.Eval{
		{ID: "own", Fingerprint: "f"}, {ID: "inherited", Fingerprint: "f"}, {ID: "changed", Fingerprint: "g"},
	}))
	equal(t, "evals", len(m.History), 2)
	equal(t, "own", m.History["own"].Counts, gate.Counts{Pass: 30})
	equal(t, "own time", m.History["own"].Duration, 30*time.Second)
	equal(t, "inherited", m.History["inherited"].Counts, gate.Counts{Pass: 1, Fail: 1})
	equal(t, "attempts", m.Attempts, e.Attempts[99:299])
}

func TestSeries(t *testing.T) {
	s, a, b := newStore(t), version("a"), version("b")
	fix, check := night(2, b, "one", "x"), night(3, b, "one", "p")
	fix.Run.Kind, check.Run.Kind = optimizer.KindFix, optimizer.KindCheck
	fix.Trials = append(fix.Trials, played(fix.Run, version("candidate"), "one", "ppp")...)
	for _, e := range []optimizer.Entry{night(0, a, "one", "pp"), night(1, a, "one2", "p"), fix, check} {
		ok(t, s.Write(e))
	}
	want := []Point{
		{"r0000000", optimizer.KindRun, day(0), a.ID, "simulated", "f", time.Time{}, gate.Counts{Pass: 2}, nil},
		{"r0000002", optimizer.KindFix, day(2), b.ID, "simulated", "f", time.Time{}, gate.Counts{Fail: 1}, nil},
	}
	equal(t, "trends", must(s.Trends(day(0)))["one"], want)
	equal(t, "trends since", must(s.Trends(day(2))), map[string][]Point{"one": want[1:]})
	want[1].Reasons = []Reason{{suite.Fail, "x", 1, must(s.Samples("r0000002", "", "one")).Failing.ID}}
	equal(t, "series", must(s.Series("one")), want)
}

func TestPruneKeepsCountsAndTheSamplesOfProposals(t *testing.T) {
	s, fix, v := newStore(t), fullFix(), version("a")
	going := night(4, v, "a", "p")
	going.Run.Ending = ""
	for _, e := range []optimizer.Entry{fix, night(3, v, "a", "px"), going, night(40, v, "a", "px")} {
		ok(t, s.Write(e))
	}
	butTrials := func() []string {
		return slices.DeleteFunc(strings.Split(must(exported(s)), "\n"), func(l string) bool { return strings.HasPrefix(l, `{"type":"trial"`) })
	}
	before := butTrials()

	equal(t, "pruned", must(s.Prune(day(10))), Pruned{Trials: len(fix.Trials) - 2 + 2})
	equal(t, "pruned again", must(s.Prune(day(10))), Pruned{})
	equal(t, "all but trials", butTrials(), before)
	checkFullFix(t, s)
	equal(t, "the candidate's sample", must(s.Samples("", fix.Run.Candidate, "tests")).Passing.Outcome, suite.Pass)
	equal(t, "an old night", must(s.Samples("r0000003", "", "a")), Samples{})
	equal(t, "a run that goes on", must(s.Trial("r0000004-1")).Outcome, suite.Pass)
	equal(t, "a recent night", must(s.Trial("r0000028-2")).Reason, "x")

	ok(t, s.Write(night(3, v, "a", "y")))
	equal(t, "numbers are not given twice", must(s.Trial("r0000003-3")).Reason, "y")
}

func TestPruneCompacts(t *testing.T) {
	s := newStore(t)
	ok(t, s.Write(fullFix()))
	ok(t, s.Write(bulky(3, 500)))
	before := must(os.Stat(s.path())).Size()
	pruned := must(s.Prune(day(10)))
	after := must(os.Stat(s.path())).Size()
	if after > before/4 || pruned.Freed != before-after {
		t.Errorf("%d bytes became %d, and Prune says %+v", before, after, pruned)
	}
	checkFullFix(t, s)
	ok(t, s.Write(night(11, version("later"), "a", "p")))
	equal(t, "runs", len(must(s.Runs(0))), 3)
}

// writer calls a function for each write.
type writer func()

func (w writer) Write(p []byte) (int, error) { w(); return len(p), nil }

func TestExportDoesNotHoldTheStore(t *testing.T) {
	s, writes := newStore(t), 0
	ok(t, s.Write(bulky(0, 20)))
	ok(t, s.Export(writer(func() { writes++; must(s.Prune(day(1))) })))
	if writes < 2 || writes >= 20 {
		t.Errorf("%d writes; the export should have gone on without the pruned trials", writes)
	}
}
