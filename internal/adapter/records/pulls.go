package records

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

var errSuperseded = errors.New("a newer generation replaced this job")

func threadKey(repositoryID int64, number int32) string {
	return fmt.Sprintf("%d.%d", repositoryID, number)
}

func pullKey(job *pb.Job) string { return fmt.Sprintf("%d.%s", job.GetRepositoryId(), pull.Name(job)) }

// Pulls keeps the record of each pull request and merge group.
type Pulls struct{ *buckets }

// Load reads the record of a job's pull request or merge group, which is empty if there is none.
func (s Pulls) Load(ctx context.Context, job *pb.Job) (*pb.Pull, Revision, error) {
	pr := &pb.Pull{}
	read, err := s.pulls.get(ctx, pullKey(job), pr)
	return pr, read, err
}

// Save gives ErrConflict unless the record still has the revision that was read.
func (s Pulls) Save(ctx context.Context, pr *pb.Pull, read Revision) (Revision, error) {
	return s.pulls.swap(ctx, pullKey(pull.JobOf(pr)), pr, read)
}

// Gate says how far Assay is switched on for a repository now.
type Gate interface {
	Pass(ctx context.Context, repository *pb.Repository, topics []string) (pb.Mode, error)
}

// WhileCurrent runs work for as long as the job's generation is the one that stage picks from the
// pull request, and the gate lets the repository pass. Work that has been superseded or switched
// off, before or while it runs, is cancelled and counts as done.
func (s Pulls) WhileCurrent(
	ctx context.Context,
	gate Gate,
	job *pb.Job,
	stage func(*pb.Pull) *pb.Stage,
	work func(context.Context, *pb.Pull) error,
) error {
	return s.whileWanted(ctx, gate, work, func(ctx context.Context) (*pb.Pull, error) {
		pr, _, err := s.Load(ctx, job)
		if err != nil {
			return nil, err
		}
		if !pr.GetOpen() || stage(pr).GetGeneration() != job.GetGeneration() {
			return nil, nil
		}
		return pr, nil
	})
}

// whileWanted runs work on what load gives, until load gives nil or the gate closes.
func (s Pulls) whileWanted(
	ctx context.Context,
	gate Gate,
	work func(context.Context, *pb.Pull) error,
	load func(context.Context) (*pb.Pull, error),
) error {
	wanted := func(ctx context.Context) (*pb.Pull, error) {
		pr, err := load(ctx)
		if pr == nil {
			return nil, err
		}
		mode, err := gate.Pass(ctx, pr.GetRepository(), pr.GetTopics())
		if mode == pb.Mode_MODE_OFF {
			return nil, err
		}
		return pr, err
	}
	pr, err := wanted(ctx)
	if pr == nil {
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
			if pr, err := wanted(ctx); err == nil && pr == nil {
				cancel(errSuperseded)
			}
		}
	}()
	err = work(ctx, pr)
	if errors.Is(context.Cause(ctx), errSuperseded) {
		return nil
	}
	return err
}
