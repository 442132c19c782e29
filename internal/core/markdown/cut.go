package markdown

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
)

const (
	ellipsis  = "…"
	cutNote   = "\n\n_The rest was cut to fit._"
	startNote = "[earlier output was cut]\n"
	// nearby is how many bytes a cut may move back to fall between words or
	// lines.
	nearby = 200
)

var (
	githubParser = goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	fenceOpening = regexp.MustCompile("^(.*?)(`{3,}|~{3,})")
	listMark     = regexp.MustCompile(`[^>\s]`)
	htmlTag      = regexp.MustCompile(`(?i)<(/?)(details|summary|table|pre|sub|sup|blockquote|div|code|b)\b[^<>]*>`)
)

// Cut shortens Markdown that is already safe to at most maxChars bytes. It
// keeps the start, closes whatever is open, and adds a note. A suggestion is
// kept whole or not at all. Cut disables markers, so leave room and add the
// marker afterwards.
func Cut(text string, maxChars int) string {
	text = breakMarkers(strings.ToValidUTF8(text, string(utf8.RuneError)))
	if len(text) <= maxChars {
		return text
	}
	note := cutNote
	if maxChars < 2*len(cutNote) {
		note = ""
	}
	source := []byte(text)
	document := parse(githubParser, source)
	for room := maxChars - len(note) - len(ellipsis); room >= 0; {
		c := cutter{text: text, source: source, end: boundary(text, room), closing: ellipsis}
		c.visit(document)
		result := c.result() + note
		if len(result) <= maxChars {
			return result
		}
		room = min(room, c.end) - (len(result) - maxChars)
	}
	return ""
}

// CutStart shortens plain text, such as a log, to at most maxBytes. It keeps the end, after a note.
// The result is still plain text: post it through Fence.
func CutStart(text string, maxBytes int) string {
	text = breakMarkers(strings.ToValidUTF8(text, string(utf8.RuneError)))
	if len(text) <= maxBytes {
		return text
	}
	note := startNote
	if maxBytes < 2*len(startNote) {
		note = ellipsis
	}
	if maxBytes < len(note) {
		return ""
	}
	start := len(text) - (maxBytes - len(note))
	if i := strings.IndexByte(text[start-1:len(text)-1], '\n'); i >= 0 && i <= nearby {
		start += i
	}
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return note + text[start:]
}

// boundary finds where to cut at or before end: between words if that is near, else between characters.
func boundary(text string, end int) int {
	if i := strings.LastIndexAny(text[:end+1], " \n"); i > end/2 && end-i <= nearby {
		return i
	}
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// cutter moves a cut back out of anything that cannot be split, and works out
// the text that closes what is left open.
type cutter struct {
	text    string
	source  []byte
	end     int
	closing string
	// html holds the start and the end of each stretch of HTML.
	html [][2]int
}

func (c *cutter) visit(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			c.visitFence(node)
		case *ast.CodeSpan:
			c.visitSpan(node)
		case *ast.AutoLink:
			c.visitAddress(node)
		case *ast.HTMLBlock:
			stop := node.Lines().At(node.Lines().Len() - 1).Stop
			c.visitHTML(node.Lines().At(0).Start, max(stop, node.ClosureLine.Stop))
		case *ast.RawHTML:
			c.visitHTML(node.Segments.At(0).Start, node.Segments.At(node.Segments.Len()-1).Stop)
		default:
			c.visit(node)
		}
	}
}

func (c *cutter) visitFence(node *ast.FencedCodeBlock) {
	start := strings.LastIndexByte(c.text[:node.Pos()], '\n') + 1
	opening := fenceOpening.FindStringSubmatch(c.text[start:])
	if c.end <= start || opening == nil {
		return
	}
	body := c.lineEnd(start) + 1
	stop := body
	if lines := node.Lines(); lines.Len() > 0 {
		stop = lines.At(lines.Len() - 1).Stop
	}
	closer := "\n" + listMark.ReplaceAllString(opening[1], " ") + opening[2]
	lineStart := strings.LastIndexByte(c.text[:c.end+1], '\n') + 1
	switch {
	case c.end > c.lineEnd(stop): // The cut is after the block.
	case c.end <= body || strings.HasPrefix(c.text[start+len(opening[0]):], "suggestion"):
		c.end = start
	case c.end >= stop-1:
		c.end, c.closing = stop-1, closer
	case lineStart > body && c.end-lineStart <= nearby+len(closer):
		c.end, c.closing = lineStart-1, closer
	case c.end-lineStart <= len(closer):
		// The cut is in the indent of a list or a quote, where it would end the
		// block. Drop the whole block.
		c.end = start
	default:
		c.closing = ellipsis + closer
	}
}

func (c *cutter) lineEnd(from int) int {
	if i := strings.IndexByte(c.text[min(from, len(c.text)):], '\n'); i >= 0 {
		return from + i
	}
	return len(c.text)
}

// visitSpan closes a code span that is cut. Otherwise its text would be read as
// prose, where it could mention someone.
func (c *cutter) visitSpan(node *ast.CodeSpan) {
	first, _ := node.FirstChild().(*ast.Text)
	final, _ := node.LastChild().(*ast.Text)
	if first == nil || final == nil {
		return
	}
	opened := strings.LastIndexByte(c.text[:first.Segment.Start], '`') + 1
	start := len(strings.TrimRight(c.text[:opened], "`"))
	ticks := c.text[start:opened]
	stop := final.Segment.Stop + strings.Index(c.text[final.Segment.Stop:], ticks) + len(ticks)
	switch {
	case c.end <= start || c.end >= stop:
	case c.end-start <= nearby || strings.Contains(c.text[opened:c.end], "`"):
		c.end = start
	default:
		c.closing = ellipsis + ticks
	}
}

// visitAddress moves the cut to before a web address. Half an address could
// lead elsewhere, or be read as prose with a mention in it.
func (c *cutter) visitAddress(node *ast.AutoLink) {
	start, label := node.Pos(), string(node.Label(c.source))
	stop := start + strings.Index(c.text[start:], label) + len(label)
	if c.text[start] == '<' {
		stop++
	}
	if c.end > start && c.end < stop {
		c.end = start
	}
}

// visitHTML records a stretch of HTML, and moves the cut out of a tag or a
// comment.
func (c *cutter) visitHTML(start, stop int) {
	c.html = append(c.html, [2]int{start, stop})
	if c.end <= start || c.end >= stop {
		return
	}
	for _, pair := range [][2]string{{"<!--", "-->"}, {"<", ">"}} {
		kept := c.text[start:c.end]
		if i := strings.LastIndex(kept, pair[0]); i >= 0 && !strings.Contains(kept[i:], pair[1]) {
			c.end = start + i
		}
	}
}

// result returns the text up to the cut, with its open code and HTML tags
// closed.
func (c *cutter) result() string {
	var open []string
	for _, stretch := range c.html {
		for _, tag := range htmlTag.FindAllStringSubmatch(c.text[min(stretch[0], c.end):min(stretch[1], c.end)], -1) {
			if tag[1] == "" {
				open = append(open, tag[2])
			} else if len(open) > 0 {
				open = open[:len(open)-1]
			}
		}
	}
	kept := c.text[:c.end]
	line := kept[strings.LastIndexByte(kept, '\n')+1:]
	switch word := line[strings.LastIndexByte(line, ' ')+1:]; {
	case c.closing != ellipsis:
	case strings.ContainsAny(line, "`~") && c.text[c.end] == '\n':
		c.closing = "" // After a closing fence, an ellipsis would keep the block open.
	case strings.Contains(word, "://") || strings.Contains(word, "www."):
		c.closing = " " + ellipsis // Without the space it would become part of the link.
	}
	kept += c.closing
	for i := len(open) - 1; i >= 0; i-- {
		kept += "\n\n</" + open[i] + ">"
	}
	return kept
}
