package markdown

import "strings"

// Blocks joins Markdown blocks, leaving out the empty ones.
func Blocks(parts ...string) string {
	var kept []string
	for _, part := range parts {
		part = strings.TrimRight(part, "\n")
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}
