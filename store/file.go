package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const format = 2

// headroom caps the file, during a write, at this many times its size and that
// of the new records. No sound write comes near that; without it, bbolt would
// copy gigabytes for one damaged length in a page.
const headroom = 8

// view reads from one consistent state of the store.
func (s *Store) view(read func(tx)) error {
	if s.missing() {
		return s.guard(func() error { read(tx{}); return nil })
	}
	return s.locked(func() error { return s.read(read) })
}

// update makes all of a change or none of it.
func (s *Store) update(change func(tx)) error {
	if err := s.makeDir(); err != nil {
		return err
	}
	return s.locked(func() error { return s.write(change) })
}

func (s *Store) missing() bool {
	_, err := os.Lstat(s.path())
	return errors.Is(err, fs.ErrNotExist)
}

// locked runs f while no one else uses the file. bbolt's own lock is polled,
// and starves; this one queues. Readers take it exclusively too, since shared
// holders that overlap would keep a writer out for good.
func (s *Store) locked(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	lock := flock.New(filepath.Join(s.dir, "store.lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock the store: %w", err)
	}
	defer lock.Close()
	return s.guard(f)
}

func (s *Store) writeError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to %s: %w; what it held is intact: see that the disk has room and is writable, then run again",
		s.path(), err)
}

// read is view for a caller that holds the lock.
func (s *Store) read(read func(tx)) error {
	if err := s.readAsIs(read); !errors.Is(err, errOlder) {
		return err
	}
	if err := s.migrate(); err != nil {
		return err
	}
	return s.readAsIs(read)
}

func (s *Store) readAsIs(read func(tx)) error {
	info, err := os.Stat(s.path())
	if err != nil {
		return fmt.Errorf("cannot open the store: %w", err)
	}
	if info.Size() == 0 {
		return s.damaged("the file is empty")
	}
	db, err := s.open(s.path(), true)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(btx *bolt.Tx) error {
		if info.Size() < btx.Size() {
			return s.damaged(fmt.Sprintf("cut short at %d of %d bytes", info.Size(), btx.Size()))
		}
		if err := s.checkFormat(tx{btx}); err != nil {
			return err
		}
		read(tx{btx})
		return nil
	})
}

// write is update for a caller that holds the lock. The file is opened for
// writing only after it has passed as ours and whole.
func (s *Store) write(change func(tx)) error {
	if s.missing() {
		if err := s.replace(initialize); err != nil {
			return err
		}
	}
	if err := s.read(func(tx) {}); err != nil {
		return err
	}
	_ = os.Remove(s.nextPath()) // left by a kill during compaction
	db, err := s.open(s.path(), false)
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.Update(func(btx *bolt.Tx) error {
		db.MaxSize = headroom * (int(btx.Size()) + db.AllocSize)
		change(tx{btx})
		return nil
	})
	if errors.Is(err, bolterrors.ErrMaxSizeReached) {
		return s.damaged("a page claims an impossible size")
	}
	return s.writeError(err)
}

func (s *Store) checkFormat(t tx) error {
	n, err := strconv.Atoi(string(t.get(meta, []byte("format"))))
	if err != nil {
		return s.damaged("it names no format")
	}
	if n > format {
		return fmt.Errorf("%s is %w (format %d; this one reads up to %d) and was left as it is; upgrade promptopt",
			s.path(), ErrNewer, n, format)
	}
	for _, b := range coreBuckets(n) {
		if t.bucket(b) == nil {
			return s.damaged(fmt.Sprintf("its %s are missing", b))
		}
	}
	err = t.bolt.ForEach(func(name []byte, b *bolt.Bucket) error {
		if b == nil {
			return s.damaged(fmt.Sprintf("its %.20q cannot be opened", name))
		}
		return nil
	})
	if err == nil && n < format {
		return errOlder
	}
	return err
}

func initialize(db *bolt.DB) error {
	return db.Update(func(btx *bolt.Tx) error { return tx{btx}.markFormat() })
}

// markFormat gives a file this release's format number, and any bucket that it lacks.
func (t tx) markFormat() error {
	for _, b := range coreBuckets(format) {
		if _, err := t.bolt.CreateBucketIfNotExists([]byte(b)); err != nil {
			return err
		}
	}
	t.put(meta, []byte("format"), []byte(strconv.Itoa(format)))
	return nil
}

func (s *Store) open(path string, readOnly bool) (*bolt.DB, error) {
	var file *os.File
	returned := false
	defer func() {
		if !returned && file != nil {
			release(file)
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly: readOnly,
		Timeout:  2 * time.Second,
		OpenFile: func(name string, flag int, mode os.FileMode) (f *os.File, err error) {
			file, err = os.OpenFile(name, flag, mode)
			return file, err
		},
	})
	returned = true
	var system interface{ Timeout() bool } // an Errno or a PathError
	switch {
	case err == nil:
		db.AllocSize = 1 << 20 // the file grows by this much at most beyond its need
		return db, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("another program has %s open; close it and run again", path)
	case !readOnly:
		return nil, s.writeError(err)
	case errors.As(err, &system):
		return nil, fmt.Errorf("cannot open the store: %w", err)
	}
	return nil, s.damaged(err)
}

// replace builds a new file beside the store and renames it into place, so a
// kill leaves the old file or the new one, and never a part of either.
func (s *Store) replace(fill func(*bolt.DB) error) error {
	next := s.nextPath()
	if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s.writeError(err)
	}
	defer os.Remove(next)
	db, err := s.open(next, false)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := errors.Join(fill(db), db.Close()); err != nil {
		return s.writeError(err)
	}
	if err := os.Rename(next, s.path()); err != nil {
		return s.writeError(err)
	}
	return s.writeError(syncDir(s.dir))
}

// copyVerified fills next from db, and closes db, since Windows cannot replace
// an open file. A damaged file is evidence, and its copy must not take its place.
func copyVerified(next, db *bolt.DB) error {
	const step = 8 << 20
	defer db.Close()
	if err := db.View(func(btx *bolt.Tx) error { tx{btx}.verify(); return nil }); err != nil {
		return err
	}
	return bolt.Compact(next, db, step)
}
