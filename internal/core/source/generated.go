package source

import (
	"path"
	"strings"

	linguist "github.com/go-enry/go-enry/v2/data"
)

// IsGenerated applies Linguist's rules for generated files. With no content,
// only the name counts. It uses enry's tables directly, because importing enry
// itself would build a 10 MB classifier at every start.
func IsGenerated(file string, content []byte) bool {
	lower := strings.ToLower(file)
	extension := path.Ext(lower)
	if _, ok := linguist.GeneratedCodeExtensions[extension]; ok {
		return true
	}
	for _, matches := range linguist.GeneratedCodeNameMatchers {
		if matches(file) {
			return true
		}
	}
	for _, matches := range linguist.GeneratedCodeMatchers {
		if matches(lower, extension, content) {
			return true
		}
	}
	return false
}
