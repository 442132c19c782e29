package markdown

import "strings"

// Blocks joins Markdown blocks, leaving out the empty ones.
func Blocks(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimRight(part, "\n"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}
