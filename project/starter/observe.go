package starter

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/internal/redact"
	"github.com/promptopt/promptopt/project"
	"github.com/promptopt/promptopt/review/web"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/command"
	"github.com/promptopt/promptopt/suite/observe"
)

// These bound what is run of tests that nobody has called repeatable yet.
const mostSuites, mostTests = 3, 5

// An observation is what running a test has shown.
type observation struct {
	suite foundSuite
	// call is the agent's, if any call was seen.
	call    *observe.Call
	matches []match
}

// observe asks of each suite in turn whether it may be run, until a test calls a
// model. If none does, it returns the first suite, and the user has been told why.
func (f folder) observe(ctx context.Context, suites []foundSuite, o Options) (observation, error) {
	for _, s := range suites[:min(len(suites), mostSuites)] {
		if !o.Ask(fmt.Sprintf("To find the prompt, init runs a test in a scratch copy, with your model and keys. If that shows none, it tries up to %d more.\n  %s", mostTests-1, s.line()), "Run it?") {
			break
		}
		seen, err := f.trySuite(ctx, s, o)
		if ctx.Err() != nil {
			return seen, ctx.Err()
		}
		if seen.call != nil {
			return seen, nil
		}
		o.Note(f.redactor().String(err.Error()))
	}
	return observation{suite: suites[0]}, ctx.Err()
}

func (f folder) redactor() *redact.Redactor {
	return redact.Join(project.EnvRedactor(), redact.FromPath(f.path(".env")), redact.FromPath(f.path(".env.local")), redact.FromPath(f.path(".env.test")))
}

// trySuite returns an error unless it has seen a call.
func (f folder) trySuite(ctx context.Context, s foundSuite, o Options) (seen observation, err error) {
	pool, err := command.Open(ctx, command.Options{
		Config: f.path(configs.FileName), Hooks: command.Hooks{Build: s.build}, Copy: s.Copy,
		Hidden: []string{configs.WebhookEnv, web.TokenEnv}, Redactor: f.redactor(),
	})
	if err != nil {
		return seen, err
	}
	defer func() { _ = pool.Close() }() // a later command sweeps up what stays
	settings := s.Settings
	settings.Where, settings.Repeatable = s.Runner, true
	if s.Runner == "promptfoo" { // which is listed by running it
		settings.Args = append(slices.Clip(s.Args), "--filter-first-n", "1")
	}
	loaded, err := pool.Load(ctx, settings, nil)
	if err != nil {
		return seen, err
	}
	seen.suite = s
	var calls []observe.Call
	var why string
	for _, id := range f.likelyTests(loaded.Evals, s) {
		o.Note("Running " + id)
		result, made, err := loaded.Calls(ctx, id)
		if err != nil {
			return seen, err
		}
		if why == "" && result.Reason != "" {
			why = fmt.Sprintf(" %s ended with: %s", id, clip.Middle(result.Reason, 600))
		}
		if calls = append(calls, made...); len(made) == 0 {
			continue
		}
		seen.find(f, calls, o.Prompt)
		if len(seen.matches) > 0 && s.Runner != "promptfoo" { // whose next test has its next prompt
			break
		}
	}
	if seen.call == nil {
		return seen, fmt.Errorf("No test was seen to call a model.%s", why) //nolint:staticcheck // it is shown as a note
	}
	return seen, nil
}

// find looks for the text of some calls in the project's files, or in the only one that is given.
func (o *observation) find(f folder, calls []observe.Call, only string) {
	s := search{folder: f, messages: messagesOf(calls), config: o.suite.config}
	files := []string{only}
	if only == "" {
		files = s.searched()
	}
	if o.call, o.matches = &calls[0], s.run(files); len(o.matches) > 0 {
		largest := slices.MaxFunc(o.matches, func(a, b match) int { return a.sent - b.sent })
		o.call = &s.messages[largest.message].call
	}
}

// likelyTests takes one test of each file in turn, starting with the files that seem to call a model.
func (f folder) likelyTests(evals []suite.Eval, s foundSuite) (ids []string) {
	calls := regexp.MustCompile(`(?i)api_?key|openai|anthropic|gemini|\bllm|\bmodel|agent|\bchat|complet`)
	fakes := regexp.MustCompile(`(?i)mock|\bfake|\bstub|monkeypatch|snapshot`)
	scores, turn, count := map[string]int{}, map[string]int{}, map[string]int{}
	fileOf := func(id string) string {
		file, _, _ := strings.Cut(strings.ReplaceAll(id, " > ", "::"), "::")
		return file
	}
	for _, e := range evals {
		file := fileOf(e.ID)
		if count[file] == 0 {
			text := f.read(path.Join(s.Dir, file))
			scores[file] = 2*compareBools(namesEvals(file), false) + compareBools(calls.MatchString(text), false) - 2*compareBools(fakes.MatchString(text), false)
		}
		turn[e.ID] = count[file]
		count[file]++
		ids = append(ids, e.ID)
	}
	slices.SortStableFunc(ids, func(a, b string) int {
		return cmp.Compare(3*turn[a]-scores[fileOf(a)], 3*turn[b]-scores[fileOf(b)])
	})
	return ids[:min(len(ids), mostTests)]
}
