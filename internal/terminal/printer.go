package terminal

import (
	"fmt"
	"io"
	"strings"
)

const (
	// maxWidth keeps prose readable on a wide screen.
	maxWidth = 100
	// maxListed keeps a long list from pushing the result off the screen. JSON has every item.
	maxListed = 15
)

// style is the parameters of an ANSI colour code.
type style string

const (
	normal style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	blue   style = "1;34"
	added  style = "32"
	cyan   style = "36"
)

// Printer writes reports for people. It is not safe for concurrent use.
type Printer struct {
	w       io.Writer
	colour  bool
	width   int
	pending strings.Builder
	started bool
}

// NewPrinter returns a printer that wraps its text to w's width.
func NewPrinter(w io.Writer, colour bool) *Printer {
	return &Printer{w: w, colour: colour, width: min(columns(w, maxWidth), maxWidth)}
}

func (p *Printer) paint(s style, text string) string {
	if !p.colour || s == normal || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// line writes parts that are already safe.
func (p *Printer) line(parts ...string) {
	p.pending.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
	p.started = true
}

// space writes a blank line, unless nothing has been written yet.
func (p *Printer) space() {
	if p.started {
		p.line()
	}
}

func (p *Printer) heading(title string) {
	p.space()
	p.line(p.paint(bold, title), " ", p.paint(faint, strings.Repeat("─", max(0, p.width-len(title)-1))))
}

// prose wraps untrusted Markdown, except for its code.
func (p *Printer) prose(margin string, s style, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	fence := ""
	for _, line := range safeLines(text) {
		trimmed := strings.TrimSpace(line)
		ticks := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]
		switch {
		case fence == "" && len(ticks) >= 3 && !strings.Contains(trimmed[len(ticks):], "`"):
			fence = ticks
		case fence != "" && trimmed == ticks && len(ticks) >= len(fence):
			fence = ""
		case fence != "":
			p.line(margin, p.paint(faint, "│"), " ", line)
		default:
			for _, part := range wrap(line, p.width-len(margin)) {
				p.line(margin, p.paint(s, part))
			}
		}
	}
}

// code writes untrusted text unwrapped, behind a gutter.
func (p *Printer) code(gutter string, s style, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	for _, line := range safeLines(text) {
		p.line("  ", p.paint(faint, gutter), " ", p.paint(s, line))
	}
}

// result writes the line that sums a report up.
func (p *Printer) result(s style, mark, text string) {
	for i, part := range wrap(oneLine(text), p.width-2) {
		if i > 0 {
			mark = " "
		}
		p.line(p.paint(s, mark+" "+part))
	}
}

// place returns path:line, which editors and terminals open on a click.
func (p *Printer) place(path string, line int32) string {
	if path != "" && line > 0 {
		path = fmt.Sprintf("%s:%d", path, line)
	}
	return p.paint(cyan, spellOut(path))
}

func (p *Printer) notes(notes []string) {
	if len(notes) > 0 {
		p.space()
	}
	for _, note := range notes {
		p.prose("", normal, "- "+oneLine(note))
	}
}

// rest says how many items a list left out.
func (p *Printer) rest(total int) {
	if total > maxListed {
		p.line("  ", p.paint(faint, fmt.Sprintf("and %d more; --json lists them all", total-maxListed)))
	}
}

func (p *Printer) flush() error {
	defer p.pending.Reset()
	_, err := io.WriteString(p.w, p.pending.String())
	return err
}
