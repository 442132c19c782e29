package records

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const deliveriesKey = "deliveries"

// Deliveries keeps how far failed webhook deliveries have been asked for again.
type Deliveries struct{ *buckets }

// Advance moves the time before which no webhook delivery needs another try, never
// backwards, and gives the result. The cursor starts at the first call, so a zero time only reads it.
func (s Deliveries) Advance(ctx context.Context, to time.Time) (cursor time.Time, err error) {
	err = update(ctx, s.repositories, deliveriesKey, func(stored *timestamppb.Timestamp) error {
		cursor = stored.AsTime()
		if stored.GetSeconds() == 0 {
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
