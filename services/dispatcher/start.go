package dispatcher

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// store saves the record and publishes its jobs. The publishing is repeated until the record says that it went through.
func (d *Dispatcher) store(ctx context.Context, pull *pb.Pull, read records.Revision) error {
	read, err := d.Records.SavePull(ctx, pull, read)
	if err != nil || pull.GetDispatched() {
		return err
	}
	whole, report := records.PullJob(pull), queue.Report
	if pull.GetOpen() {
		if err := d.Records.SaveRun(ctx, runOf(pull)); err != nil {
			return err
		}
		_, reviewErr := d.startStage(ctx, queue.Prepare, pull, pull.GetReview())
		waits, testsErr := d.startStage(ctx, queue.Verify, pull, pull.GetTests())
		if err := errors.Join(reviewErr, testsErr, queue.Watch.PublishOnce(ctx, d.Queue, queue.JobID(whole), whole)); err != nil {
			return err
		}
		if waits {
			report = queue.ReportBacklog
		}
	} else if err := d.Records.NoteClosed(ctx, whole); err != nil {
		return err
	}
	if err := report.PublishOnce(ctx, d.Queue, queue.JobID(whole), whole); err != nil {
		return err
	}
	d.Log.Info("dispatched a pull request",
		zap.String("pull", fmt.Sprintf("%s#%d", records.FullName(pull.GetRepository()), pull.GetNumber())),
		zap.String("job", queue.JobID(whole)), zap.String("head", pull.GetHeadSha()), zap.Bool("open", pull.GetOpen()))
	pull.Dispatched = true
	pull.Review.Dispatched, pull.Tests.Dispatched = true, true
	// Whoever wrote meanwhile saw the flags unset, and publishes too.
	if _, err := d.Records.SavePull(ctx, pull, read); !errors.Is(err, records.ErrConflict) {
		return err
	}
	return nil
}

// startStage reports whether the job has to wait in its lane.
func (d *Dispatcher) startStage(ctx context.Context, topic queue.Topic[*pb.Job], pull *pb.Pull, stage *pb.Stage) (waits bool, err error) {
	// A held review still has its secret scan. A merge group's pull requests had theirs.
	scans := stage == pull.GetReview() && !pull.GetMergeGroup()
	if stage.GetDispatched() || stage.GetHeldBecause() != "" && !scans {
		return false, nil
	}
	job := records.StageJob(pull, stage)
	job.Lane = queue.LaneOf(job.GetRepositoryId(), pull.GetAuthorIsBot())
	published, err := d.Queue.JoinLane(ctx, topic, job, d.LaneWidth)
	return !published, err
}

func runOf(pull *pb.Pull) *pb.Run {
	return &pb.Run{
		Id: records.PullRunID(pull, pull.GetGeneration()), Repository: pull.GetRepository(), Number: pull.GetNumber(),
		Title: secret.Mask(pull.GetTitle()), Author: pull.GetAuthor(), StartedAt: timestamppb.Now(), Shadow: pull.GetShadow(),
		Subject: &pb.Run_Pull{Pull: &pb.Pull{
			Repository: pull.GetRepository(), Number: pull.GetNumber(), Generation: pull.GetGeneration(), MergeGroup: pull.GetMergeGroup(),
			Review: pull.GetReview(), Tests: pull.GetTests(), HeadSha: pull.GetHeadSha(), RepositoryUrl: pull.GetRepositoryUrl(),
		}},
	}
}
