package reader

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/assaybot/assay/internal/core/secret"
)

// maxScreenedBytes bounds the withheld content that is searched for one text.
const maxScreenedBytes = 64 << 20

// Shorter words are in any text by chance.
var word = regexp.MustCompile(`[\pL\pN]{4,}`)

// Screen makes the output of a program fit for a model. The program ran beside the withheld files and may have printed
// them, so each word that is in one of those, or in its path, is masked unless the model was shown it already.
// If there is too much to search, all new words are.
func (r *Reader) Screen(ctx context.Context, revision, output, shown string) (string, error) {
	files, err := r.repository.Files(ctx, revision)
	if err != nil {
		return "", fmt.Errorf("list the withheld files: %w", err)
	}
	// private starts as false for each word that is new to the model.
	private := map[string]bool{}
	for _, w := range word.FindAllString(output, -1) {
		private[w] = false
	}
	for _, w := range word.FindAllString(shown, -1) {
		delete(private, w)
	}
	room := int64(maxScreenedBytes)
	for _, file := range files {
		if r.Withholds(file.Path) == "" {
			continue
		}
		room -= file.Size
		if room < 0 {
			break
		}
		content, err := r.repository.ReadFile(ctx, revision, file.Path, maxScreenedBytes)
		if err != nil {
			return "", fmt.Errorf("read a withheld file: %w", err)
		}
		markWords(private, slices.Concat([]byte(file.Path+"\n"), content))
	}
	return word.ReplaceAllStringFunc(output, func(w string) string {
		if found, isNew := private[w]; found || isNew && room < 0 {
			return secret.Placeholder
		}
		return w
	}), nil
}

func markWords(private map[string]bool, content []byte) {
	for w := range private {
		private[w] = private[w] || bytes.Contains(content, []byte(w))
	}
}
