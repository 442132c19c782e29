package reporter

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/assaybot/assay/internal/core/markdown"
)

// GitHub refuses a body above 65,535 characters. The rest is room for a marker.
const maxBodyBytes = 65000

// folded takes a title that Assay wrote itself: Markdown does not work there.
func folded(title, content string) string {
	if content == "" {
		return ""
	}
	return "<details><summary>" + title + "</summary>\n\n" + strings.TrimRight(content, "\n") + "\n\n</details>"
}

// fitting joins the items that fit in maxBytes, and says how many did not.
func fitting(items []string, maxBytes int) string {
	const room, separator = 80, "\n"
	size := 0
	for i, item := range items {
		if size += len(item) + len(separator); size > maxBytes-room {
			return markdown.Blocks(
				strings.Join(items[:i], separator), fmt.Sprintf("_Cut to fit: %d more not shown._", len(items)-i),
			)
		}
	}
	return strings.Join(items, separator)
}

// line is markdown.Line for text of any length.
func line(text string, maxRunes int) string { return markdown.Line(shorten(text, maxRunes)) }

// modelLine is line for what a model wrote.
func modelLine(text string, maxRunes int) string { return markdown.Unofficial(shorten(text, maxRunes)) }

func shorten(text string, maxRunes int) string {
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes-1]) + "…"
	}
	return text
}

func shortSHA(sha string) string { return markdown.Code(sha[:min(7, len(sha))]) }

// place links to a line of a commit.
func (t *thread) place(sha, path string, number int32) string {
	label, anchor := path, ""
	if number > 0 {
		label, anchor = fmt.Sprintf("%s:%d", path, number), fmt.Sprintf("#L%d", number)
	}
	if t.pr.GetRepositoryUrl() == "" {
		return markdown.Code(label)
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if segment == ".." {
			return markdown.Code(label) // A test report can name any path, and this one would lead elsewhere.
		}
		segments[i] = strings.ReplaceAll(url.QueryEscape(segment), "+", "%20")
	}
	return fmt.Sprintf(
		"[%s](%s/blob/%s/%s%s)", markdown.Code(label), t.pr.GetRepositoryUrl(), sha, strings.Join(segments, "/"),
		anchor,
	)
}
