package main

import (
	"context"
	"errors"

	"github.com/promptopt/promptopt/review/pullrequest"
)

// publisher returns the publisher of the user's project, without reaching the forge.
func (a *app) publisher(context.Context, *project) (*pullrequest.Publisher, error) {
	return nil, errors.ErrUnsupported
}
