package main

import (
	"time"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/store"
)

// prune drops the transcripts that are past their retention. A failure is only
// a note, since the run that it follows has its result.
func prune(s *store.Store, cfg *configs.Config) (notes []string) {
	if cfg.Retention == 0 {
		return nil
	}
	if _, err := s.Prune(time.Now().Add(-cfg.Retention)); err != nil {
		return []string{"Old transcripts could not be pruned: " + err.Error()}
	}
	return nil
}
