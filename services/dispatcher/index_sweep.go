package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
)

// A repository is read again in full once in this many sweeps, which costs a request for every 100 issues.
const sweepsPerReading = 24

// SweepRepositories makes up for webhooks that never came, and forgets what was closed long ago, until ctx ends.
func (d *Dispatcher) SweepRepositories(ctx context.Context, every time.Duration) {
	// The first comes soon, for what happened while Assay was down, but not at once, for a process that keeps
	// restarting.
	for wait := every / 60; ; wait = every {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		if err := d.sweepRepositories(ctx, every); err != nil && ctx.Err() == nil {
			d.Log.Warn("cannot sweep the repositories", zap.Error(err))
		}
	}
}

func (d *Dispatcher) sweepRepositories(ctx context.Context, every time.Duration) error {
	// Replicas that sweep at about the same time publish under the same ids.
	round := time.Now().UnixNano() / int64(every)
	if d.GitHub.IsApp() {
		if err := queue.IndexHints.PublishOnce(ctx, d.Queue, fmt.Sprint("sweep.", round), &pb.IndexHint{}); err != nil {
			return err
		}
	}
	return d.Repositories.Each(ctx, func(record *pb.RepositoryRecord) error {
		if err := d.Pulls.ForgetClosed(
			ctx,
			record.GetRepository().GetId(),
			time.Now().Add(-records.ClosedRetention),
		); err != nil {
			return err
		}
		if record.GetRemoved() || time.Since(record.GetSweptAt().AsTime()) < sweepsPerReading*every {
			return nil
		}
		hint := &pb.IndexHint{Repository: record.GetRepository(), Facts: true, Files: true, AllThreads: true}
		return queue.IndexHints.PublishOnce(
			ctx, d.Queue, fmt.Sprintf("sweep.%d.%d", round, record.GetRepository().GetId()), hint,
		)
	})
}

// compareInstallations has each repository looked at whose record disagrees with the App's installations.
func (d *Dispatcher) compareInstallations(ctx context.Context) error {
	if !d.GitHub.IsApp() {
		return nil
	}
	unlisted := map[int64]*pb.RepositoryRecord{}
	err := d.Repositories.Each(ctx, func(record *pb.RepositoryRecord) error {
		if !record.GetRemoved() {
			unlisted[record.GetRepository().GetId()] = record
		}
		return nil
	})
	if err != nil {
		return err
	}
	installations, err := d.GitHub.Installations(ctx)
	if err != nil {
		return err
	}
	var doubtful []*pb.Repository
	for _, installation := range installations {
		listed, err := d.GitHub.InstalledRepositories(ctx, installation, github.PriorityBackground)
		if err != nil && !errors.Is(err, github.ErrNotFound) && !errors.Is(err, github.ErrForbidden) {
			return err
		}
		for _, info := range listed {
			if record := unlisted[info.ID]; !info.Matches(record) ||
				record.GetRepository().GetInstallationId() != installation {
				doubtful = append(
					doubtful,
					&pb.Repository{Id: info.ID, Owner: info.Owner, Name: info.Name, InstallationId: installation},
				)
			}
			delete(unlisted, info.ID)
		}
	}
	for _, record := range unlisted {
		doubtful = append(doubtful, record.GetRepository())
	}
	for _, repository := range doubtful {
		if err := queue.IndexHints.Publish(
			ctx,
			d.Queue,
			&pb.IndexHint{Repository: repository, Facts: true},
		); err != nil {
			return err
		}
	}
	return nil
}
