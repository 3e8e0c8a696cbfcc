package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/optimizer/gate"
)

const sharedWrites = 25

// TestMain lets the test binary stand in for another promptopt process.
func TestMain(m *testing.M) {
	job := os.Getenv("STORE_TEST_JOB")
	if job == "" {
		os.Exit(m.Run())
	}
	if job == "migrate" { // which opening does
		fmt.Println("ready")
	}
	s, n := must(Open(os.Args[1])), must(strconv.Atoi(os.Args[2]))
	fmt.Println("ready")
	switch job {
	case "share":
		for i := range sharedWrites {
			e := night(0, version("shared"), "shared", "px")
			e.Versions[0].Version = version(fmt.Sprint(n, " ", i))
			check(s.Write(e))
		}
	case "write":
		for ; ; n++ {
			check(s.Write(numbered(n)))
			fmt.Println(n)
		}
	case "prune":
		must(s.Prune(day(n)))
	case "hold":
		release := must(s.Lock("search"))
		e := night(n, version("a"), "a", "p")
		e.Run.Ending = ""
		check(s.Write(e))
		fmt.Println("holding")
		time.Sleep(time.Minute)
		release()
		check(s.Close())
	}
}

func numbered(n int) optimizer.Entry {
	e := night(n, version(strconv.Itoa(n)), "a", "px")
	e.Attempts = []optimizer.Attempt{{Run: e.Run.ID, N: 1, Report: gate.Report{Verdict: gate.Rejected}}}
	return e
}

type child struct {
	*exec.Cmd
	out *bufio.Scanner
}

func start(t *testing.T, job string, s *Store, n int) child {
	cmd := exec.CommandContext(t.Context(), os.Args[0], s.dir, strconv.Itoa(n))
	cmd.Env, cmd.Stderr = append(os.Environ(), "STORE_TEST_JOB="+job), os.Stderr
	c := child{cmd, bufio.NewScanner(must(cmd.StdoutPipe()))}
	ok(t, cmd.Start())
	if !c.out.Scan() {
		t.Fatal("the child could not open the store")
	}
	return c
}

// kill returns the number of lines that the child had yet to be heard on.
func (c child) kill() (lines int) {
	_ = c.Process.Kill()
	for c.out.Scan() {
		lines++
	}
	_ = c.Wait()
	return lines
}

func TestEightProcessesLoseNoWrite(t *testing.T) {
	s := newStore(t)
	var children []child
	for n := range 8 {
		children = append(children, start(t, "share", s, n))
	}
	for _, c := range children {
		ok(t, c.Wait())
	}
	const writes = 8 * sharedWrites
	equal(t, "counts", must(s.Tallies("r0"))[0].Counts, gate.Counts{Pass: writes, Fail: writes})
	must(s.Trial(trialID("r0000000", 2*writes)))
	lineage := must(s.Lineage()).Changes
	equal(t, "versions", len(lineage), writes)
	for i, n := range lineage[1:] {
		equal(t, "parent", n.From, lineage[i].To)
	}
}

func TestAKillLosesNothingThatWasWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 25 { // a new store each, so that some kills strike its creation
		s, stored := newStore(t), 0
		for kill := range 4 {
			c := start(t, "write", s, stored)
			time.Sleep(time.Duration(rng.IntN(3000*(1+2*kill))) * time.Microsecond)
			confirmed := stored + c.kill()
			ok(t, s.Verify())
			if stored = len(must(s.Runs(0))); stored < confirmed {
				t.Fatalf("%d writes returned, but %d are stored", confirmed, stored)
			}
			equal(t, "versions", len(must(s.Lineage()).Changes), stored)
		}
		for n := range stored {
			equal(t, "attempts", must(s.Attempts(numbered(n).Run.ID)), numbered(n).Attempts)
			equal(t, "trial", must(s.Trial(trialID(numbered(n).Run.ID, 2))).Trial, numbered(n).Trials[1])
		}
	}
}

func TestAKillDuringCompactionLosesNothing(t *testing.T) {
	s := newStore(t)
	for _, e := range []optimizer.Entry{fullFix(), bulky(3, 500), bulky(20, 200)} {
		ok(t, s.Write(e))
	}
	content, struck := must(os.ReadFile(s.path())), 0
	for try := 0; try < 40 && struck < 3; try++ {
		s := storeOf(t, content)
		c := start(t, "prune", s, 10)
		for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); {
			if info, err := os.Stat(s.nextPath()); err == nil && info.Size() >= int64(struck)<<14 {
				break
			}
		}
		c.kill()
		if _, err := os.Stat(s.nextPath()); err == nil {
			struck++
		}
		ok(t, s.Verify())
		checkFullFix(t, s)
		must(s.Trial("r0000014-200"))
		ok(t, s.Write(numbered(30)))
		if _, err := os.Stat(s.nextPath()); err == nil {
			t.Error("the unfinished copy was left behind")
		}
	}
	if struck == 0 {
		t.Error("no kill struck the compaction")
	}
}

// formatOf reads a file's format without migrating it.
func formatOf(t *testing.T, s *Store) (n string) {
	db := must(s.open(s.path(), true))
	defer db.Close()
	ok(t, db.View(func(btx *bolt.Tx) error {
		tx{btx}.verify()
		n = string(tx{btx}.get(meta, []byte("format")))
		return nil
	}))
	return n
}

func TestAKillDuringMigrationLeavesOneFormatWhole(t *testing.T) {
	// Transcripts are stored alike in both formats, and make the copy slow enough to strike.
	s := storeOf(t, golden(1))
	db, padding := must(s.open(s.path(), false)), bulky(5, 300)
	padding.Versions = nil
	ok(t, db.Update(func(btx *bolt.Tx) error { tx{btx}.putEntry(padding); return nil }))
	ok(t, db.Close())
	content := must(os.ReadFile(s.path()))
	want := must(exported(s))

	struck := 0
	for try := 0; try < 40 && struck < 4; try++ {
		s := storeOf(t, content)
		c := start(t, "migrate", s, 0)
		for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); {
			if info, err := os.Stat(s.nextPath()); err == nil && info.Size() >= int64(struck*len(content)/5) {
				break
			}
		}
		c.kill()
		if formatOf(t, s) == "1" {
			equal(t, "the old file is untouched", bytes.Equal(must(os.ReadFile(s.path())), content), true)
		}
		if _, err := os.Stat(s.nextPath()); err == nil {
			struck++
		}
		equal(t, "the same records", must(exported(s)) == want, true)
		equal(t, "format", formatOf(t, s), "2")
		if _, err := os.Stat(s.nextPath()); err == nil {
			t.Error("the unfinished copy was left behind")
		}
	}
	if struck == 0 {
		t.Error("no kill struck the migration")
	}
}

func TestLocksAndLifeEndWithTheProcess(t *testing.T) {
	s := newStore(t)
	c := start(t, "hold", s, 1)
	c.out.Scan()
	if _, err := s.Lock("search"); !errors.Is(err, ErrLocked) {
		t.Errorf("a held lock: %v", err)
	}
	must(s.Lock("../another/name"))()
	equal(t, "alive", must(s.Run("r")).Alive, true)

	c.kill()
	equal(t, "alive after a kill", must(s.Run("r")).Alive, false)
	release := must(s.Lock("search"))
	if _, err := s.Lock("search"); !errors.Is(err, ErrLocked) {
		t.Errorf("a lock that this process holds: %v", err)
	}
	release()
	must(s.Lock("search"))()
}

func TestLifeEndsWithAnEndingOrClose(t *testing.T) {
	s, e := newStore(t), night(1, version("a"), "a", "p")
	e.Run.Ending = ""
	ok(t, s.Write(e))
	equal(t, "alive", must(s.Runs(0))[0].Alive, true)
	ok(t, s.Close())
	equal(t, "alive after Close", must(s.Runs(0))[0].Alive, false)

	ok(t, s.Write(e))
	e.Run.Ending = optimizer.Stopped
	ok(t, s.Write(e))
	equal(t, "lock files left", len(must(os.ReadDir(s.dir+"/locks"))), 0)
}
