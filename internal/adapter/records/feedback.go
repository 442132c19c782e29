package records

import (
	"context"

	"github.com/assaybot/assay/internal/pb"
)

// UpdateFeedback changes what people made of a pull request's findings. After a race it calls change again.
func (s Findings) UpdateFeedback(ctx context.Context, job *pb.Job, change func(*pb.Feedback)) error {
	return update(ctx, s.pulls, feedbackKey(job), func(feedback *pb.Feedback) error {
		change(feedback)
		return nil
	})
}

// LoadFeedback is Feedback with the revision that SaveFeedback takes.
func (s Findings) LoadFeedback(ctx context.Context, job *pb.Job) (*pb.Feedback, Revision, error) {
	feedback := &pb.Feedback{}
	read, err := s.pulls.get(ctx, feedbackKey(job), feedback)
	return feedback, read, err
}

// SaveFeedback gives ErrConflict unless the record still has the revision that was read.
func (s Findings) SaveFeedback(ctx context.Context, job *pb.Job, feedback *pb.Feedback, read Revision) error {
	_, err := s.pulls.swap(ctx, feedbackKey(job), feedback, read)
	return err
}

func feedbackKey(job *pb.Job) string { return pullKey(job) + ".feedback" }
