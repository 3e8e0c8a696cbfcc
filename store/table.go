package store

import "iter"

// A table is a bucket of small JSON records of one type:
//
//	const nights table[nightRecord] = "nights"
type table[R any] bucket

func (b table[R]) get(t tx, k key) (record R, ok bool) {
	content := t.get(bucket(b), k)
	if content == nil {
		return record, false
	}
	return fromJSON[R](content), true
}

func (b table[R]) put(t tx, k key, record R) { t.put(bucket(b), k, toJSON(record)) }

// add stores a record under the next number.
func (b table[R]) add(t tx, record R) { b.put(t, t.next(bucket(b)), record) }

// all yields the records in the order of their keys.
func (b table[R]) all(t tx) iter.Seq2[[]byte, R] { return b.decode(t.ascend(bucket(b), nil)) }

// newest yields numbered records, the last first.
func (b table[R]) newest(t tx) iter.Seq2[[]byte, R] { return b.decode(t.descend(bucket(b), nil)) }

func (b table[R]) decode(records iter.Seq2[[]byte, []byte]) iter.Seq2[[]byte, R] {
	return func(yield func([]byte, R) bool) {
		for k, content := range records {
			if !yield(k, fromJSON[R](content)) {
				return
			}
		}
	}
}
