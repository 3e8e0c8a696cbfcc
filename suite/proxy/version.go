package proxy

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/promptopt/promptopt/prompts"
)

// A trackedVersion is a version with the passages that show it in a request.
// All trials of the version share it.
type trackedVersion struct {
	prompts.Version
	passages []string
	// distinctive are the passages that the saved version lacks, or all if it lacks none.
	distinctive []string
	// replaced are the passages of the saved parts that this version changes.
	replaced []string
	// reached is set once some trial has sent a distinctive passage.
	reached atomic.Bool
}

func (p *Proxy) track(v prompts.Version) *trackedVersion {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.versions[v.ID] == nil {
		p.versions[v.ID] = newTrackedVersion(v, p.saved)
	}
	return p.versions[v.ID]
}

func newTrackedVersion(v, saved prompts.Version) *trackedVersion {
	t := &trackedVersion{Version: v, passages: passages(v.Parts)}
	old := squeeze(saved.Text())
	t.distinctive = slices.DeleteFunc(slices.Clone(t.passages), func(p string) bool { return strings.Contains(old, p) })
	if len(t.distinctive) == 0 {
		t.distinctive = t.passages
	}
	changed := slices.DeleteFunc(slices.Clone(saved.Parts), func(part prompts.Part) bool { return slices.Contains(v.Parts, part) })
	t.replaced = passages(changed)
	return t
}
