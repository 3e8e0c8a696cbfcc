package main

import (
	"context"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/suite"
)

// A landingPool says why a run that was interrupted has not ended yet.
type landingPool struct {
	optimizer.Pool
	interrupted func() error
	// narrator is nil once it has spoken.
	narrator *terminal.Narrator
}

func (p *landingPool) Wait(ctx context.Context) (*suite.Result, error) {
	if p.narrator != nil && p.interrupted() != nil && ctx.Err() == nil {
		p.narrator.Note("Stopping: the trials in flight get up to 10 s to finish. Ctrl-C again drops them, and they count against the candidate.")
		p.narrator = nil
	}
	return p.Pool.Wait(ctx)
}
