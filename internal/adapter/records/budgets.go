package records

import (
	"context"
	"strconv"

	"github.com/assaybot/assay/internal/pb"
)

// UpdateBudget changes an installation's share of GitHub's limits by
// compare-and-set, so change may run more than once.
func (s *Store) UpdateBudget(ctx context.Context, installation int64, change func(*pb.RateBudget) error) error {
	return update(ctx, s.budgets, "github."+strconv.FormatInt(installation, 10), change)
}
