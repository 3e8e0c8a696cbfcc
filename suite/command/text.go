package command

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/promptopt/promptopt/internal/redact"
)

// Limits, in bytes, on what is kept of a trial.
const (
	reasonLimit = 1500
	outputLimit = 16 << 10
)

// readText returns a file's text, or both ends of a huge one, or "" if it cannot be read.
func readText(path string) string {
	const end = 1 << 20
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 2*end))
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size <= 2*end || len(start) < end {
		return string(start)
	}
	last, _ := io.ReadAll(io.NewSectionReader(f, size-end, end))
	head, tail := redact.WholeWords(string(start[:end]), string(last))
	return head + "\n" + tail
}

// clean makes what a process printed fit to keep. Without the copy's own path,
// one failure reads the same in every copy.
func (w *Workshop) clean(b *bench, text string) string {
	text = strings.ReplaceAll(ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")), b.Root+string(filepath.Separator), "")
	return strings.TrimSpace(w.Redactor.String(text))
}

func joinLines(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimRight(text, "\r\n"); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n")
}
