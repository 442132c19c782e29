package markdown

import (
	"bufio"
	"html"
	"net/url"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	render "github.com/yuin/goldmark/renderer/html"
)

// A piece is a stretch of a paragraph as its reader sees it, with no escapes.
type piece struct {
	kind pieceKind
	text string
}

type pieceKind int

const (
	plain pieceKind = iota
	code
	address
	delimiter
)

// A place is where a line will stand, which decides what a pipe means.
type place int

const (
	inParagraph place = iota
	inCell
	anywhere
)

var (
	webAddress = regexp.MustCompile(`^(?i:https?://|www\.)`)
	// A link is kept only if it reads as where it goes: no user name before the host, no look-alike letters.
	honestAddress = regexp.MustCompile(`^(https?://|www\.)[A-Za-z0-9][A-Za-z0-9.:-]*([/?#][\w.~:/?#@!$&'()*+,;=%-]*)?$`)
	simpleAddress = regexp.MustCompile(`^[\w.:/?#=&%+-]*[A-Za-z0-9/]$`)
	addressEnd    = regexp.MustCompile(`^[.,:!?)]*(\s|$)`)
	entityWithin  = regexp.MustCompile(`&#?\w+;`)
	specialName   = regexp.MustCompile(`^__[a-z][a-z_]*__`)
)

// A sequence joins neighbouring plain text, so that nothing can hide across a seam.
type sequence struct {
	done []piece
	text strings.Builder
}

func (s *sequence) add(kind pieceKind, text string) {
	if kind == plain {
		s.text.WriteString(text)
		return
	}
	s.done = append(s.finish(), piece{kind, text})
}

func (s *sequence) finish() []piece {
	if text := dropHidden(s.text.String()); text != "" {
		s.done = append(s.done, piece{plain, text})
	}
	s.text.Reset()
	return s.done
}

func pieces(parent ast.Node, source []byte) []piece {
	var s sequence
	s.addChildren(parent, source)
	return s.finish()
}

func (s *sequence) addChildren(parent ast.Node, source []byte) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			s.add(plain, decode(node.Value(source)))
			if node.SoftLineBreak() || node.HardLineBreak() {
				s.add(plain, "\n")
			}
		case *ast.CodeSpan:
			s.add(code, spanText(node, source))
		case *ast.Emphasis:
			s.addEmphasis(node, source)
		case *gfm.Strikethrough:
			s.wrap(node, source, delimiter, "~~")
		case *ast.AutoLink:
			s.addAddress(string(node.Label(source)))
		case *ast.Link:
			s.addLink(node, source, decode(node.Destination))
		case *ast.Image:
			s.addLink(node, source, decode(node.Destination))
		}
	}
}

func (s *sequence) wrap(node ast.Node, source []byte, kind pieceKind, mark string) {
	s.add(kind, mark)
	s.addChildren(node, source)
	s.add(kind, mark)
}

func (s *sequence) addEmphasis(node *ast.Emphasis, source []byte) {
	written := source[max(node.Pos(), 0):]
	switch {
	case node.Level == 2 && specialName.Match(written):
		// Python's __init__ is a name far more often than it is bold.
		s.wrap(node, source, plain, "__")
	case len(written) > 0 && written[0] == '_':
		s.wrap(node, source, delimiter, strings.Repeat("_", node.Level))
	default:
		s.wrap(node, source, delimiter, strings.Repeat("*", node.Level))
	}
}

func (s *sequence) addLink(node ast.Node, source []byte, target string) {
	label, _ := node.FirstChild().(*ast.Text)
	switch {
	case !webAddress.MatchString(target):
		// As likely a call such as handlers[i](event): show it as it was typed.
		s.add(plain, "[")
		s.addChildren(node, source)
		s.add(plain, "]("+target+")")
	case !node.HasChildren(), node.ChildCount() == 1 && label != nil && decode(label.Value(source)) == target:
		s.addAddress(target)
	default:
		s.addChildren(node, source)
		s.add(plain, " (")
		s.addAddress(target)
		s.add(plain, ")")
	}
}

func (s *sequence) addAddress(target string) {
	switch {
	case !webAddress.MatchString(target):
		s.add(plain, target)
	case !linkable(target):
		s.add(code, target)
	default:
		s.add(address, target)
	}
}

// linkable is false for an address that misleads, and for that of an issue, where GitHub would record the link.
func linkable(target string) bool {
	decoded, err := url.PathUnescape(target)
	return err == nil && honestAddress.MatchString(target) && !entityWithin.MatchString(target) &&
		!reference.MatchString(target) && !threadPath.MatchString(decoded)
}

func spanText(node *ast.CodeSpan, source []byte) string {
	var out strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if part, ok := child.(*ast.Text); ok {
			out.Write(part.Value(source))
		}
	}
	return out.String()
}

// decode resolves backslash escapes and entities, as a browser would show them.
func decode(raw []byte) string {
	var out strings.Builder
	buffer := bufio.NewWriterSize(&out, 64)
	render.DefaultWriter.Write(buffer, raw)
	_ = buffer.Flush() // A strings.Builder cannot fail.
	return strings.ReplaceAll(html.UnescapeString(out.String()), "\n", " ")
}

func dropHidden(text string) string {
	return strings.Map(func(r rune) rune {
		if hidden(r) {
			return -1
		}
		return r
	}, text)
}

func write(content []piece, where place) string {
	var out strings.Builder
	for i, p := range content {
		switch p.kind {
		case plain:
			out.WriteString(escape(p.text, i == 0, where))
		case code:
			if i > 0 && content[i-1].kind == code {
				out.WriteString(gap) // Or their backticks would join.
			}
			out.WriteString(span(p.text, where))
		case address:
			out.WriteString(link(content, i))
		case delimiter:
			written := out.String()
			if written == "" || written[len(written)-1] == '\n' {
				out.WriteString(guardDelimiter(content[i:]))
			}
			out.WriteString(p.text)
		}
	}
	return strings.Trim(out.String(), " \t\n")
}

// guardDelimiter keeps emphasis at the start of a line from reading as a bullet, a rule or a fence.
func guardDelimiter(rest []piece) string {
	for i, p := range rest {
		switch {
		case p.kind == delimiter && (i == 0 || p.text != "~~"):
		case p.kind == delimiter, p.kind == plain && strings.ContainsAny(p.text[:1], " \t\n"):
			return gap
		default:
			return ""
		}
	}
	return gap
}

func span(text string, where place) string {
	switch {
	case where == inParagraph || !strings.Contains(text, "|"):
		return Code(text)
	case where == inCell:
		return CodeCell(strings.ReplaceAll(text, `\|`, "|"))
	}
	// No pipe inside a span reads the same in a table and out of one, so pipes go between spans.
	parts := strings.Split(text, "|")
	for i, part := range parts {
		if trimmed := strings.Trim(part, " "); trimmed != "" {
			before, after, _ := strings.Cut(part, trimmed)
			parts[i] = before + Code(trimmed) + after
		}
	}
	return strings.Join(parts, `\|`)
}

// link writes an address bare only where it plainly ends: GitHub would let it swallow a backtick or an escape.
func link(content []piece, i int) string {
	target := content[i].text
	starts := i == 0 ||
		content[i-1].kind == plain && strings.ContainsAny(content[i-1].text[len(content[i-1].text)-1:], " \n(")
	ends := i == len(content)-1
	if !ends && content[i+1].kind == plain {
		end := addressEnd.FindStringSubmatch(content[i+1].text)
		ends = end != nil && (end[1] != "" || i+2 == len(content))
	}
	switch {
	case starts && ends && simpleAddress.MatchString(target):
		return target
	case strings.HasPrefix(target, "www."):
		return "<https://" + target + ">"
	}
	return "<" + target + ">"
}
