package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Assay's own status lines are bold and start with a mark such as ✅. The
// functions here remove both from a model's text, so that it cannot pass for a
// verdict.

var (
	statusMark = regexp.MustCompile(`[✅✔✓☑❌✖✗❎⚠⏳⏱⌛➖⚪🟢🔴🟡]\x{FE0F}?`)
	markByName = regexp.MustCompile(`:(?:white_check_mark|heavy_check_mark|x|warning|hourglass\w*|green_circle):`)
)

// Unofficial is Line for a model's text, which must not pass for Assay's own words.
func Unofficial(text string) string { return withoutMarks(line(withoutMarks(text), soften)) }

// Quote is Prose for a model's text, set apart as a quotation.
func Quote(text string) string {
	written := withoutMarks(prose(withoutMarks(text), soften))
	if written == "" {
		return ""
	}
	return indent(written, "> ", "> ")
}

// withoutMarks replaces the status marks outside code with a dot. Simply
// deleting a mark could join its neighbours into a mention or a command.
func withoutMarks(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = statusMark.ReplaceAllString(markByName.ReplaceAllString(parts[i], "·"), "·")
	}
	return strings.Join(parts, "`")
}

// soften turns bold text into italics, and headings into paragraphs.
func soften(parent ast.Node, source []byte) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		soften(node, source)
		switch old := node.(type) {
		case *ast.Emphasis:
			if !specialName.Match(source[max(old.Pos(), 0):]) {
				old.Level = 1
			}
		case *ast.Heading:
			node = ast.NewParagraph()
			for old.HasChildren() {
				node.AppendChild(node, old.FirstChild())
			}
			parent.ReplaceChild(parent, old, node)
		}
	}
}

// asWritten is the alternative to soften that changes nothing.
func asWritten(ast.Node, []byte) {}
