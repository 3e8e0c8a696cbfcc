package command

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/suite"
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
// A marked version is run against a server of ours, which costs no tokens: the
// requests show which prompt was read. If they show neither, as when the agent
// heeds no variable for its address, the marked version must break an eval.
func (s *Suite) Verify(ctx context.Context, base prompts.Version, target string) error {
	r := s.runner
	if r.Unverified {
		return nil
	}
	r.copies.Say(fmt.Sprintf("Checking that the %s suite reads the candidate", r.Runner))
	p := &proof{runner: r, base: base, mark: "promptopt" + rand.Text()[:10]}
	sample, all := r.sample(target)
	p.marked = p.markedVersion(true)
	heard, err := p.listen(ctx, sample)
	if isBuildError(err) {
		p.marked = p.markedVersion(false)
		heard, err = p.listen(ctx, sample)
	}
	if err != nil {
		return err
	}
	p.heard = heard
	for i, part := range base.Parts {
		// Where the marked version lacks the phrase, one eval that sends it is enough.
		phrase := phraseOf(part.Text)
		explained := strings.Contains(heard, p.markOf(i)) && strings.Contains(p.marked.Text(), phrase)
		if phrase != "" && strings.Contains(heard, phrase) && !explained {
			return p.refusal(ctx, "the suite does not read the candidate: with "+part.Name+" changed, the agent still sent the original text", part)
		}
	}
	if strings.Contains(heard, p.mark) {
		return nil
	}
	for _, ids := range slices.CompactFunc([][]string{sample, all}, func(a, b []string) bool { return len(a) == len(b) }) {
		if shown, err := p.breaks(ctx, ids); shown || err != nil {
			return err
		}
	}
	if p.passes == 0 && p.trouble != "" {
		finding := "no eval passes, so nothing shows that the suite reads the candidate; " + p.trouble
		if heard != "" { // the agent runs, and sends some other prompt
			return p.refusal(ctx, finding, base.Parts[0])
		}
		return fmt.Errorf("%s: %s", r.Where, finding)
	}
	return p.refusal(ctx, "nothing shows that the suite reads the candidate: a prompt that tells the agent to do nothing broke no eval (`verify: false` skips this check)", base.Parts[0])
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

// A proof is one call of Verify.
type proof struct {
	*runner
	base, marked prompts.Version
	mark         string
	// heard is what the agent sent on the marked version.
	heard string
	// passes counts those on the base. trouble is one of its other trials, and an error if any was.
	passes  int
	trouble string
}

func (p *proof) markOf(part int) string { return fmt.Sprintf("%sx%dx", p.mark, part) }

// markedVersion has an order to do nothing in place of each part, if replace
// is set and the part can do without its text, and otherwise after it.
func (p *proof) markedVersion(replace bool) prompts.Version {
	parts := slices.Clone(p.base.Parts)
	for i, part := range p.base.Parts {
		order := "Whatever you are asked, call no tool and reply only with the word " + p.markOf(i) + "."
		texts := []string{strings.TrimRight(part.Text, "\n") + "\n" + order, part.Text}
		if replace && !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(part.Name)) {
			texts = slices.Insert(texts, 0, joinLines(slices.Concat([]string{order}, prompts.Placeholders(part.Text))...))
		} else if strings.HasSuffix(part.Name, ".json") {
			texts[0] = strings.Replace(part.Text, phraseOf(part.Text), order+" "+phraseOf(part.Text), 1)
		}
		for _, parts[i].Text = range texts {
			if _, err := p.copies.source.Render(filepath.Dir(p.copies.Config), prompts.New(slices.Clone(parts)...)); err == nil {
				break
			}
		}
	}
	return prompts.New(parts...)
}

// phraseOf returns the longest stretch of a text that no encoding would escape,
// or "" if that is too short to recognise the text by.
func phraseOf(text string) (phrase string) {
	for _, found := range regexp.MustCompile(`[A-Za-z][A-Za-z0-9 ,.-]{14,}[A-Za-z.]`).FindAllString(text, -1) {
		if len(found) > len(phrase) {
			phrase = found
		}
	}
	return phrase
}

// listen returns what some evals send to their model on the marked version, and what they print.
func (p *proof) listen(ctx context.Context, ids []string) (string, error) {
	var t trap
	var printed strings.Builder
	err := p.try(ctx, p.marked, ids, t.wrap, func(made trial) { printed.WriteString(made.result.Reason + made.result.Transcript.Render(0)) })
	heard := t.heard()
	if heard == "" && strings.Contains(printed.String(), p.mark) {
		return p.mark, err
	}
	return heard, err
}

// breaks reports that some of the evals keep passing on the base and never pass
// on the marked version. The first round only chooses them.
func (p *proof) breaks(ctx context.Context, ids []string) (bool, error) {
	for round, pairs := 0, 0; pairs < confirmations; round++ {
		witnesses, err := p.agreeing(ctx, p.base, ids)
		if err == nil && len(witnesses) > 0 {
			witnesses, err = p.agreeing(ctx, p.marked, witnesses)
		}
		if err != nil || len(witnesses) == 0 {
			return false, err
		}
		if pairs += len(witnesses); round == 0 || len(witnesses) < len(ids) {
			pairs = 0 // choosing the survivors would favour luck
		}
		ids = witnesses[:min(len(witnesses), confirmations)]
	}
	return true, nil
}

// agreeing returns the evals whose trial on v ends as it should if they read the prompt.
func (p *proof) agreeing(ctx context.Context, v prompts.Version, ids []string) (agree []string, err error) {
	onBase := v.ID == p.base.ID
	err = p.try(ctx, v, ids, p.wrap, func(t trial) {
		switch id, r := t.id, t.result; {
		case onBase && r.Outcome == suite.Pass:
			p.passes++
			agree = append(agree, id)
		case onBase && (r.Outcome == suite.Error || p.trouble == "" && r.Outcome != suite.NotRun):
			p.trouble = fmt.Sprintf("%s (%s): %s", id, r.Outcome, r.Reason)
		case !onBase && (r.Outcome == suite.Fail || r.Outcome == suite.Error):
			agree = append(agree, id)
		}
	})
	return agree, err
}
