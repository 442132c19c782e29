package records

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/fault"
)

// Leases lets one worker at a time write to a thing.
type Leases struct{ *buckets }

// WithThread runs work under the lease on a pull request or an issue. A repository's merge groups share number zero.
func (s Leases) WithThread(
	ctx context.Context, repositoryID int64, number int32, work func(context.Context) error,
) error {
	return s.with(ctx, threadKey(repositoryID, number), work)
}

// WithCommit runs work under the lease on a commit's check.
func (s Leases) WithCommit(
	ctx context.Context, repositoryID int64, sha string, work func(context.Context) error,
) error {
	return s.with(ctx, commitKey(repositoryID, sha), work)
}

// with runs work while no other worker holds the same lease, and returns a fault.Wait if one does.
// The lease of a dead worker lapses by itself. Work is cancelled when the lease cannot be renewed.
func (s Leases) with(ctx context.Context, key string, work func(context.Context) error) error {
	held, err := s.leases.swap(ctx, key, timestamppb.Now(), 0)
	if errors.Is(err, ErrConflict) {
		return fault.Wait("the lease on "+key, s.leaseTime/200)
	}
	if err != nil {
		return err
	}
	leased, cancel := context.WithCancel(ctx)
	defer cancel()
	finished := make(chan struct{})
	lost := make(chan error, 1)
	go func() {
		err := s.hold(context.WithoutCancel(ctx), key, held, finished)
		cancel()
		lost <- err
	}()
	err = func() error {
		defer close(finished)
		return work(leased)
	}()
	if cause := <-lost; cause != nil && err != nil {
		return cause
	}
	return err
}

// hold renews a lease until finished closes, and then frees it.
func (s Leases) hold(ctx context.Context, key string, held Revision, finished <-chan struct{}) error {
	for ticker := time.Tick(s.leaseTime / 4); ; {
		select {
		case <-ticker:
			renewing, cancel := context.WithTimeout(ctx, s.leaseTime/2)
			renewed, err := s.leases.swap(renewing, key, timestamppb.Now(), held)
			cancel()
			if err != nil {
				return err
			}
			held = renewed
		case <-finished:
			freeing, cancel := context.WithTimeout(ctx, s.leaseTime/2)
			_ = s.leases.kv.Delete(freeing, key, jetstream.LastRevision(uint64(held))) // Otherwise it lapses.
			cancel()
			return nil
		}
	}
}

// WithDeliveries is WithThread for the one dispatcher that asks for deliveries again.
func (s Leases) WithDeliveries(ctx context.Context, work func(context.Context) error) error {
	return s.WithThread(ctx, 0, 0, work)
}

// WithIndex is WithThread for the one writer of a repository's index.
func (s Leases) WithIndex(ctx context.Context, id int64, work func(context.Context) error) error {
	return s.WithThread(ctx, id, indexLeaseNumber, work)
}
