// Package command finds the "/assay" command in a comment.
package command

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// Name is a command as people type it after "/assay".
type Name string

// The commands. Anything else after "/assay" is Unknown.
const (
	Unknown    Name = ""
	FullReview Name = "full review"
	Review     Name = "review"
	Verify     Name = "verify"
	Summary    Name = "summary"
	Pause      Name = "pause"
	Resume     Name = "resume"
	Dismiss    Name = "dismiss"
	Remember   Name = "remember"
	Forget     Name = "forget"
	Rules      Name = "rules"
	Stats      Name = "stats"
	Help       Name = "help"
	Prove      Name = "prove"
	// Reproduce is for issues, and the rest for pull requests.
	Reproduce Name = "reproduce"
)

var names = []Name{
	FullReview, Review, Verify, Summary, Pause, Resume, Dismiss, Remember, Forget, Rules, Stats, Help, Prove, Reproduce,
}

// Command is one order.
type Command struct {
	Name Name
	// Argument is the rest of the paragraph on one line, since mail clients wrap long ones.
	Argument string
}

// Markdown parsers can be slow on crafted input, and a command stands near the start.
const maxBytes = 16 << 10

var (
	invisible = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "")
	// Where a mail client starts its signature, or the message that it answers without quoting it.
	mailTail = regexp.MustCompile(
		`(?m)^(?:-- ?$|-{3,} ?(?i:original message|forwarded message)|_{10,}$|From: .*@|Sent from my |On .*(?:\n.*)?wrote: *$)`,
	)
	prefix  = regexp.MustCompile(`(?i)^/assay(?:\s+|$)`)
	nameEnd = regexp.MustCompile(`^(?:[ .,!:]|$)`)
)

// Parse returns the first command that starts a line of a plain paragraph. One
// that is quoted, in code, in a list or in a hidden comment is only talked about.
func Parse(comment string) (Command, bool) {
	body := invisible.Replace(comment[:min(len(comment), maxBytes)])
	if tail := mailTail.FindStringIndex(body); tail != nil {
		body = body[:tail[0]]
	}
	source := []byte(body)
	for block := goldmark.DefaultParser().Parse(text.NewReader(source)).FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() != ast.KindParagraph {
			continue
		}
		lines := block.Lines()
		for i := range lines.Len() {
			start := lines.At(i).Start
			rest := strings.TrimSpace(body[start:lines.At(lines.Len()-1).Stop])
			if found := prefix.FindString(rest); found != "" && !isInside(block, start) {
				return split(strings.Join(strings.Fields(strings.ToValidUTF8(rest[len(found):], "")), " ")), true
			}
		}
	}
	return Command{}, false
}

// isInside reports whether a code span or a tag that runs over several lines holds the offset.
func isInside(paragraph ast.Node, offset int) (inside bool) {
	_ = ast.Walk(paragraph, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.Text:
			inside = inside ||
				node.Parent().Kind() == ast.KindCodeSpan && node.Segment.Start <= offset && offset < node.Segment.Stop
		case *ast.RawHTML:
			last := node.Segments.Len() - 1
			inside = inside || last >= 0 && node.Segments.At(0).Start <= offset && offset < node.Segments.At(last).Stop
		}
		return ast.WalkContinue, nil
	})
	return inside
}

func split(words string) Command {
	if words == "" {
		return Command{Name: Help}
	}
	for _, name := range names {
		if len(words) < len(name) || !strings.EqualFold(words[:len(name)], string(name)) {
			continue
		}
		rest := words[len(name):]
		if nameEnd.MatchString(rest) {
			// One mark may end the name, as in "review!" or "remember: x". Any more belongs to the argument.
			return Command{name, strings.TrimSpace(rest[min(1, len(rest)):])}
		}
	}
	return Command{Unknown, words}
}
