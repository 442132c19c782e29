// Package textfile turns a file's bytes into text. Only a byte order mark tells the encoding; nothing is guessed.
package textfile

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader reads text in the encoding that its byte order mark names, as UTF-8 without the mark.
// Text with no mark passes unchanged.
func NewReader(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// ToUTF8 is NewReader for content in memory.
func ToUTF8(content string) string {
	var text strings.Builder
	text.Grow(len(content))
	_, _ = io.Copy(&text, NewReader(strings.NewReader(content))) // What cannot be decoded becomes U+FFFD.
	return text.String()
}

// Unmarked is ToUTF8 for a repository's content on its way to a model. It leaves all but UTF-8 as it is,
// because a secret that was appended to a UTF-16 file would decode to something that no mask finds.
func Unmarked(content string) string {
	if !utf8.ValidString(content) {
		return content
	}
	return ToUTF8(content)
}

// Error says what is wrong with a file. It never quotes the file, which may hold secrets.
type Error struct {
	// Line counts from 1. It is 0 when the whole file is at fault.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode reads a file of settings or secrets, and ends every line with "\n".
// What is not valid text gives an *Error, because a guess at its encoding could change a secret.
func Decode(content []byte) (string, error) {
	text := lineEndings.Replace(ToUTF8(string(content)))
	// Some Windows tools end a file with Ctrl-Z.
	text = strings.TrimSuffix(text, "\x1a")
	wasUTF8 := utf8.Valid(content)
	number := 0
	for line := range strings.Lines(text) {
		number++
		var cause string
		switch {
		case strings.Contains(line, "\x00"):
			cause = "the text has zero bytes, as UTF-32 has, or UTF-16 without a byte order mark"
		case !utf8.ValidString(line):
			cause = "the text is not UTF-8, and may be Latin-1 or Windows-1252"
		case !wasUTF8 && strings.ContainsRune(line, utf8.RuneError):
			cause = "the text is damaged UTF-16"
		case strings.HasPrefix(line, "\ufeff"):
			return "", &Error{
				number, "the line starts with a stray byte order mark, as joining files leaves; remove it",
			}
		default:
			continue
		}
		return "", &Error{number, cause + "; save the file as UTF-8"}
	}
	return text, nil
}
