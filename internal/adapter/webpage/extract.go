package webpage

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var (
	unread     = strings.Fields("script style noscript template svg nav footer")
	breaks     = strings.Fields("p div br li tr pre section article table ul ol dt dd blockquote")
	heading    = regexp.MustCompile(`^h[1-6]$`)
	spaces     = regexp.MustCompile(`\s+`)
	blankLines = regexp.MustCompile(`[ \t]*\n(\s*\n)+`)
)

// extract returns an HTML page's title and its text, with Markdown headings.
func extract(page io.Reader) (title, text string, err error) {
	var out strings.Builder
	open := map[string]int{}
	tokens := html.NewTokenizer(page)
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case token.Type == html.StartTagToken && heading.MatchString(token.Data):
			out.WriteString("\n\n" + strings.Repeat("#", int(token.Data[1]-'0')) + " ")
		case token.Type != html.TextToken:
			if token.Type == html.StartTagToken {
				open[token.Data]++
			} else if token.Type == html.EndTagToken && open[token.Data] > 0 {
				open[token.Data]--
			}
			if slices.Contains(breaks, token.Data) || heading.MatchString(token.Data) {
				out.WriteString("\n")
			} else if token.Data == "td" || token.Data == "th" {
				out.WriteString(" ")
			}
		case slices.ContainsFunc(unread, func(tag string) bool { return open[tag] > 0 }):
		case open["title"] > 0:
			title = token.Data
		case open["pre"] > 0:
			out.WriteString(token.Data)
		default:
			out.WriteString(spaces.ReplaceAllString(token.Data, " "))
		}
	}
	err = tokens.Err()
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimSpace(title), strings.TrimSpace(blankLines.ReplaceAllString(out.String(), "\n\n")), err
}
