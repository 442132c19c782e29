package stack

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/testkit/indextest"
)

// UseQdrant gives the stack collections of its own on a server for Qdrant's API, or skips the test.
func (s *Stack) UseQdrant() {
	s.t.Helper()
	s.Env["ASSAY_QDRANT_URL"], s.Env["ASSAY_QDRANT_PREFIX"] = indextest.QdrantURL(s.t), "test_"+uuid.NewString()
}

// Records opens Assay's records, once a dispatcher has started. It needs UseNATS.
func (s *Stack) Records() *records.Store {
	s.t.Helper()
	store, err := records.Open(s.t.Context(), s.js, records.Options{Replicas: 1, TimeScale: 1})
	require.NoError(s.t, err)
	return store
}

// Search runs `assay search`, and gives the sorted paths and "#numbers" that it found.
// For a repository that is not indexed, indexed is false.
func (s *Stack) Search(repository, query string) (found []string, indexed bool) {
	s.t.Helper()
	result := s.Run(s.t.TempDir(), "search", "--repo", repository, "--json", "--limit", "1000", query)
	if result.Status == 2 {
		require.Contains(s.t, result.Stderr, "not indexed")
		return nil, false
	}
	require.Zero(s.t, result.Status, result.Stderr)
	var printed struct {
		Hits []struct {
			Path  string
			Issue int
		}
	}
	require.NoError(s.t, json.Unmarshal([]byte(result.Stdout), &printed))
	for _, hit := range printed.Hits {
		if hit.Issue != 0 {
			hit.Path = fmt.Sprint("#", hit.Issue)
		}
		found = append(found, hit.Path)
	}
	slices.Sort(found)
	return slices.Compact(found), true
}
