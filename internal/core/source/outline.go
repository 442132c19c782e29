package source

import (
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/assaybot/assay/pkg/syntax"
)

// Together these bound the memory that outlines keep.
const (
	keptOutlines   = 128
	maxKeptContent = 64 << 10
)

type outlineKey struct {
	path    string
	content [sha256.Size]byte
}

var outlines, _ = lru.New[outlineKey, *syntax.File](keptOutlines) // It fails only for a size below one.

// Outline is syntax.Parse with a memory, since a review reads a file several times, and
// pull requests share their base. The result is shared, and must not be changed.
func Outline(path string, content []byte) (*syntax.File, bool) {
	if len(content) > maxKeptContent {
		return syntax.Parse(path, content)
	}
	key := outlineKey{path, sha256.Sum256(content)}
	if outline, ok := outlines.Get(key); ok {
		return outline, true
	}
	outline, ok := syntax.Parse(path, content)
	if ok {
		outlines.Add(key, outline)
	}
	return outline, ok
}
