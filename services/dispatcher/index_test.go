package dispatcher

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/natstest"
)

func TestABusyRepositoryHasOneIndexJobAndASmallRecord(t *testing.T) {
	record := &pb.RepositoryRecord{Work: &pb.IndexWork{}, Mode: pb.Mode_MODE_ON}
	askFor(record, &pb.IndexHint{})
	require.False(t, record.GetWork().GetQueued(), "nothing was asked for")

	for number := range int32(2 * maxChangedThreads) {
		askFor(record, &pb.IndexHint{Files: true, Thread: &pb.ChangedThread{Number: number + 1}})
	}
	assert.EqualValues(t, 1, record.GetWork().GetTurn())
	assert.Len(t, record.GetWork().GetThreads(), maxChangedThreads)
	assert.NotZero(t, record.GetWork().GetListing(), "the rest are not lost")

	record.Index = &pb.IndexState{Failure: "rate limit"}
	askFor(record, &pb.IndexHint{Files: true})
	assert.EqualValues(t, 2, record.GetWork().GetTurn(), "new work does not wait for a paused turn")
}

func TestALostIndexHintRepeatsNoPullRequestEvent(t *testing.T) {
	js := natstest.Start(t).Connect()
	q, err := queue.Open(t.Context(), js, queue.Options{Replicas: 1, TimeScale: 1, Log: zap.NewNop()})
	require.NoError(t, err)
	js.Conn().Close()
	dispatched := 0
	handle := (&Dispatcher{Queue: q, Log: zap.NewNop()}).withIndexHints(func(context.Context, *pb.Event) error {
		dispatched++
		return nil
	})
	repository := &pb.Repository{Id: 1, Owner: "acme", Name: "shop"}

	require.NoError(t, handle(t.Context(), &pb.Event{Name: "pull_request", Repository: repository}))
	require.NoError(
		t, handle(t.Context(), &pb.Event{Name: "issue_comment", OnPullRequest: true, Repository: repository}),
	)
	require.Error(t, handle(t.Context(), &pb.Event{Name: "push", OnDefaultBranch: true, Repository: repository}))
	assert.Equal(t, 3, dispatched)
}
