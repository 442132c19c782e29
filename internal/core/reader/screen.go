package reader

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	ahocorasick "github.com/BobuSumisu/aho-corasick"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/source"
)

// maxScreenedBytes bounds the withheld content that is searched for one text.
const maxScreenedBytes = 64 << 20

// Shorter words are in any text by chance.
var word = regexp.MustCompile(`[\pL\pN]{4,}`)

// Screen makes texts fit for a model that were made with the withheld files at hand, such as a test's output or a
// summary. Each word that is in a withheld file of the change, or in its path, is masked unless the model was shown
// it already. If there is too much to search, all new words are.
func (r *Reader) Screen(ctx context.Context, change source.Change, shown string, texts ...string) ([]string, error) {
	// private starts as false for each word that is new to the model.
	private := map[string]bool{}
	for _, text := range texts {
		for _, w := range word.FindAllString(text, -1) {
			private[w] = false
		}
	}
	for _, w := range word.FindAllString(shown, -1) {
		delete(private, w)
	}
	if len(private) == 0 {
		return texts, nil
	}
	complete, err := r.markWithheld(ctx, change, private)
	if err != nil {
		return nil, err
	}
	screened := make([]string, len(texts))
	for i, text := range texts {
		screened[i] = word.ReplaceAllStringFunc(text, func(w string) string {
			if found, isNew := private[w]; found || isNew && !complete {
				return secret.Placeholder
			}
			return w
		})
	}
	return screened, nil
}

// markWithheld sets the words that a withheld file holds. It reports false if it could not search them all.
func (r *Reader) markWithheld(ctx context.Context, change source.Change, words map[string]bool) (bool, error) {
	finder := ahocorasick.NewTrieBuilder().AddStrings(slices.Sorted(maps.Keys(words))).Build()
	mark := func(text []byte) {
		finder.Walk(text, func(end, length, _ int64) bool {
			words[string(text[end-length+1:end+1])] = true
			return true
		})
	}
	searched, room := map[string]bool{}, int64(maxScreenedBytes)
	for _, revision := range []string{change.Head, change.Base} {
		files, err := r.withheldFiles(ctx, revision)
		if err != nil {
			return false, err
		}
		for _, file := range files {
			mark([]byte(file.Path))
			if searched[file.Blob] {
				continue
			}
			searched[file.Blob] = true
			room -= file.Size
			if room < 0 {
				return false, nil
			}
			content, err := r.repository.ReadFile(ctx, revision, file.Path, maxScreenedBytes)
			if err != nil {
				return false, fmt.Errorf("read a withheld file: %w", err)
			}
			mark(content)
		}
	}
	return true, nil
}

func (r *Reader) withheldFiles(ctx context.Context, revision string) ([]source.File, error) {
	if revision == "" {
		return nil, nil
	}
	files, err := r.repository.Files(ctx, revision)
	if err != nil {
		return nil, fmt.Errorf("list the withheld files: %w", err)
	}
	return slices.DeleteFunc(
		slices.Clone(files), func(file source.File) bool { return r.Withholds(file.Path) == "" },
	), nil
}
