package command

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// Markdown parsers can be slow on crafted input, and a command stands near the start.
const maxBytes = 16 << 10

var (
	invisible = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "")
	// Where a mail client starts its signature, or the message that it answers without quoting it.
	mailTail = regexp.MustCompile(
		`(?m)^(?:-- ?$|-{3,} ?(?i:original message|forwarded message)|_{10,}$|From: .*@|` +
			`Sent from my |On .*(?:\n.*)?wrote: *$)`,
	)
	prefix  = regexp.MustCompile(`(?i)^/assay(?:\s+|$)`)
	nameEnd = regexp.MustCompile(`^(?:[ .,!:]|$)`)
)

// Parse returns the first command that starts a line of a plain paragraph. One
// that is quoted, in code, in a list or in a hidden comment is only talked about.
func Parse(comment string) (Given, bool) {
	body := invisible.Replace(comment[:min(len(comment), maxBytes)])
	if tail := mailTail.FindStringIndex(body); tail != nil {
		body = body[:tail[0]]
	}
	document := goldmark.DefaultParser().Parse(text.NewReader([]byte(body)))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() != ast.KindParagraph {
			continue
		}
		lines := block.Lines()
		for i := range lines.Len() {
			start := lines.At(i).Start
			rest := strings.TrimSpace(body[start:lines.At(lines.Len()-1).Stop])
			found := prefix.FindString(rest)
			if found == "" || isInCodeOrTag(block, start) {
				continue
			}
			words := strings.Fields(strings.ToValidUTF8(rest[len(found):], ""))
			return split(strings.Join(words, " ")), true
		}
	}
	return Given{}, false
}

// isInCodeOrTag reports whether an offset is inside a code span or an HTML tag, which can run over several lines.
func isInCodeOrTag(paragraph ast.Node, offset int) (inside bool) {
	_ = ast.Walk(paragraph, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		var start, stop int
		switch node := node.(type) {
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				start, stop = node.Segment.Start, node.Segment.Stop
			}
		case *ast.RawHTML:
			if count := node.Segments.Len(); count > 0 {
				start, stop = node.Segments.At(0).Start, node.Segments.At(count-1).Stop
			}
		}
		if start <= offset && offset < stop {
			inside = true
		}
		return ast.WalkContinue, nil
	})
	return inside
}

// split parts the words after "/assay" into the longest name that they start with, and its argument.
func split(words string) Given {
	if words == "" {
		return Given{Name: helpName}
	}
	name := ""
	for _, row := range table() {
		if len(row.name) > len(name) && startsWithName(words, row.name) {
			name = row.name
		}
	}
	if name == "" {
		return Given{Argument: words}
	}
	// One mark may end the name, as in "review!" or "remember: x". Any more belongs to the argument.
	return Given{Name: name, Argument: strings.TrimSpace(words[min(len(name)+1, len(words)):])}
}

func startsWithName(words, name string) bool {
	if len(words) < len(name) {
		return false
	}
	return strings.EqualFold(words[:len(name)], name) && nameEnd.MatchString(words[len(name):])
}
