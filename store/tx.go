package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
)

type bucket string

const (
	meta      bucket = "meta"
	versions  bucket = "versions"
	arrivals  bucket = "arrivals"
	runIDs    bucket = "run-ids"
	attempts  bucket = "attempts"
	byTarget  bucket = "by-target"
	tried     bucket = "tried"
	proposals bucket = "proposals"
	tallies   bucket = "tallies"
	measured  bucket = "measured"
	trials    bucket = "trials"
)

// coreBuckets are those that every store of a format has.
func coreBuckets(format int) []bucket {
	core := []bucket{
		meta, versions, arrivals, bucket(moves), bucket(runs), runIDs, attempts,
		byTarget, tried, proposals, bucket(ledgers), tallies, measured, trials,
	}
	if format > 1 {
		core = append(core, bucket(changes))
	}
	return core
}

// A tx is a transaction; the zero tx reads as an empty store. Code in a tx does
// not return errors. It panics, with an abort or with damage, and Store.guard
// makes that the call's error once the tx has rolled back.
// Bytes from a tx are valid only until it ends.
type tx struct{ bolt *bolt.Tx }

// An abort ends a tx for a reason other than damage.
type abort struct{ err error }

// A damage ends a tx that has found the file not to be as it was written.
type damage string

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func (t tx) bucket(b bucket) *bolt.Bucket {
	if t.bolt == nil {
		return nil
	}
	return t.bolt.Bucket([]byte(b))
}

func (t tx) writable(b bucket) *bolt.Bucket {
	bb, err := t.bolt.CreateBucketIfNotExists([]byte(b))
	check(err)
	bb.FillPercent = 0.9 // most keys arrive in order
	return bb
}

func checksum(key, content []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, content)
}

func verified(b bucket, key, value []byte) []byte {
	end := len(value) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(value[end:]) != checksum(key, value[:end]) {
		panic(damage(fmt.Sprintf("a record in %q fails its checksum", b)))
	}
	return value[:end]
}

// get returns nil for a key that is not there.
func (t tx) get(b bucket, key []byte) []byte {
	if k, content := t.seek(b, key); bytes.Equal(k, key) {
		return content
	}
	return nil
}

// seek returns the first record at or after a key, or nils.
func (t tx) seek(b bucket, key []byte) (found, content []byte) {
	bb := t.bucket(b)
	if bb == nil {
		return nil, nil
	}
	k, v := bb.Cursor().Seek(key)
	if k == nil {
		return nil, nil
	}
	return k, verified(b, k, v)
}

func (t tx) put(b bucket, key, content []byte) {
	value := binary.BigEndian.AppendUint32(slices.Clip(content), checksum(key, content))
	check(t.writable(b).Put(key, value))
	if db := t.bolt.DB(); db.MaxSize > 0 {
		db.MaxSize += headroom * (len(key) + len(value))
	}
}

func (t tx) delete(b bucket, key []byte) { check(t.writable(b).Delete(key)) }

// next returns a key above all that the bucket has given out.
func (t tx) next(b bucket) key {
	n, err := t.writable(b).NextSequence()
	check(err)
	return key{}.number(int(n))
}

// ascend yields the records whose keys have a prefix. The bucket must not be
// changed meanwhile: a cursor would skip keys.
func (t tx) ascend(b bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return t.walk(b, prefix, (*bolt.Cursor).Next, func(c *bolt.Cursor) (k, v []byte) { return c.Seek(prefix) })
}

// descend is ascend backwards. What follows a prefix must be a number.
func (t tx) descend(b bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return t.walk(b, prefix, (*bolt.Cursor).Prev, func(c *bolt.Cursor) (k, v []byte) {
		if k, _ := c.Seek(append(slices.Clip(prefix), 0xff)); k == nil {
			return c.Last()
		}
		return c.Prev()
	})
}

func (t tx) walk(b bucket, prefix []byte, step, start func(*bolt.Cursor) (k, v []byte)) iter.Seq2[[]byte, []byte] {
	return func(yield func(k, content []byte) bool) {
		bb := t.bucket(b)
		if bb == nil {
			return
		}
		c := bb.Cursor()
		for k, v := start(c); k != nil; k, v = step(c) {
			// Verifying comes first, or a damaged key would pass for the end.
			if content := verified(b, k, v); !bytes.HasPrefix(k, prefix) || !yield(k, content) {
				return
			}
		}
	}
}

// resolve returns the one id in a bucket that starts with prefix.
func (t tx) resolve(b bucket, noun, prefix string) string {
	const shown = 5
	var ids []string
	for k := range t.ascend(b, []byte(prefix)) {
		if string(k) == prefix {
			return prefix
		}
		if ids = append(ids, string(k)); len(ids) > shown {
			ids[shown] = "…"
			break
		}
	}
	switch {
	case len(ids) == 0 || prefix == "":
		check(fmt.Errorf("%s %q is %w", noun, prefix, ErrNotFound))
	case len(ids) > 1:
		check(fmt.Errorf("%s %q is %w: it fits %s; give more of the id", noun, prefix, ErrAmbiguous, strings.Join(ids, ", ")))
	}
	return ids[0]
}

// query returns what read finds, or nothing beside an error.
func query[T any](s *Store, read func(tx) T) (T, error) {
	var found, zero T
	if err := s.view(func(t tx) { found = read(t) }); err != nil {
		return zero, err
	}
	return found, nil
}

// collect converts the records of a walk, up to a limit unless that is 0.
func collect[V, T any](records iter.Seq2[[]byte, V], limit int, convert func([]byte, V) T) []T {
	var list []T
	for k, v := range records {
		if list = append(list, convert(k, v)); len(list) == limit {
			break
		}
	}
	return list
}
