package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/assaybot/assay/internal/core/corpus"
)

// batchSize is how many passages and documents are stored at once. It keeps
// every core busy, and limits both memory and the work that an interruption
// loses.
const batchSize = 256

// batch gathers documents, then embeds the passages that the store has no vector for and stores them.
type batch struct {
	*Ingester
	repository int64

	analyser  corpus.Analyser
	documents []corpus.Document
	// inputs holds the text to embed for each passage's hash.
	inputs map[string]string
	size   int

	embedded int
}

func (in *Ingester) newBatch(repository int64) *batch {
	return &batch{Ingester: in, repository: repository, analyser: corpus.Analyser{}, inputs: map[string]string{}}
}

// passage makes a passage, to be embedded from its section and words. place,
// such as the file's path, adds only keywords, so that a renamed file needs no
// new vectors.
func (b *batch) passage(content corpus.Content, words, place string) corpus.Passage {
	input := content.Section + "\n" + words
	passage := corpus.Passage{Content: content, Hash: digest(input), Terms: b.analyser.Terms(place, input)}
	b.inputs[passage.Hash] = input
	return passage
}

// add adds a document, and reports whether the batch is now full.
func (b *batch) add(document corpus.Document) bool {
	b.documents = append(b.documents, document)
	b.size += 1 + len(document.Passages)
	return b.size >= batchSize
}

func (b *batch) flush(ctx context.Context) error {
	if len(b.documents) == 0 {
		return nil
	}
	hashes := slices.Sorted(maps.Keys(b.inputs))
	vectors, err := b.store.Vectors(ctx, b.repository, hashes)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(hashes, func(hash string) bool {
		_, known := vectors[hash]
		return known
	})
	texts := make([]string, len(missing))
	for i, hash := range missing {
		texts[i] = b.inputs[hash]
	}
	repository, err := b.Repository(ctx, b.repository)
	if err != nil {
		return err
	}
	fresh, err := corpus.EmbedderFor(b.embedder, repository).Embed(ctx, corpus.ForPassage, texts)
	if err != nil {
		return err
	}
	for i, hash := range missing {
		vectors[hash] = fresh[i]
	}
	for _, document := range b.documents {
		for i, passage := range document.Passages {
			document.Passages[i].Vector = vectors[passage.Hash]
		}
	}
	if err := b.store.Put(ctx, b.repository, b.documents); err != nil {
		return err
	}
	b.embedded += len(missing)
	b.documents, b.size = nil, 0
	clear(b.inputs)
	clear(b.analyser)
	return nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
