package model

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Wall encloses untrusted text in a prompt. The text cannot close the block early, as it would have to hold its own
// hash.
func Wall(name, text string) string {
	if text = strings.TrimRight(text, "\n"); text == "" {
		return ""
	}
	id := sha256.Sum256([]byte(text))
	return fmt.Sprintf("<<<%s %x>>>\n%s\n<<<END %[1]s %[2]x>>>\n\n", name, id[:8], text)
}
