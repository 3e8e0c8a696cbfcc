package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"github.com/promptopt/promptopt/configs"
	"github.com/promptopt/promptopt/internal/badinput"
	"github.com/promptopt/promptopt/review"
	"github.com/promptopt/promptopt/review/terminal"
	"github.com/promptopt/promptopt/store"
)

// stateDir is the folder of the store, beside the config.
const stateDir = ".promptopt"

// An app is one invocation: its global flags and its streams.
type app struct {
	dir  string
	json bool
	// flags are those of the command, and nil until its usage has been found sound.
	flags    *pflag.FlagSet
	out, err *terminal.Printer
	loaded   loadedConfigs
}

func newApp() *app { return &app{out: terminal.New(os.Stdout), err: terminal.New(os.Stderr)} }

// open returns the project that -C lies in.
func (a *app) open() (*project, error) {
	path, err := configs.Find(a.dir)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	cfg, err := a.loadConfig(path)
	if err != nil {
		return nil, err
	}
	noteRedirections(cfg)
	s, err := store.Open(filepath.Join(cfg.Dir, stateDir))
	return newProject(cfg, s), err
}

func (a *app) loadConfig(path string) (*configs.Config, error) {
	cfg, err := configs.Load(path, a.flags)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	a.loaded.restart(cfg)
	return cfg, nil
}

// print writes a result to stdout: as JSON, or else by calling show.
func (a *app) print(result any, show func()) error {
	if !a.json {
		show()
		return nil
	}
	enc := json.NewEncoder(os.Stdout)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(result)
}

// path resolves a path from the command line against -C.
func (a *app) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

// step returns a command line that works when pasted into the user's shell.
func (a *app) step(does string, args ...string) review.Step {
	words := []string{quote(program())}
	if a.dir != "." {
		words = append(words, "-C", quote(a.dir))
	}
	for _, arg := range args {
		words = append(words, quote(arg))
	}
	return review.Step{Command: strings.Join(words, " "), Does: does}
}

// program is the shortest name that starts this same program.
func program() string {
	name := filepath.Base(os.Args[0])
	if path, err := exec.LookPath(name); err == nil && path == os.Args[0] {
		return name
	}
	return os.Args[0]
}

func quote(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@"
	switch {
	case word != "" && strings.Trim(filepath.ToSlash(word), safe) == "":
		return word
	case runtime.GOOS == "windows":
		return `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
