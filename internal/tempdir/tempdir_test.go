//go:build unix

package tempdir

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// With HOLD_FOLDER set, the test binary makes a folder and keeps it until its stdin ends.
func TestMain(m *testing.M) {
	if kind := os.Getenv("HOLD_FOLDER"); kind != "" {
		d := must(New(kind))
		fmt.Println(d.Path)
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = d.Close()
		return
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newParent(t *testing.T) string {
	parent := must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("TMPDIR", parent)
	return parent
}

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	check(t, cmd.Run())
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, e := range must(os.ReadDir(dir)) {
		got = append(got, e.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%s has %v, want %v", dir, got, want)
	}
}

func topName(path string) string { return filepath.Base(filepath.Dir(path)) }

// hold starts a process that holds a folder.
func hold(t *testing.T, kind string) (path string, kill func()) {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), "HOLD_FOLDER="+kind)
	must(cmd.StdinPipe())
	out := must(cmd.StdoutPipe())
	check(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n'))), kill
}

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	parent := newParent(t)
	live, _ := hold(t, "checkout")
	checkout, killCheckout := hold(t, "checkout")
	scratch, killScratch := hold(t, "scratch")
	for _, dir := range []string{live, checkout, scratch} {
		sh(t, dir, "mkdir a; touch a/file; chmod 500 a")
	}
	defer func() { check(t, RemoveAll(live)) }()
	check(t, os.Chtimes(filepath.Dir(live), time.Time{}, time.Now().Add(-time.Hour)))
	killCheckout()
	killScratch()
	check(t, must(New("hook")).Close())
	wantEntries(t, parent, topName(live))
	wantEntries(t, filepath.Join(live, "a"), "file")
}

func TestASweepTakesHalfMadeFoldersAndNothingOfTheUsers(t *testing.T) {
	parent := newParent(t)
	sh(t, parent, `mkdir promptopt-a-1.tmp promptopt-a-2.tmp; touch promptopt-a-2.tmp/lock
		mkdir promptopt-clone promptopt-notes.tmp; touch promptopt-clone/lock promptopt-notes.tmp/notes promptopt-file.tmp
		ln -s promptopt-clone promptopt-link.tmp`)
	check(t, must(New("hook")).Close())
	wantEntries(t, parent, "promptopt-clone", "promptopt-notes.tmp", "promptopt-file.tmp", "promptopt-link.tmp")
	wantEntries(t, filepath.Join(parent, "promptopt-clone"), "lock")
}

func TestSweepsAreRareAndSpareThisProcess(t *testing.T) {
	parent := newParent(t)
	own := must(New("scratch"))
	defer own.Close()
	sh(t, parent, "mkdir promptopt-a-1.tmp")
	check(t, must(New("hook")).Close())
	wantEntries(t, parent, topName(own.Path), "promptopt-a-1.tmp")
	lastSweep.at = lastSweep.at.Add(-sweepInterval)
	check(t, must(New("hook")).Close())
	wantEntries(t, parent, topName(own.Path))
}

func TestCloseRemovesAllThatAProgramLeft(t *testing.T) {
	outside := t.TempDir()
	parent := newParent(t)
	sh(t, outside, "mkdir kept; touch kept/file; chmod 750 kept")
	d := must(New("workspace"))
	sh(t, d.Path, "mkdir -p a/b; touch a/b/file ../beside; ln -s "+outside+"/kept a/link; chmod 0 a/b; chmod 500 a .")
	check(t, d.Close())
	check(t, d.Close())
	wantEntries(t, parent)
	wantEntries(t, filepath.Join(outside, "kept"), "file")
	if mode := must(os.Stat(filepath.Join(outside, "kept"))).Mode().Perm(); mode != 0o750 {
		t.Errorf("a linked folder now has mode %o", mode)
	}
}

func TestNoSweepTakesAFolderThatIsBeingMade(t *testing.T) {
	parent := newParent(t)
	var done atomic.Bool
	var sweepers sync.WaitGroup
	for range 2 {
		sweepers.Go(func() {
			for !done.Load() {
				sweep(parent)
			}
		})
	}
	defer sweepers.Wait()
	defer done.Store(true)
	for range 500 {
		d := must(New("workspace"))
		check(t, os.WriteFile(filepath.Join(d.Path, "file"), nil, 0o600))
		wantEntries(t, d.Path, "file")
		check(t, d.Close())
	}
	done.Store(true)
	sweepers.Wait()
	wantEntries(t, parent)
}

func BenchmarkNewAndClose(b *testing.B) {
	b.Setenv("TMPDIR", b.TempDir())
	for b.Loop() {
		_ = must(New("workspace")).Close()
	}
}
