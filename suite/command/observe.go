package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/observe"
	"github.com/promptopt/promptopt/suite/proxy"
)

// A Meter says what the suites' model calls cost, and which budgets rely on that.
type Meter struct {
	// Prices are by model. The one under "" is for any other.
	Prices          map[string]*llm.Price
	Tokens, Dollars bool
}

// price takes a name with or without its provider, as in openai/gpt-4.1.
func (m Meter) price(model string) *llm.Price {
	if price := m.Prices[model]; price != nil {
		return price
	}
	for name, price := range m.Prices {
		if name != "" && (strings.HasSuffix(model, "/"+name) || strings.HasSuffix(name, "/"+model)) {
			return price
		}
	}
	return m.Prices[""]
}

// An observer holds what a suite's processes have shown of their model calls.
type observer struct {
	reader func() proxy.Reader
	// calls is set once any was seen. Only then does a trial without one show that none was made.
	calls atomic.Bool
	// blind counts the trials before that.
	blind atomic.Int64
	// apart is set once a batch has had calls that only a process for each trial can tell apart.
	apart atomic.Bool
	noted sync.Once
}

// Calls runs one eval, and returns its model calls as they were, also those that the service refused.
func (s *Suite) Calls(ctx context.Context, id string) (result suite.Result, calls []observe.Call, err error) {
	r := s.runner
	err = r.copies.with(ctx, r.findings.base, func(c *workCopy) error {
		j, err := r.launch(ctx, c, r.selection(id), nil)
		if err == nil {
			results, _ := r.results(j, []string{id})
			result, calls = results[0], j.log.Calls
		}
		return err
	})
	return result, calls, err
}

// sent is the text of all the requests that were seen.
func (j *job) sent() (text proxy.Text) {
	for _, c := range j.log.Calls {
		text += c.Text()
	}
	return text
}

// hooked reports that the runner is in Python or Node, and so needs no relay.
func (r *runner) hooked() bool { return r.Runner != "go" && r.Runner != "command" }

// callsByTest sorts a job's calls by the report's events. Those of no known test are under nil.
func (j *job) callsByTest() (calls map[*event][]proxy.Call, spawned map[*event]bool) {
	var ran []*event
	owners := map[string]*event{}
	for _, e := range j.report.tests {
		if e.Outcome == suite.Skip && (e.Marked || j.Runner != "pytest") || e.Outcome == "" && e.Running == nil {
			continue
		}
		ran = append(ran, e)
		label := j.label(e)
		if _, taken := owners[label]; taken {
			e = nil
		}
		owners[label] = e
	}
	owner := func(label string) *event {
		switch {
		case len(ran) == 1:
			return ran[0]
		case label == "":
			return nil
		case j.Runner == "command":
			return owners[junitID(label)]
		}
		return owners[label]
	}
	calls, spawned = map[*event][]proxy.Call{}, map[*event]bool{}
	for _, c := range j.log.Calls {
		calls[owner(c.Test)] = append(calls[owner(c.Test)], c.Call)
	}
	for label := range j.log.Spawned {
		spawned[owner(label)] = true
	}
	return calls, spawned
}

// label is the name under which the hooks know a test.
func (j *job) label(e *event) string {
	switch {
	case e.Label != "":
		return e.Label
	case j.Runner == "promptfoo":
		return strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(e.Place) // as JavaScript writes it
	case j.Runner == "pytest":
		return e.Key
	}
	return e.ID
}

// junitID returns what pytest's JUnit report makes of a node id.
func junitID(node string) string {
	path, parameters, has := strings.Cut(node, "[")
	i := strings.LastIndex(path, "::")
	if i < 0 {
		return node
	}
	if has {
		parameters = "[" + parameters
	}
	return strings.NewReplacer(".py::", ".", "::", ".", "/", ".").Replace(strings.TrimSuffix(path[:i], ".py")) + path[i:] + parameters
}

// observe amends a job's results with the model calls that were seen.
func (r *runner) observe(j *job, v prompts.Version, ids []string, results []suite.Result) error {
	if err := r.checkCalls(j.log.Calls); err != nil {
		return err
	}
	o, meter := &r.observer, r.copies.Meter
	if len(j.log.Calls) > 0 {
		o.calls.Store(true)
	}
	calls, spawned := j.callsByTest()
	shared := o.reader().Record(v, calls[nil], meter.price)
	unowned := len(calls[nil]) > 0
	if unowned && r.selectsWithoutHooks() {
		o.apart.Store(true)
	}
	delete(calls, nil)
	for i, id := range ids {
		e, result := j.eventOf(r.tests[id]), &results[i]
		own := calls[e]
		delete(calls, e)
		recording := o.reader().Record(v, own, meter.price)
		if err := errors.Join(fatal(recording.Fault), fatal(shared.Fault)); err != nil {
			return err
		}
		amend(result, recording)
		blame(result, shared)
		if unowned {
			// A program that the test started may have sent other text unseen.
			if result.Shared = shared.Seen(); len(own) == 0 && spawned[e] {
				result.Shared.Sent, result.Shared.Gaps = nil, nil
			}
			if i > 0 {
				result.Shared.Receipts = nil
			}
		}
		switch ended := result.Outcome == suite.Pass || result.Outcome == suite.Fail; {
		case len(own) > 0, o.calls.Load() && !unowned && !spawned[e] && ended:
		case !ended, unowned:
			result.Seen = nil
		default:
			result.Seen = nil
			if err := r.unobserved(id, *result, spawned[e]); err != nil {
				return err
			}
		}
	}
	// Fixtures, and the tests that ran for the sake of these, cost money too.
	results[0].Overhead.Add(shared.Usage)
	for _, others := range calls {
		results[0].Overhead.Add(o.reader().Record(v, others, meter.price).Usage)
	}
	if unowned {
		o.noted.Do(func() {
			r.copies.Note(fmt.Sprintf("Some model calls of the %s suite belong to no one test; they count towards the cost, and are in no transcript", r.Runner))
		})
	}
	return nil
}

// eventOf returns a test's own event, which report.find may merge with its namesakes'.
func (j *job) eventOf(t test) *event {
	if e := j.report.byKey[t.Key]; e != nil {
		return e
	}
	if i := slices.IndexFunc(j.report.tests, func(e *event) bool { return e.ID == t.Name }); i >= 0 {
		return j.report.tests[i]
	}
	return nil
}

// selectsWithoutHooks reports that the runner cannot name the test that is running, but can run one alone.
func (r *runner) selectsWithoutHooks() bool {
	line := strings.Join(slices.Concat(r.Command, r.Args), " ")
	return r.Runner == "go" || r.Runner == "command" && (strings.Contains(line, "{pattern}") || strings.Contains(line, "{names}"))
}

func fatal(fault error) error {
	if errors.Is(fault, llm.ErrFatal) {
		return fault
	}
	return nil
}

// checkCalls refuses a reply from a recording, and a model that a budget in dollars cannot count.
func (r *runner) checkCalls(calls []observe.Call) error {
	for _, c := range calls {
		switch meter := r.copies.Meter; {
		case c.ReplayedBy != "":
			return badinput.Errorf("%s answered a model call, and a replayed reply says nothing of a prompt; turn that off with `args`, such as --disable-recording, or `exclude` the test %s", c.ReplayedBy, c.Test)
		case meter.Dollars && c.Status/100 == 2 && meter.price(c.Model()) == nil:
			return badinput.Errorf("budget.dollars cannot be enforced: the suite calls the model %q, which has no price; "+
				"name it as the `model` of `agent` or `judge`, with a `price`, or budget `tokens` instead", c.Model())
		}
	}
	return nil
}

// unobserved refuses a budget that a trial may have drawn on unseen. Until a
// suite has shown a call, a few trials may be of tests that make none.
func (r *runner) unobserved(id string, result suite.Result, spawned bool) error {
	const (
		patience = 10
		noModel  = 50 * time.Millisecond // quicker than any model that costs money
	)
	meter, o := r.copies.Meter, &r.observer
	switch {
	case !meter.Tokens && !meter.Dollars, r.hooked() && !spawned && result.Duration < noModel:
		return nil
	case !o.calls.Load() && o.blind.Add(1) < int64(min(len(r.tests), patience)):
		return nil
	}
	budget := "tokens"
	if meter.Dollars {
		budget = "dollars"
	}
	return badinput.Errorf("budget.%s cannot be enforced: no model call of %s could be seen. Calls are seen in Python and Node, and with `runner: go` or `command` "+
		"at an exported OPENAI_BASE_URL or a similar variable. Export that, set `proxy: true`, `exclude` a test that calls no model, or budget `trials` or `time` instead", budget, id)
}
