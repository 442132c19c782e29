package index_test

import (
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/assaybot/assay/internal/adapter/index"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/testkit/indextest"
)

func TestContract(t *testing.T) { indextest.Contract(t, indextest.Embedded) }

var everything = corpus.Query{Repositories: []int64{1}, Kind: corpus.Code, Vector: []float32{1, 0}, Limit: 10}

func open(t *testing.T, folder string) *index.Store {
	store, err := index.Open(t.Context(), folder, "m")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	require.NoError(t, store.SaveRepository(t.Context(), corpus.Repository{ID: 1, Embedder: "m"}))
	return store
}

func document(name string, vector ...float32) []corpus.Document {
	return []corpus.Document{
		{Key: corpus.FileKey(name), Kind: corpus.Code, Passages: []corpus.Passage{{Vector: vector}}},
	}
}

func packs(t *testing.T, folder string) []string {
	names, err := filepath.Glob(filepath.Join(folder, "packs", "*"))
	require.NoError(t, err)
	return names
}

// Each handle has its own connections and mappings, as a process has.
func TestHandlesShareAFolder(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a ?#%20 folder")
	var group errgroup.Group
	for handle := range 4 {
		group.Go(func() error {
			store, err := index.Open(t.Context(), folder, "m")
			if err != nil {
				return err
			}
			defer store.Close()
			err = store.SaveRepository(t.Context(), corpus.Repository{ID: 1, Embedder: "m"})
			for i := 0; i < 30 && err == nil; i++ {
				if err = store.Put(t.Context(), 1, document(fmt.Sprint(handle), 1, 0)); err == nil {
					_, err = store.Search(t.Context(), everything)
				}
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	matches, err := open(t, folder).Search(t.Context(), everything)
	require.NoError(t, err)
	require.Len(t, matches, 4)
}

func TestSpaceIsReclaimed(t *testing.T) {
	folder := t.TempDir()
	store := open(t, folder)
	size := func() int64 {
		require.Len(t, packs(t, folder), 1)
		info, err := os.Stat(packs(t, folder)[0])
		require.NoError(t, err)
		return info.Size()
	}
	require.NoError(t, store.Put(t.Context(), 1, document("a", 1, 0)))
	one := size()
	for range 20 {
		require.NoError(t, store.Put(t.Context(), 1, document("a", 1, 0)))
		require.LessOrEqual(t, size(), 2*one)
	}
	require.NoError(t, store.RemoveRepository(t.Context(), 1))
	require.Empty(t, packs(t, folder))
}

func TestUncommittedBytesAreIgnored(t *testing.T) {
	folder := t.TempDir()
	store := open(t, folder)
	require.NoError(t, store.Put(t.Context(), 1, document("a", 1, 0)))
	content, err := os.ReadFile(packs(t, folder)[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(packs(t, folder)[0], append(content, "left by a killed writer"...), 0o600))
	require.NoError(t, store.Put(t.Context(), 1, document("b", 0, 1)))
	matches, err := store.Search(t.Context(), everything)
	require.NoError(t, err)
	require.Len(t, matches, 2)
}

func TestDamageIsAnError(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"deleted":     os.Remove,
		"cut short":   func(name string) error { return os.Truncate(name, 8) },
		"overwritten": func(name string) error { return os.WriteFile(name, fmt.Appendf(nil, "%999d", 1), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			store := open(t, folder)
			require.NoError(t, store.Put(t.Context(), 1, document("a", 1, 0)))
			require.NoError(t, damage(packs(t, folder)[0]))
			_, err := store.Search(t.Context(), everything)
			require.ErrorContains(t, err, "the index is damaged")
		})
	}
}

func TestAnotherModelUnderOneNameIsRefused(t *testing.T) {
	store := open(t, t.TempDir())
	require.NoError(t, store.Put(t.Context(), 1, document("a", 1, 0, 0)))
	require.True(t, fault.IsPermanent(store.Put(t.Context(), 1, document("a", 1, 0))))
	_, err := store.Search(t.Context(), everything)
	require.ErrorContains(t, err, "2 dimensions")
}

func TestLargeIndexFindsNeighboursAndScoresEveryPassage(t *testing.T) {
	store, random := open(t, t.TempDir()), rand.New(rand.NewSource(1))
	documents := make([]corpus.Document, 120)
	for i := range documents {
		documents[i] = corpus.Document{
			Key: corpus.IssueKey(i), Kind: corpus.Code, Passages: make([]corpus.Passage, 100),
		}
		for j := range documents[i].Passages {
			vector := make([]float32, 70)
			for k := range vector {
				vector[k] = float32(random.NormFloat64())
			}
			documents[i].Passages[j].Vector = corpus.Normalise(vector)
		}
	}
	documents[33].Fields[corpus.TextField], documents[33].Passages[9].Terms = corpus.Terms{7: 1}, corpus.Terms{7: 1}
	require.NoError(t, store.Put(t.Context(), 1, documents))
	query := everything
	query.Passage, query.Fields[corpus.TextField] = corpus.Weights{7: 1}, corpus.Weights{7: 1}
	query.Limit, query.Vector = 1, documents[77].Passages[5].Vector
	matches, err := store.Search(t.Context(), query)
	require.NoError(t, err)
	require.Len(t, matches, 2)
	require.Equal(t, []corpus.Key{documents[33].Key, documents[77].Key}, []corpus.Key{matches[0].Key, matches[1].Key})
	require.Positive(t, matches[0].Passages[9].Keywords)
	for i, passage := range documents[77].Passages {
		require.InDelta(t, corpus.Dot(query.Vector, passage.Vector), matches[1].Passages[i].Similarity, 1e-6)
	}
}
