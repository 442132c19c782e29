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

// piece is a stretch of a paragraph as a reader sees it, with no escapes.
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

// place is where a line will be shown. It decides whether a pipe needs
// escaping.
type place int

const (
	inParagraph place = iota
	inCell
	anywhere
)

var (
	webAddress = regexp.MustCompile(`^(?i:https?://|www\.)`)
	// honestAddress matches an address that shows where it leads: it has no
	// user name before the host, and no look-alike letters.
	honestAddress = regexp.MustCompile(`^(https?://|www\.)[A-Za-z0-9][A-Za-z0-9.:-]*([/?#][\w.~:/?#@!$&'()*+,;=%-]*)?$`)
	simpleAddress = regexp.MustCompile(`^[\w.:/?#=&%+-]*[A-Za-z0-9/]$`)
	addressEnd    = regexp.MustCompile(`^[.,:!?)]*(\s|$)`)
	entityWithin  = regexp.MustCompile(`&#?\w+;`)
	specialName   = regexp.MustCompile(`^__[a-z][a-z_]*__`)
)

// sequence collects pieces. It joins neighbouring plain text, so that a mention
// split over two nodes is still seen and escaped.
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

// pieces flattens a node's inline children.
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
		// Text such as __init__ is far more often a Python name than bold.
		s.wrap(node, source, plain, "__")
	case len(written) > 0 && written[0] == '_':
		s.wrap(node, source, delimiter, strings.Repeat("_", node.Level))
	default:
		s.wrap(node, source, delimiter, strings.Repeat("*", node.Level))
	}
}

// addLink shows a link or an image as its label followed by its target, so that
// the label cannot disguise the target.
func (s *sequence) addLink(node ast.Node, source []byte, target string) {
	label, _ := node.FirstChild().(*ast.Text)
	switch {
	case !webAddress.MatchString(target):
		// This may well be code such as handlers[i](event), so show it as it
		// was typed.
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

// linkable reports whether an address may be posted as a link. A misleading one
// may not. Nor may that of an issue, because GitHub would record the link
// there.
func linkable(target string) bool {
	decoded, err := url.PathUnescape(target)
	if err != nil {
		return false
	}
	return honestAddress.MatchString(target) && !entityWithin.MatchString(target) &&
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

// write turns pieces back into Markdown, escaped.
func write(content []piece, where place) string {
	var out strings.Builder
	for i, p := range content {
		switch p.kind {
		case plain:
			out.WriteString(escape(p.text, i == 0, where))
		case code:
			if i > 0 && content[i-1].kind == code {
				out.WriteString(gap) // Keep the backticks of the two spans apart.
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

// guardDelimiter returns a gap if emphasis at the start of a line could be read
// as a bullet, a rule or a fence, and otherwise "".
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
	// A pipe in a span needs a backslash in a table, which would show outside
	// one. So put the pipes between spans.
	parts := strings.Split(text, "|")
	for i, part := range parts {
		if trimmed := strings.Trim(part, " "); trimmed != "" {
			before, after, _ := strings.Cut(part, trimmed)
			parts[i] = before + Code(trimmed) + after
		}
	}
	return strings.Join(parts, `\|`)
}

// link writes the address at content[i]. It adds angle brackets unless both
// ends are clear, because GitHub would take a following backtick or escape as
// part of the address.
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
