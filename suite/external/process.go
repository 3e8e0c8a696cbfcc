package external

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/promptopt/promptopt/internal/clip"
	"github.com/promptopt/promptopt/internal/sandbox"
	"github.com/promptopt/promptopt/suite/agent"
	"github.com/promptopt/promptopt/suite/proxy"
)

const (
	// maxReply is the size in bytes of the longest stdout.
	maxReply = 1 << 20
	// sandboxHome is outside /tmp, where Codex would not put its helpers.
	sandboxHome = "/run/home"
)

// An ending is how the agent's process ended.
type ending struct {
	stdout reply
	stderr clip.Writer
	// exit is nil if the process ended well.
	exit     error
	timedOut bool
	took     time.Duration
}

// A reply is stdout. Writing more than maxReply to it fails, and so ends the writer.
type reply struct {
	strings.Builder
	overflowed bool
}

func (r *reply) Write(p []byte) (int, error) {
	if r.overflowed = r.Len()+len(p) > maxReply; r.overflowed {
		return 0, errors.New("too much output")
	}
	return r.Builder.Write(p)
}

// run runs the agent until it exits, runs out of time, or the tap has seen
// enough. An error is a fault of the machine.
func (a *Agent) run(ctx context.Context, s Scenario, tap *proxy.Tap) (e *ending, err error) {
	e = &ending{}
	address, workspace := sandbox.Address, a.mount()
	if a.box == nil {
		workspace = s.Workspace.Dir
		if address, err = tap.Listen(); err != nil {
			return e, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, a.options.TimeLimit)
	defer cancel()
	cmd := exec.CommandContext(limited, a.program.args[0], a.program.args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = workspace, strings.NewReader(s.Input), &e.stdout, &e.stderr
	cmd.WaitDelay = time.Second // a child that it left behind may hold its output open
	killAll := asGroup(cmd)
	home, err := agent.OnDisk(nil)
	if err != nil {
		return e, err
	}
	defer func() { _ = home.Close() }() // a scratch folder that stays behind is no reason to lose a trial
	if err := a.furnish(cmd, s, home.Dir, tap, address); err != nil {
		return e, err
	}
	began := time.Now()
	if err := a.start(cmd, s.Workspace.Dir, home.Dir, tap); err != nil {
		return e, fmt.Errorf("%w: %s", err, clip.Line(a.options.Redactor.String(e.stderr.String()), 300))
	}
	go func() {
		select {
		case <-tap.Ended():
			cancel()
		case <-limited.Done():
		}
	}()
	if e.exit = cmd.Wait(); cmd.ProcessState != nil && cmd.ProcessState.Success() {
		e.exit = nil
	}
	killAll()
	e.took, e.timedOut = time.Since(began), e.exit != nil && errors.Is(limited.Err(), context.DeadlineExceeded)
	return e, ctx.Err()
}

// mount is the workspace's path in the sandbox. It gives way to a project at the usual one.
func (a *Agent) mount() string {
	if slices.ContainsFunc(a.program.reads, func(path string) bool { return strings.HasPrefix(path+"/", sandbox.Mount+"/") }) {
		return "/run" + sandbox.Mount
	}
	return sandbox.Mount
}

func (a *Agent) start(cmd *exec.Cmd, workspace, home string, tap *proxy.Tap) error {
	if a.box == nil {
		return cmd.Start()
	}
	l, err := a.box.Start(cmd, sandbox.Access{Read: a.program.reads, Write: map[string]string{cmd.Dir: workspace, sandboxHome: home}})
	if err == nil {
		tap.Serve(l)
	}
	return err
}

// furnish writes the prompt and the preset's settings into the agent's home,
// and gives cmd its environment and the preset's arguments.
func (a *Agent) furnish(cmd *exec.Cmd, s Scenario, home string, tap *proxy.Tap, address string) error {
	seen := setting{home: home, model: a.options.Endpoint.Model}
	if a.box != nil {
		seen.home = sandboxHome
	}
	files := map[string]string{"prompt.md": s.Prompt.Text()}
	cmd.Env = slices.Concat(inherited(), []string{
		"LANG=C.UTF-8", "NO_COLOR=1", "HOME=" + seen.home, "USERPROFILE=" + seen.home, "PWD=" + cmd.Dir,
		"PROMPTOPT_PROMPT=" + filepath.Join(seen.home, "prompt.md"),
	}, ifSet(seen.model, "PROMPTOPT_MODEL="+seen.model))
	if a.preset.launch != nil {
		if parts := system(s.Prompt); len(parts.Parts) > 0 {
			files["system.md"], seen.systemFile = parts.Text(), filepath.Join(seen.home, "system.md")
		}
		seen.baseURL = tap.BaseURL(address, a.preset.maker)
		l := a.preset.launch(seen)
		cmd.Args, cmd.Env = append(cmd.Args, l.args...), append(cmd.Env, l.env...)
		maps.Copy(files, l.files)
	}
	// Of two values the last counts, so nothing leads round the proxy.
	cmd.Env = slices.Concat(cmd.Env, Variables(a.options.Env...), tap.Env(address))
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// inherited is the little of the caller's environment that programs need in order to start.
func inherited() []string {
	return Variables("PATH", "PYENV_VERSION", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP")
}

// Variables gives each bare name the caller's value, and leaves it out if there is none.
func Variables(list ...string) []string {
	var env []string
	for _, entry := range list {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		} else if value, ok := os.LookupEnv(entry); ok {
			env = append(env, entry+"="+value)
		}
	}
	return env
}
