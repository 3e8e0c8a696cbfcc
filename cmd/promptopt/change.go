package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/internal/yamlfile"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/suite"
	"github.com/promptopt/promptopt/suite/native"
	"github.com/promptopt/promptopt/suite/scratch"
)

// A change is the two sides of a check.
type change struct {
	// ref is empty when the base is the work tree itself.
	ref           string
	before, after prompts.Version
	// old runs the base, and changed the work tree under the base's evals.
	old, changed *rig
	// ownTests, if the work tree changes a suite's tests, runs those as they are there.
	ownTests *rig
	// oldEvals and evals are the guards, as each side runs them.
	oldEvals, evals []suite.Eval
	// notes say what differs, and what of that was ignored.
	notes []string
	// newTests are those in the work tree's files of tests that the base lacks.
	newTests  []string
	checkouts []*git.Checkout
}

func (c *change) close() {
	for _, checkout := range c.checkouts {
		checkout.Close()
	}
}

func (c *change) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// loadChange fills in c, which must be closed even after an error.
func (a *app) loadChange(ctx context.Context, c *change, work *project, f checkFlags) (err error) {
	if c.after, err = work.prompt(); err != nil {
		return err
	}
	base, files := work, &fileChanges{}
	if f.base != "" || f.model == "" {
		c.ref = cmp.Or(f.base, "HEAD")
		if base, files, err = a.checkOutBase(ctx, c, work); err != nil {
			return err
		}
	}
	tested, err := testedConfig(base.cfg, work.cfg, strings.TrimSpace(f.model))
	if err != nil {
		return fmt.Errorf("the change cannot be tested against %s: %w", cmp.Or(c.ref, "the config"), err)
	}
	if c.before, c.old, err = base.load(); err != nil {
		return fmt.Errorf("in %s: %w", cmp.Or(c.ref, "the work tree"), err)
	}
	// The work tree's native evals are never run. They are loaded to be compared,
	// and so that a mistake in its tools is reported at its own line.
	own := *tested
	own.Dir, own.Evals, own.Agent.Tools = work.cfg.Dir, work.cfg.Evals, work.cfg.Agent.Tools
	theirs, err := (&rig{cfg: &own}).nativeSuites(ctx)
	if err != nil {
		return badinput.Mark(err)
	}
	if err := files.sort(base, work, c.old.Evals); err != nil {
		return err
	}
	if err := files.refuseSharedBuild(tested); err != nil {
		return fmt.Errorf("the change cannot be tested against %s: %w", c.ref, err)
	}
	if err := c.loadChangedSide(ctx, base, work, tested, files); err != nil {
		return err
	}
	if err := c.pairEvals(); err != nil {
		return err
	}
	if err := c.pairOwnTests(base, work, tested, files); err != nil {
		return err
	}
	c.changed.ConfirmHeld = doubtShared(files.sharedCode(base.cfg))
	c.describe(base.cfg, tested, files, slices.Concat(ignoredSettings(tested, work.cfg), ignoredEvals(c.changed.native(), theirs)))
	return nil
}

// checkOutBase returns the project as the change's base has it.
func (a *app) checkOutBase(ctx context.Context, c *change, work *project) (*project, *fileChanges, error) {
	repo, err := git.Open(ctx, work.cfg.Dir)
	if err != nil {
		return nil, nil, badinput.Errorf("check compares with a commit, unless only --model is given: %w", err)
	}
	files := &fileChanges{repo: repo}
	if files.commit, err = repo.Commit(ctx, c.ref); err != nil {
		return nil, nil, badinput.Mark(err)
	}
	for _, name := range work.source.Files() {
		if !repo.Holds(filepath.Join(work.cfg.Dir, name)) {
			return nil, nil, badinput.Errorf("the prompt's file %s is missing, or is no file of this work tree; check does not let a change read any other", name)
		}
	}
	if files.work, err = scratch.Open(ctx, work.cfg.Dir); err != nil {
		return nil, nil, err
	}
	checkout, tree, err := c.checkOut(ctx, files)
	if err != nil {
		return nil, nil, err
	}
	files.base = tree
	path, err := configs.Find(checkout.Dir())
	if err != nil || filepath.Dir(path) != checkout.Dir() {
		return nil, nil, badinput.Errorf("%s has no %s, and check takes its evals and endpoints from there; commit the config first", c.ref, filepath.Join(repo.Prefix, configs.FileName))
	}
	base, err := a.projectIn(checkout, path, work)
	if err != nil {
		return nil, nil, fmt.Errorf("in %s: %w", c.ref, err)
	}
	return base, files, nil
}

// checkOut makes one more checkout of the base, with no link into the work tree.
func (c *change) checkOut(ctx context.Context, files *fileChanges) (*git.Checkout, *scratch.Tree, error) {
	checkout, err := files.repo.Checkout(ctx, files.commit)
	if err != nil {
		return nil, nil, err
	}
	c.checkouts = append(c.checkouts, checkout)
	tree, err := files.work.Over(checkout.Dir())
	if err != nil {
		return nil, nil, err
	}
	return checkout, tree, tree.Relink()
}

// loadChangedSide puts the work tree's code beside the base's tests.
func (c *change) loadChangedSide(ctx context.Context, base, work *project, tested *configs.Config, files *fileChanges) (err error) {
	side := base.under(tested)
	if len(files.code) > 0 {
		checkout, tree, err := c.checkOut(ctx, files)
		if err != nil {
			return err
		}
		if err := files.work.CopyChanges(tree, files.code); err != nil {
			return err
		}
		tested.Dir, tested.Path = checkout.Dir(), filepath.Join(checkout.Dir(), filepath.Base(tested.Path))
	}
	if len(files.code) > 0 || !sameCopies(base.cfg, tested) {
		side.shop = nil
	}
	if base != work {
		if tested.Agent.Tools, err = graftTools(base.cfg, work.cfg, tested.Dir, c.checkouts[len(c.checkouts)-1].Root); err != nil {
			return badinput.Mark(err)
		}
	}
	if _, err := side.source.Render(tested.Dir, c.after); err != nil && runsOwnCode(tested) {
		return fmt.Errorf("the change cannot be tested against %s, whose tests hold the prompt and have no place for the new one: %w", c.ref, err)
	}
	if c.changed, err = side.rig(); err != nil {
		return fmt.Errorf("the change does not load with the evals of %s: %w", c.ref, err)
	}
	return nil
}

// pairEvals makes a guard of each of the base's evals that the change could
// affect. On a model that the change adds, an eval is held to its rate on the base's own.
func (c *change) pairEvals() error {
	old := evalsByID(c.old.Evals)
	now := evalsByID(c.changed.Evals)
	for _, e := range c.old.Evals {
		if _, found := now[e.ID]; !found {
			return fmt.Errorf("the change cannot be tested: with it, the suite no longer has the eval %s", e.ID)
		}
	}
	for _, e := range c.changed.Evals {
		was, found := old[e.ID]
		for _, m := range c.changed.cfg.Models {
			if id, onModel := strings.CutSuffix(e.ID, "@"+m.Model); onModel && !found {
				was, found = old[id]
			}
		}
		if found && c.differs(was, e) {
			c.pair(was, e)
		}
	}
	return nil
}

func (c *change) differs(old, e suite.Eval) bool {
	return c.before.ID != c.after.ID || old.Fingerprint != e.Fingerprint
}

func (c *change) pair(old, e suite.Eval) {
	e.Critical = old.Critical
	c.oldEvals, c.evals = append(c.oldEvals, old), append(c.evals, e)
}

// pairOwnTests adds, as further guards, the base's evals as the work tree has
// them. A test's file or its helpers may also hold the agent or choose its
// model, which the base's copy of that file would hide.
func (c *change) pairOwnTests(base, work *project, tested *configs.Config, files *fileChanges) (err error) {
	own := *tested
	own.Path, own.Dir, own.Evals, own.Suites = work.cfg.Path, work.cfg.Dir, yamlfile.Node{}, nil
	all := files.helpers
	if own.Agent.External != nil && all { // the program may read a file that passed for a test's
		paths, _ := native.Files(base.cfg.Dir, base.cfg.Evals, own.Agent.Tools)
		for i, name := range paths {
			paths[i] = filepath.Join(base.cfg.Dir, name)
		}
		if own.Evals, err = yamlfile.Parse("evals", encode(paths)); err != nil {
			return err
		}
	}
	for i, s := range base.cfg.Suites {
		if w, found := sameSuite(base.cfg, i, work.cfg); found {
			own.Suites = append(own.Suites, w)
			all = all || !sameCommand(s, w)
		}
	}
	if len(own.Suites) == 0 || !all && len(files.tests) == 0 {
		return nil
	}
	if c.ownTests, err = newProject(&own, work.store).rig(); err != nil {
		return err
	}
	paired := evalsByID(c.evals)
	candidates := c.old.Evals
	if own.Evals.IsZero() {
		candidates = candidates[len(evalsOf(c.old.native())):]
	}
	old, dropped := counterparts(candidates, c.ownTests.Evals)
	var added []string
	for i, s := range c.ownTests.Suites {
		renamed := s
		if slices.ContainsFunc(s.Evals, func(e suite.Eval) bool { return paired[e.ID].ID != "" }) {
			renamed = s.On("changed-tests")
		}
		c.ownTests.Suites[i] = renamed
		for j, e := range s.Evals {
			switch was, found := old[e.ID]; {
			case !found:
				added = append(added, e.ID)
			case (all || files.holdTest(e)) && c.differs(was, e) && e.Fingerprint != paired[e.ID].Fingerprint:
				c.pair(was, renamed.Evals[j])
			}
		}
	}
	if len(dropped) > 0 {
		c.note("The work tree drops these tests: %s.", review.List(dropped))
	}
	c.newTests = added
	return nil
}

// counterparts gives, by the id of each of now, the old eval that it stands for,
// and lists the old ones that are left. An id may name the model, as in
// "greets [small]", so one whose brackets have changed takes its namesake's place.
func counterparts(old, now []suite.Eval) (byID map[string]suite.Eval, dropped []string) {
	byID, left := map[string]suite.Eval{}, slices.Clone(old)
	stem := func(id string) string {
		before, _, _ := strings.Cut(id, "[")
		return strings.TrimSpace(before)
	}
	for _, key := range []func(string) string{strings.Clone, stem} {
		for _, e := range now {
			if _, found := byID[e.ID]; found {
				continue
			}
			if i := slices.IndexFunc(left, func(was suite.Eval) bool { return key(was.ID) == key(e.ID) }); i >= 0 {
				byID[e.ID] = left[i]
				left = slices.Delete(left, i, i+1)
			}
		}
	}
	for _, e := range left {
		dropped = append(dropped, e.ID)
	}
	return byID, dropped
}

func evalsByID(evals []suite.Eval) map[string]suite.Eval {
	byID := map[string]suite.Eval{}
	for _, e := range evals {
		byID[e.ID] = e
	}
	return byID
}

// ignoredEvals names the evals that the work tree adds, alters or drops.
func ignoredEvals(testedSuites, theirSuites []suite.Suite) []string {
	tested, theirs := evalsOf(testedSuites), evalsOf(theirSuites)
	left := evalsByID(theirs)
	var names []string
	for _, e := range tested {
		if other := left[e.ID]; other.Fingerprint != e.Fingerprint || other.Critical != e.Critical {
			names = append(names, "eval "+e.ID)
		}
		delete(left, e.ID)
	}
	for _, e := range theirs {
		if _, added := left[e.ID]; added {
			names = append(names, "new eval "+e.ID)
		}
	}
	return names
}

func (c *change) describe(base, tested *configs.Config, files *fileChanges, ignored []string) {
	switch was, now := base.Agent.Endpoint, tested.Agent.Endpoint; {
	case was.Model != now.Model && now.Price != nil:
		c.note("The model changes from %s to %s; both are counted at the first one's price.", was.Model, now.Model)
	case was.Model != now.Model:
		c.note("The model changes from %s to %s.", was.Model, now.Model)
	}
	changed := slices.Concat(changedSettings(base, tested), files.names(files.code))
	if len(changed) > 0 && len(c.evals) > 0 {
		c.note("Also changed, and tested: %s.", review.List(changed))
	}
	if len(files.tests) > 0 && len(c.evals) > 0 {
		c.note("These belong to the tests, so their evals had to hold both with %s's and with the work tree's: %s.", c.ref, review.List(files.names(files.tests)))
	}
	if len(files.code) > 0 && len(c.evals) > 0 && slices.ContainsFunc(base.Suites, func(s configs.Suite) bool { return len(s.Inputs) == 0 }) {
		c.note("A suite with no `inputs` is run again after a change to any file.")
	}
	if added := slices.Concat(files.names(files.newTests), c.newTests); len(added) > 0 {
		c.note("Not run, since %s has no rate to hold them to: %s.", c.ref, review.List(added))
	}
	if copies := files.ignoredCopies(tested); len(copies) > 0 {
		c.note("Not compared, since git ignores them and both sides use the work tree's: %s.", review.List(copies))
	}
	if len(ignored) > 0 {
		c.note("A change cannot alter its own test, so these are as in %s, whatever the work tree says: %s.", c.ref, review.List(ignored))
	}
}
