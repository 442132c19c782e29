package records

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

const interruptionsKey = "interruptions"

// NoteInterrupted adds jobs to the runs that are to be taken up again.
func (s Pulls) NoteInterrupted(ctx context.Context, jobs ...*pb.Job) error {
	return update(ctx, s.repositories, interruptionsKey, func(list *pb.Interruptions) error {
		for _, job := range jobs {
			pull.Interrupt(list, job, time.Now())
		}
		return nil
	})
}

// Interrupted lists those runs, oldest first.
func (s Pulls) Interrupted(ctx context.Context) ([]*pb.Interruption, error) {
	list := &pb.Interruptions{}
	_, err := s.repositories.get(ctx, interruptionsKey, list)
	return list.GetRuns(), err
}

// ForgetInterrupted removes entries from the list. One that was noted again since it was read stays.
func (s Pulls) ForgetInterrupted(ctx context.Context, done []*pb.Interruption) error {
	return update(ctx, s.repositories, interruptionsKey, func(list *pb.Interruptions) error {
		list.Runs = slices.DeleteFunc(list.Runs, func(run *pb.Interruption) bool {
			return slices.ContainsFunc(done, func(other *pb.Interruption) bool {
				return run.GetAt().GetNanos() == other.GetAt().GetNanos() && proto.Equal(run, other)
			})
		})
		return nil
	})
}
