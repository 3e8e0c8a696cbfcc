package project

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/internal/git"
	"github.com/promptopt/promptopt/prompts"
	"github.com/promptopt/promptopt/store"
	"github.com/promptopt/promptopt/suite/native"
	"github.com/promptopt/promptopt/suite/scratch"
)

// WriteOutput writes a file that a flag names, and notes it as no part of the
// project. It refuses to replace what promptopt reads, or a file under version
// control whose extension is none of those that suit the output. It works
// where the project cannot be opened, and even once ctx has ended.
func WriteOutput(ctx context.Context, o Options, name string, data []byte, extensions ...string) error {
	path, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	config, _ := configs.Find(o.Dir) // the command itself reports on a config that is missing or wrong
	cfg, _ := configs.Load(config, o.Flags)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && config != "" {
		repo, err := git.Open(ctx, filepath.Dir(path))
		tracked := err == nil && repo.Tracks(ctx, filepath.Base(path))
		if cfg == nil {
			text, _ := os.ReadFile(config)
			if tracked || path == config || bytes.Contains(text, []byte(filepath.Base(path))) {
				return badinput.Errorf("%s may be one of the project's own files, so it is not overwritten; `promptopt doctor` says why the config cannot tell", name)
			}
		} else if role := roleOf(cfg, info); role != "" {
			return badinput.Errorf("%s is %s, so it is not overwritten; name another file", name, role)
		}
		if tracked && !slices.Contains(extensions, filepath.Ext(path)) {
			return badinput.Errorf("%s is under version control, and is no %s file, so it is not overwritten; name another", name, extensions[0])
		}
	}
	if err := os.WriteFile(path, data, 0o666); err != nil || cfg == nil {
		return err
	}
	return noteOutput(ctx, cfg, path)
}

// roleOf says what a file is to a project, or "" if promptopt does not read it.
func roleOf(cfg *configs.Config, file fs.FileInfo) string {
	evals, tools := native.Files(cfg.Dir, cfg.Evals, cfg.Agent.Tools)
	for _, kind := range []struct {
		role  string
		names []string
	}{
		{"the prompt", prompts.NewSource(cfg.Prompt).Files()},
		{"the config", []string{filepath.Base(cfg.Path)}},
		{"a file of tools", tools},
		{"a file of evals", evals},
		{"the store", []string{filepath.Join(StateDir, "store.db")}},
	} {
		for _, name := range kind.names {
			if info, err := os.Stat(filepath.Join(cfg.Dir, name)); err == nil && os.SameFile(info, file) {
				return kind.role
			}
		}
	}
	return ""
}

// NoteRedirections does for `> FILE` and `2> FILE` what WriteOutput does for a flag.
func (p *Project) NoteRedirections(ctx context.Context) {
	for _, stream := range []string{"/dev/stdout", "/dev/stderr"} {
		// Output that is added to a file of the project's, such as a draft of holdouts, makes no report of it.
		if path, err := filepath.EvalSymlinks(stream); err == nil && !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) {
			_ = noteOutput(ctx, p.Config, path) // at worst, a proposal is gated again
		}
	}
}

// noteOutput keeps a file from voiding the trials of a project whose code is hashed.
func noteOutput(ctx context.Context, cfg *configs.Config, path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !cfg.RunsOwnCode() {
		return nil //nolint:nilerr // only a regular file can be hashed
	}
	path, err := filepath.Abs(path)
	inProject := strings.HasPrefix(path, cfg.Dir)
	if repo, err := git.Open(ctx, cfg.Dir); err == nil {
		inProject = repo.Holds(path)
	}
	if !inProject {
		return err
	}
	return errors.Join(err, store.MakeDir(filepath.Join(cfg.Dir, StateDir)), scratch.NoteOutput(cfg.Dir, path))
}
