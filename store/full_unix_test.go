//go:build unix

package store

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// withLittleRoom runs f while no file of this process can grow past 20,000 bytes.
func withLittleRoom(t *testing.T, f func()) {
	var old syscall.Rlimit
	ok(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	limit := old
	limit.Cur = 20_000
	ok(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	defer func() { ok(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }()
	f()
}

func TestNoRoomIsAClearErrorAndLosesNothing(t *testing.T) {
	// The limit would strike the files of `go test` too, so the test runs itself apart.
	if os.Getenv("STORE_TEST_APART") == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "STORE_TEST_APART=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	refused := func(s *Store) {
		t.Helper()
		var err error
		withLittleRoom(t, func() { err = s.Write(bulky(3, 20)) })
		if err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "disk has room") {
			t.Errorf("got %v", err)
		}
	}
	s := newStore(t)
	refused(s)
	if _, err := os.Stat(s.path()); err == nil {
		t.Error("a part of a store was left")
	}
	ok(t, s.Write(fullFix()))
	before := must(exported(s))
	refused(s)
	equal(t, "records", must(exported(s)), before)
	ok(t, s.Write(bulky(3, 20)))
}
