package optimizer

import (
	"time"

	"github.com/promptopt/promptopt/prompts"
)

// A Node is a version in the lineage.
type Node struct {
	prompts.Version
	// Parent is empty for a version that was read from the user's files. The
	// journal then takes the version that was last read from them.
	Parent string `json:"parent,omitempty"`
	// Why is the rewriter's diagnosis. Target and Run say what it was written for.
	Why    string    `json:"why,omitempty"`
	Target string    `json:"target,omitempty"`
	Run    string    `json:"run,omitempty"`
	At     time.Time `json:"at"`
}
