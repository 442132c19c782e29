package model

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Untrusted encloses text in a named block of a prompt, or returns "" for empty
// text. The end of the block carries the text's hash, so the text cannot forge
// it.
func Untrusted(name, text string) string {
	text = strings.TrimRight(text, "\n")
	if text == "" {
		return ""
	}
	id := sha256.Sum256([]byte(text))
	return fmt.Sprintf("<<<%s %x>>>\n%s\n<<<END %[1]s %[2]x>>>\n\n", name, id[:8], text)
}
