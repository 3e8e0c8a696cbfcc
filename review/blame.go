package review

import (
	"slices"
	"strings"
	"time"

	"github.com/promptopt/promptopt/internal/words"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
)

// A Blame says of each line of a version where it came from.
type Blame struct {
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
	// N counts from 1, within the part.
	N    int    `json:"n"`
	Text string `json:"text"`
	Origin
}

// An Origin is the version that brought a line in. Eval, Run and Why are empty
// for a line that a person wrote. Run is the one that accepted the edit, if any did.
type Origin struct {
	Version string    `json:"version"`
	At      time.Time `json:"at"`
	Eval    string    `json:"eval,omitempty"`
	Run     string    `json:"run,omitempty"`
	// Why is the rewriter's diagnosis.
	Why string `json:"why,omitempty"`
	// Request is the address of the pull request that carried it, if one did.
	Request string `json:"request,omitempty"`
}

// LoadBlame follows each line of a stored version back through its parents.
func LoadBlame(s *store.Store, id string) (Blame, error) {
	chain, err := ancestry(s, id)
	if err != nil {
		return Blame{}, err
	}
	proposals, err := s.Proposals(0)
	if err != nil {
		return Blame{}, err
	}
	proposed, err := proposedLines(s, proposals)
	if err != nil {
		return Blame{}, err
	}
	var parts []BlamedPart
	var parent prompts.Version
	for _, node := range chain {
		parts, parent = inherit(parts, parent, node, proposed), node.Version
	}
	// A version names the run that wrote it, which may have been interrupted.
	accepted := map[string]optimizer.Attempt{}
	for _, a := range proposals {
		accepted[a.Candidate] = a // the earliest stays
	}
	requests, err := s.RequestsByVersion()
	for _, part := range parts {
		for i, l := range part.Lines {
			part.Lines[i].Request = requests[l.Version].URL
			if a, ok := accepted[l.Version]; ok && l.Eval != "" {
				part.Lines[i].Run, part.Lines[i].At = a.Run, a.At
			}
		}
	}
	return Blame{Version: parent.ID, Parts: parts}, err
}

// ancestry lists a version's line of descent, oldest first.
func ancestry(s *store.Store, id string) ([]optimizer.Node, error) {
	var chain []optimizer.Node
	for len(chain) == 0 || id != "" {
		node, err := s.Version(id)
		if err != nil {
			return nil, err
		}
		chain, id = append(chain, node), node.Parent
	}
	slices.Reverse(chain)
	return chain, nil
}

func originOf(n optimizer.Node) Origin {
	return Origin{Version: n.ID, At: n.At, Eval: n.Target, Run: n.Run, Why: n.Why}
}

// proposedLines gives, by its text, the proposals that added a line, newest first.
func proposedLines(s *store.Store, proposals []optimizer.Attempt) (map[string][]Origin, error) {
	lines := map[string][]Origin{}
	for _, a := range proposals {
		base, err := s.Version(a.Base)
		if err != nil {
			return nil, err
		}
		node, err := s.Version(a.Candidate)
		if err != nil {
			return nil, err
		}
		for _, l := range prompts.Lines(base.Text(), node.Text()) {
			if l.Op == prompts.Added && isPhrase(l.Text) {
				lines[l.Text] = append(lines[l.Text], originOf(node))
			}
		}
	}
	return lines, nil
}

// isPhrase leaves out a rule, a fence or a single word, which is anyone's line.
func isPhrase(line string) bool { return words.Count(line) > 1 || len(strings.Fields(line)) > 1 }

// inherit blames a version, given the blame of its parent. A proposal that was
// merged beside other changes arrives inside a version that no fix wrote, so
// the lines of such a version are looked for among those proposed before it.
func inherit(blamed []BlamedPart, parent prompts.Version, node optimizer.Node, proposed map[string][]Origin) []BlamedPart {
	parts := make([]BlamedPart, len(node.Parts))
	for i, part := range node.Parts {
		was := slices.IndexFunc(parent.Parts, func(p prompts.Part) bool { return p.Name == part.Name })
		if was < 0 && len(parent.Parts) == len(node.Parts) {
			was = i // renamed
		}
		var before string
		if was >= 0 {
			before = parent.Parts[was].Text
		}
		parts[i] = BlamedPart{Name: part.Name, Lines: []BlamedLine{}}
		for _, l := range prompts.Lines(before, part.Text) {
			origin := originOf(node)
			switch earlier := slices.IndexFunc(proposed[l.Text], func(o Origin) bool { return !o.At.After(node.At) }); {
			case l.Op == prompts.Removed:
				continue
			case l.Op == prompts.Same:
				origin = blamed[was].Lines[l.Old-1].Origin
			case node.Target == "" && earlier >= 0:
				origin = proposed[l.Text][earlier]
			}
			parts[i].Lines = append(parts[i].Lines, BlamedLine{l.New, l.Text, origin})
		}
	}
	return parts
}
