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

func TestAHintThatNamesNoRepositoryIsIgnored(t *testing.T) {
	// An earlier release queued these, for the rollout and for the installations.
	assert.NoError(t, new(Dispatcher).onIndexHint(t.Context(), &pb.IndexHint{}))
}
