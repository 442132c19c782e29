package queue_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/telemetry"
	"github.com/assaybot/assay/internal/testkit/disktest"
)

func embed(t *testing.T, dir string) (*queue.Connection, *queue.Queue) {
	connection, err := queue.Embed(dir, zap.NewNop())
	require.NoError(t, err)
	q, err := queue.Open(t.Context(), connection.JetStream, queue.Options{
		Replicas: 1, Owner: true, TimeScale: 0.001, Log: zap.NewNop(), Metrics: telemetry.NewMetrics(),
	})
	require.NoError(t, err)
	return connection, q
}

func TestAScrubDropsDeletedBytesAndKeepsRevisionsJobsAndThePause(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	owner, q := embed(t, dir)
	defer owner.Close()
	bucket, err := owner.JetStream.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "records"})
	require.NoError(t, err)
	// Several times what a snapshot sends before it waits for an answer.
	large := make([]byte, 512<<10)
	for range 24 {
		_, _ = rand.Read(large)
		_, err = bucket.Put(ctx, rand.Text(), large)
		require.NoError(t, err)
	}
	_, err = bucket.PutString(ctx, "bird", "a pelican")
	require.NoError(t, err)
	revision, err := bucket.PutString(ctx, "bird", "a gull")
	require.NoError(t, err)
	require.NoError(t, q.SetPaused(ctx, true))
	publish(t, q, 7)
	require.NotEmpty(t, disktest.Holding(t, dir, "a pelican"))

	command, err := queue.ConnectLocal(dir, zap.NewNop())
	require.NoError(t, err)
	defer command.Close()
	require.NoError(t, command.Scrub(ctx))
	assert.Empty(t, disktest.Holding(t, dir, "a pelican"))

	require.Eventually(t, func() bool { return q.Ready(ctx) == nil }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, 25, stored(owner.JetStream, "KV_records"))
	_, err = bucket.Update(ctx, "bird", []byte("a tern"), revision)
	require.NoError(t, err)
	paused, err := q.Paused(ctx)
	require.NoError(t, err)
	assert.True(t, paused)
	require.NoError(t, q.SetPaused(ctx, false))
	publish(t, q, 8)
	handled := make(chan int32, 10)
	stop := work(t, q, handler{Handle: func(_ context.Context, job *pb.Job) error {
		handled <- job.GetNumber()
		return nil
	}})
	defer stop()
	assert.ElementsMatch(t, []int32{7, 8}, []int32{<-handled, <-handled})
}

func TestACrashInAScrubLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, q := embed(t, dir)
	publish(t, q, 7)
	first.Close()
	// The worst moment: the store has been moved away, and its copy has not taken its place.
	require.NoError(t, os.Rename(filepath.Join(dir, "jetstream"), filepath.Join(dir, "replaced")))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "copy", "jetstream"), 0o700))

	second, _ := embed(t, dir)
	defer second.Close()
	assert.Equal(t, 1, stored(second.JetStream, "ASSAY_JOBS"))
	assert.NoDirExists(t, filepath.Join(dir, "copy"))
}
