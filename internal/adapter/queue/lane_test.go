package queue_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/lane"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/natstest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestALongLaneHoldsUpNoOther(t *testing.T) {
	need.FullRun(t)
	t.Parallel()
	const width, busy, bots = 4, 200, 500
	q := natstest.Start(t).Queue()
	join := func(repository int64, number int32, generation uint64, bot bool) {
		job := &pb.Job{
			RepositoryId: repository, Number: number, Generation: generation, Lane: lane.Of(repository, bot),
		}
		_, err := q.JoinLane(t.Context(), queue.Verify, job, width)
		require.NoError(t, err)
	}
	for number := range int32(busy) {
		join(1, number+1, 1, false)
	}
	for repository := range int64(bots) {
		join(100+repository, 1, 1, true)
	}
	join(1, busy, 2, false)
	join(1, busy, 1, false)
	join(2, 1, 1, false)

	started := make(chan *pb.Job, 2*(busy+bots))
	work(t, q, handler{Handle: func(ctx context.Context, job *pb.Job) error {
		err := q.LeaveLane(ctx, queue.Verify, job)
		started <- job
		return err
	}})
	place := map[string]int{}
	for i := range busy + bots + 1 {
		place[queue.JobID(<-started)] = i
	}
	assert.Len(t, place, busy+bots+1, "each job runs once")
	assert.Equal(t, 2*width, place["2.1.1"], "only each lane's width is before the last to come")
	assert.Contains(t, place, "1.200.2")
	assert.NotContains(t, place, "1.200.1", "a newer generation takes its place")

	// A dispatcher that repeats itself must not leave places taken by jobs that will never come.
	for number := range int32(width) {
		join(1, number+1, 1, false)
	}
	join(1, 999, 1, false)
	assert.Equal(t, "1.999.1", queue.JobID(<-started))
}
