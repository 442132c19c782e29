package review

import (
	"iter"
	"strings"
)

// indentationErrors counts the errors that Python rejects but its tree-sitter
// grammar accepts: a block with no body, a stray indent, and a dedent that
// matches no outer level.
func indentationErrors(code string) (count int) {
	levels, opens := []int{0}, false
	for indent, last := range statements(code) {
		deeper := indent > levels[len(levels)-1]
		if deeper {
			levels = append(levels, indent)
		}
		for indent < levels[len(levels)-1] {
			levels = levels[:len(levels)-1]
		}
		if deeper != opens || indent != levels[len(levels)-1] {
			count++
		}
		opens = last == ':'
	}
	if opens {
		count++
	}
	return count
}

// statements yields the indentation and the last byte of code of each logical line of Python.
func statements(code string) iter.Seq2[int, byte] {
	code = strings.ReplaceAll(code, "\r\n", "\n") + "\n"
	return func(yield func(int, byte) bool) {
		var last byte
		start, depth := 0, 0
		for i := 0; i < len(code); i++ {
			switch c := code[i]; c {
			case '\n':
				if depth > 0 {
					continue
				}
				line := code[start:i]
				if last != 0 && !yield(len(line)-len(strings.TrimLeft(line, " \t")), last) {
					return
				}
				start, last = i+1, 0
			case ' ', '\t', '\f':
			case '\\':
				i++
			case '#':
				i += strings.IndexByte(code[i:], '\n') - 1
			case '"', '\'':
				i, last = closingQuote(code, i), c
			case '(', '[', '{':
				depth, last = depth+1, c
			case ')', ']', '}':
				depth, last = depth-1, c
			default:
				last = c
			}
		}
	}
}

// closingQuote gives the index of the last byte of the string that opens at start.
func closingQuote(code string, start int) int {
	quote := code[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(code[start:], triple) {
		quote = triple
	}
	for i := start + len(quote); i < len(code); i++ {
		if code[i] == '\\' {
			i++
		} else if strings.HasPrefix(code[i:], quote) {
			return i + len(quote) - 1
		}
	}
	return len(code)
}
