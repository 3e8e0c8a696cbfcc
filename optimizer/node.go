package optimizer

import (
	"time"

	"github.com/promptopt/promptopt/prompts"
)

// A Node is a version, with one step that led to it.
type Node struct {
	prompts.Version
	// Parent is the version that the step began at. It is empty for a version that
	// was read from files, and the journal then takes the one that it last saw there.
	Parent string `json:"parent,omitempty"`
	// Elsewhere marks a version that was read from the base branch, and not from the user's files.
	Elsewhere bool `json:"-"`
	// Why is the rewriter's diagnosis. Target and Run say what it was written for.
	Why    string    `json:"why,omitempty"`
	Target string    `json:"target,omitempty"`
	Run    string    `json:"run,omitempty"`
	At     time.Time `json:"at"`
}
