package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/assaybot/assay/internal/pb"
)

const (
	// acceptWithin is inside the ten seconds that GitHub waits for a webhook's answer.
	acceptWithin = 8 * time.Second
	// acceptTry ends a try whose server has died with it, in time for another.
	acceptTry   = 2 * time.Second
	acceptPause = 200 * time.Millisecond
)

// Accept stores a webhook's event, and waits while a server restarts or a leader is chosen, because GitHub does not
// send it again by itself. The delivery's id keeps the tries from storing it twice. A full queue refuses at once.
func (q *Queue) Accept(ctx context.Context, event *pb.Event) error {
	if err := q.roomFor(Events.subject()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, acceptWithin)
	defer cancel()
	try := func() error {
		ctx, cancel := context.WithTimeout(ctx, acceptTry)
		defer cancel()
		return Events.PublishOnce(ctx, q, event.GetDeliveryId(), event)
	}
	for {
		err := try()
		if err == nil || isFull(err) {
			return err
		}
		select {
		case <-time.After(acceptPause):
		case <-ctx.Done():
			return err
		}
	}
}

// isFull reports whether a message was refused at the limit of its stream, its account or the server.
func isFull(err error) bool {
	limits := []server.ErrorIdentifier{
		server.JSStreamStoreFailedF, server.JSAccountResourcesExceededErr, server.JSInsufficientResourcesErr,
	}
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	// A server that is stopping answers with the code of a full stream.
	if !ok || refusal.Description == server.ErrStoreClosed.Error() {
		return false
	}
	return slices.Contains(limits, server.ErrorIdentifier(refusal.ErrorCode))
}
