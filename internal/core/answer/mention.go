package answer

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// Some texts take quadratic time to parse, and GitHub takes no longer comment.
const maxCommentBytes = 64 << 10

func mentionOf(name string) *regexp.Regexp {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "@"), "[bot]")
	return regexp.MustCompile(
		`(?im)(^|[^\w/@.-])@` + regexp.QuoteMeta(name) + `(?:\[bot\])?($|[^\w/-])|^[ \t]*/assay[ \t]+ask\b`,
	)
}

// Mentions reports whether a comment calls the assistant, by @name or with /assay ask. One in a quote or in code does
// not count.
func Mentions(comment, name string) bool {
	source := []byte(comment[:min(len(comment), maxCommentBytes)])
	mention := mentionOf(name)
	if !mention.Match(source) {
		return false
	}
	var spoken strings.Builder
	_ = ast.Walk(
		goldmark.DefaultParser().Parse(text.NewReader(source)),
		func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if words, ok := node.(*ast.Text); ok && entering {
				spoken.Write(words.Value(source))
				if words.SoftLineBreak() || words.HardLineBreak() {
					spoken.WriteByte('\n')
				}
			} else if node.Type() == ast.TypeBlock {
				spoken.WriteByte('\n')
			}
			if node.Kind() == ast.KindBlockquote || node.Kind() == ast.KindCodeSpan {
				return ast.WalkSkipChildren, nil
			}
			return ast.WalkContinue, nil
		},
	)
	return mention.MatchString(spoken.String())
}

// WithoutMention keeps the assistant's name from steering a search.
func WithoutMention(comment, name string) string {
	return strings.TrimSpace(mentionOf(name).ReplaceAllString(comment, "$1$2"))
}
