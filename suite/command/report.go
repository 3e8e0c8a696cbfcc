package command

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite"
)

// A test is an eval as its runner knows it.
type test struct {
	ID          string `json:"id"`
	Description string `json:"description,omitempty"`
	// File and Titles select it, where its id does not.
	File   string   `json:"file,omitempty"`
	Titles []string `json:"titles,omitempty"`
}

// An event is news of one test or, without an id, of a fault outside any test.
// The reporters in reporters/ write one on each line.
type event struct {
	test
	Running *bool         `json:"running"`
	Outcome suite.Outcome `json:"outcome"`
	Message string        `json:"message"`
	Output  string        `json:"output"`
	Seconds float64       `json:"seconds"`

	messages []llm.Message
}

// A report is what one process has told, with the events of each test merged.
type report struct {
	tests   []*event
	byID    map[string]*event
	problem string
	// steps counts the starts and ends of tests.
	steps int
}

// add keeps the worst outcome of a test, so that neither a retry nor a
// namesake can hide a failure.
func (r *report) add(e event) {
	if e.ID == "" {
		r.problem = joinLines(r.problem, e.Message)
		return
	}
	t := r.byID[e.ID]
	if t == nil {
		if t = (&event{test: e.test}); r.byID == nil {
			r.byID = map[string]*event{}
		}
		r.byID[e.ID], r.tests = t, append(r.tests, t)
	}
	if e.Running != nil || e.Outcome != "" {
		t.Running = e.Running
		r.steps++
	}
	ranks := []suite.Outcome{suite.Skip, suite.Pass, suite.Error, suite.Fail}
	if slices.Index(ranks, e.Outcome) > slices.Index(ranks, t.Outcome) {
		t.Outcome, t.Message, t.messages = e.Outcome, e.Message, e.messages
	}
	t.Output, t.Seconds = joinLines(t.Output, e.Output), t.Seconds+e.Seconds
}

func (e *event) running() bool { return e != nil && e.Running != nil && *e.Running }

// eachLine decodes the lines of a file that are JSON; a process that was
// killed leaves half of one.
func eachLine[T any](path string, use func(T)) {
	data, _ := os.ReadFile(path) // no file is an empty report
	for line := range bytes.Lines(data) {
		var value T
		if json.Unmarshal(line, &value) == nil {
			use(value)
		}
	}
}

func readEvents(j *job) (r report) {
	eachLine(j.path(reportFile), r.add)
	return r
}
