package store

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"slices"
	"sync"
)

const numberSize = 8

// A key is built field by field. Extending one never changes it.
type key []byte

func (k key) number(n int) key { return binary.BigEndian.AppendUint64(slices.Clip(k), uint64(n)) }

func (k key) text(s string) key { return key(packer(slices.Clip(k)).text(s)) }

func (k key) join(rest []byte) key { return slices.Concat(k, key(rest)) }

// numberAt reads the number that k starts with.
func numberAt(k []byte) int { return int(binary.BigEndian.Uint64(k)) }

// A packer writes the rows that one page reads by the ten thousand, for which
// JSON is too slow.
type packer []byte

func (p packer) ints(ns ...int64) packer {
	for _, n := range ns {
		p = binary.AppendUvarint(p, uint64(n))
	}
	return p
}

func (p packer) int(n int) packer { return p.ints(int64(n)) }

func (p packer) text(s string) packer { return append(p.int(len(s)), s...) }

func (p packer) float(f float64) packer { return p.ints(int64(math.Float64bits(f))) }

func (p packer) bool(b bool) packer {
	if b {
		return p.int(1)
	}
	return p.int(0)
}

// An unpacker reads what a packer wrote, in the same order.
type unpacker []byte

func (u *unpacker) int64() int64 {
	n, size := binary.Uvarint(*u)
	if size <= 0 {
		panic(damage("a record ends early"))
	}
	*u = (*u)[size:]
	return int64(n)
}

func (u *unpacker) int() int { return int(u.int64()) }

func (u *unpacker) bytes() []byte {
	n := u.int()
	if n < 0 || n > len(*u) {
		panic(damage("a record ends early"))
	}
	b := (*u)[:n]
	*u = (*u)[n:]
	return b
}

func (u *unpacker) text() string { return string(u.bytes()) }

func (u *unpacker) float() float64 { return math.Float64frombits(uint64(u.int64())) }

func (u *unpacker) bool() bool { return u.int() != 0 }

func toJSON(record any) []byte {
	content, err := json.Marshal(record)
	check(err)
	return content
}

func fromJSON[R any](content []byte) (record R) {
	if err := json.Unmarshal(content, &record); err != nil {
		panic(damage(err.Error()))
	}
	return record
}

// deflaters are reused because each holds a megabyte of tables.
var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
	return w
}}

func deflate(content []byte) []byte {
	var out bytes.Buffer
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(&out)
	_, err := w.Write(content)
	check(err)
	check(w.Close())
	return out.Bytes()
}

func inflate(deflated []byte) []byte {
	content, err := io.ReadAll(flate.NewReader(bytes.NewReader(deflated)))
	if err != nil {
		panic(damage(err.Error()))
	}
	return content
}

// each converts the items of a list, and keeps an empty one nil.
func each[A, B any](list []A, convert func(A) B) []B {
	out := slices.Grow([]B(nil), len(list))
	for _, a := range list {
		out = append(out, convert(a))
	}
	return out
}
