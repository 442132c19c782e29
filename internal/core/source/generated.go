package source

import (
	"path"
	"slices"
	"strings"

	linguist "github.com/go-enry/go-enry/v2/data"
)

// IsGenerated applies Linguist's rules for files that programs write. With no content, only the name counts.
// It reads the rules themselves: importing enry would build its classifier, of 10 MB, at every start.
func IsGenerated(file string, content []byte) bool {
	lower := strings.ToLower(file)
	extension := path.Ext(lower)
	_, byExtension := linguist.GeneratedCodeExtensions[extension]
	return byExtension ||
		slices.ContainsFunc(
			linguist.GeneratedCodeNameMatchers,
			func(matches linguist.GeneratedCodeNameMatcher) bool { return matches(file) },
		) ||
		slices.ContainsFunc(
			linguist.GeneratedCodeMatchers,
			func(matches linguist.GeneratedCodeMatcher) bool { return matches(lower, extension, content) },
		)
}
