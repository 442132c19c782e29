package records

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

const (
	// ClosedRetention is how long a closed pull request can be reopened with its findings remembered.
	ClosedRetention = 90 * 24 * time.Hour
	// Past this many the oldest go early, which keeps the list within one record.
	maxClosed = 8000
)

func closedKey(repositoryID int64) string { return fmt.Sprintf("%d.closed", repositoryID) }

// NoteClosed starts the time after which ForgetClosed deletes a pull request's records.
func (s Pulls) NoteClosed(ctx context.Context, job *pb.Job) error {
	return update(ctx, s.repositories, closedKey(job.GetRepositoryId()), func(closed *pb.ClosedPulls) error {
		closed.Pulls = slices.DeleteFunc(closed.Pulls, func(old *pb.ClosedPull) bool {
			return old.GetNumber() == job.GetNumber() && old.GetMergeGroup() == job.GetMergeGroup()
		})
		closed.Pulls = append(
			closed.Pulls,
			&pb.ClosedPull{Number: job.GetNumber(), MergeGroup: job.GetMergeGroup(), ClosedAt: timestamppb.Now()},
		)
		return nil
	})
}

// ForgetClosed deletes the records of the pull requests that were closed before a time, and still are.
func (s Pulls) ForgetClosed(ctx context.Context, repositoryID int64, before time.Time) error {
	closed := &pb.ClosedPulls{}
	if _, err := s.repositories.get(ctx, closedKey(repositoryID), closed); err != nil {
		return err
	}
	var last time.Time
	for i, old := range closed.GetPulls() {
		if !old.GetClosedAt().AsTime().Before(before) && len(closed.GetPulls())-i <= maxClosed {
			break
		}
		job := &pb.Job{RepositoryId: repositoryID, Number: old.GetNumber(), MergeGroup: old.GetMergeGroup()}
		if err := s.forget(ctx, job); err != nil {
			return err
		}
		last = old.GetClosedAt().AsTime()
	}
	if last.IsZero() {
		return nil
	}
	return update(ctx, s.repositories, closedKey(repositoryID), func(closed *pb.ClosedPulls) error {
		closed.Pulls = slices.DeleteFunc(
			closed.Pulls, func(old *pb.ClosedPull) bool { return !old.GetClosedAt().AsTime().After(last) },
		)
		return nil
	})
}

// forget deletes all that is kept of a pull request or merge group, unless it was reopened.
func (s Pulls) forget(ctx context.Context, job *pb.Job) error {
	subject, err := s.Subject(ctx, job)
	if err != nil {
		return err
	}
	if subject.GetOpen() {
		return nil
	}
	key := pullKey(job)
	return errors.Join(
		s.purgeKeys(ctx, s.pulls, key+".>"),
		s.purgeKeys(ctx, s.spend, key+".>"),
		s.purgeKeys(ctx, s.posted, key),
		s.purgeKeys(ctx, s.pulls, key),
	)
}
