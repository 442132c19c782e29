package server

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/services/indexer"
)

// indexSlots lets small repositories pass while large ones are fetched. The embedder shares out the cores itself.
const indexSlots = 4

func (p *process) buildIndexer(context.Context) (work, error) {
	source, err := p.source()
	if err != nil {
		return work{}, err
	}
	knowledge, err := p.Knowledge()
	if err != nil {
		// A damaged index must not stop reviews.
		p.Log.Error("nothing will be indexed", zap.Error(err))
		return work{}, nil
	}
	resolver, err := p.resolver(github.PriorityBackground)
	if err != nil {
		return work{}, err
	}
	role := &indexer.Indexer{
		Assistants:   p.records.Assistants,
		Leases:       p.records.Leases,
		Repositories: p.records.Repositories,

		Queue:    p.queue,
		Gate:     p.gate,
		GitHub:   p.github,
		Settings: resolver,
		Source:   source,
		Ingester: knowledge.Ingester,
		Log:      p.Log,

		Slots: indexSlots,
		Slice: p.Scaled(10 * time.Second),
	}
	audit := func(ctx context.Context) { role.Audit(ctx, p.period(5*time.Minute)) }
	return work{workers: role.Workers(), chores: []chore{audit}}, nil
}
