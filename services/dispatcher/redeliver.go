package dispatcher

import (
	"context"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
)

const (
	// GitHub keeps deliveries this long.
	deliveryLife = 3 * 24 * time.Hour
	// A delivery can show up in the list this long after the time that it bears.
	deliveryLag = 5 * time.Minute
	// Leaves most of the App's own quota to signing in. The rest follow in the next round.
	maxRedeliveries = 200
)

// redeliver asks again for each delivery that has never got through, and reports whether one failed for the first time.
func (d *Dispatcher) redeliver(ctx context.Context, every time.Duration) (missed bool, err error) {
	if !d.GitHub.IsApp() && d.Hook.ID == 0 {
		return false, nil
	}
	err = d.Leases.WithDeliveries(ctx, func(ctx context.Context) error {
		now := time.Now()
		cursor, err := d.Deliveries.Advance(ctx, now.Add(-deliveryLife))
		if err != nil {
			return err
		}
		deliveries, err := d.GitHub.Deliveries(ctx, d.Hook, cursor, 0)
		if err != nil {
			return err
		}
		if len(deliveries) >= github.MaxDeliveries {
			d.Log.Warn(
				"too many deliveries to look through; a command or a question that failed to arrive in this time is lost",
				zap.Time("from", cursor),
				zap.Time("to", deliveries[len(deliveries)-1].At),
			)
		}
		cursor, asked := now.Add(-deliveryLag), 0
		for _, tries := range undelivered(deliveries) {
			if first := tries[0].At; first.Before(cursor) {
				cursor = first
			}
			// The waits double, so an address that stays wrong costs about ten tries for each event.
			last := tries[len(tries)-1]
			if asked == maxRedeliveries || len(tries) > 1 && now.Sub(last.At) < every<<min(len(tries)-2, 16) {
				continue
			}
			if err := d.GitHub.Redeliver(ctx, d.Hook, last.ID); err != nil && !fault.IsPermanent(err) {
				return err
			}
			asked, missed = asked+1, missed || len(tries) == 1
		}
		if asked > 0 {
			d.Log.Info("asked GitHub to deliver webhooks again", zap.Int("count", asked))
		}
		_, err = d.Deliveries.Advance(ctx, cursor)
		return err
	})
	return missed, err
}

// undelivered groups the tries of each event that another try could bring, everything oldest first.
func undelivered(newestFirst []github.Delivery) (events [][]github.Delivery) {
	place := map[string]int{}
	for _, delivery := range slices.Backward(newestFirst) {
		at, known := place[delivery.GUID]
		if !known {
			at, events = len(events), append(events, nil)
			place[delivery.GUID] = at
		}
		events[at] = append(events[at], delivery)
	}
	return slices.DeleteFunc(events, func(tries []github.Delivery) bool {
		return slices.ContainsFunc(tries, func(try github.Delivery) bool {
			return try.Succeeded() || try.Status == http.StatusBadRequest ||
				try.Status == http.StatusRequestEntityTooLarge
		})
	})
}
