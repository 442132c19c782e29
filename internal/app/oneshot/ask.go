package oneshot

import (
	"context"
	"strings"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/settings"
)

// Ask answers a question about an indexed repository, for the index's owner, who may see all of it.
func (r *Runner) Ask(ctx context.Context, name, question string, progress Progress) (answer.Result, error) {
	models, err := r.Models()
	if err != nil {
		return answer.Result{}, err
	}
	web, err := r.WebSearch()
	if err != nil {
		return answer.Result{}, err
	}
	knowledge, err := r.Knowledge()
	if err != nil {
		return answer.Result{}, err
	}
	indexed, err := r.admitSearchable(ctx, knowledge, name)
	if err != nil {
		return answer.Result{}, explainNotIndexed(name, err)
	}
	home, err := r.openAsked(ctx, indexed)
	if err != nil {
		return answer.Result{}, err
	}
	chosen := home.settings.Answers
	others := r.drawnOn(ctx, knowledge, models, indexed, chosen.DrawOn)
	tools := answer.Tools{
		Repositories: append([]answer.Repository{home.Repository}, others...),
		Index:        knowledge.Retriever,
	}
	// The home repository's settings cannot let another's text reach the web.
	if settings.AllowsWeb(chosen.WebSearch, home.private) && len(others) == 0 {
		tools.Web = web
	}
	m, _ := models.For(app.RepositoryOf(indexed), 0)
	agent := answer.Agent{Model: m, Limits: r.AnswerLimits()}
	return agent.Answer(ctx, answer.Request{
		Thread:       []answer.Turn{{Text: question}},
		Instructions: chosen.Instructions,
		Language:     chosen.Language,
		Tools:        tools,
		OnStep:       func(step answer.Step) { progress.Step("answer", strings.ReplaceAll(step.Tool, "_", " ")) },
	})
}

// drawnOn passes over each repository that is not indexed, is denied or held, or is bound to another model.
func (r *Runner) drawnOn(
	ctx context.Context, knowledge *app.Knowledge, models model.Chooser, home corpus.Repository, entries []string,
) []answer.Repository {
	owner := app.RepositoryOf(home).GetOwner()
	_, ownModel := models.For(app.RepositoryOf(home), 0)
	var others []answer.Repository
	for _, entry := range entries {
		sibling, ok := settings.Sibling(owner, entry)
		if !ok {
			continue
		}
		indexed, err := r.admitSearchable(ctx, knowledge, owner+"/"+sibling)
		if err != nil {
			continue
		}
		if _, itsModel := models.For(app.RepositoryOf(indexed), 0); indexed.ID == home.ID || itsModel != ownModel {
			continue
		}
		if other, err := r.openAsked(ctx, indexed); err == nil {
			others = append(others, other.Repository)
		}
	}
	return others
}

// admitSearchable is admitIndexed, but also returns corpus.ErrNotIndexed for what another embedder has indexed.
// That would otherwise read as a repository with no answer.
func (r *Runner) admitSearchable(
	ctx context.Context, knowledge *app.Knowledge, name string,
) (corpus.Repository, error) {
	indexed, err := r.admitIndexed(ctx, knowledge, name)
	if err != nil {
		return corpus.Repository{}, err
	}
	_, err = knowledge.Retriever.Search(ctx, retrieve.Query{Repositories: []int64{indexed.ID}})
	return indexed, err
}
