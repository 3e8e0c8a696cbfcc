//go:build unix

package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// A team makes up the runs of a simulated suite. No two transcripts are alike.
type team struct {
	s          *Store
	rng        *rand.Rand
	evals      []suite.Eval
	transcript int // bytes
	runs       int
}

func newTeam(b *testing.B, evals, transcript int) *team {
	t := &team{s: newStore(b), rng: rand.New(rand.NewPCG(1, 1)), transcript: transcript}
	for i := range evals {
		t.evals = append(t.evals, suite.Eval{ID: fmt.Sprintf("runs-tests-before-done-%d", i), Fingerprint: fmt.Sprintf("%016x", t.rng.Uint64())})
	}
	return t
}

func (t *team) start(kind optimizer.Kind, base prompts.Version, at time.Time) optimizer.Run {
	t.runs++
	r := ended(t.runs, kind, base)
	r.Started, r.Updated = at, at
	check(t.s.Write(optimizer.Entry{Run: r, Versions: []optimizer.Node{{Version: base, At: at}}}))
	return r
}

// trials returns n trials, going round the evals from the first'th. One in ten fails.
func (t *team) trials(r optimizer.Run, version string, first, n int) []optimizer.Trial {
	list := make([]optimizer.Trial, n)
	for i := range list {
		e := t.evals[(first+i)%len(t.evals)]
		list[i] = optimizer.Trial{Run: r.ID, Version: version, Eval: e.ID, Fingerprint: e.Fingerprint, At: r.Started, Result: suite.Result{
			Outcome: suite.Pass, Usage: llm.Usage{Calls: 1, Input: 900, Output: t.rng.IntN(200)}, Duration: time.Duration(t.rng.IntN(1e9)),
			Transcript: suite.Transcript{Messages: []llm.Message{
				{Role: llm.User, Content: prose(t.rng, t.transcript/2)}, {Role: llm.Assistant, Content: prose(t.rng, t.transcript/2)},
			}},
		}}
		if t.rng.IntN(10) == 0 {
			list[i].Outcome, list[i].Reason = suite.Fail, prose(t.rng, 100)
		}
	}
	return list
}

func (t *team) play(r optimizer.Run, version string, n, perWrite int) {
	for first := 0; first < n; first += perWrite {
		check(t.s.Write(optimizer.Entry{Run: r, Trials: t.trials(r, version, first, min(perWrite, n-first))}))
	}
}

// fix spends 3,000 trials on ten candidates, and returns the last, which is accepted.
func (t *team) fix(base prompts.Version, at time.Time, perWrite int) (v prompts.Version) {
	r := t.start(optimizer.KindFix, base, at)
	r.Target = t.evals[0].ID
	report := gate.Report{Verdict: gate.Rejected, Evals: each(t.evals, func(e suite.Eval) gate.Measure {
		return gate.Measure{ID: e.ID, New: gate.Counts{Pass: 11}, Status: gate.Held}
	})}
	for n := 1; n <= 10; n++ {
		v = version(base.Text() + prose(t.rng, 100) + "\n")
		if n == 10 {
			report.Verdict = gate.Accepted
		}
		check(t.s.Write(optimizer.Entry{
			Run:      r,
			Versions: []optimizer.Node{{Version: v, Parent: base.ID, Why: prose(t.rng, 300), At: at}},
			Attempts: []optimizer.Attempt{{Run: r.ID, N: n, Target: r.Target, Base: base.ID, Candidate: v.ID, Report: report}},
		}))
		t.play(r, v.ID, 300, perWrite)
	}
	return v
}

// year is 1,000 trials a night and a fix a week, pruned as by default. In the
// last month, whose transcripts remain, trials come perWrite to a write.
func (t *team) year(perWrite int) (largest int64) {
	head := version(prose(t.rng, 10_000))
	for n := range 365 {
		size := 1000
		if n >= 335 {
			size = perWrite
		}
		t.play(t.start(optimizer.KindRun, head, day(n)), head.ID, 1000, size)
		if n%7 == 0 {
			head = t.fix(head, day(n), size)
		}
		largest = max(largest, must(os.Stat(t.s.path())).Size())
		must(t.s.Prune(day(n - 30)))
	}
	return largest
}

func used() (cpu time.Duration, peakMiB float64) {
	var u syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	peakMiB = float64(u.Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes
		peakMiB /= 1024
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), peakMiB
}

// The peak is the process's, so run this benchmark alone.
func BenchmarkWrite(b *testing.B) {
	const perWrite = 2500
	for _, c := range []struct{ trials, evals int }{{5000, 100}, {5000, 5000}, {50_000, 100}, {50_000, 5000}} {
		b.Run(fmt.Sprintf("%d-trials-%d-evals", c.trials, c.evals), func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				t := newTeam(b, c.evals, 100)
				r := t.start(optimizer.KindRun, version("a"), day(0))
				for first := 0; first < c.trials; first += perWrite {
					e := optimizer.Entry{Run: r, Trials: t.trials(r, r.Base, first, perWrite)}
					before, _ := used()
					ok(b, t.s.Write(e))
					after, _ := used()
					cpu += after - before
				}
			}
			_, peak := used()
			b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

func BenchmarkSizeOfAYear(b *testing.B) {
	for _, perWrite := range []int{1000, 2} {
		b.Run(fmt.Sprintf("%d-trials-a-write", perWrite), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(newTeam(b, 100, 2000).year(perWrite))/1e6, "MB")
			}
		})
	}
}

func BenchmarkReadAYearOf1000Evals(b *testing.B) {
	t := newTeam(b, 1000, 100)
	t.year(1000)
	s, eval, head := t.s, t.evals[0].ID, must(t.s.Head())
	for _, c := range []struct {
		name string
		read func()
	}{
		{"log", func() {
			s := must(Open(s.dir))
			must(s.Runs(20))
			changes := must(s.Lineage()).Changes
			for _, c := range changes[len(changes)-20:] {
				must(s.Version(c.ID))
				must(s.Tried(c.ID))
			}
		}},
		{"suite-30-days", func() { must(s.Trends(day(335))) }},
		{"eval-whole-year", func() { must(s.Series(eval)); must(s.Samples("", head, eval)) }},
		{"recall", func() { must(s.Recall(head, eval, t.evals)) }},
		{"prune-nothing", func() { must(s.Prune(day(0))) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.read()
			}
		})
	}
}
