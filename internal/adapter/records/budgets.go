package records

import (
	"context"
	"fmt"
	"strconv"

	"github.com/assaybot/assay/internal/core/spend"
	"github.com/assaybot/assay/internal/pb"
)

// Budgets keeps what was spent of GitHub's limits and of the token budgets.
type Budgets struct{ *buckets }

// UpdateBudget changes an installation's share of GitHub's limits by
// compare-and-set, so change may run more than once.
func (s Budgets) UpdateBudget(ctx context.Context, installation int64, change func(*pb.RateBudget) error) error {
	return update(ctx, s.budgets, "github."+strconv.FormatInt(installation, 10), change)
}

// UpdateSpend implements spend.Ledger. A record serves one period after another, so none needs to expire.
func (s Budgets) UpdateSpend(ctx context.Context, account spend.Account, change func(*pb.Spend) error) error {
	key := fmt.Sprintf("%d.%d.%s", account.Repository, account.Number, account.Period)
	return update(ctx, s.spend, key, change)
}
