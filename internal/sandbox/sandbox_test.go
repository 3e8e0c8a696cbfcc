package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/promptopt/promptopt/internal/clip"
)

func newBox(t *testing.T, private ...string) *Box {
	t.Helper()
	if _, err := exec.LookPath("bwrap"); err != nil {
		t.Skip("bubblewrap is not installed")
	}
	b, err := New(private...)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func run(t *testing.T, b *Box, dir, command string) Result {
	t.Helper()
	r, err := b.Run(t.Context(), dir, command, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestRun(t *testing.T) {
	dir := t.TempDir()
	r := run(t, newBox(t), dir, "pwd; echo err >&2; echo kept >f; exit 3")
	content, _ := os.ReadFile(filepath.Join(dir, "f"))
	if r != (Result{Output: "/workspace\nerr\n", Status: 3}) || string(content) != "kept\n" {
		t.Errorf("got %+v, %q", r, content)
	}
}

func TestSecretsStayOutside(t *testing.T) {
	t.Setenv("SOME_KEY", "hunter2")
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("hunter2"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := run(t, newBox(t), t.TempDir(), "env; cat /proc/1/environ "+secret)
	if strings.Contains(r.Output, "hunter2") || !strings.Contains(r.Output, "HOME=/tmp") {
		t.Errorf("got %q", r.Output)
	}
}

func TestPrivateFolderAmongTheSystemsIsHidden(t *testing.T) {
	const list = "ls /usr/share"
	if run(t, newBox(t), t.TempDir(), list).Output == "" || run(t, newBox(t, "/usr/share"), t.TempDir(), list).Output != "" {
		t.Error("/usr/share should show unless it is private")
	}
}

func TestNoNetwork(t *testing.T) {
	b := newBox(t)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	dial := fmt.Sprintf("bash -c ': >/dev/tcp/127.0.0.1/%d'", l.Addr().(*net.TCPAddr).Port)
	if exec.Command("sh", "-c", dial).Run() != nil {
		t.Skip("bash cannot dial here even outside the sandbox")
	}
	if r := run(t, b, t.TempDir(), dial); !strings.Contains(r.Output, "refused") {
		t.Errorf("got %+v", r)
	}
}

func TestChildrenDie(t *testing.T) {
	b := newBox(t)
	const child = "setsid sh -c 'while :; do echo >>alive; sleep 0.01; done' >/dev/null 2>&1 & until [ -e alive ]; do :; done; "
	for rest, timedOut := range map[string]bool{"true": false, "sleep 60": true} {
		dir := t.TempDir()
		r, err := b.Run(t.Context(), dir, child+rest, 1500*time.Millisecond)
		time.Sleep(100 * time.Millisecond)
		removeErr := os.Remove(filepath.Join(dir, "alive"))
		time.Sleep(100 * time.Millisecond)
		if left, _ := os.ReadDir(dir); err != nil || removeErr != nil || r.TimedOut != timedOut || len(left) > 0 {
			t.Errorf("%s: got %+v, %v, %v, %v", rest, r, err, removeErr, left)
		}
	}
}

func TestLongOutputKeepsItsEnds(t *testing.T) {
	out := run(t, newBox(t), t.TempDir(), "seq 200000").Output
	if len(out) > clip.WriterLimit+40 || !strings.HasPrefix(out, "1\n2\n") || !strings.HasSuffix(out, "\n200000\n") || !strings.Contains(out, "bytes left out") {
		t.Errorf("got %d bytes", len(out))
	}
}

func TestFaultsAreErrors(t *testing.T) {
	b := newBox(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := b.Run(ctx, t.TempDir(), "true", time.Minute); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	b.flags = append(b.flags, "--ro-bind", filepath.Join(t.TempDir(), "missing"), "/x")
	if _, err := b.Run(t.Context(), t.TempDir(), "true", time.Minute); err == nil || !strings.Contains(err.Error(), "could not start") {
		t.Errorf("broken sandbox: %v", err)
	}
}
