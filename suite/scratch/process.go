package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A Process is a program to run once.
type Process struct {
	Args []string
	Dir  string
	Env  Env
	// Stdout and Stderr are files, since a child that lingers would hold a pipe open.
	Stdout, Stderr *os.File
	// Limit is how long it may run or, with Progress, how long that count may stand still.
	Limit    time.Duration
	Progress func() int
}

// An Exit is how a process ended.
type Exit struct {
	// Status is -1 after a signal.
	Status   int
	TimedOut bool
}

// Run leaves none of the process's children running. An error means that it
// could not start, or that ctx ended.
func (p Process) Run(ctx context.Context) (Exit, error) {
	program, err := p.Env.LookPath(p.Dir, p.Args[0])
	if err != nil {
		return Exit{}, err
	}
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(limited, program, p.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, p.Env.With("PWD="+p.Dir), p.Stdout, p.Stderr
	isolate(cmd)
	cmd.Cancel = func() error { return killTree(cmd.Process.Pid) }
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		return Exit{}, errors.Join(context.Cause(ctx), fmt.Errorf("cannot start %s: %w", p.Args[0], err))
	}
	go p.watch(limited, cancel)
	_ = cmd.Wait() // the state says all
	killGroup(cmd.Process.Pid)
	return Exit{Status: cmd.ProcessState.ExitCode(), TimedOut: limited.Err() != nil}, context.Cause(ctx)
}

func (p Process) watch(ctx context.Context, expire func()) {
	ticker := time.NewTicker(max(p.Limit/20, time.Millisecond))
	defer ticker.Stop()
	for count, since := 0, time.Now(); time.Since(since) < p.Limit; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if p.Progress != nil {
			if now := p.Progress(); now != count {
				count, since = now, time.Now()
			}
		}
	}
	expire()
}

// LookPath finds a program as a shell in dir with this environment would.
func (e Env) LookPath(dir, name string) (string, error) {
	folders := []string{""}
	if filepath.Base(name) == name {
		folders = filepath.SplitList(e.Get("PATH"))
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if found, err := exec.LookPath(path); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%s is not installed, not on PATH or not executable", name)
}
