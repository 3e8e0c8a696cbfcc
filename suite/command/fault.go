package command

import (
	"regexp"
	"sync"

	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/suite"
)

var timeoutPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Test timed out in|Exceeded timeout of|Failed: Timeout|test timed out after|timed out after \d|^[\w.]*Timeout(Error|Expired|Exception)\b`)
})

// timedOut reports that a test's message says that it ran out of time.
func timedOut(message string) bool { return timeoutPattern().MatchString(message) }

// blameRetries makes an error of a trial that ran out of time, if its output
// shows that it was retrying a service that failed.
func blameRetries(r suite.Result) suite.Result {
	if line := llm.LastFault(r.Transcript.Output); line != "" {
		r.Outcome, r.Reason = suite.Error, "The test ran out of time while a service failed: "+clip.Line(line, 300)
	}
	return r
}
