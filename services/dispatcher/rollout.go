package dispatcher

import (
	"context"
	"errors"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/indexwork"
	"github.com/assaybot/assay/internal/pb"
)

func (d *Dispatcher) onRolloutChanged(ctx context.Context, _ *pb.RolloutChanged) error {
	return errors.Join(d.applyRollout(ctx), d.resumeInterrupted(ctx))
}

// applyRollout has each repository looked at whose mode is about to change.
func (d *Dispatcher) applyRollout(ctx context.Context) error {
	return d.Repositories.Each(ctx, func(record *pb.RepositoryRecord) error {
		mode, err := d.modeOf(ctx, record)
		if err != nil {
			return err
		}
		if record.GetMode() == mode {
			return nil
		}
		return queue.IndexHints.Publish(ctx, d.Queue, &pb.IndexHint{Repository: record.GetRepository()})
	})
}

// modeOf returns the mode that a repository's record should have.
func (d *Dispatcher) modeOf(ctx context.Context, record *pb.RepositoryRecord) (pb.Mode, error) {
	if indexwork.HasLeft(record) {
		return pb.Mode_MODE_OFF, nil
	}
	return d.Gate.Pass(ctx, record.GetRepository(), record.GetTopics())
}
