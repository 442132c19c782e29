package records_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/disktest"
	"github.com/assaybot/assay/internal/testkit/natstest"
)

func TestAPurgeErasesResultsFromAnExternalServersDisk(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	store := open(t, server)
	for id, word := range map[int64]string{1: "pelican", 12: "walrus"} {
		for _, times := range []int{1, 60_000} {
			reply := &pb.CachedReply{Json: []byte(strings.Repeat(word, times))}
			require.NoError(t, store.Results.CachedReply(id, reply.GetJson()).Save(t.Context(), reply))
		}
	}
	require.Len(t, disktest.Holding(t, server.Dir(), "pelican"), 2, "a bucket and the object store")

	require.NoError(t, store.Purge(t.Context(), &pb.Repository{Id: 1}))
	assert.Empty(t, disktest.Holding(t, server.Dir(), "pelican"))
	large := []byte(strings.Repeat("walrus", 60_000))
	kept, _, err := store.Results.CachedReply(12, large).Load(t.Context())
	require.NoError(t, err)
	assert.Len(t, kept.GetJson(), len(large))
}

func TestABucketThatDeniesErasingStillOpensAndIsPurged(t *testing.T) {
	t.Parallel()
	js := natstest.Start(t).Connect()
	_, err := js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "assay_results_v1"})
	require.NoError(t, err)
	store, err := records.Open(t.Context(), js, records.Options{Replicas: 1, Owner: true})
	require.NoError(t, err)
	result := store.Results.CachedReply(1, nil)
	require.NoError(t, result.Save(t.Context(), &pb.CachedReply{Model: "m"}))

	require.NoError(t, store.Purge(t.Context(), &pb.Repository{Id: 1}))
	exists, err := result.Exists(t.Context())
	require.NoError(t, err)
	assert.False(t, exists)
}
