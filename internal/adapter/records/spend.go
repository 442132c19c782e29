package records

import (
	"context"
	"fmt"

	"github.com/assaybot/assay/internal/core/spend"
	"github.com/assaybot/assay/internal/pb"
)

// UpdateSpend implements spend.Ledger. A record serves one period after another, so none needs to expire.
func (s *Store) UpdateSpend(ctx context.Context, account spend.Account, change func(*pb.Spend) error) error {
	key := fmt.Sprintf("%d.%d.%s", account.Repository, account.Number, account.Period)
	return update(ctx, s.spend, key, change)
}
