package server

import (
	"context"
	"errors"
	"slices"

	"github.com/assaybot/assay/internal/adapter/index"
)

// answerPurges has the process take its part in each `assay purge`, if it keeps copies of repositories.
func (p *process) answerPurges(ctx context.Context) error {
	if !slices.ContainsFunc(p.chosenRoles(), func(r role) bool { return r.keepsSource }) {
		return nil
	}
	if !p.has("indexer") {
		return p.queue.OnPurge(false, func(id int64) error { return p.DropCaches(ctx, id) })
	}
	return p.queue.OnPurge(true, func(id int64) error { return p.dropCachesAndIndex(ctx, id) })
}

func (p *process) dropCachesAndIndex(ctx context.Context, repositoryID int64) error {
	if err := errors.Join(p.DropCaches(ctx, repositoryID), p.DropFromIndex(ctx, repositoryID)); err != nil {
		return err
	}
	// With an embedded queue the command has this same folder, and scrubs the index itself.
	if p.Config.NATS.URL == "" {
		return nil
	}
	return index.Scrub(ctx, p.IndexDir())
}
