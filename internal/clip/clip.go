// Package clip shortens text. A cut can leave a piece of a secret that no
// redactor would know, so callers redact first, and a cut in the middle of a
// text falls between words.
package clip

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/promptopt/promptopt/internal/redact"
)

// Middle keeps the two ends of a text that is longer than limit bytes, and says
// how much it left out. A limit of 0 keeps everything.
func Middle(text string, limit int) string {
	if limit <= 0 || len(text) <= limit {
		return text
	}
	return join(text[:limit/2], text[len(text)-limit/2:], len(text))
}

// join puts together the two ends of a text of size bytes.
func join(head, tail string, size int) string {
	head, tail = redact.WholeWords(head, tail)
	return strings.ToValidUTF8(fmt.Sprintf("%s[… %d bytes left out …]%s", head, size-len(head)-len(tail), tail), "")
}

// Line puts a text on one line of at most limit characters. It may cut a word.
func Line(text string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

// File is Middle for a file, of which it reads only the ends. It gives "" for one that cannot be read.
func File(path string, limit int) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, int64(limit)))
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size <= int64(limit) || len(start) < limit {
		return string(start)
	}
	half := int64(limit / 2)
	end, _ := io.ReadAll(io.NewSectionReader(f, size-half, half))
	return join(string(start[:half]), string(end), int(size))
}

// WriterLimit is how many bytes a Writer keeps.
const WriterLimit = 16 << 10

// A Writer is Middle for a stream, of which it holds only the ends.
type Writer struct {
	head, tail []byte
	size       int
}

func (w *Writer) Write(p []byte) (int, error) {
	const half = WriterLimit / 2
	n := min(half-len(w.head), len(p))
	w.head = append(w.head, p[:n]...)
	w.tail = append(w.tail, p[n:]...)
	if over := len(w.tail) - half; over > 0 {
		w.tail = w.tail[:copy(w.tail, w.tail[over:])]
	}
	w.size += len(p)
	return len(p), nil
}

func (w *Writer) String() string {
	if w.size > WriterLimit {
		return join(string(w.head), string(w.tail), w.size)
	}
	return strings.ToValidUTF8(string(w.head)+string(w.tail), "\uFFFD")
}
