//go:build unix

package process

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestNoChildOutlivesItsProcess(t *testing.T) {
	const child = `sh -c 'sleep 3; touch survived' & `
	scripts := map[string]bool{child + "sleep 30": true, child + "exit 0": false}
	if _, err := exec.LookPath("setsid"); err == nil {
		scripts["setsid "+child+"sleep 30"] = true
	}
	dir := t.TempDir()
	for script, timesOut := range scripts {
		limit := time.Minute
		if timesOut {
			limit = 400 * time.Millisecond
		}
		exit, err := Process{Args: Shell(script), Dir: dir, Env: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr, Limit: limit}.Run(t.Context())
		if err != nil || exit.TimedOut != timesOut {
			t.Errorf("%s: %+v, %v", script, exit, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := Process{Args: Shell(child + "sleep 30"), Dir: dir, Env: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr, Limit: time.Minute}.Run(ctx)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an interrupt gave %v", err)
	}
	if time.Sleep(3300 * time.Millisecond); exists(filepath.Join(dir, "survived")) {
		t.Error("a child survived")
	}
}

func TestRunConnectsTheProgramAndReportsItsEnd(t *testing.T) {
	dir := t.TempDir()
	var stdout, stderr bytes.Buffer
	exit, err := Process{
		Args: Shell(`cat; echo "$PWD $NAME" >&2; exit 7`), Dir: dir, Env: Env(os.Environ()).With("NAME=value"),
		Stdin: strings.NewReader("input"), Stdout: &stdout, Stderr: &stderr, Limit: time.Minute,
	}.Run(t.Context())
	if err != nil || exit != (Exit{Status: 7, Text: "exit status 7"}) || stdout.String() != "input" || stderr.String() != dir+" value\n" {
		t.Errorf("%+v, %v, with stdout %q and stderr %q", exit, err, &stdout, &stderr)
	}
}

func TestStopIsNeitherAnErrorNorATimeout(t *testing.T) {
	stop := make(chan struct{})
	start := func(cmd *exec.Cmd) error {
		defer close(stop)
		return cmd.Start()
	}
	exit, err := Process{Args: Shell("sleep 30"), Env: os.Environ(), Limit: time.Minute, Stop: stop, Start: start}.Run(t.Context())
	if err != nil || exit != (Exit{Status: -1, Text: "signal: killed"}) {
		t.Errorf("%+v, %v", exit, err)
	}
}

func TestOnlyProgressExtendsTheLimit(t *testing.T) {
	for step, timesOut := range map[int]bool{0: true, 1: false} {
		count := 0
		progress := func() int {
			count += step
			return count
		}
		exit, err := Process{Args: Shell("sleep 0.5"), Env: os.Environ(), Limit: 20 * time.Millisecond, Progress: progress}.Run(t.Context())
		if err != nil || exit.TimedOut != timesOut {
			t.Errorf("with steps of %d: %+v, %v", step, exit, err)
		}
	}
}

func TestAProgramThatCannotStartIsAnError(t *testing.T) {
	refuse := func(*exec.Cmd) error { return errors.New("refused") }
	for want, p := range map[string]Process{
		"sh is not installed":           {Args: []string{"sh"}, Env: Env{"PATH=" + t.TempDir()}, Limit: time.Minute},
		"cannot start /bin/sh: refused": {Args: Shell("true"), Start: refuse, Limit: time.Minute},
	} {
		if _, err := p.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
