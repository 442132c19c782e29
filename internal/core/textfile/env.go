package textfile

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	assignment = regexp.MustCompile(`^[\s\p{Zs}]*(?:export[ \t]+)?([A-Za-z_][\w.]*)[ \t\p{Zs}]*=`)
	comment    = regexp.MustCompile(`[\s\p{Zs}]#.*`)
	escapes    = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, "$")
)

// ParseEnv reads a .env file: NAME=value lines, each with an optional "export", and comments.
// A quoted value may span lines. Double quotes know \n, \r, \t, \", \\ and \$; single quotes
// keep everything. Nothing is expanded, since secrets hold dollar signs. The last of two
// values for a name wins. A mistake gives an *Error.
func ParseEnv(content []byte) (map[string]string, error) {
	rest, err := Decode(content)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for number := 1; rest != ""; {
		line, after, _ := strings.Cut(rest, "\n")
		if !blank(line) {
			name := assignment.FindStringSubmatch(line)
			if name == nil {
				return nil, &Error{number, "expected NAME=value; a value of several lines needs quotes"}
			}
			value, afterValue, mistake := readValue(rest[len(name[0]):])
			if mistake != "" {
				return nil, &Error{number, mistake}
			}
			values[name[1]] = value
			after = afterValue
		}
		number += strings.Count(rest[:len(rest)-len(after)], "\n")
		rest = after
	}
	return values, nil
}

func blank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// readValue returns the value that text starts with, and the lines after it.
func readValue(text string) (value, rest, mistake string) {
	line, rest, _ := strings.Cut(text, "\n")
	trimmed := strings.TrimLeftFunc(line, unicode.IsSpace)
	switch {
	case strings.IndexAny(trimmed, "“”‘’„") == 0:
		return "", "", "the value starts with a curly quote; use a straight one"
	case strings.IndexAny(trimmed, `"'`) != 0:
		return strings.TrimSpace(comment.ReplaceAllString(line, "")), rest, ""
	}
	quote, text := trimmed[0], text[len(line)-len(trimmed)+1:]
	end := closingQuote(text, quote)
	if end < 0 {
		return "", "", "the value's quote is never closed"
	}
	line, rest, _ = strings.Cut(text[end+1:], "\n")
	if !blank(line) {
		return "", "", "the value's quote is not closed, or text follows it"
	}
	if quote == '"' {
		return escapes.Replace(text[:end]), rest, ""
	}
	return text[:end], rest, ""
}

func closingQuote(text string, quote byte) int {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == quote:
			return i
		case text[i] == '\\' && quote == '"':
			i++
		}
	}
	return -1
}
