// Package textfile reads small text files however people's editors saved them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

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

// Decode reads UTF-8 or UTF-16, with or without a byte order mark, and ends every line
// with "\n". Anything else gives an *Error: a guess at a legacy encoding could change a secret.
func Decode(content []byte) (string, error) {
	if bytes.HasPrefix(content, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(content, []byte("\x00\x00\xfe\xff")) {
		return "", &Error{Message: "the file is UTF-32; save it as UTF-8"}
	}
	text := string(content)
	if order := utf16Order(content); order != nil {
		var ok bool
		if text, ok = decodeUTF16(content, order); !ok {
			return "", &Error{Message: "the file is binary, or damaged UTF-16; save it as UTF-8"}
		}
	}
	// Joining files leaves marks at the start of later lines too.
	text = strings.ReplaceAll(lineEndings.Replace(strings.TrimLeft(text, "\ufeff")), "\n\ufeff", "\n")
	// Some Windows tools end a file with Ctrl-Z.
	text = strings.TrimSuffix(text, "\x1a")
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.Contains(line, "\x00"):
			return "", &Error{number, "the file is binary, or mixes encodings; save it as UTF-8"}
		case !utf8.ValidString(line):
			return "", &Error{number, "the text is neither UTF-8 nor UTF-16; save the file as UTF-8"}
		}
	}
	return text, nil
}

// utf16Order is nil for what is not UTF-16. With no mark, the zero halves of ASCII characters tell.
func utf16Order(content []byte) binary.ByteOrder {
	var zeros [2]int
	for i, b := range content {
		if b == 0 {
			zeros[i%2]++
		}
	}
	// A stray zero in UTF-8 must not turn the whole file into nonsense.
	enough := len(content) / 16
	switch {
	case bytes.HasPrefix(content, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(content, []byte("\xfe\xff")):
		return binary.BigEndian
	case bytes.IndexByte(content, 0) > 1:
		// Settings start with ASCII. A later zero is UTF-16 appended to UTF-8, as by PowerShell's >>.
		return nil
	case zeros[1] > max(enough, 2*zeros[0]):
		return binary.LittleEndian
	case zeros[0] > max(enough, 2*zeros[1]):
		return binary.BigEndian
	}
	return nil
}

func decodeUTF16(content []byte, order binary.ByteOrder) (string, bool) {
	units := make([]uint16, len(content)/2)
	for i := range units {
		units[i] = order.Uint16(content[2*i:])
	}
	runes := utf16.Decode(units)
	// Decoding replaces a broken pair silently, so only the way back shows it.
	return string(runes), len(content)%2 == 0 && slices.Equal(utf16.Encode(runes), units)
}
