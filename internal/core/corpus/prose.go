package corpus

import (
	"regexp"
	"strings"
)

var (
	// markup matches what a reader of the rendered page does not see: link
	// targets, anchors and comments.
	markup  = regexp.MustCompile(`(?s)\]\([^)\s]*\)|</?a\b[^>]*>|<!--.*?-->`)
	escapes = strings.NewReplacer(`\.`, ".", `\-`, "-", `\(`, "(", `\)`, ")", `\_`, "_", `\*`, "*", "**", "")
)

// Prose strips Markdown down to its words, so that markup does not use up a
// small model's few tokens.
func Prose(markdown string) string {
	return escapes.Replace(markup.ReplaceAllString(markdown, " "))
}

// Clip gives at most limit bytes of text, as valid UTF-8.
func Clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
