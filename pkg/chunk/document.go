package chunk

import (
	"regexp"
	"slices"
	"strings"
)

var (
	hashHeading   = regexp.MustCompile(`^ {0,3}(#{1,6})[ \t]+(.+?)[ \t#]*$`)
	equalsHeading = regexp.MustCompile(`^(={1,6})[ \t]+(.+)$`)
	starHeading   = regexp.MustCompile(`^(\*{1,6})[ \t]+(.+)$`)
	fenceMark     = regexp.MustCompile("^[ \t]*(```+|~~~+)[^`]*$")
	// headingMarkup matches anchors and escapes, which are left out of a title.
	headingMarkup = regexp.MustCompile(`</?a\b[^>]*>|\{#[^}]*\}|\\`)
)

type heading struct {
	level int
	trail string
}

// headingReader recognises headings line by line, in one of the markup languages.
type headingReader struct {
	prefixed   *regexp.Regexp
	underlines string
	// styles lists underline characters from the highest level down.
	styles []byte
	fences bool
	fence  string
}

func newHeadingReader(extension string) *headingReader {
	switch extension {
	case ".md", ".markdown", ".mdx":
		return &headingReader{prefixed: hashHeading, underlines: "=-", styles: []byte("=-"), fences: true}
	case ".adoc", ".asciidoc", ".rdoc":
		return &headingReader{prefixed: equalsHeading}
	case ".org":
		return &headingReader{prefixed: starHeading}
	}
	return &headingReader{underlines: `=-~^"+*#`}
}

// read returns the level and title of the heading on a line, or 0. next is the
// following line, which may be an underline.
func (r *headingReader) read(line, next string) (level int, title string) {
	if mark := fenceMark.FindStringSubmatch(line); mark != nil && r.fences {
		if r.fence == "" {
			r.fence = mark[1]
		} else if strings.HasPrefix(mark[1], r.fence) {
			r.fence = ""
		}
		return 0, ""
	}
	if r.fence != "" || line == "" {
		return 0, ""
	}
	if r.prefixed != nil {
		if match := r.prefixed.FindStringSubmatch(line); match != nil {
			return len(match[1]), match[2]
		}
	}
	if !r.isUnderline(next) || r.isUnderline(line) || line[0] == ' ' || line[0] == '\t' {
		return 0, ""
	}
	if !slices.Contains(r.styles, next[0]) {
		r.styles = append(r.styles, next[0])
	}
	return slices.Index(r.styles, next[0]) + 1, line
}

func (r *headingReader) isUnderline(line string) bool {
	return len(line) >= 3 && strings.Contains(r.underlines, line[:1]) && strings.Trim(line, line[:1]) == ""
}

// sections divides a document at its headings, and titles each part with the headings above it.
func sections(t text, extension string) []span {
	line := func(number int) string {
		if number > t.lines() {
			return ""
		}
		return strings.TrimRight(t.between(number, number), " \t\r\n")
	}
	reader := newHeadingReader(extension)
	spans := []span{{first: 1}}
	open := []heading{{}}
	for number := afterFrontMatter(t, line); number <= t.lines(); number++ {
		level, title := reader.read(line(number), line(number+1))
		if level == 0 {
			continue
		}
		for open[len(open)-1].level >= level {
			open = open[:len(open)-1]
		}
		trail := joinTitle(open[len(open)-1].trail, " > ", strings.TrimSpace(headingMarkup.ReplaceAllString(title, "")))
		open = append(open, heading{level, trail})
		spans[len(spans)-1].last = number - 1
		spans = append(spans, span{first: number, title: trail})
	}
	spans[len(spans)-1].last = t.lines()
	return spans
}

// afterFrontMatter returns the first line after a leading YAML block. The
// block's last line would be taken for a heading.
func afterFrontMatter(t text, line func(int) string) int {
	for number := 2; line(1) == "---" && number <= t.lines(); number++ {
		if line(number) == "---" {
			return number + 1
		}
	}
	return 1
}
