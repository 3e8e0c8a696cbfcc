package optimizer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer/gate"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
)

// EvidenceLifetime is how long a later run may go on from an earlier one's trials.
// Models drift under one name.
const EvidenceLifetime = 72 * time.Hour

// A search is a run that puts candidates through the gate, against one base.
type search struct {
	*session
	base prompts.Version
	// evals are the targets and guards, and oldEvals the same as they are on the base.
	evals, oldEvals []suite.Eval
	setup           string
	memory          Memory
	stakes          gate.Stakes
	place           place
	// gate is that of place.Candidate.
	gate     *gate.Gate
	attempts []Attempt
	versions map[string]prompts.Version
	// confirm, if set, may turn an acceptance into no verdict.
	confirm func(gate.Report) error
}

// A place is where a search has got to. The ledger keeps it, as JSON, for a
// rerun. One that a rerun cannot use is dropped: that costs trials, but never
// the risk that was spent.
type place struct {
	Format int       `json:"format"`
	Setup  string    `json:"setup"`
	Since  time.Time `json:"since"`
	// Old is the fresh trials on the base, in the order of the evals.
	Old []gate.Counts `json:"old"`
	// Failing and Passing are some of the target's, for the rewriter.
	Failing   []suite.Result `json:"failing,omitempty"`
	Passing   []suite.Result `json:"passing,omitempty"`
	Candidate *candidate     `json:"candidate,omitempty"`
	State     gate.State     `json:"state,omitzero"`
}

const placeFormat = 1

// A candidate is a version with the edit that gave it.
type candidate struct {
	Version   prompts.Version `json:"version"`
	Diagnosis string          `json:"diagnosis,omitempty"`
	Edits     []prompts.Edit  `json:"edits,omitempty"`
}

// Setup is a hash of all but the prompt that a verdict rests on.
func (o *Optimizer) Setup() string { return setupOf(o.Gate, o.Evals) }

func setupOf(settings gate.Settings, evals []suite.Eval) string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%+v", settings)
	for _, e := range evals {
		_, _ = fmt.Fprintf(h, "\n%q %s %t", e.ID, e.Fingerprint, e.Critical)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

func isTarget(e suite.Eval, target string) bool {
	return target != "" && (e.ID == target || e.HoldoutOf == target)
}

// lineUp lists the target, its holdouts, and then the guards, among which are
// the holdouts of the other evals.
func lineUp(evals []suite.Eval, target string) []suite.Eval {
	var first, holdouts, guards []suite.Eval
	for _, e := range evals {
		switch {
		case e.ID == target:
			first = append(first, e)
		case isTarget(e, target):
			holdouts = append(holdouts, e)
		default:
			guards = append(guards, e)
		}
	}
	return slices.Concat(first, holdouts, guards)
}

// open recalls the ledger of this name, and takes up its place if that still holds.
func (s *search) open(name string) (err error) {
	if s.memory, err = s.Journal.Recall(s.base.ID, name, s.oldEvals); err != nil {
		return err
	}
	s.stakes, s.versions = s.memory.Ledger.Stakes, map[string]prompts.Version{}
	p := &s.place
	if json.Unmarshal(s.memory.Ledger.Open, p) != nil || p.Format != placeFormat || p.Setup != s.setup || s.now().Sub(p.Since) > EvidenceLifetime {
		*p = place{Format: placeFormat, Setup: s.setup, Since: s.now(), Old: make([]gate.Counts, len(s.evals))}
	}
	s.atStake = func() bool { return s.gate != nil && s.gate.Staked() }
	s.ledger = func() (*Ledger, error) {
		l := &Ledger{Base: s.base.ID, Target: name, Stakes: s.stakes}
		if s.gate != nil {
			p.State = s.gate.State()
		}
		var err error
		if s.run.Ending == "" || s.run.Ending == Stopped || s.run.Ending == Unsettled {
			l.Open, err = json.Marshal(p)
		}
		return l, err
	}
	return nil
}

// gateEvals describes the evals to a gate, with this run's trials of the base.
func (s *search) gateEvals() []gate.Eval {
	fell := map[string]bool{}
	for _, a := range slices.Concat(s.memory.Attempts, s.attempts) {
		fell[a.Report.Culprit] = true
	}
	evals := make([]gate.Eval, len(s.evals))
	for i, e := range s.evals {
		old := s.place.Old[i]
		old.Error = 0 // errors are weighed against the candidate's, from the same time
		evals[i] = gate.Eval{
			ID: e.ID, Target: isTarget(e, s.run.Target), Critical: e.Critical,
			Fragile: fell[e.ID], History: s.memory.History[s.oldEvals[i].ID].Counts, Known: [2]gate.Counts{gate.Old: old},
		}
	}
	return evals
}

// A hearing is one version's trials at a gate.
type hearing struct {
	gate    *gate.Gate
	version prompts.Version
	// swapped puts the base on the gate's New side, and the version on its Old.
	swapped bool
	// failures holds, by eval id, the version's latest failing trial.
	failures map[string]suite.Result
	// broken is set when the version does not build.
	broken *suite.Result
	fault  error
}

func newHearing(g *gate.Gate, v prompts.Version) *hearing {
	return &hearing{gate: g, version: v, failures: map[string]suite.Result{}}
}

// hear gives a gate its trials until it is done, or until enough says so.
func (s *search) hear(ctx context.Context, h *hearing, enough func() bool) error {
	take := func(t gate.Trial) bool {
		onBase := (t.Side == gate.Old) != h.swapped
		e, v := s.evals[t.Eval], h.version
		if onBase {
			e, v = s.oldEvals[t.Eval], s.base
		}
		return s.start(e, v, func(r suite.Result) {
			h.gate.Record(t, counts(r))
			switch {
			case onBase && r.Outcome == suite.Unbuildable:
				h.fault = unbuildable(r)
			case onBase:
				s.place.Old[t.Eval] = s.place.Old[t.Eval].Plus(counts(r))
			case r.Outcome == suite.Unbuildable:
				h.broken = &r
			case r.Outcome == suite.Fail:
				h.failures[e.ID] = r
			}
		})
	}
	err := s.drive(ctx, func() {
		h.gate.Fill(s.full, take)
		if s.Pool.Spare() {
			h.gate.Pad(func(t gate.Trial) bool { return s.Pool.Spare() && take(t) })
		}
		s.progress.Doing = h.gate.Doing()
	}, func() bool { return h.gate.Done() || h.broken != nil || h.fault != nil || enough() })
	if err != nil || h.fault != nil {
		return cmp.Or(err, h.fault)
	}
	switch cause := h.gate.Cause(); cause { //nolint:exhaustive // the other causes are verdicts on the candidate
	case gate.Outage:
		return s.outage()
	case gate.Unguarded:
		return errUnguarded
	}
	return nil
}

func never() bool { return false }

var errUnguarded = badinput.Errorf("there are no other evals to guard the edit, or the suite skips over half of them; add some, or set gate.allow_unguarded: true")

// judge takes a candidate's gate to its end, or as far as the run gets, and
// records the attempt. A rerun goes on with one that is left unfinished.
func (s *search) judge(ctx context.Context, c candidate, h *hearing, resumed bool) (Attempt, error) {
	s.place.Candidate, s.gate, s.versions[c.Version.ID] = &c, h.gate, c.Version
	a := s.newAttempt(c)
	s.observe(Trying{a, resumed})
	s.dirty = true
	err := s.save()
	if err == nil {
		err = s.hear(ctx, h, never)
	}
	a.Report = h.gate.Report()
	a.Reason = reason(a.Report)
	if h.broken != nil {
		a.Report.Verdict, a.Report.Cause = gate.Rejected, ""
		a.Reason = "the build fails: " + h.broken.Reason
	}
	if err != nil {
		return a, cmp.Or(err, s.record(a))
	}
	s.place.Candidate, s.place.State, s.gate = nil, gate.State{}, nil
	if a.Report.Verdict == gate.Accepted {
		if err = s.untested(a.Report); err != nil {
			a.Report.Verdict, a.Report.Cause = gate.Undecided, gate.Untested
			a.Reason = reason(a.Report)
			// The base's trials are of a broken set-up, and would excuse a later candidate's fails.
			clear(s.place.Old)
		}
	}
	return a, cmp.Or(s.record(a), err)
}

// untested says why an accepted report does not show what it would claim.
func (s *search) untested(r gate.Report) error {
	if err := s.deadGuards(r); err != nil || s.confirm == nil {
		return err
	}
	return s.confirm(r)
}

func (s *search) newAttempt(c candidate) Attempt {
	return Attempt{
		Run: s.run.ID, N: len(s.attempts) + 1, Target: s.run.Target, Base: s.base.ID, Candidate: c.Version.ID,
		Diagnosis: c.Diagnosis, Edits: c.Edits, Setup: s.setup, At: s.now(),
	}
}

// record stores an attempt before anyone is told of it.
func (s *search) record(a Attempt) error {
	s.attempts = append(s.attempts, a)
	s.unsaved.Attempts, s.dirty = append(s.unsaved.Attempts, a), true
	if err := s.save(); err != nil {
		return err
	}
	s.observe(a)
	return nil
}

// resumed returns a hearing for the candidate that the last run left at the gate.
func (s *search) resumed() *hearing {
	return newHearing(gate.Resume(s.Gate, s.gateEvals(), &s.stakes, s.place.State), s.place.Candidate.Version)
}

// fresh returns a hearing for a new version.
func (s *search) fresh(v prompts.Version) *hearing {
	return newHearing(gate.Start(s.Gate, s.gateEvals(), &s.stakes), v)
}

// outcome ends the run.
func (s *search) outcome(ctx context.Context, best *Attempt, err error) (Outcome, error) {
	out := Outcome{Attempts: s.attempts, Best: best}
	if best != nil {
		s.run.Candidate, out.Candidate = best.Candidate, s.versions[best.Candidate]
	}
	err = s.finish(ctx, err)
	out.Run = s.run
	return out, err
}
