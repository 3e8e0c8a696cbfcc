package llm_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/promptopt/promptopt/internal/llm"
)

// The file holds what each library raised, at the version named, against a
// local server that gave 401, 429 or 503, against a closed port, and with no key.
func TestTheExceptionsOfRealLibraries(t *testing.T) {
	data, err := os.ReadFile("testdata/exceptions.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var c struct{ SDK, Fault, Message string }
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if llm.BlameFor(c.Message) != llm.ServiceFault {
			t.Errorf("%s, %s: not taken for the service's fault: %s", c.SDK, c.Fault, c.Message)
		}
		for _, form := range []string{"AssertionError: assert 'refund' in %q", "Error: expect(received).toContain(expected)\n\nReceived string: %q", "org.opentest4j.AssertionFailedError: got %q"} {
			if quoting := fmt.Sprintf(form, c.Message); llm.BlameFor(quoting) == llm.ServiceFault {
				t.Errorf("an assertion was taken for the service's fault: %s", quoting)
			}
		}
	}
}

func TestBlameFor(t *testing.T) {
	for want, messages := range map[llm.Blame][]string{
		llm.ServiceFault: {
			"AssertionError: a.test.json for bot Failed. 2 of 2 runs were recorded as failed without producing any metric results.",
			"AssertionError: the agent exited with 1:\nTraceback (most recent call last):\nopenai.RateLimitError: slow down",
			"AssertionError: the agent crashed: openai.RateLimitError: slow down",
			`assert 1 == 0 where 1 = CompletedProcess(stderr='Traceback (most recent call last):\n  File "a.py"\nanthropic.OverloadedError: later\n').returncode`,
			"com.openai.errors.UnauthorizedException: 401: no",
			"java.lang.RuntimeException: no answer\nCaused by: java.net.ConnectException",
			"RuntimeError: Your credit balance is too low",
			"API error: 503 Service Unavailable",
		},
		llm.ModelFault: {
			"AI_APICallError: prompt is too long: 210000 tokens",
			"dspy.utils.exceptions.ContextWindowExceededError: [openai/m] too long",
			"openai.InternalServerError: Error code: 500 - error parsing tool call",
		},
		llm.Unknown: {
			"AssertionError: response_match_score for bot Failed. Expected 0.8, but got 0.5.",
			"AssertionError: the agent didn't mention 'RateLimitError: slow down'",
			"AssertionError: the agent said RateLimitError: try later",
			"Failed: the reply lacks 503 Service Unavailable",
			"expected: <OK> but was: <Error code: 429>",
			"dspy.utils.exceptions.AdapterParseError: no field answer",
			"AI_NoObjectGeneratedError: No object generated: could not parse the response.",
			"java.lang.NullPointerException: reply is null",
			"ValueError: 500 items were expected",
		},
	} {
		for _, message := range messages {
			if got := llm.BlameFor(message); got != want {
				t.Errorf("got %d, want %d for %s", got, want, message)
			}
		}
	}
}

func TestLastFaultEndsAtACallThatSucceeded(t *testing.T) {
	const down, up = `HTTP Request: POST http://localhost/v1/chat/completions "HTTP/1.1 503 Service Unavailable"`, `HTTP Request: POST http://localhost "HTTP/1.1 200 OK"`
	for log, want := range map[string]string{up + "\n" + down + "\nRetrying": down, down + "\n" + up: "", "    except openai.RateLimitError:\n      sleep(1)": ""} {
		if got := llm.LastFault(log); got != want {
			t.Errorf("got %q from %q", got, log)
		}
	}
}
