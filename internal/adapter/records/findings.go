package records

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// maxOutcomes bounds a repository's record of outcomes. Older ones say little about today's model and rules.
const maxOutcomes = 500

// Findings keeps what outlives one review: its findings, and what people made of them.
type Findings struct{ *buckets }

// History is what the last review of a pull request left for the next. It is empty before the first.
func (s Findings) History(ctx context.Context, job *pb.Job) (*pb.History, error) {
	history := &pb.History{}
	_, err := s.pulls.get(ctx, pullKey(job)+".history", history)
	return history, err
}

// UpdateHistory replaces a pull request's history by what next makes of it. After a race it calls next again.
func (s Findings) UpdateHistory(ctx context.Context, job *pb.Job, next func(*pb.History) (*pb.History, error)) error {
	return update(ctx, s.pulls, pullKey(job)+".history", func(stored *pb.History) error {
		history, err := next(proto.CloneOf(stored))
		if err != nil {
			return err
		}
		proto.Reset(stored)
		proto.Merge(stored, history)
		return nil
	})
}

// Feedback says which of a pull request's findings were put to rest.
func (s Findings) Feedback(ctx context.Context, job *pb.Job) (*pb.Feedback, error) {
	feedback, _, err := s.LoadFeedback(ctx, job)
	return feedback, err
}

// Outcomes are what became of the findings on a repository's last closed pull requests.
func (s Findings) Outcomes(ctx context.Context, repositoryID int64) (*pb.Outcomes, error) {
	outcomes := &pb.Outcomes{}
	_, err := s.repositories.get(ctx, fmt.Sprintf("%d.outcomes", repositoryID), outcomes)
	return outcomes, err
}

// SaveOutcome replaces any earlier count of the same pull request.
func (s Findings) SaveOutcome(ctx context.Context, repositoryID int64, outcome *pb.PullOutcome) error {
	return update(ctx, s.repositories, fmt.Sprintf("%d.outcomes", repositoryID), func(outcomes *pb.Outcomes) error {
		others := slices.DeleteFunc(
			outcomes.Pulls, func(pr *pb.PullOutcome) bool { return pr.GetNumber() == outcome.GetNumber() },
		)
		outcomes.Pulls = append(slices.Clone(others[max(0, len(others)-maxOutcomes+1):]), outcome)
		return nil
	})
}
