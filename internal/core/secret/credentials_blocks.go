package secret

import "strings"

// blockStart matches a line that opens a YAML block or a heredoc. Its groups
// are the indentation, the name and the end mark.
var blockStart = lazyPattern(`(?m)^([ \t]*(?:- +)?)["']?([\w.-]+)["']?[ \t]*` +
	`(?::[ \t]+[|>][-+\d]*|=[ \t]*<<-?(\w+))[ \t]*(?:#.*)?\r?\n`)

// blocks finds the credentials that are written on the lines below their names.
func blocks(text string) (hits []hit) {
	manifests := manifestsIn(text)
	done := 0
	for _, groups := range blockStart().FindAllStringSubmatchIndex(text, -1) {
		name := snakeCase(text[groups[4]:groups[5]])
		if groups[0] < done || harmlessName().MatchString(name) || !credentialName().MatchString(name) {
			continue
		}
		endMark := ""
		if groups[6] >= 0 {
			endMark = text[groups[6]:groups[7]]
		}
		body := blockBody(text[groups[1]:], groups[3]-groups[2], endMark)
		done = groups[1] + len(body)
		content := strings.TrimSpace(body)
		start := groups[1] + strings.Index(body, content)
		value := span{start, start + len(content)}
		if !manifests.refersElsewhere(name, value) {
			hits = appendCredential(hits, text, value)
		}
	}
	return hits
}

// blockBody returns the text up to the end mark. Without an end mark, it
// returns the lines that are indented further than indent.
func blockBody(text string, indent int, endMark string) string {
	end := 0
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		isOutdented := len(line)-len(strings.TrimLeft(line, " \t")) <= indent
		if content != "" && (content == endMark || endMark == "" && isOutdented) {
			break
		}
		end += len(line)
	}
	return text[:end]
}
