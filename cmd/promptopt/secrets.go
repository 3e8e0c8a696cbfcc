package main

import (
	"os"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/redact"
	"github.com/promptopt/promptopt/nightly"
)

// secrets returns the redactor for all that a project runs, stores and publishes.
func (p *project) secrets() *redact.Redactor {
	return redact.FromEnv(os.Environ(), keyNames(p.cfg)...)
}

// redact takes the secrets of every config that was loaded out of a message.
func (a *app) redact(text string) string { return a.secrets().String(text) }

func (a *app) secrets() *redact.Redactor { return redact.FromEnv(os.Environ(), a.keyNames...) }

// noteSecrets adds those of a config to the app's.
func (a *app) noteSecrets(cfg *configs.Config) { a.keyNames = append(a.keyNames, keyNames(cfg)...) }

func keyNames(cfg *configs.Config) []string {
	names := []string{nightly.WebhookEnv}
	for _, e := range append([]llm.Endpoint{cfg.Agent.Endpoint, cfg.Rewriter, cfg.Judge}, cfg.Models...) {
		if e.APIKeyEnv != "" {
			names = append(names, e.APIKeyEnv)
		}
	}
	if cfg.PR.TokenEnv != "" {
		names = append(names, cfg.PR.TokenEnv)
	}
	return names
}
