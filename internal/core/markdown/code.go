// Package markdown turns untrusted text into Markdown that is safe to post on GitHub.
//
// What Prose, Fence and Suggestion return is made of blocks: put a blank line
// before and after it. What Line, Code and CodeCell return goes inside a line.
// No function but Marker ever returns a marker, so add the marker last.
package markdown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// gap is a zero-width space. It parts characters that GitHub would act on together.
const gap = "\u200b"

var (
	colourCode   = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	commandLine  = regexp.MustCompile(`(?m)^/[A-Za-z][\w-]*(\s|$)`)
	languageName = regexp.MustCompile(`^[A-Za-z][\w+#.-]{0,31}$`)
	lineEndings  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// GitHub draws these fences instead of showing their text.
	drawnLanguages = []string{"mermaid", "math", "geojson", "topojson", "stl"}
)

// Code returns an inline code span that shows text. In a table, use CodeCell.
func Code(text string) string {
	text = breakMarkers(strings.ReplaceAll(reveal(text), "\n", " "))
	if text == "" {
		text = " "
	}
	// Markdown drops one space from each end, which also keeps backticks off the delimiters.
	spaced := text[0] == ' ' && text[len(text)-1] == ' ' && strings.Trim(text, " ") != ""
	if spaced || strings.Trim(text, "`") != text {
		text = " " + text + " "
	}
	ticks := strings.Repeat("`", longestRun(text, '`')+1)
	if len(ticks) > maxTicks {
		return Code(breakRuns(text))
	}
	return ticks + text + ticks
}

// CodeCell is Code for a table cell, where a bare pipe would end the cell.
func CodeCell(text string) string {
	return strings.ReplaceAll(Code(text), "|", `\|`)
}

// Fence returns a fenced block that shows all of text, with no final newline.
// A language that is not a plain name, or that GitHub acts on, is left out.
func Fence(language, text string) string {
	lower := strings.ToLower(language)
	if !languageName.MatchString(language) || strings.HasPrefix(lower, "suggestion") ||
		slices.Contains(drawnLanguages, lower) {
		language = ""
	}
	block := fenced(language, breakRuns(breakMarkers(reveal(text))))
	if commandLine.MatchString(block) {
		// Some bots obey commands even in code. Markdown takes this indent off again.
		return indent(block, " ", " ")
	}
	return block
}

// Suggestion returns a committable block that holds text byte for byte. Empty text
// deletes the lines. It reports false when text would have to change to be posted safely.
func Suggestion(text string) (block string, ok bool) {
	// CRLF stays, for the files that use it.
	lines := strings.ReplaceAll(text, "\r\n", "\n")
	if breakRuns(breakMarkers(reveal(text))) != lines || commandLine.MatchString(lines) {
		return "", false
	}
	return fenced("suggestion", text), true
}

func fenced(language, text string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	ticks := strings.Repeat("`", max(3, longestRun(text, '`')+1))
	return ticks + language + "\n" + text + ticks
}

// maxTicks is the longest delimiter that GitHub's parser pairs up. Past it, code would spill out as prose.
const maxTicks = 80

func breakRuns(text string) string {
	if longestRun(text, '`') < maxTicks {
		return text
	}
	half := strings.Repeat("`", maxTicks/2)
	return strings.ReplaceAll(text, half, half+gap)
}

func longestRun(text string, char byte) int {
	longest, run := 0, 0
	for i := range len(text) {
		if run++; text[i] != char {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// indent puts first before the first line and rest before the others.
func indent(text, first, rest string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		prefix := rest
		if i == 0 {
			prefix = first
		}
		if line == "" {
			prefix = strings.TrimRight(prefix, " ")
		}
		lines[i] = prefix + line
	}
	return strings.Join(lines, "\n")
}

// hidden reports the characters that reorder text, drive a terminal, or carry words that only a model sees.
func hidden(r rune) bool {
	const firstTag, lastTag = 0xE0000, 0xE007F
	return r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
		r >= firstTag && r <= lastTag
}

// normalize gives valid UTF-8 with plain line endings and no colour codes.
func normalize(text string) string {
	return colourCode.ReplaceAllString(lineEndings.Replace(strings.ToValidUTF8(text, string(utf8.RuneError))), "")
}

// reveal spells out hidden characters: in code they may be the very thing reported.
func reveal(text string) string {
	var out strings.Builder
	for _, r := range normalize(text) {
		if hidden(r) {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
