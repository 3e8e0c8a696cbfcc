package project

import (
	"cmp"
	"time"

	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/review"
)

// Revert takes the change of the named version, by default the current one, out
// of the prompt's files. If to is set, it writes that version whole instead. It
// returns what it changed, and in which files.
func (p *Project) Revert(name, to string) (d review.Diff, files []string, err error) {
	current, err := p.prompt()
	if err != nil {
		return d, nil, err
	}
	if err := p.Store.Observe(current, time.Now()); err != nil {
		return d, nil, err
	}
	id, err := p.versionID(cmp.Or(to, name, "current"))
	if err != nil {
		return d, nil, err
	}
	node, err := p.Store.Version(id)
	if err != nil {
		return d, nil, err
	}
	var next prompts.Version
	if to != "" {
		next, err = p.restorable(node)
	} else {
		next, err = p.without(current, node)
	}
	if err != nil {
		return d, nil, err
	}
	if _, err := p.source.Render(p.Config.Dir, next); err != nil {
		return d, nil, badinput.Errorf("%s does not fit the prompt's files: %w", next.ID, err)
	}
	if err := p.Store.Write(optimizer.Entry{Versions: []optimizer.Node{{Version: next, Parent: current.ID, At: time.Now()}}}); err != nil {
		return d, nil, err
	}
	files, err = p.write(current.ID, next.ID)
	return review.DiffOf(current, next), files, err
}

// restorable keeps revert from being a way round the gate.
func (p *Project) restorable(node optimizer.Node) (prompts.Version, error) {
	v, err := review.LoadVersion(p.Store, node.ID)
	if err == nil && v.State != review.ByHand && v.State != review.Applied && v.State != review.AppliedUnproven {
		err = badinput.Errorf("%s is a candidate that was never in the prompt's files, so there is no going back to it; `apply` writes proposals", v.ID)
	}
	return node.Version, err
}

func (p *Project) without(current prompts.Version, node optimizer.Node) (prompts.Version, error) {
	if node.Parent == "" {
		return prompts.Version{}, badinput.Errorf("%s is a first version, so it has no change to undo; `revert --to` goes back to a version's whole text", node.ID)
	}
	parent, err := p.Store.Version(node.Parent)
	if err != nil {
		return prompts.Version{}, err
	}
	next, err := review.Undo(current, parent.Version, node.Version)
	if err != nil {
		return next, badinput.Errorf("%w; edit it by hand, or drop all later changes too with `revert --to %s`", err, parent.ID)
	}
	return next, nil
}
