// Package ingest brings a repository's files, issues and notes into the index.
//
// Every call can be repeated or interrupted: it compares what is stored with what is wanted and
// writes the difference. Calls for one repository may overlap within a process, but two processes
// must not write one repository at once.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/assaybot/assay/internal/core/corpus"
)

// defaultMaxFileBytes leaves out what is far more often data than something that a person wrote.
const defaultMaxFileBytes = 100 << 10

// Options tune an Ingester. The zero value is ready to use.
type Options struct {
	MaxFileBytes int64
}

// Ingester writes the index. It is safe for concurrent use.
type Ingester struct {
	store        corpus.Store
	embedder     corpus.Embedder
	maxFileBytes int64
	// records guards the reading and rewriting of a repository's record.
	records sync.Mutex
}

// New needs a store that was opened for this embedder.
func New(store corpus.Store, embedder corpus.Embedder, options Options) *Ingester {
	return &Ingester{store: store, embedder: embedder, maxFileBytes: cmp.Or(options.MaxFileBytes, defaultMaxFileBytes)}
}

// Register adds a repository or renames it, and returns its record. It must come before any
// write. What another embedder or format left is dropped, the record's Revision and Cursor with
// it, so the caller starts afresh; rebuilt reports that.
func (in *Ingester) Register(
	ctx context.Context, id int64, name string, otherNames ...string,
) (repository corpus.Repository, rebuilt bool, err error) {
	in.records.Lock()
	defer in.records.Unlock()
	repository, err = in.store.Repository(ctx, id)
	if err != nil && !errors.Is(err, corpus.ErrNotIndexed) {
		return repository, false, err
	}
	// A new name may call for another embedder.
	others := strings.Join(otherNames, " ")
	renamed := repository.Name != name || repository.OtherNames != others
	repository.ID, repository.Name, repository.OtherNames = id, name, others
	switch {
	case !repository.ServedBy(in.embedder):
		rebuilt = err == nil
		// With no record there may still be documents, from a removal that was interrupted.
		if err := in.store.RemoveRepository(ctx, id); err != nil {
			return repository, false, err
		}
		repository = corpus.Repository{
			ID:         id,
			Name:       name,
			OtherNames: others,
			Embedder:   corpus.EmbedderFor(in.embedder, repository).Name(),
			Format:     corpus.Format,
		}
	case !renamed:
		return repository, false, nil
	}
	return repository, rebuilt, in.store.SaveRepository(ctx, repository)
}

// Repository says what is indexed. It gives corpus.ErrNotIndexed for a repository that needs Register.
func (in *Ingester) Repository(ctx context.Context, id int64) (corpus.Repository, error) {
	repository, err := in.store.Repository(ctx, id)
	if err == nil && !repository.ServedBy(in.embedder) {
		return corpus.Repository{}, corpus.ErrNotIndexed
	}
	return repository, err
}

// SetCursor keeps the caller's note of how far it has read the repository's issues.
func (in *Ingester) SetCursor(ctx context.Context, id int64, cursor string) error {
	return in.update(ctx, id, func(repository *corpus.Repository) { repository.Cursor = cursor })
}

// Remove forgets a repository altogether.
func (in *Ingester) Remove(ctx context.Context, id int64) error {
	in.records.Lock()
	defer in.records.Unlock()
	return in.store.RemoveRepository(ctx, id)
}

func (in *Ingester) update(ctx context.Context, id int64, change func(*corpus.Repository)) error {
	in.records.Lock()
	defer in.records.Unlock()
	before, err := in.Repository(ctx, id)
	if err != nil {
		return err
	}
	after := before
	if change(&after); after == before {
		return nil
	}
	return in.store.SaveRepository(ctx, after)
}
