package review

import (
	"slices"
	"strings"
	"time"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

// A Blame says of each line of a version where it came from.
type Blame struct {
	// ID is the change, and Version the text that it ends in.
	ID      string       `json:"id"`
	Version string       `json:"version"`
	Parts   []BlamedPart `json:"parts"`
}

// A BlamedPart is one part of the prompt.
type BlamedPart struct {
	Name  string       `json:"name"`
	Lines []BlamedLine `json:"lines"`
}

// A BlamedLine is a line with its origin.
type BlamedLine struct {
	// N is its line in the part's file.
	N    int    `json:"n"`
	Text string `json:"text"`
	Origin
}

// An Origin is the change that brought a line in. Eval, Run and Why are empty
// for a line that a person wrote. Run is the one that accepted the edit, if any did.
type Origin struct {
	// ID is the change, and Version the text that it ends in.
	ID      string    `json:"id"`
	Version string    `json:"version"`
	At      time.Time `json:"at"`
	Eval    string    `json:"eval,omitempty"`
	Run     string    `json:"run,omitempty"`
	// Why is the rewriter's diagnosis.
	Why string `json:"why,omitempty"`
	// Request is the address of the pull request that carried it, if one did.
	Request string `json:"request,omitempty"`
}

// LoadBlame follows each line back through the changes that led to the named one.
func LoadBlame(s *store.Store, name string) (Blame, error) {
	l, err := OpenLineage(s)
	if err != nil {
		return Blame{}, err
	}
	c, err := l.Find(name)
	if err != nil {
		return Blame{}, err
	}
	b := blamer{Lineage: l, earlier: map[string]Origin{}, seen: map[string]bool{}}
	if err := b.loadProposed(); err != nil {
		return Blame{}, err
	}
	for _, m := range l.ancestry(c) {
		v, err := s.Version(m.Version)
		if err != nil {
			return Blame{}, err
		}
		b.step(m, v.Version)
	}
	places := b.text.Places()
	for i, part := range b.parts {
		b.parts[i].Name = places[part.Name].Label
		for j, line := range part.Lines {
			part.Lines[j].N = places[part.Name].Line(line.N)
		}
	}
	return Blame{ID: c.ID, Version: c.To, Parts: b.parts}, nil
}

// ancestry lists the steps that led to a change, oldest first.
func (l *Lineage) ancestry(c store.Change) []store.Move {
	for i, m := range slices.Backward(l.moves) {
		if m.Change == c.ID {
			return slices.Clip(l.moves[:i+1])
		}
	}
	if moves := l.movesTo(c.ID); moves != nil {
		return slices.Clip(moves)
	}
	step := store.Move{Version: c.To, Change: c.ID, At: c.At}
	if parent := l.parent(c); parent != "" {
		return append(l.ancestry(l.byID[parent]), step)
	}
	return []store.Move{step}
}

func (l *Lineage) origin(c store.Change) Origin {
	o := Origin{ID: c.ID, Version: c.To, At: c.At, Eval: c.Target, Run: c.Run, Why: c.Why, Request: l.request(c).URL}
	// A change names the run that wrote it, which may have been interrupted.
	if a := firstAcceptance(c); a != nil {
		o.Run, o.At = a.Run, a.At
	}
	return o
}

// A blamer carries the blame of a prompt from step to step.
type blamer struct {
	*Lineage
	text  prompts.Version
	parts []BlamedPart
	// proposed gives, by its text, the proposals that added a line, newest first.
	proposed map[string][]store.Change
	// earlier gives the origin that a line had when it was taken out, and seen the versions so far.
	earlier map[string]Origin
	seen    map[string]bool
}

func (b *blamer) loadProposed() error {
	b.proposed = map[string][]store.Change{}
	for _, c := range b.list(Proposals) {
		from, to, err := b.Texts(c)
		if err != nil {
			return err
		}
		for _, l := range prompts.Lines(from.Text(), to.Text()) {
			if l.Op == prompts.Added {
				b.proposed[l.Text] = append(b.proposed[l.Text], c)
			}
		}
	}
	return nil
}

// isPhrase leaves out a rule, a fence or a single word, which is anyone's line.
func isPhrase(line string) bool { return words.Count(line) > 1 || len(strings.Fields(line)) > 1 }

// step blames the next text.
func (b *blamer) step(m store.Move, next prompts.Version) {
	parts := make([]BlamedPart, len(next.Parts))
	own := b.origin(b.byID[m.Change])
	for i, part := range next.Parts {
		was := slices.IndexFunc(b.text.Parts, func(p prompts.Part) bool { return p.Name == part.Name })
		if was < 0 && len(b.text.Parts) == len(next.Parts) {
			was = i // renamed
		}
		var before string
		if was >= 0 {
			before = b.text.Parts[was].Text
		}
		parts[i] = BlamedPart{Name: part.Name, Lines: []BlamedLine{}}
		for _, l := range prompts.Lines(before, part.Text) {
			switch l.Op {
			case prompts.Removed:
				b.earlier[l.Text] = b.parts[was].Lines[l.Old-1].Origin
			case prompts.Same:
				parts[i].Lines = append(parts[i].Lines, BlamedLine{l.New, l.Text, b.parts[was].Lines[l.Old-1].Origin})
			case prompts.Added:
				parts[i].Lines = append(parts[i].Lines, BlamedLine{l.New, l.Text, b.added(m, l.Text, own)})
			}
		}
	}
	b.text, b.parts, b.seen[next.ID] = next, parts, true
}

// added gives the origin of a line that a step added. One that the rewriter did
// not write may have put an old line back, or carried a proposal's line in.
func (b *blamer) added(m store.Move, line string, own Origin) Origin {
	by := b.byID[m.Change].By
	if by == store.ByRewriter {
		return own
	}
	if old, was := b.earlier[line]; was && (by == store.ByRevert || b.seen[m.Version]) {
		return old
	}
	proposals := b.proposed[line]
	i := slices.IndexFunc(proposals, func(c store.Change) bool { return slices.Contains(m.Brings, c.ID) })
	if i < 0 && isPhrase(line) {
		i = slices.IndexFunc(proposals, func(c store.Change) bool { return !c.At.After(m.At) })
	}
	if i < 0 {
		return own
	}
	return b.origin(proposals[i])
}
