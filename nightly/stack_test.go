package nightly

import (
	"testing"

	"github.com/promptopt/promptopt/store"
)

func TestABranchWithoutAForgeIsNoPullRequest(t *testing.T) {
	for number, want := range map[int]string{0: "The branch b was merged.", 7: "The pull request from b was merged."} {
		if got := endedNote(store.Request{Branch: "b", State: store.RequestMerged, Number: number}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
