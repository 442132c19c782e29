package records

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

const (
	rolloutKey    = "rollout"
	deliveriesKey = "deliveries"
)

// Rollout is empty until the operator has chosen something.
func (s *Store) Rollout(ctx context.Context) (*pb.Rollout, error) {
	rollout := &pb.Rollout{}
	_, err := s.repositories.get(ctx, rolloutKey, rollout)
	return rollout, err
}

// UpdateRollout applies change, perhaps several times.
func (s *Store) UpdateRollout(ctx context.Context, change func(*pb.Rollout)) error {
	return update(ctx, s.repositories, rolloutKey, func(rollout *pb.Rollout) error {
		change(rollout)
		return nil
	})
}

// AdvanceDeliveries moves the time before which no webhook delivery needs another try, never
// backwards, and gives the result. The cursor starts at the first call, so a zero time only reads it.
func (s *Store) AdvanceDeliveries(ctx context.Context, to time.Time) (cursor time.Time, err error) {
	err = update(ctx, s.repositories, deliveriesKey, func(stored *timestamppb.Timestamp) error {
		if cursor = stored.AsTime(); stored.GetSeconds() == 0 {
			cursor = time.Now().Truncate(time.Second)
		}
		if to.After(cursor) {
			cursor = to
		}
		proto.Reset(stored)
		proto.Merge(stored, timestamppb.New(cursor))
		return nil
	})
	return cursor, err
}

// WithDeliveriesLease is WithThreadLease for the one dispatcher that asks for deliveries again.
func (s *Store) WithDeliveriesLease(ctx context.Context, work func(context.Context) error) error {
	return s.WithThreadLease(ctx, 0, 0, work)
}

// AddNames notes names of a repository, and returns all that it is known to have had.
func (s *Store) AddNames(ctx context.Context, id int64, names ...string) (all []string, err error) {
	err = update(ctx, s.repositories, fmt.Sprintf("%d.names", id), func(known *pb.KnownNames) error {
		all = slices.Concat(known.GetNames(), names)
		if len(known.GetNames()) == 0 {
			// The record may be older than this list, and have the name from before a rename.
			record, err := s.Repository(ctx, id)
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
