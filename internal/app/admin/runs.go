package admin

import (
	"context"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/pb"
)

// Runs lists the latest runs of OWNER/REPO#N, of OWNER/REPO, or for "" of all repositories.
func (a *Admin) Runs(ctx context.Context, name string, limit int) ([]view.Run, error) {
	stored, err := a.listRuns(ctx, name, limit)
	if err != nil {
		return nil, err
	}
	runs := []view.Run{}
	for _, run := range stored {
		results, err := a.records.Runs.Results(ctx, run, false)
		if err != nil {
			return nil, fmt.Errorf("read a run: %w", err)
		}
		runs = append(runs, view.OfRun(results))
	}
	return runs, nil
}

// Run returns all that is known of one run. It takes the run's id, or a thread's name for its latest.
func (a *Admin) Run(ctx context.Context, name string) (view.Results, error) {
	run, err := a.findRun(ctx, name)
	if err != nil {
		return view.Results{}, err
	}
	if run == nil {
		return view.Results{}, app.Usagef("there is no run %s; "+
			"runs are kept for 14 days, and there are none while a repository is off", name)
	}
	results, err := a.records.Runs.Results(ctx, run, true)
	if err != nil {
		return view.Results{}, fmt.Errorf("read the run: %w", err)
	}
	return results, nil
}

// findRun returns nil if there is no such run.
func (a *Admin) findRun(ctx context.Context, name string) (*pb.Run, error) {
	if !strings.Contains(name, "/") {
		return a.records.Runs.Load(ctx, name)
	}
	latest, err := a.listRuns(ctx, name, 1)
	if err != nil {
		return nil, err
	}
	if len(latest) == 0 {
		return nil, nil
	}
	return latest[0], nil
}

func (a *Admin) listRuns(ctx context.Context, name string, limit int) ([]*pb.Run, error) {
	if name == "" {
		return a.records.Runs.List(ctx, 0, 0, limit)
	}
	thread, isThread := app.ParsePullName(name)
	if isThread {
		name = thread.Repository()
	}
	repository, err := a.findRepository(ctx, name)
	if err != nil {
		return nil, err
	}
	if repository == nil {
		return nil, app.Usagef("no event of %s has been taken; `assay rollout` and `assay doctor` may say why", name)
	}
	return a.records.Runs.List(ctx, repository.GetId(), thread.Number, limit)
}
