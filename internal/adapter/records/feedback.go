package records

import (
	"context"

	"github.com/assaybot/assay/internal/pb"
)

// UpdateFeedback changes what people made of a pull request's findings. After a race it calls change again.
func (s Findings) UpdateFeedback(ctx context.Context, job *pb.Job, change func(*pb.Feedback)) error {
	return update(ctx, s.pulls, pullKey(job)+".feedback", func(feedback *pb.Feedback) error {
		change(feedback)
		return nil
	})
}
