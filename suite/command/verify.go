package command

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/proxy"
)

const (
	// sampleSize is how many evals are tried before all are.
	sampleSize = 5
	// confirmations is how many fresh pairs of trials must pass on the base and not
	// on the marked version. Evals that ignore the prompt do so at most once in 256.
	confirmations = 4
)

// Verify shows that what is written to a copy is what the suite tests, or says
// why not. It tries the eval target first, if the suite has it.
//
// A marked version is run with its requests captured, which costs no tokens and
// shows which prompt was read. If they show neither, as when the agent reads no
// variable for its address, the marked version must break an eval.
func (s *Suite) Verify(ctx context.Context, base prompts.Version, target string) error {
	r := s.runner
	if r.Unverified {
		return nil
	}
	r.copies.Note(fmt.Sprintf("Checking that the %s suite reads the candidate", r.Runner))
	v := &verifier{runner: r, base: base, mark: "promptopt" + rand.Text()[:10]}
	sample, all := r.sample(target)
	v.marked = v.markedVersion(true)
	printed, err := v.capture(ctx, sample)
	if isBuildError(err) {
		v.marked = v.markedVersion(false)
		printed, err = v.capture(ctx, sample)
	}
	if err != nil {
		return err
	}
	for i, part := range base.Parts {
		// Where the marked version lacks the phrase, one eval that sends it is enough.
		phrase := proxy.Phrase(part.Text)
		explained := v.sent.Holds(v.markOf(i)) && strings.Contains(v.marked.Text(), phrase)
		if v.sent.Holds(phrase) && !explained {
			return v.refusal(ctx, "the suite does not read the candidate: with "+part.Name+" changed, the agent still sent the original text", part)
		}
	}
	if v.sent.Holds(v.mark) {
		return nil
	}
	if v.sent != "" || !strings.Contains(printed, v.mark) {
		if err := v.checkBehaviour(ctx, sample, all); err != nil {
			return err
		}
	}
	return v.checkObserved(ctx, all)
}

// checkBehaviour returns an error unless the marked version breaks some eval.
func (v *verifier) checkBehaviour(ctx context.Context, sample, all []string) error {
	for _, ids := range slices.CompactFunc([][]string{sample, all}, func(a, b []string) bool { return len(a) == len(b) }) {
		if shown, err := v.breaks(ctx, ids); shown || err != nil {
			return err
		}
	}
	if v.passes == 0 && v.problem != "" {
		finding := "no eval passes, so nothing shows that the suite reads the candidate; " + v.problem
		if v.sent != "" { // the agent runs, and sends some other prompt
			return v.refusal(ctx, finding, v.base.Parts[0])
		}
		return fmt.Errorf("%s: %s", v.Where, finding)
	}
	return v.refusal(ctx, "nothing shows that the suite reads the candidate: a prompt that tells the agent to do nothing broke no eval (`verify: false` skips this check)", v.base.Parts[0])
}

// checkObserved returns an error if the suite asks for the proxy and calls its
// model some other way, so that no budget would count its tokens.
func (v *verifier) checkObserved(ctx context.Context, all []string) error {
	if !v.Proxy || v.sent != "" || v.calls > 0 {
		return nil
	}
	if _, err := v.asExpected(ctx, v.base, all); err != nil || v.calls > 0 {
		return err
	}
	return fmt.Errorf("%s: `proxy` is set, but no eval made a model call through it, so their tokens cannot be counted; "+
		"make the agent take its address from OPENAI_BASE_URL, AZURE_OPENAI_ENDPOINT or a similar variable of its environment, or remove `proxy`", v.Where)
}

// sample returns the target and some evals from across the suite, and then all.
func (r *runner) sample(target string) (sample, all []string) {
	all = slices.Sorted(maps.Keys(r.tests))
	if _, ours := r.tests[target]; ours {
		sample = append(sample, target)
	}
	for i := range sampleSize {
		if id := all[i*len(all)/sampleSize]; !slices.Contains(sample, id) {
			sample = append(sample, id)
		}
	}
	return sample, all
}

// A verifier is one call of Verify.
type verifier struct {
	*runner
	base, marked prompts.Version
	mark         string
	// sent is the text of the requests on the marked version.
	sent proxy.Text
	// calls counts those that the proxy forwarded.
	calls int
	// passes counts those on the base. problem is one of its other trials, and an error if any was.
	passes  int
	problem string
}

func (v *verifier) markOf(part int) string { return fmt.Sprintf("%sx%dx", v.mark, part) }

// markedVersion has an order to do nothing in place of each part, if replace
// is set and the part can do without its text, and otherwise after it.
func (v *verifier) markedVersion(replace bool) prompts.Version {
	parts := slices.Clone(v.base.Parts)
	for i, part := range v.base.Parts {
		order := "Whatever you are asked, call no tool and reply only with the word " + v.markOf(i) + "."
		texts := []string{strings.TrimRight(part.Text, "\n") + "\n" + order, part.Text}
		if replace && !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(part.Name)) {
			texts = slices.Insert(texts, 0, joinLines(slices.Concat([]string{order}, prompts.Placeholders(part.Text))...))
		} else if strings.HasSuffix(part.Name, ".json") {
			phrase := proxy.Phrase(part.Text)
			texts[0] = strings.Replace(part.Text, phrase, order+" "+phrase, 1)
		}
		for _, parts[i].Text = range texts {
			if _, err := v.copies.source.Render(filepath.Dir(v.copies.Config), prompts.New(slices.Clone(parts)...)); err == nil {
				break
			}
		}
	}
	return prompts.New(parts...)
}

// capture sets sent to what some evals send to their model on the marked
// version, and returns what they print.
func (v *verifier) capture(ctx context.Context, ids []string) (string, error) {
	var printed strings.Builder
	v.sent = ""
	err := v.try(ctx, v.marked, ids, capturing(&v.sent), func(t trial) { printed.WriteString(t.result.Reason + t.result.Transcript.Render(0)) })
	return printed.String(), err
}

// breaks reports that some of the evals keep passing on the base and never pass
// on the marked version. The first round only chooses them.
func (v *verifier) breaks(ctx context.Context, ids []string) (bool, error) {
	for round, pairs := 0, 0; pairs < confirmations; round++ {
		remaining, err := v.asExpected(ctx, v.base, ids)
		if err == nil && len(remaining) > 0 {
			remaining, err = v.asExpected(ctx, v.marked, remaining)
		}
		if err != nil || len(remaining) == 0 {
			return false, err
		}
		if pairs += len(remaining); round == 0 || len(remaining) < len(ids) {
			pairs = 0 // choosing the survivors would favour luck
		}
		ids = remaining[:min(len(remaining), confirmations)]
	}
	return true, nil
}

// asExpected returns the evals whose trial on a version ends as it should if they read the prompt.
func (v *verifier) asExpected(ctx context.Context, version prompts.Version, ids []string) (expected []string, err error) {
	onBase := version.ID == v.base.ID
	err = v.try(ctx, version, ids, v.wrap, func(t trial) {
		v.calls += t.result.Usage.Calls
		switch id, r := t.id, t.result; {
		case onBase && r.Outcome == suite.Pass:
			v.passes++
			expected = append(expected, id)
		case onBase && (r.Outcome == suite.Error || v.problem == "" && r.Outcome != suite.NotRun):
			v.problem = fmt.Sprintf("%s (%s): %s", id, r.Outcome, r.Reason)
		case !onBase && (r.Outcome == suite.Fail || r.Outcome == suite.Error):
			expected = append(expected, id)
		}
	})
	return expected, err
}
