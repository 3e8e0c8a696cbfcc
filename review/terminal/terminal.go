// Package terminal shows the report model to a person, and narrates runs.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/promptopt/promptopt/review"
)

// A Printer writes reports to one stream. It asks the terminal for nothing but
// its size, and uses only the 16 colours of the user's theme.
type Printer struct {
	out    io.Writer
	colour bool
	// width is 0 off a terminal, where lines are never wrapped or cut.
	width int
}

// New returns a printer for out.
func New(out io.Writer) *Printer {
	p := &Printer{out: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		p.colour, p.width = os.Getenv("NO_COLOR") == "", 80
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			p.width = min(max(width, 40), 120)
		}
	}
	return p
}

// A style is the parameters of an SGR sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"

	strong   style = ";1"
	reversed style = ";7"
)

// paint styles each word by itself, so that wrapping never carries a style
// into the next line's margin.
func (p *Printer) paint(s style, text string) string {
	if !p.colour || s == plain {
		return text
	}
	words := strings.Split(text, " ")
	for i, w := range words {
		if w != "" {
			words[i] = "\x1b[" + string(s) + "m" + w + ansi.ResetStyle
		}
	}
	return strings.Join(words, " ")
}

// say paints a text that may be anyone's, on one line.
func (p *Printer) say(s style, text string) string { return p.paint(s, review.Line(text)) }

func (p *Printer) line(parts ...string) {
	fmt.Fprintln(p.out, strings.TrimRight(strings.Join(parts, ""), " "))
}

// hang writes text after a label, with further lines indented to match.
func (p *Printer) hang(label, text string) {
	indent := ansi.StringWidth(label)
	for l := range strings.SplitSeq(p.wrap(text, indent), "\n") {
		p.line(label, l)
		label = strings.Repeat(" ", indent)
	}
}

// wrap never breaks at a hyphen, which would split the ids of evals.
func (p *Printer) wrap(text string, indent int) string {
	if p.width == 0 {
		return text
	}
	const unbreakable = "\uFDD0" // a noncharacter, one cell wide
	text = strings.NewReplacer("-", unbreakable, "\t", "    ").Replace(text)
	return strings.ReplaceAll(ansi.Wrap(text, max(p.width-indent, 20), ""), unbreakable, "-")
}

// fit cuts text to what is left of a terminal's line.
func (p *Printer) fit(text string, used int) string {
	if p.width == 0 {
		return text
	}
	return ansi.Truncate(text, max(p.width-used, 20), "…")
}

// field writes sentences, one to a line, beside a label.
func (p *Printer) field(label string, s style, sentences ...string) {
	bullet := ""
	if len(sentences) > 1 {
		bullet = p.paint(faint, "· ")
	}
	for _, text := range sentences {
		if text != "" {
			p.hang("  "+pad(p.paint(bold, label), 9)+bullet, p.say(s, text))
			label = ""
		}
	}
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// columns lays rows out as lines. align has an 'l' or an 'r' for each column;
// one that is empty throughout takes no room.
func columns(align string, rows [][]string) []string {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			switch {
			case widths[i] == 0:
			case align[i] == 'r':
				lines[n] += "  " + pad("", widths[i]-ansi.StringWidth(cell)) + cell
			default:
				lines[n] += "  " + pad(cell, widths[i])
			}
		}
	}
	return lines
}

func (p *Printer) heads(names ...string) []string {
	for i, name := range names {
		names[i] = p.paint(faint, name)
	}
	return names
}

// Next lists command lines. They are never wrapped, so that they can be copied.
func (p *Printer) Next(steps []review.Step) {
	label, width := "Next", 0
	for _, s := range steps {
		width = max(width, ansi.StringWidth(s.Does)+3)
	}
	for _, s := range steps {
		p.line("  ", pad(p.paint(bold, label), 9), pad(review.Line(s.Does)+":", width), p.paint(cyan, review.Plain(s.Command)))
		label = ""
	}
}

// Done reports an action that succeeded, and what may follow it.
func (p *Printer) Done(text string, next []review.Step) {
	p.hang(p.paint(green, "✓ "), p.say(bold, text))
	if len(next) > 0 {
		p.line()
		p.Next(next)
	}
}

// Note writes a remark.
func (p *Printer) Note(text string) { p.hang("", p.say(plain, text)) }

// Error writes the message of an error, which may have several lines.
func (p *Printer) Error(message string) {
	p.line(p.paint(red+strong, "error:"), " ", review.Plain(message))
}

// Finding shows the result of one of doctor's checks.
func (p *Printer) Finding(f review.Finding) {
	const width = 10
	marks := map[review.Health]string{review.Well: p.paint(green, "✓"), review.Warning: p.paint(yellow, "!"), review.Broken: p.paint(red, "✗")}
	p.hang(marks[f.Health]+" "+pad(p.say(bold, f.Name)+" ", width), review.Plain(f.Detail))
	if f.Hint != "" {
		p.hang(pad("", width+2)+p.paint(cyan, "→ "), review.Line(f.Hint))
	}
}
