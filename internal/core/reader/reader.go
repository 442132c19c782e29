// Package reader stands between a repository and any model or embedder. It leaves out
// the files that must not be sent, their paths too, and masks the secrets in the rest.
package reader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/pkg/diff"
)

// Reader is a source.Repository in which withheld files do not exist, and secrets are masked.
// Masking keeps every line where it was. A Reader remembers the secrets that it has seen,
// so it serves one job. It is safe for concurrent use.
type Reader struct {
	repository source.Repository
	rules      Rules

	mutex sync.Mutex
	known secret.Known
	// moved holds the new names of withheld files, as far as Diff has shown them.
	moved map[string]Reason
}

// New reads a repository under the rules.
func New(repository source.Repository, rules Rules) *Reader {
	return &Reader{repository: repository, rules: rules, moved: map[string]Reason{}}
}

// Withholds says why a file must not be sent. After Diff, that covers a withheld file under its new name.
func (r *Reader) Withholds(path string) Reason {
	if reason := r.rules.Withholds(path); reason != "" {
		return reason
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.moved[path]
}

// Files lists the files that may be sent.
func (r *Reader) Files(ctx context.Context, revision string) ([]source.File, error) {
	files, err := r.repository.Files(ctx, revision)
	if err != nil {
		return nil, err
	}
	withheld := func(file source.File) bool { return r.Withholds(file.Path) != "" }
	return slices.DeleteFunc(slices.Clone(files), withheld), nil
}

// ReadFile gives a file with its secrets masked. A withheld file gives fs.ErrNotExist.
func (r *Reader) ReadFile(ctx context.Context, revision, path string, limit int64) ([]byte, error) {
	if reason := r.Withholds(path); reason != "" {
		return nil, fmt.Errorf("%s: %w", reason, fs.ErrNotExist)
	}
	content, err := r.repository.ReadFile(ctx, revision, path, limit)
	if err != nil {
		return nil, err
	}
	return []byte(r.mask(path, string(content))), nil
}

// Diff gives the changed files that may be sent. It learns the secrets of the others all the same.
// A hunk is masked by its own lines alone: to catch the middle of a key, take its text from ReadFile.
func (r *Reader) Diff(ctx context.Context, from, to string) ([]diff.File, error) {
	files, err := r.repository.Diff(ctx, from, to)
	if err != nil {
		return nil, err
	}
	var shown []diff.File
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		masked := r.maskHunks(file)
		reason := r.rules.WithholdsChange(file.OldPath, file.Path)
		if reason == "" {
			shown = append(shown, masked)
			continue
		}
		r.mutex.Lock()
		r.moved[file.Path] = reason
		r.mutex.Unlock()
	}
	return shown, nil
}

// Archive refuses, since an archive would hold everything.
func (r *Reader) Archive(context.Context, string, io.Writer) error {
	return fmt.Errorf("archive a repository for a model: %w", errors.ErrUnsupported)
}

// Fingerprints are the hashes of the secrets seen so far, for secret.Recall.
// They mask a secret where it stands bare, or in text that was read before it.
func (r *Reader) Fingerprints() []byte {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.known.Fingerprints()
}

func (r *Reader) mask(path, text string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	masked, _ := r.known.Redact(path, text)
	return r.known.Scrub(masked)
}

// maskHunks masks each side of a file's hunks as one text, because a secret can span lines.
func (r *Reader) maskHunks(file diff.File) diff.File {
	file.Hunks = slices.Clone(file.Hunks)
	var before, after []*diff.Line
	for h := range file.Hunks {
		lines := slices.Clone(file.Hunks[h].Lines)
		file.Hunks[h].Lines = lines
		for i := range lines {
			if lines[i].Old > 0 {
				before = append(before, &lines[i])
			}
			if lines[i].New > 0 {
				after = append(after, &lines[i])
			}
		}
	}
	r.maskLines(file.Path, before)
	r.maskLines(file.Path, after)
	return file
}

func (r *Reader) maskLines(path string, lines []*diff.Line) {
	if len(lines) == 0 {
		return
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	for i, text := range strings.Split(r.mask(path, strings.Join(texts, "\n")), "\n") {
		lines[i].Text = text
	}
}
