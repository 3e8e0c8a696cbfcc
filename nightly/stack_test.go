package nightly

import (
	"testing"

	"github.com/promptopt/promptopt/store"
)

func TestABranchWithoutAForgeIsNoPullRequest(t *testing.T) {
	for want, r := range map[string]store.Request{
		"The pull request from b was closed.":            {Branch: "b", State: store.RequestClosed, Number: 7},
		"The branch b was merged.":                       {Branch: "b", State: store.RequestMerged},
		"The branch b was deleted without being merged.": {Branch: "b", State: store.RequestClosed},
	} {
		if got := endedNote(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
