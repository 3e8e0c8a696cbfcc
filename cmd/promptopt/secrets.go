package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/llm"
	"github.com/promptopt/promptopt/internal/redact"
	"github.com/promptopt/promptopt/nightly"
	"github.com/promptopt/promptopt/suite/external"
)

// secrets returns the redactor for all that a project runs, stores and
// publishes. Words that stand in its prompt are no secret.
func (p *project) secrets() *redact.Redactor {
	v, _ := p.source.Read(p.cfg.Dir) // whoever needs the prompt reports on it
	return p.knownSecrets().Except(v.Text())
}

// knownSecrets are those of the environment, the config, and the files that trials can read.
func (p *project) knownSecrets() *redact.Redactor {
	all := []*redact.Redactor{redact.FromEnv(os.Environ(), keyNames(p.cfg)...), redact.FromSettings(trialEnv(p.cfg))}
	for _, dir := range slices.Compact([]string{p.cfg.Dir, cmp.Or(p.home, p.cfg.Dir)}) {
		for _, path := range secretPaths(p.cfg, dir) {
			read, _ := pathsRead.LoadOrStore(path, sync.OnceValue(func() *redact.Redactor { return redact.FromPath(path) }))
			all = append(all, read.(func() *redact.Redactor)())
		}
	}
	return redact.Join(all...)
}

// pathsRead keeps each path's secrets until the user's config is loaded again,
// since a folder may be large and a command asks many times.
var pathsRead sync.Map

func keyNames(cfg *configs.Config) []string {
	names := withheld(cfg)
	for _, e := range append([]llm.Endpoint{cfg.Agent.Endpoint, cfg.Rewriter, cfg.Judge}, cfg.Models...) {
		names = append(names, e.APIKeyEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// trialEnv lists the variables that a config gives to trials.
func trialEnv(cfg *configs.Config) (env []string) {
	for _, s := range cfg.Suites {
		env = append(env, s.Env...)
	}
	if x := cfg.Agent.External; x != nil {
		env = append(env, external.Variables(x.Env...)...)
	}
	return env
}

// secretPaths lists the files and folders that may hold secrets, for a config that is in dir.
func secretPaths(cfg *configs.Config, dir string) []string {
	paths := dotenvFiles(dir)
	for _, s := range cfg.Suites {
		for _, name := range s.Copy {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	if x := cfg.Agent.External; x != nil {
		for _, name := range x.Reads {
			// A folder here is an installation or a project, and too large to read.
			path := external.Absolute(dir, name)
			if info, err := os.Stat(path); err == nil && info.IsDir() && !redact.NamesSettings(filepath.Base(path)) {
				paths = append(paths, dotenvFiles(path)...)
			} else {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// dotenvFiles leaves out the samples that show how to write one.
func dotenvFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".env") && !slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(e.Name())) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// loadedConfigs holds the user's config, and then those of checkouts. It is safe for concurrent use.
type loadedConfigs struct {
	mu  sync.Mutex
	all []*configs.Config
}

// restart forgets what was read before the user's config, as on a daemon's last night.
func (l *loadedConfigs) restart(cfg *configs.Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = []*configs.Config{cfg}
	pathsRead.Clear()
}

// noteSecrets adds those of a checkout's config to the app's.
func (a *app) noteSecrets(cfg *configs.Config) {
	a.loaded.mu.Lock()
	defer a.loaded.mu.Unlock()
	a.loaded.all = append(a.loaded.all, cfg)
}

// redact takes the secrets of every config that was loaded out of a message.
func (a *app) redact(text string) string { return a.secrets().String(text) }

func (a *app) secrets() *redact.Redactor {
	a.loaded.mu.Lock()
	defer a.loaded.mu.Unlock()
	if len(a.loaded.all) == 0 {
		return redact.FromEnv(os.Environ(), nightly.WebhookEnv)
	}
	var all []*redact.Redactor
	var prompts strings.Builder
	for _, cfg := range a.loaded.all {
		p := newProject(cfg, nil)
		p.home = a.loaded.all[0].Dir
		v, _ := p.source.Read(cfg.Dir) // a checkout may be gone
		prompts.WriteString(v.Text())
		all = append(all, p.knownSecrets())
	}
	return redact.Join(all...).Except(prompts.String())
}
