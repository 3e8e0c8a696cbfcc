package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/suite"
)

// A savedListing spares later commands a copy, a build and a process.
type savedListing struct {
	Key   string `json:"key"`
	Tests []test `json:"tests"`
}

// listing returns the suite's tests. Since a variable can decide which tests
// exist, a saved listing serves only while the same ones are set.
func (r *runner) listing(ctx context.Context, fingerprint string) ([]test, error) {
	if len(r.Evals) > 0 {
		return testsNamed(r.Evals), nil
	}
	var names []string
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains([]string{"_", "OLDPWD"}, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	key := digest(fingerprint, names)
	path := filepath.Join(r.shop.State, "listing-"+digest(r.Runner, r.Name, r.Dir, r.Command, r.Args, r.shop.Home != "")+".json")
	var saved savedListing
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &saved) == nil && len(saved.Tests) > 0 && (saved.Key == key || r.shop.Passive) {
		return saved.Tests, nil
	}
	if r.shop.Passive {
		return nil, errors.New("the suite has not been listed yet")
	}
	tests, err := r.list(ctx)
	if err == nil && r.shop.State != "" && os.MkdirAll(r.shop.State, 0o700) == nil {
		data, _ := json.Marshal(savedListing{key, tests}) // plain data
		_ = os.WriteFile(path, data, 0o600)               // without it, the next command lists again
	}
	return tests, err
}

// list refuses a suite of which some file does not load, since its guards would go missing unseen.
func (r *runner) list(ctx context.Context) (tests []test, err error) {
	v, err := r.shop.source.Read(filepath.Dir(r.shop.Config))
	if err != nil {
		return nil, err
	}
	if r.kind.listsByRunning {
		r.shop.Say(fmt.Sprintf("Running the %s suite once, to learn its evals", r.Runner))
	} else {
		r.shop.Say(fmt.Sprintf("Listing the %s suite's evals", r.Runner))
	}
	err = r.shop.with(ctx, v, func(b *bench) error {
		j, err := r.launch(ctx, b, nil, nil)
		if err != nil {
			return err
		}
		for _, t := range j.report.tests {
			tests = append(tests, t.test)
		}
		if len(tests) == 0 || j.report.problem != "" || j.exit.TimedOut {
			return fmt.Errorf("cannot list the suite's tests: %s\nIt runs in a scratch copy that lacks what git ignores, dependency folders aside: build such files with hooks.build, or name them under `copy`",
				suite.Clip(r.fault(j, "it found no tests"), 2*reasonLimit))
		}
		if r.kind.describe != nil {
			r.kind.describe(r.shop.tree, tests)
		}
		return nil
	})
	slices.SortFunc(tests, func(a, b test) int { return strings.Compare(a.ID, b.ID) })
	return tests, err
}

func testsNamed(names []string) (tests []test) {
	for _, name := range names {
		if t := (test{ID: strings.TrimSpace(name)}); t.ID != "" && !slices.ContainsFunc(tests, func(other test) bool { return other.ID == t.ID }) {
			tests = append(tests, t)
		}
	}
	return tests
}
