package queue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/streams"
	"github.com/assaybot/assay/internal/telemetry"
)

const (
	// Keeps a lane's record under the size of one message.
	maxTickets = 5000
	// A job that vanished from the queue must not block its lane for good.
	ticketLife = 6 * time.Hour
)

// JoinLane publishes the job now if its lane has fewer than width on the queue, and otherwise when
// that many have left. It takes the place of an earlier job for the same pull request, and is safe to repeat.
func (q *Queue) JoinLane(
	ctx context.Context, topic Topic[*pb.Job], job *pb.Job, width int,
) (published bool, err error) {
	err = q.moveLane(ctx, topic, job.GetLane(), func(lane *pb.Lane) error {
		lane.Width = int32(width)
		at := slices.IndexFunc(
			lane.Tickets, func(ticket *pb.Ticket) bool { return threadOf(ticket.GetJob()) == threadOf(job) },
		)
		ticket := &pb.Ticket{Job: job, Trace: telemetry.TraceParent(ctx)}
		switch {
		case lane.Left[JobID(job)] != nil:
		case at < 0 && len(lane.Tickets) >= maxTickets:
			return fault.Wait("room in the lane "+job.GetLane(), q.policy.maxBackOff)
		case at < 0:
			at, lane.Tickets = len(lane.Tickets), append(lane.Tickets, ticket)
		case lane.Tickets[at].GetJob().GetGeneration() < job.GetGeneration():
			lane.Tickets[at] = ticket
		}
		published = at < width
		return nil
	})
	return published, err
}

// LeaveLane gives the job's place to the next in its lane. A worker calls it once it has the job, or has no use for it.
func (q *Queue) LeaveLane(ctx context.Context, topic Topic[*pb.Job], job *pb.Job) error {
	if job.GetLane() == "" {
		return nil
	}
	return q.moveLane(ctx, topic, job.GetLane(), func(lane *pb.Lane) error {
		lane.Tickets = slices.DeleteFunc(
			lane.Tickets, func(ticket *pb.Ticket) bool { return JobID(ticket.GetJob()) == JobID(job) },
		)
		if lane.Left == nil {
			lane.Left = map[string]*timestamppb.Timestamp{}
		}
		lane.Left[JobID(job)] = cmp.Or(lane.Left[JobID(job)], timestamppb.Now())
		return nil
	})
}

// moveLane publishes between two writes, so that whoever comes next makes up for a crash at any point.
func (q *Queue) moveLane(ctx context.Context, topic Topic[*pb.Job], name string, change func(*pb.Lane) error) error {
	key := topic.name + "." + name
	lane, err := q.updateLane(ctx, key, func(lane *pb.Lane) error {
		lane.Tickets = slices.DeleteFunc(lane.Tickets, func(ticket *pb.Ticket) bool {
			return ticket.GetPublishedAt() != nil && time.Since(ticket.GetPublishedAt().AsTime()) > ticketLife
		})
		maps.DeleteFunc(
			lane.Left,
			func(_ string, at *timestamppb.Timestamp) bool { return time.Since(at.AsTime()) > duplicateWindow },
		)
		return change(lane)
	})
	if err != nil {
		return err
	}
	sent := map[string]bool{}
	for _, ticket := range lane.Tickets[:min(len(lane.Tickets), int(lane.GetWidth()))] {
		if job := ticket.GetJob(); ticket.GetPublishedAt() == nil {
			if err := topic.PublishOnce(
				telemetry.WithTraceParent(ctx, ticket.GetTrace()),
				q,
				JobID(job),
				job,
			); err != nil {
				return err
			}
			sent[JobID(job)] = true
		}
	}
	if len(sent) == 0 {
		return nil
	}
	_, err = q.updateLane(ctx, key, func(lane *pb.Lane) error {
		for _, ticket := range lane.Tickets {
			if sent[JobID(ticket.GetJob())] {
				ticket.PublishedAt = timestamppb.Now()
			}
		}
		return nil
	})
	return err
}

func (q *Queue) updateLane(ctx context.Context, key string, change func(*pb.Lane) error) (*pb.Lane, error) {
	// Within a process, writers of a lane queue up instead of undoing each other's work.
	q.laneWriter.Lock()
	defer q.laneWriter.Unlock()
	for {
		lane, revision, err := q.readLane(ctx, key)
		if err != nil {
			return nil, fault.Outage(fmt.Errorf("read the lane %s: %w", key, err), 0)
		}
		before := proto.CloneOf(lane)
		if err := change(lane); err != nil || proto.Equal(before, lane) {
			return lane, err
		}
		if err = q.writeLane(ctx, key, lane, revision); err == nil {
			return lane, nil
		} else if !streams.IsConflict(err) {
			return nil, fault.Outage(fmt.Errorf("write the lane %s: %w", key, err), 0)
		}
		sleep(ctx, rand.N(10*time.Millisecond))
	}
}

func (q *Queue) readLane(ctx context.Context, key string) (*pb.Lane, uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	lane := &pb.Lane{}
	data, revision, err := q.lanes.Get(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	return lane, revision, proto.Unmarshal(data, lane)
}

func (q *Queue) writeLane(ctx context.Context, key string, lane *pb.Lane, revision uint64) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	data, err := proto.Marshal(lane)
	if err == nil {
		_, err = q.lanes.Update(ctx, key, data, revision)
	}
	return err
}

// LaneOf gives each repository a lane, and all bots one together.
func LaneOf(repositoryID int64, bot bool) string {
	if bot {
		return "bots"
	}
	return fmt.Sprint(repositoryID)
}
