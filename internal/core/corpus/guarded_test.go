package corpus_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/embedder"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/ingest"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/testkit/indextest"
)

func TestAQueryThatMayQuoteAWithheldRepositoryUsesKeywordsAlone(t *testing.T) {
	const open, withheld, unknown = 1, 2, 3
	keywords, err := embedder.New(embedder.Config{Provider: "none"})
	require.NoError(t, err)
	hosted, opener := &indextest.Embedder{Model: "hosted"}, indextest.Embedded(t)
	guarded := corpus.Guarded{
		Embedder: hosted, Keywords: keywords, Withholds: func(r corpus.Repository) bool { return r.ID == withheld },
	}
	store := corpus.Split{Store: opener("hosted"), Keywords: opener("none"), KeywordsName: "none"}
	index := indextest.Index{
		Ingester: ingest.New(store, guarded, ingest.Options{}), Retriever: retrieve.New(store, guarded),
	}
	for _, id := range []int64{open, withheld} {
		index.Register(t, id, "acme/any")
		_, err := index.Ingester.PutIssues(t.Context(), id, ingest.Issue{Number: 1, Title: "Refunds are late"})
		require.NoError(t, err)
	}

	asked := errors.New("the hosted embedder was asked")
	hosted.Fail(asked)
	assert.Len(t, index.Search(t, retrieve.Query{Repositories: []int64{open, withheld}, Text: "refunds"}), 2)
	assert.Len(t, index.Search(t, retrieve.Query{Repositories: []int64{unknown, open}, Text: "refunds"}), 1)
	_, err = index.Retriever.Search(t.Context(), retrieve.Query{Repositories: []int64{open}, Text: "refunds"})
	assert.ErrorIs(t, err, asked)
}
