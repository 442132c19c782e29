package records

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

var errSuperseded = errors.New("a newer generation replaced this job")

func threadKey(repositoryID int64, number int32) string {
	return fmt.Sprintf("%d.%d", repositoryID, number)
}

// subjectOf names a job's pull request or merge group within its repository.
func subjectOf(job *pb.Job) string {
	if group := job.GetMergeGroup(); group != "" {
		return "group-" + nameKey(group)
	}
	return fmt.Sprint(job.GetNumber())
}

func pullKey(job *pb.Job) string { return fmt.Sprintf("%d.%s", job.GetRepositoryId(), subjectOf(job)) }

// Pull reads the record of a job's pull request or merge group, which is empty if there is none.
func (s *Store) Pull(ctx context.Context, job *pb.Job) (*pb.Pull, Revision, error) {
	pull := &pb.Pull{}
	read, err := s.pulls.get(ctx, pullKey(job), pull)
	return pull, read, err
}

// SavePull gives ErrConflict unless the record still has the revision that was read.
func (s *Store) SavePull(ctx context.Context, pull *pb.Pull, read Revision) (Revision, error) {
	return s.pulls.swap(ctx, pullKey(PullJob(pull)), pull, read)
}

// Settings decodes the repository settings that the dispatcher stored with a pull request.
func Settings(pull *pb.Pull) (settings.Repository, error) {
	resolved := settings.Defaults()
	if err := json.Unmarshal(pull.GetSettings(), &resolved); err != nil {
		return resolved, fault.Permanent(fmt.Errorf("decode the stored settings: %w", err))
	}
	return resolved, nil
}

// PullJob is the job of a pull request's whole generation.
func PullJob(pull *pb.Pull) *pb.Job {
	job := &pb.Job{RepositoryId: pull.GetRepository().GetId(), Number: pull.GetNumber(), Generation: pull.GetGeneration()}
	if pull.GetMergeGroup() {
		job.MergeGroup = pull.GetHeadSha()
	}
	return job
}

// StageJob is the job of one of a pull request's stages. It is also the key of the stage's results.
func StageJob(pull *pb.Pull, stage *pb.Stage) *pb.Job {
	job := PullJob(pull)
	job.Generation = stage.GetGeneration()
	return job
}

// Gate says how far Assay is switched on for a repository now.
type Gate interface {
	Pass(ctx context.Context, repository *pb.Repository, topics []string) (pb.Mode, error)
}

// WhileCurrent runs work for as long as the job's generation is the one that stage picks from the
// pull request, and the gate lets the repository pass. Work that has been superseded or switched
// off, before or while it runs, is cancelled and counts as done.
func (s *Store) WhileCurrent(
	ctx context.Context, gate Gate, job *pb.Job, stage func(*pb.Pull) *pb.Stage, work func(context.Context, *pb.Pull) error,
) error {
	return s.whileWanted(ctx, gate, work, func(ctx context.Context) (*pb.Pull, error) {
		pull, _, err := s.Pull(ctx, job)
		if err != nil {
			return nil, err
		}
		if !pull.GetOpen() || stage(pull).GetGeneration() != job.GetGeneration() {
			return nil, nil
		}
		return pull, nil
	})
}

// whileWanted runs work on what load gives, until load gives nil or the gate closes.
func (s *Store) whileWanted(
	ctx context.Context, gate Gate, work func(context.Context, *pb.Pull) error, load func(context.Context) (*pb.Pull, error),
) error {
	wanted := func(ctx context.Context) (*pb.Pull, error) {
		pull, err := load(ctx)
		if pull == nil {
			return nil, err
		}
		mode, err := gate.Pass(ctx, pull.GetRepository(), pull.GetTopics())
		if mode == pb.Mode_MODE_OFF {
			return nil, err
		}
		return pull, err
	}
	pull, err := wanted(ctx)
	if pull == nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ticker := time.Tick(s.pollEvery); ; {
			select {
			case <-ticker:
			case <-ctx.Done():
				return
			}
			if pull, err := wanted(ctx); err == nil && pull == nil {
				cancel(errSuperseded)
			}
		}
	}()
	err = work(ctx, pull)
	if errors.Is(context.Cause(ctx), errSuperseded) {
		return nil
	}
	return err
}

// Posted reads what the reporter has written on a pull request.
func (s *Store) Posted(ctx context.Context, job *pb.Job) (*pb.Posted, Revision, error) {
	posted := &pb.Posted{}
	read, err := s.posted.get(ctx, pullKey(job), posted)
	return posted, read, err
}

// SavePosted gives ErrConflict unless the record still has the revision that
// was read, so a reporter that lost its lease cannot store an intent.
func (s *Store) SavePosted(ctx context.Context, job *pb.Job, posted *pb.Posted, read Revision) (Revision, error) {
	return s.posted.swap(ctx, pullKey(job), posted, read)
}
