package cli

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/diff"
	"github.com/assaybot/assay/services/indexer"
)

// indexSlots lets small repositories pass while large ones are fetched. The embedder shares out the cores itself.
const indexSlots = 4

// embedderSettings is for every role that uses the index when there is one.
var embedderSettings = &need{func(p *process, _ context.Context) (err error) {
	if p.config.Qdrant.URL != "" {
		_, err = p.knowledge()
	} else if p.allInOne {
		// The embedded index is opened later, since a damaged one must not stop reviews.
		_, err = p.newEmbedder()
	}
	return err
}}

func (p *process) hasIndex() bool { return p.allInOne || p.config.Qdrant.URL != "" }

func (p *process) addIndexer(context.Context) error {
	remote, err := p.remoteSource()
	if err != nil {
		return err
	}
	k, err := p.knowledge()
	if err != nil {
		p.log.Error("nothing will be indexed", zap.Error(err))
		return nil
	}
	resolver, err := p.serverResolver(github.PriorityBackground)
	if err != nil {
		return err
	}
	role := &indexer.Indexer{
		Assistants: p.records.Assistants, Leases: p.records.Leases, Repositories: p.records.Repositories,
		Gate: p.gate, Settings: resolver,
		Queue: p.queue, GitHub: remote.github, Source: remote, Ingester: k.ingester, Log: p.log,
		Slots: indexSlots, Slice: p.scaled(10 * time.Second),
	}
	p.workers = append(p.workers, role.Workers()...)
	p.chores = append(
		p.chores, func(ctx context.Context) { role.Audit(ctx, max(p.scaled(5*time.Minute), time.Second)) },
	)
	return nil
}

func (s remoteSource) OpenDefaultBranch(
	ctx context.Context, record *pb.RepositoryRecord,
) (source.Repository, string, func(), error) {
	files, revision, release, err := s.openDefaultBranch(ctx, record.GetRepository(), record.GetCloneUrl())
	if errors.Is(err, git.ErrCommitGone) {
		return nil, "", nil, nil
	}
	return files, revision, release, err
}

// reviewerContext gives each repository's reviews the wider codebase, as far as this process can.
func (p *process) reviewerContext() func(repositoryID int64) review.ContextSource {
	withoutIndex := func(int64) review.ContextSource { return missingIndex{} }
	if !p.hasIndex() {
		p.log.Warn("ASSAY_QDRANT_URL is not set, so reviews will lack context from the wider codebase")
		return withoutIndex
	}
	k, err := p.knowledge()
	if err != nil {
		p.log.Error("reviews will lack context from the wider codebase", zap.Error(err))
		return withoutIndex
	}
	if p.config.Embedder != "local" {
		return k.retriever.ReviewContext
	}
	model := &preloaded{Embedder: k.embedder}
	p.chores = append(
		p.chores, func(ctx context.Context) { model.load(ctx, p.log, max(p.scaled(time.Minute), time.Second)) },
	)
	return retrieve.New(k.store, model).ReviewContext
}

// suspects does without the index where it must: a report often names its files.
func (p *process) suspects(ctx context.Context, repositoryID int64, report string) (paths []string) {
	if !p.hasIndex() {
		return nil
	}
	k, err := p.knowledge()
	if err != nil {
		return nil
	}
	hits, _ := k.retriever.Search(
		ctx, retrieve.Query{Repositories: []int64{repositoryID}, Kinds: []corpus.Kind{corpus.Code}, Text: report},
	)
	for _, hit := range hits {
		paths = append(paths, hit.Path)
	}
	return paths
}

// missingIndex gives the guidelines, and has the summary say that the rest was missing.
type missingIndex struct{}

func (missingIndex) Related(
	ctx context.Context, change source.Change, files []diff.File, tokens int,
) ([]review.Reference, error) {
	references, err := retrieve.Guidelines().Related(ctx, change, files, tokens)
	return references, errors.Join(err, corpus.ErrNotIndexed)
}

// preloaded fails at once until its model is loaded, so that no review waits for a download.
type preloaded struct {
	corpus.Embedder
	ready atomic.Bool
}

func (e *preloaded) Embed(ctx context.Context, purpose corpus.Purpose, texts []string) ([][]float32, error) {
	if !e.ready.Load() {
		return nil, errors.New("the embedding model is not loaded yet")
	}
	return e.Embedder.Embed(ctx, purpose, texts)
}

func (e *preloaded) load(ctx context.Context, log *zap.Logger, retryAfter time.Duration) {
	for first := true; ctx.Err() == nil; first = false {
		_, err := e.Embedder.Embed(ctx, corpus.ForQuery, []string{"ready"})
		if err == nil {
			e.ready.Store(true)
			log.Info("loaded the embedding model")
			return
		}
		if first && ctx.Err() == nil {
			log.Warn(
				"cannot load the embedding model yet; until then reviews lack context",
				zap.String("cause", secret.MaskError(err)),
			)
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
		}
	}
}
