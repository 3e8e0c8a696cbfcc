package sandbox

import (
	"fmt"
	"strings"

	"github.com/promptopt/promptopt/internal/redact"
)

// keep is how many bytes are kept at each end of a command's output.
const keep = 8 << 10

// Ends is a writer that keeps the start and the end of what it is given, in whole words.
type Ends struct {
	head, tail []byte
	dropped    int
}

func (e *Ends) Write(p []byte) (int, error) {
	n := min(keep-len(e.head), len(p))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	if over := len(e.tail) - keep; over > 0 {
		e.dropped += over
		e.tail = e.tail[:copy(e.tail, e.tail[over:])]
	}
	return len(p), nil
}

func (e *Ends) String() string {
	head, gap, tail := string(e.head), "", string(e.tail)
	if e.dropped > 0 {
		head, tail = redact.WholeWords(head, tail)
		gap = fmt.Sprintf("\n[%d bytes left out]\n", e.dropped+len(e.head)-len(head)+len(e.tail)-len(tail))
	}
	return strings.ToValidUTF8(head+gap+tail, "\uFFFD")
}
