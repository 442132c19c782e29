package records

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

const rolloutKey = "rollout"

// Rollouts keeps the operator's choice of modes, and the names that it may go by.
type Rollouts struct{ *buckets }

// Rollout returns the operator's rules. It is empty until there are some.
func (s Rollouts) Rollout(ctx context.Context) (*pb.Rollout, error) {
	rollout := &pb.Rollout{}
	_, err := s.repositories.get(ctx, rolloutKey, rollout)
	return rollout, err
}

// Update applies change, perhaps several times.
func (s Rollouts) Update(ctx context.Context, change func(*pb.Rollout)) error {
	return update(ctx, s.repositories, rolloutKey, func(rollout *pb.Rollout) error {
		change(rollout)
		return nil
	})
}

// AddNames notes names of a repository, and returns all that it is known to have had.
func (s Rollouts) AddNames(ctx context.Context, id int64, names ...string) (all []string, err error) {
	err = update(ctx, s.repositories, fmt.Sprintf("%d.names", id), func(known *pb.KnownNames) error {
		all = slices.Concat(known.GetNames(), names)
		if len(known.GetNames()) == 0 {
			// The record may be older than this list, and have the name from before a rename.
			record, err := Repositories(s).Load(ctx, id)
			if err != nil {
				return err
			}
			if record != nil {
				all = append(all, strings.ToLower(FullName(record.GetRepository())))
			}
		}
		slices.Sort(all)
		all = slices.Compact(all)
		known.Names = slices.Clone(all)
		return nil
	})
	return all, err
}
