package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/internal/llm"
)

// A judge passes if it gets every control right the first time. Otherwise it
// gets them all again, and fails with too many mistakes, or with one control
// that it never gets right. A coin passes about once in 4,000, and a judge
// that slips on 1 ruling in 20 fails about once in 1,700.
const (
	rounds      = 4
	maxMistakes = 8
)

// patience is how many faults of the service a waiting caller sits through.
const patience = 3

// ErrUnfit means that a judge failed the controls, so that none of its rulings can count.
var ErrUnfit = errors.New("the judge failed its controls")

// A Vetting tries one judge on controls with known answers, and remembers how
// it did. It is safe for concurrent use.
type Vetting struct {
	name   string
	passed atomic.Bool
	faults atomic.Int64
	// turn holds the progress while no caller is at work on it.
	turn chan *progress
}

type progress struct {
	asked    int
	mistakes []mistake
	spent    llm.Usage
	// fault is the service's latest. unfit is the verdict.
	fault, unfit error
}

type mistake struct {
	control int
	answer  string
}

// NewVetting returns the vetting of the judge that errors call name.
func NewVetting(name string) *Vetting {
	v := &Vetting{name: name, turn: make(chan *progress, 1)}
	v.turn <- &progress{}
	return v
}

// Check returns nil once the judge has passed, and an error that wraps ErrUnfit
// if it has failed. Any other error is the service's, and the next Check goes
// on from the control that it struck. The usage is what this call spent.
func (v *Vetting) Check(ctx context.Context, model llm.Model) (llm.Usage, error) {
	if v.passed.Load() {
		return llm.Usage{}, nil
	}
	faults := v.faults.Load()
	var p *progress
	select {
	case p = <-v.turn:
		defer func() { v.turn <- p }()
	case <-ctx.Done():
		return llm.Usage{}, ctx.Err()
	}
	switch {
	case v.passed.Load():
		return llm.Usage{}, nil
	case p.unfit != nil:
		return llm.Usage{}, p.unfit
	case p.fault != nil && v.faults.Load()-faults >= patience:
		return llm.Usage{}, p.fault
	}
	return v.resume(ctx, model, p)
}

func (v *Vetting) resume(ctx context.Context, model llm.Model, p *progress) (usage llm.Usage, _ error) {
	all := controls()
	for p.asked < len(all) || len(p.mistakes) > 0 && p.asked < rounds*len(all) {
		i := p.asked % len(all)
		ruling, err := Rule(ctx, model, all[i].rubric, all[i].transcript())
		usage.Add(ruling.Usage)
		p.spent.Add(ruling.Usage)
		switch {
		case errors.Is(err, ErrUnreadable):
			p.mistakes = append(p.mistakes, mistake{i, err.Error()})
		case err != nil:
			p.fault = fmt.Errorf("%w (while it was tried on controls)", err)
			v.faults.Add(1)
			return usage, p.fault
		case ruling.Pass != all[i].pass:
			p.mistakes = append(p.mistakes, mistake{i, fmt.Sprintf("the judge ruled %s: %q", word(ruling.Pass), clip.Middle(ruling.Reason, 200))})
		}
		p.asked++
		if worst, times := p.worst(); times == rounds || len(p.mistakes) > maxMistakes {
			p.unfit = v.explain(p, all[worst.control], worst)
			return usage, p.unfit
		}
	}
	v.passed.Store(true)
	return usage, nil
}

// worst returns a mistake on the control that has had the most, and their number.
func (p *progress) worst() (worst mistake, times int) {
	for _, m := range p.mistakes {
		same := slices.DeleteFunc(slices.Clone(p.mistakes), func(other mistake) bool { return other.control != m.control })
		if len(same) > times {
			worst, times = m, len(same)
		}
	}
	return worst, times
}

func (v *Vetting) explain(p *progress, c control, m mistake) error {
	return fmt.Errorf("%w, so its rulings cannot count: %s got %d of %d transcripts with known answers wrong, in %d tokens.\n"+
		"One is %s. Under the rubric %q that is a %s, but %s.\n"+
		"Name a stronger model as `judge` in the config, or replace the `judge` expectations with others",
		ErrUnfit, v.name, len(p.mistakes), p.asked, p.spent.Tokens(), c.name, c.rubric, word(c.pass), m.answer)
}

func word(pass bool) string {
	if pass {
		return "PASS"
	}
	return "FAIL"
}
