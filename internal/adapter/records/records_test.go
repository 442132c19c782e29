package records_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/natstest"
)

func open(t *testing.T, server *natstest.Server) *records.Store {
	store, err := records.Open(
		t.Context(), server.Connect(), records.Options{Replicas: 1, Owner: true, TimeScale: 0.01},
	)
	require.NoError(t, err)
	return store
}

func pullAt(generation uint64) *pb.Pull {
	return &pb.Pull{Repository: &pb.Repository{Id: 1}, Number: 2, Open: true, Review: &pb.Stage{Generation: generation}}
}

func TestTheOlderWriterLoses(t *testing.T) {
	t.Parallel()
	store := open(t, natstest.Start(t))
	first, err := store.Pulls.Save(t.Context(), pullAt(1), 0)
	require.NoError(t, err)
	_, err = store.Pulls.Save(t.Context(), pullAt(9), 0)
	require.ErrorIs(t, err, records.ErrConflict)
	_, err = store.Pulls.Save(t.Context(), pullAt(2), first)
	require.NoError(t, err)
	_, err = store.Pulls.Save(t.Context(), pullAt(9), first)
	require.ErrorIs(t, err, records.ErrConflict)

	pr, _, err := store.Pulls.Load(t.Context(), &pb.Job{RepositoryId: 1, Number: 2})
	require.NoError(t, err)
	assert.EqualValues(t, 2, pr.GetReview().GetGeneration())
}

func TestResultsOfAnySizeSurviveARestart(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	store := open(t, server)
	sizes := []int{0, 1000, 5 << 20}
	for i, size := range sizes {
		record := &pb.VerdictRecord{Verdict: &pb.Verdict{LogTail: strings.Repeat("x", size)}}
		require.NoError(t, store.Results.Verdict(&pb.Job{Generation: uint64(i)}).Save(t.Context(), record))
	}
	server.Stop()
	_, _, err := store.Results.Verdict(&pb.Job{}).Load(t.Context())
	_, outage := fault.AsOutage(err)
	require.True(t, outage, "a dead server must not read as no result")

	server.Restart()
	store = open(t, server)
	for i, size := range sizes {
		record, _, err := store.Results.Verdict(&pb.Job{Generation: uint64(i)}).Load(t.Context())
		require.NoError(t, err)
		require.NotNil(t, record)
		assert.Len(t, record.GetVerdict().GetLogTail(), size)
	}
	missing, _, err := store.Results.Verdict(&pb.Job{Generation: 99}).Load(t.Context())
	require.NoError(t, err)
	assert.Nil(t, missing)
}

func TestANewerGenerationCancelsWork(t *testing.T) {
	t.Parallel()
	store := open(t, natstest.Start(t))
	read, err := store.Pulls.Save(t.Context(), pullAt(1), 0)
	require.NoError(t, err)
	job := &pb.Job{RepositoryId: 1, Number: 2, Generation: 1}
	runs := 0
	work := func(ctx context.Context, _ *pb.Pull) error {
		runs++
		_, err := store.Pulls.Save(t.Context(), pullAt(2), read)
		require.NoError(t, err)
		<-ctx.Done()
		return ctx.Err()
	}
	guard := rollout.NewGuard(&rollout.Gate{Store: store.Rollouts}, store.Pulls, 0)
	require.NoError(t, guard.WhileReviewing(t.Context(), job, work))
	require.NoError(t, guard.WhileReviewing(t.Context(), job, work))
	assert.Equal(t, 1, runs)
}

func TestALeaseExcludesOthersUntilItIsFreed(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	one, other := open(t, server), open(t, server)
	ran := errors.New("ran")
	try := func(number int32) error {
		return other.Leases.WithThread(t.Context(), 1, number, func(context.Context) error { return ran })
	}
	require.NoError(t, one.Leases.WithThread(t.Context(), 1, 2, func(context.Context) error {
		_, waits := fault.AsWait(try(2))
		assert.True(t, waits)
		assert.ErrorIs(t, try(3), ran)
		return nil
	}))
	assert.ErrorIs(t, try(2), ran)
}

func TestTheLeaseOfACutOffWorkerLapsesAndItsWorkStops(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	js := server.Connect()
	cutOff, err := records.Open(t.Context(), js, records.Options{Replicas: 1, Owner: true, TimeScale: 0.01})
	require.NoError(t, err)
	require.Error(t, cutOff.Leases.WithThread(t.Context(), 1, 2, func(ctx context.Context) error {
		js.Conn().Close()
		<-ctx.Done()
		return ctx.Err()
	}))
	other := open(t, server)
	require.Eventually(t, func() bool {
		return other.Leases.WithThread(t.Context(), 1, 2, func(context.Context) error { return nil }) == nil
	}, time.Minute, 50*time.Millisecond)
}

func TestConcurrentBudgetUpdatesAllCount(t *testing.T) {
	t.Parallel()
	store := open(t, natstest.Start(t))
	var spenders sync.WaitGroup
	for range 20 {
		spenders.Go(func() {
			assert.NoError(t, store.Budgets.UpdateBudget(t.Context(), 5, func(budget *pb.RateBudget) error {
				budget.BlockedUntil = &timestamppb.Timestamp{Seconds: budget.GetBlockedUntil().GetSeconds() + 1}
				return nil
			}))
		})
	}
	spenders.Wait()
	require.NoError(t, store.Budgets.UpdateBudget(t.Context(), 5, func(budget *pb.RateBudget) error {
		assert.EqualValues(t, 20, budget.GetBlockedUntil().GetSeconds())
		return nil
	}))
}
