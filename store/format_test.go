package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/promptopt/promptopt/optimizer"
	"github.com/promptopt/promptopt/prompts"
)

var writeGolden = flag.Bool("golden", false, "write the golden store of the current format, if there is none")

func goldenPath(format int, ext string) string {
	return fmt.Sprintf("testdata/format%d.%s", format, ext)
}

func golden(format int) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(goldenPath(format, "db.gz"))))))))
}

func goldenRequest() Request {
	fix := RequestFix{Run: "r0000001", N: 1, Target: "tests", Base: "a", Version: "b", Edits: []EditRecord{{File: "system.md", Find: "x", Replace: "y"}}}
	push := Push{Commit: "c0ffee", Fixes: []RequestFix{fix}, Check: "r0000002"}
	return Request{
		Branch: "promptopt/tests", Into: "main", State: RequestOpen, Number: 7, URL: "https://forge.example/pulls/7", Foreign: true, Separate: "tests",
		Push: push, Intent: &push, Own: []string{"c0ffee"}, Described: "c0ffee",
		Comments: []Comment{{"reviewer", "Shorter, please.", day(2)}}, Created: day(1), Updated: day(2),
	}
}

func makeGolden(t *testing.T) {
	s := newStore(t)
	ok(t, s.Write(fullFix()))
	ok(t, s.Write(night(0, version("Edited by hand.\n"), "asks", "ppx")))
	must(s.Prune(day(1)))
	ok(t, s.Write(night(3, version("Edited by hand.\n"), "asks", "pp")))
	fix, byHand := fullFix().Versions[2], version("Edited by hand.\n")
	ok(t, s.Observe(prompts.New(append(fix.Parts, byHand.Parts...)...), day(3)))
	ok(t, s.Wrote(must(s.AddRevert(must(s.Head()), byHand, fix.ID, day(3))), day(3)))
	ok(t, s.Write(optimizer.Entry{Versions: []optimizer.Node{{Version: version("On the base branch.\n"), Elsewhere: true, At: day(3)}}}))
	ok(t, s.PutRequest(goldenRequest()))
	ok(t, s.PutNight(&Night{Started: day(3), Runs: []string{"r0000003"}, Summary: json.RawMessage(`{"n":1}`)}))
	ok(t, s.PutWatch(Watch{"0 3 * * *", day(3)}))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(must(os.ReadFile(s.path()))))
	ok(t, w.Close())
	ok(t, os.WriteFile(goldenPath(format, "db.gz"), packed.Bytes(), 0o644))
	ok(t, os.WriteFile(goldenPath(format, "jsonl"), []byte(must(exported(s))), 0o644))
}

// The golden stores stand for users' files. They are never written again: when
// this test fails, it is the code that must change.
func TestEveryFormatOpensWhole(t *testing.T) {
	if _, err := os.Stat(goldenPath(format, "db.gz")); err != nil && *writeGolden {
		makeGolden(t)
	}
	type record struct {
		Type string
		Data map[string]any
	}
	lines := func(export string) []record {
		return each(slices.Collect(strings.Lines(export))[1:], func(l string) (r record) {
			ok(t, json.Unmarshal([]byte(l), &r))
			return r
		})
	}
	for n := 1; n <= format; n++ {
		s := storeOf(t, golden(n))
		ok(t, s.Verify())
		got := lines(must(exported(s)))
		if n == 1 { // it had no changes, and all else must be as it was
			got = slices.DeleteFunc(got, func(r record) bool { return r.Type == "change" })
			for _, r := range got {
				delete(r.Data, "change")
			}
		}
		equal(t, "export", got, lines(string(must(os.ReadFile(goldenPath(n, "jsonl"))))))
		checkFullFix(t, s)
		equal(t, "requests", must(s.Requests()), []Request{goldenRequest()})
		equal(t, "night", must(s.Nights(0))[0].Runs, []string{"r0000003"})
		equal(t, "watch", must(s.Watch()), Watch{"0 3 * * *", day(3)})
		ok(t, s.Write(night(4, version("later"), "asks", "x")))
		equal(t, "points", len(must(s.Series("asks"))), 3)
		equal(t, "parent", must(s.Version(version("later").ID)).Parent, version("Edited by hand.\n").ID)
	}
}

// edited is the golden store after a change.
func edited(t *testing.T, change func(tx)) []byte {
	s := storeOf(t, golden(format))
	ok(t, s.update(change))
	return must(os.ReadFile(s.path()))
}

func TestUnusableFilesAreRefusedAndLeftAlone(t *testing.T) {
	whole := golden(format)
	for name, c := range map[string]struct {
		content []byte
		want    error
	}{
		"empty":                {[]byte{}, ErrDamaged},
		"text":                 {bytes.Repeat([]byte("not a store\n"), 5000), ErrDamaged},
		"a few bytes":          {whole[:100], ErrDamaged},
		"one page":             {whole[:4096], ErrDamaged},
		"cut short":            {whole[:3*4096], ErrDamaged},
		"zeroed pages":         {slices.Concat(whole[:2*4096], make([]byte, len(whole)-2*4096)), ErrDamaged},
		"another's file":       {edited(t, func(t tx) { check(t.bolt.DeleteBucket([]byte(meta))) }), ErrDamaged},
		"a lost bucket":        {edited(t, func(t tx) { check(t.bolt.DeleteBucket([]byte(ledgers))) }), ErrDamaged},
		"a damaged old format": {bytes.ReplaceAll(golden(1), []byte(`"target_stakes":2`), []byte(`"target_stakes":0`)), ErrDamaged},
		"newer":                {edited(t, func(t tx) { t.put(meta, []byte("format"), []byte("99")) }), ErrNewer},
	} {
		s := storeOf(t, c.content)
		_, openErr := Open(s.dir)
		_, pruneErr := s.Prune(day(99))
		for _, err := range []error{openErr, pruneErr, s.Write(fullFix()), s.Observe(version("a"), day(0))} {
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), s.path()) {
				t.Errorf("%s: %v", name, err)
			}
		}
		equal(t, name+" is unchanged", bytes.Equal(must(os.ReadFile(s.path())), c.content), true)
	}
}

func TestAVersionIsCheckedAgainstItsHash(t *testing.T) {
	e := fullFix()
	s := storeOf(t, edited(t, func(t tx) {
		t.put(versions, []byte(e.Run.Base), slices.Clone(t.get(versions, []byte(e.Run.Candidate))))
	}))
	if _, err := s.Version(e.Run.Base); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}

func TestAFlippedBitInARecordIsNoticed(t *testing.T) {
	s := storeOf(t, bytes.ReplaceAll(golden(format), []byte(`"target_stakes":2`), []byte(`"target_stakes":0`)))
	_, err := s.Recall(fullFix().Run.Base, "tests", nil)
	if !errors.Is(err, ErrDamaged) || !errors.Is(s.Verify(), ErrDamaged) {
		t.Error(err)
	}
}

func TestADamagedFreelistDoesNotLeaveTheFileLocked(t *testing.T) {
	s, content := storeOf(t, golden(format)), golden(format)
	db := must(bolt.Open(s.path(), 0, nil))
	ok(t, db.View(func(btx *bolt.Tx) error {
		for id := 2; must(btx.Page(id)) != nil; id++ {
			if must(btx.Page(id)).Type == "freelist" {
				clear(content[id*4096:][:16])
			}
		}
		return nil
	}))
	ok(t, db.Close())
	s = storeOf(t, content)
	if err := s.Write(fullFix()); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
	checkFullFix(t, s)
}

func TestADamagedLengthIsNotCopied(t *testing.T) {
	s := storeOf(t, golden(format))
	for n := range 8 { // enough versions for a page of their own
		ok(t, s.Write(numbered(10+n)))
	}
	var leaf int
	ok(t, s.view(func(t tx) { leaf = int(t.bucket(versions).Root()) * t.bolt.DB().Info().PageSize }))
	content := must(os.ReadFile(s.path()))
	content[leaf+31] |= 4 // the top byte of its first value's length
	s = storeOf(t, content)
	if err := s.Observe(version("new"), day(0)); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "impossible size") {
		t.Error(err)
	}
	equal(t, "unchanged", bytes.Equal(must(os.ReadFile(s.path())), content), true)
}

// The two meta pages are spared: bbolt takes a bad one for a write that was cut
// off, and goes back to the commit before.
func TestRandomDamageGivesAnErrorOrTheSameRecords(t *testing.T) {
	whole := golden(format)
	s := storeOf(t, whole)
	want, rng, noticed := must(exported(s)), rand.New(rand.NewPCG(1, 1)), 0
	used := len(bytes.TrimRight(whole, "\x00"))
	for range 300 {
		content, at := slices.Clone(whole), 2*4096+rng.IntN(used-2*4096)
		content[at] ^= 1 << rng.IntN(8)
		ok(t, os.WriteFile(s.path(), content, 0o600))
		got, err := exported(s)
		switch {
		case errors.Is(err, ErrDamaged):
			noticed++
		case err != nil || got != want:
			t.Errorf("a flip at %d: error %v, same records %t", at, err, got == want)
		}
	}
	if noticed == 0 {
		t.Error("no flip hit a record")
	}
}
