package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/lane"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/streams"
	"github.com/assaybot/assay/internal/telemetry"
)

// JoinLane publishes the job now if its lane has fewer than width on the queue, and otherwise when
// that many have left. It takes the place of an earlier job for the same pull request, and is safe to repeat.
func (q *Queue) JoinLane(
	ctx context.Context, topic Topic[*pb.Job], job *pb.Job, width int,
) (published bool, err error) {
	err = q.moveLane(ctx, topic, job.GetLane(), func(record *pb.Lane) (err error) {
		published, err = lane.Join(record, &pb.Ticket{Job: job, Trace: telemetry.TraceParent(ctx)}, width)
		return err
	})
	if errors.Is(err, lane.ErrFull) {
		return false, fault.Wait("room in the lane "+job.GetLane(), q.policy.MaxBackOff)
	}
	return published, err
}

// LeaveLane gives the job's place to the next in its lane. A worker calls it once it has the job, or has no use for it.
func (q *Queue) LeaveLane(ctx context.Context, topic Topic[*pb.Job], job *pb.Job) error {
	if job.GetLane() == "" {
		return nil
	}
	return q.moveLane(ctx, topic, job.GetLane(), func(record *pb.Lane) error {
		lane.Leave(record, job, time.Now())
		return nil
	})
}

// moveLane changes a lane, and publishes the jobs whose turn has come.
// It publishes between two writes, so that whoever comes next makes up for a crash at any point.
func (q *Queue) moveLane(ctx context.Context, topic Topic[*pb.Job], name string, change func(*pb.Lane) error) error {
	key := topic.name + "." + name
	record, err := q.updateLane(ctx, key, func(record *pb.Lane) error {
		lane.Expire(record, time.Now())
		return change(record)
	})
	if err != nil {
		return err
	}
	due := lane.Due(record)
	if len(due) == 0 {
		return nil
	}
	for _, ticket := range due {
		traced := telemetry.WithTraceParent(ctx, ticket.GetTrace())
		if err := topic.PublishOnce(traced, q, JobID(ticket.GetJob()), ticket.GetJob()); err != nil {
			return err
		}
	}
	_, err = q.updateLane(ctx, key, func(record *pb.Lane) error {
		lane.MarkPublished(record, due, time.Now())
		return nil
	})
	return err
}

// updateLane applies change to the newest record until its write wins, and returns the result.
func (q *Queue) updateLane(ctx context.Context, key string, change func(*pb.Lane) error) (*pb.Lane, error) {
	// Within a process, writers of a lane queue up instead of undoing each other's work.
	q.laneWriter.Lock()
	defer q.laneWriter.Unlock()
	for {
		record, revision, err := q.readLane(ctx, key)
		if err != nil {
			return nil, fault.Outage(fmt.Errorf("read the lane %s: %w", key, err), 0)
		}
		before := proto.CloneOf(record)
		if err := change(record); err != nil {
			return nil, err
		}
		if proto.Equal(before, record) {
			return record, nil
		}
		err = q.writeLane(ctx, key, record, revision)
		if err == nil {
			return record, nil
		}
		if !streams.IsConflict(err) {
			return nil, fault.Outage(fmt.Errorf("write the lane %s: %w", key, err), 0)
		}
		sleep(ctx, rand.N(10*time.Millisecond))
	}
}

func (q *Queue) readLane(ctx context.Context, key string) (*pb.Lane, uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	data, revision, err := q.lanes.Get(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	record := &pb.Lane{}
	return record, revision, proto.Unmarshal(data, record)
}

func (q *Queue) writeLane(ctx context.Context, key string, record *pb.Lane, revision uint64) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	data, err := proto.Marshal(record)
	if err != nil {
		return err
	}
	_, err = q.lanes.Update(ctx, key, data, revision)
	return err
}
