package store

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

func TestABugIsNotReportedAsDamage(t *testing.T) {
	s := storeOf(t, golden(format))
	before := must(exported(s))
	var closed *bolt.Cursor
	ok(t, s.view(func(t tx) { closed = t.bucket(meta).Cursor() }))
	for name, bug := range map[string]func(tx){
		"a text":               func(tx) { panic("unreachable") },
		"an error":             func(tx) { panic(errors.New("unreachable")) },
		"an index":             func(tx) { numberAt(nil) },
		"a nil pointer":        func(tx) { (*unpacker)(nil).int() },
		"in a library":         func(t tx) { t.put(meta, []byte(strings.Repeat("k", len(t.get(meta, []byte("none")))-1)), nil) },
		"a nil bucket":         func(t tx) { t.bucket("none").Get([]byte("k")) },
		"a closed transaction": func(tx) { closed.First() },
		"in bbolt's callback": func(t tx) {
			check(t.bucket(meta).ForEach(func(_, _ []byte) error { panic("unreachable") }))
		},
	} {
		update := s.update(func(t tx) {
			t.delete(runIDs, []byte(fullFix().Run.ID))
			bug(t)
		})
		for _, err := range []error{s.view(bug), update} {
			if err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "a bug in promptopt") || strings.Contains(err.Error(), "move it away") {
				t.Errorf("%s: %v", name, err)
			}
		}
		equal(t, name, must(exported(s)), before)
	}
}

func TestARecordThatCannotBeDecodedIsDamage(t *testing.T) {
	s := storeOf(t, golden(format))
	for name, read := range map[string]func(tx){
		"JSON":         func(tx) { fromJSON[runRecord]([]byte("{")) },
		"compression":  func(tx) { inflate([]byte{0xff}) },
		"a number":     func(tx) { new(unpacker).int() },
		"a lost run":   func(t tx) { t.run(key{}.number(404)) },
		"a lost text":  func(t tx) { t.text("404") },
		"a lost check": func(tx) { verified(meta, nil, nil) },
	} {
		if err := s.view(read); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFaultOnTheMemoryMapIsDamage(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("systems differ on what becomes of a mapped file that is cut short")
	}
	s := storeOf(t, golden(format))
	ok(t, s.Write(bulky(9, 1))) // bbolt may copy a bucket that has no page of its own
	err := s.view(func(t tx) {
		c := t.bucket(trials).Cursor()
		k, v := c.First()
		check(os.Truncate(s.path(), 0))
		verified(trials, k, v)
	})
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "invalid memory address") {
		t.Error(err)
	}
}

func TestABucketThatIsNoLongerOneIsDamage(t *testing.T) {
	s := storeOf(t, edited(t, func(t tx) { check(t.bolt.Cursor().Bucket().Put([]byte("extra"), []byte("value"))) }))
	if err := s.Verify(); !errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}
