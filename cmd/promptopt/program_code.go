package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/suite/external"
	"github.com/promptopt/promptopt/suite/native"
	"github.com/promptopt/promptopt/suite/scratch"
)

// programCode hashes the project's files that an external agent could load or
// be given, less the config, the evals and the prompt's text. It is "" if there are none.
func programCode(ctx context.Context, c *configs.Config, home string, a *external.Agent) (string, error) {
	tree, err := scratch.Open(ctx, cmp.Or(home, c.Dir))
	if err == nil && home != "" {
		tree, err = tree.Over(c.Dir)
	}
	if err != nil {
		return "", err
	}
	surroundings, _ := newProject(c, nil).source.Surroundings(c.Dir) // whoever needs the prompt reports on it
	evals, _ := native.Files(c.Dir, c.Evals, c.Agent.Tools)
	// A build that git ignores may be made from any file.
	built := c.Agent.External.Preset == "" && slices.ContainsFunc(c.Agent.External.Command, tree.Ignores)
	found := false
	hash := tree.Hash(surroundings, func(name string) bool {
		counts := surroundings[name] != "" || (built || a.MayRead(name)) && name != filepath.Base(c.Path) && !slices.Contains(evals, name)
		found = found || counts
		return counts
	})
	if !found {
		return "", nil
	}
	return hash, nil
}
