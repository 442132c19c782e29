package cli

import (
	"cmp"
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/websearch"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/services/responder"
)

var sharedIndex = &need{func(p *process, _ context.Context) error {
	if !p.allInOne && p.config.Qdrant.URL == "" {
		return errors.New("ASSAY_QDRANT_URL is not set; only `assay up` embeds an index")
	}
	return nil
}}

var webSearchSettings = &need{func(p *process, _ context.Context) error {
	_, err := p.webSearch()
	return err
}}

func (p *process) addResponder(ctx context.Context) error {
	remote, err := p.remoteSource()
	if err != nil {
		return err
	}
	k, err := p.knowledge()
	if err != nil {
		// A damaged index must not stop reviews. The questions keep on the queue.
		p.log.Error("nothing will be answered", zap.Error(err))
		return nil
	}
	role := &responder.Responder{
		Assistants:   p.records.Assistants,
		Findings:     p.records.Findings,
		Replies:      p.records.Replies,
		Repositories: p.records.Repositories,
		Rules:        p.records.Rules,
		Queue:        p.queue,
		GitHub:       remote.github,
		Log:          p.log,
		Index:        k.retriever,
		OpenCommit:   remote.openDefaultBranch,
		Source:       remote, Gate: p.gate,
		Slots: p.config.Answer.Slots, Limits: p.answerLimits(), Threshold: answer.DefaultThreshold(),
		Mention: p.config.Answer.Mention, Patience: p.config.Answer.Patience,
	}
	role.Threshold.Similarity = cmp.Or(p.config.Answer.DuplicateSimilarity, role.Threshold.Similarity)
	if role.Models, err = p.models(ctx); err != nil {
		return err
	}
	if role.Web, err = p.webSearch(); err != nil {
		return err
	}
	p.workers = append(p.workers, role.Workers()...)
	return nil
}

func (s remoteSource) openDefaultBranch(
	ctx context.Context, repository *pb.Repository, cloneURL string,
) (source.Repository, string, func(), error) {
	return s.OpenCommit(ctx, repository, cloneURL, "")
}

func (w *wiring) answerLimits() answer.Limits {
	c := w.config.Answer
	return answer.Limits{Steps: c.MaxSteps, Tokens: c.MaxTokens, ContextTokens: c.ContextTokens, Time: c.Timeout}
}

// webSearch returns nil when no engine is set. A key in the environment alone does not turn it on.
func (w *wiring) webSearch() (answer.Web, error) {
	c := w.config.WebSearch
	if c.Provider == "" {
		return nil, nil
	}
	client, err := websearch.New(websearch.Config{Provider: c.Provider, URL: c.URL, APIKey: string(c.APIKey)})
	if err != nil {
		return nil, usage(err)
	}
	return client, nil
}
