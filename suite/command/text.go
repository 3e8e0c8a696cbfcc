package command

import (
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/promptopt/promptopt/internal/clip"
)

// Limits, in bytes, on what is kept of a trial.
const (
	reasonLimit = 1500
	outputLimit = 16 << 10
)

// readText returns a file's text, or both ends of a huge one, or "" if it cannot be read.
func readText(path string) string { return clip.File(path, 2<<20) }

// clean makes what a process printed fit to keep. Without the copy's own path,
// one failure reads the same in every copy.
func (p *CopyPool) clean(c *workCopy, text string) string {
	text = strings.ReplaceAll(ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")), c.Root+string(filepath.Separator), "")
	return strings.TrimSpace(p.Redactor.String(text))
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
