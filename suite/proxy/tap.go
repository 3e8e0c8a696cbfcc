package proxy

import "github.com/promptopt/promptopt/prompts"

// Tap is suite/external's name for a Session.
type Tap = Session

// Tap is suite/external's name for Session.
func (p *Proxy) Tap(v prompts.Version, enough func(Recording) bool) *Tap { return p.Session(v, enough) }
