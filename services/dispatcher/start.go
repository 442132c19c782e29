package dispatcher

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// store saves the record and publishes its jobs. The publishing is repeated until the record says that it went through.
func (d *Dispatcher) store(ctx context.Context, pr *pb.Pull, read records.Revision) error {
	read, err := d.Pulls.Save(ctx, pr, read)
	if err != nil || pr.GetDispatched() {
		return err
	}
	whole, report := pull.JobOf(pr), queue.Report
	if pr.GetOpen() {
		if err := d.Runs.Save(ctx, runOf(pr)); err != nil {
			return err
		}
		_, reviewErr := d.startStage(ctx, queue.Prepare, pr, pr.GetReview())
		waits, testsErr := d.startStage(ctx, queue.Verify, pr, pr.GetTests())
		if err := errors.Join(
			reviewErr,
			testsErr,
			queue.Watch.PublishOnce(ctx, d.Queue, queue.JobID(whole), whole),
		); err != nil {
			return err
		}
		if waits {
			report = queue.ReportBacklog
		}
	} else if err := d.Pulls.NoteClosed(ctx, whole); err != nil {
		return err
	}
	if err := report.PublishOnce(ctx, d.Queue, queue.JobID(whole), whole); err != nil {
		return err
	}
	d.Log.Info("dispatched a pull request",
		zap.String("pull", fmt.Sprintf("%s#%d", records.FullName(pr.GetRepository()), pr.GetNumber())),
		zap.String("job", queue.JobID(whole)), zap.String("head", pr.GetHeadSha()), zap.Bool("open", pr.GetOpen()))
	pr.Dispatched = true
	pr.Review.Dispatched, pr.Tests.Dispatched = true, true
	// Whoever wrote meanwhile saw the flags unset, and publishes too.
	if _, err := d.Pulls.Save(ctx, pr, read); !errors.Is(err, records.ErrConflict) {
		return err
	}
	return nil
}

// startStage reports whether the job has to wait in its lane.
func (d *Dispatcher) startStage(
	ctx context.Context, topic queue.Topic[*pb.Job], pr *pb.Pull, stage *pb.Stage,
) (waits bool, err error) {
	// A held review still has its secret scan. A merge group's pull requests had theirs.
	scans := stage == pr.GetReview() && !pr.GetMergeGroup()
	if stage.GetDispatched() || stage.GetHeldBecause() != "" && !scans {
		return false, nil
	}
	job := pull.JobOf(pr)
	job.Generation = stage.GetGeneration()
	job.Lane = queue.LaneOf(job.GetRepositoryId(), pr.GetAuthorIsBot())
	published, err := d.Queue.JoinLane(ctx, topic, job, d.LaneWidth)
	return !published, err
}

func runOf(pr *pb.Pull) *pb.Run {
	return &pb.Run{
		Id: pull.RunID(pull.JobOf(pr)), Repository: pr.GetRepository(), Number: pr.GetNumber(),
		Title: secret.Mask(pr.GetTitle()), Author: pr.GetAuthor(), StartedAt: timestamppb.Now(), Shadow: pr.GetShadow(),
		Subject: &pb.Run_Pull{Pull: &pb.Pull{
			Repository:    pr.GetRepository(),
			Number:        pr.GetNumber(),
			Generation:    pr.GetGeneration(),
			MergeGroup:    pr.GetMergeGroup(),
			Review:        pr.GetReview(),
			Tests:         pr.GetTests(),
			HeadSha:       pr.GetHeadSha(),
			RepositoryUrl: pr.GetRepositoryUrl(),
		}},
	}
}
