package records

import (
	"context"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/pb"
)

// Rules keeps what maintainers have taught. The package feedback decides which rules are taken.
type Rules struct{ *buckets }

// List returns a repository's rules, oldest first.
func (s Rules) List(ctx context.Context, repositoryID int64) ([]*pb.Rule, error) {
	rules := &pb.Rules{}
	_, err := s.repositories.get(ctx, rulesKey(repositoryID), rules)
	return rules.GetRules(), err
}

// Add applies feedback.AddRule to a repository's rules.
func (s Rules) Add(ctx context.Context, repositoryID int64, lesson feedback.Lesson) (*pb.Rule, error) {
	return s.Replace(ctx, repositoryID, 0, lesson)
}

// Replace removes the rule with a number, if there is one, and adds a new one in the same write.
func (s Rules) Replace(
	ctx context.Context, repositoryID int64, number int32, lesson feedback.Lesson,
) (kept *pb.Rule, err error) {
	err = update(ctx, s.repositories, rulesKey(repositoryID), func(rules *pb.Rules) (err error) {
		feedback.RemoveRule(rules, number)
		kept, err = feedback.AddRule(rules, lesson, time.Now())
		return err
	})
	return kept, err
}

// Remove applies feedback.RemoveRule to a repository's rules.
func (s Rules) Remove(ctx context.Context, repositoryID int64, number int32) (known bool, err error) {
	err = update(ctx, s.repositories, rulesKey(repositoryID), func(rules *pb.Rules) error {
		known = feedback.RemoveRule(rules, number)
		return nil
	})
	return known, err
}

func rulesKey(repositoryID int64) string { return fmt.Sprintf("%d.rules", repositoryID) }
