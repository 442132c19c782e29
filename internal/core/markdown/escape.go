package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// reference matches the number of an issue. Breaking it also disables a
	// closing keyword such as "fixes".
	reference  = regexp.MustCompile(`(?i)(#|gh-)(\d)`)
	threadPath = regexp.MustCompile(`(?i)(/(?:issues|pulls?|discussions)/+)(\d)`)
	entity     = regexp.MustCompile(`^&#?` + gap + `?\w+;`)
	numbering  = regexp.MustCompile(`^\d+[.)](\s|$)`)
	comparison = regexp.MustCompile(`^<[=<-]? `)
)

// escape returns plain text in a form that neither Markdown nor GitHub acts on.
func escape(text string, startsLine bool, where place) string {
	text = reference.ReplaceAllString(text, "${1}"+gap+"${2}")
	text = threadPath.ReplaceAllString(text, "${1}"+gap+"${2}")
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		first := startsLine || i > 0
		if first {
			line = strings.TrimLeftFunc(line, unicode.IsSpace)
		}
		if i < len(lines)-1 {
			line = strings.TrimRight(line, " \t")
		}
		lines[i] = escapeLine(line, first, where)
	}
	return strings.Join(lines, "\n")
}

func escapeLine(line string, first bool, where place) string {
	opener := -1
	if first {
		opener = blockOpener(line)
	}
	var out strings.Builder
	if first && strings.HasPrefix(line, "/") {
		out.WriteString(gap) // Bots read a leading slash as a command.
	}
	seenAt := false
	for i, r := range line {
		before, after := line[:i], line[i+utf8.RuneLen(r):]
		switch {
		case r == '<' && !comparison.MatchString(line[i:]):
			out.WriteString("&lt;")
		case r == '&' && entity.MatchString(line[i:]):
			out.WriteString("&amp;")
		case r == '@' && alphanumeric(next(after)) && (seenAt || !alphanumeric(last(before))):
			// Break a mention. A word's first @ after a letter or a digit is
			// left alone, because it belongs to an e-mail address or a version.
			out.WriteString("@" + gap)
		case i == opener || r == '|' && where != inParagraph || meaningful(before, r, after):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
		seenAt = r == '@' || seenAt && r != ' '
	}
	return out.String()
}

// blockOpener returns the index of the character that could make a line a
// heading, a list, a quote, a table or a definition, or -1.
func blockOpener(line string) int {
	switch {
	case strings.HasPrefix(line, "#"+gap):
	case strings.ContainsRune("#>-+=*~[|:", next(line)):
		return 0
	case numbering.MatchString(line):
		return strings.IndexAny(line, ".)")
	}
	return -1
}

// meaningful reports whether Markdown could act on r, given the text around it.
func meaningful(before string, r rune, after string) bool {
	switch r {
	case '\\', '`':
		return true
	case '*', '~':
		return last(before) != ' ' || next(after) != ' '
	case '_':
		const longestRun = 4 // Looking further would take quadratic time on a line of underscores.
		before = strings.TrimRight(before[max(0, len(before)-longestRun):], "_")
		after = strings.TrimLeft(after[:min(len(after), longestRun)], "_")
		return !inWord(last(before)) || !inWord(next(after))
	case '(':
		return last(before) == ']'
	case ':':
		// Only addresses that linkable has checked may become links.
		return strings.HasPrefix(after, "//")
	case '.':
		return strings.HasSuffix(before, "www")
	}
	return false
}

func last(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

func next(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

func alphanumeric(r rune) bool {
	return r < utf8.RuneSelf && inWord(r)
}
