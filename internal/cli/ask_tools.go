package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

// asked is a repository that a command may read for an answer.
type asked struct {
	answer.Repository
	private  bool
	settings settings.Resolved
}

// assistant gives an agent and a request that lacks only its thread, for the index's owner, who may see all of it.
func (w *wiring) assistant(ctx context.Context, name string) (agent answer.Agent, request answer.Request, err error) {
	models, err := w.models(ctx)
	if err != nil {
		return agent, request, err
	}
	web, err := w.webSearch()
	if err != nil {
		return agent, request, err
	}
	k, err := w.knowledge()
	if err != nil {
		return agent, request, err
	}
	indexed, err := w.lookupServed(ctx, k, name)
	if errors.Is(err, corpus.ErrNotIndexed) {
		return agent, request, usagef("%s is %w; run: assay index [DIR] --repo %[1]s", name, err)
	} else if err != nil {
		return agent, request, err
	}
	home, err := w.openAsked(ctx, indexed)
	if err != nil {
		return agent, request, err
	}
	chosen := home.settings.Answers
	others := w.drawnOn(ctx, k, models, indexed, chosen.DrawOn)
	request = answer.Request{
		Instructions: chosen.Instructions, Language: chosen.Language,
		Tools: answer.Tools{Repositories: append([]answer.Repository{home.Repository}, others...), Index: k.retriever},
	}
	// Nothing here says that another repository may reach the web.
	if settings.AllowsWeb(chosen.WebSearch, home.private) && len(others) == 0 {
		request.Tools.Web = web
	}
	m, _ := models.For(named(indexed), 0)
	return answer.Agent{Model: m, Limits: w.answerLimits()}, request, nil
}

// drawnOn passes over each repository that is not indexed, is denied or held, or is bound to another model.
func (w *wiring) drawnOn(
	ctx context.Context, k *knowledge, models model.Chooser, home corpus.Repository, entries []string,
) (others []answer.Repository) {
	owner := named(home).GetOwner()
	_, ownModel := models.For(named(home), 0)
	for _, entry := range entries {
		sibling, ok := settings.Sibling(owner, entry)
		if !ok {
			continue
		}
		indexed, err := w.lookupServed(ctx, k, owner+"/"+sibling)
		if err != nil {
			continue
		}
		if _, itsModel := models.For(named(indexed), 0); indexed.ID == home.ID || itsModel != ownModel {
			continue
		}
		if other, err := w.openAsked(ctx, indexed); err == nil {
			others = append(others, other.Repository)
		}
	}
	return others
}

// lookupServed also gives ErrNotIndexed for what another embedder indexed, which would read as having no answer.
func (w *wiring) lookupServed(ctx context.Context, k *knowledge, name string) (corpus.Repository, error) {
	indexed, err := w.lookupIndexed(ctx, k, name)
	if err == nil {
		_, err = k.retriever.Search(ctx, retrieve.Query{Repositories: []int64{indexed.ID}})
	}
	return indexed, err
}

func named(indexed corpus.Repository) *pb.Repository {
	owner, name, _ := strings.Cut(indexed.Name, "/")
	return &pb.Repository{
		Id: max(indexed.ID, 0), Owner: owner, Name: name, OtherNames: strings.Fields(indexed.OtherNames),
	}
}

// openAsked reads files from the checkout that the command runs in if that is the repository, and else from
// GitHub if there are credentials. With neither there is only the index, and the repository counts as private.
func (w *wiring) openAsked(ctx context.Context, indexed corpus.Repository) (asked, error) {
	a := asked{Repository: answer.Repository{Name: indexed.Name}, private: true}
	request := settings.Request{Repository: named(indexed)}
	if !w.hasCredentials() {
		request.Repository.Id = 0
	} else if hosted, info, err := w.hostedRepository(ctx, indexed); err == nil {
		a.Repository, a.private = hosted, info.Private
	} else if !errors.Is(err, github.ErrNotFound) {
		fmt.Fprintln(os.Stderr, "assay: answering without GitHub:", err)
	}
	a.ID = indexed.ID
	checkout, isHere := w.indexedCheckout(ctx, indexed)
	if isHere {
		request.Read, request.Revision = checkout.Files().ReadFile, checkout.commit
		a.Open = func(context.Context) (source.Repository, string, func(), error) {
			return checkout.Files(), checkout.commit, func() {}, nil
		}
	}
	var err error
	if a.settings, err = w.commandSettings(ctx, request); err != nil {
		return a, err
	}
	if isHere {
		if a.settings, err = withCheckoutPrivacy(ctx, a.settings, checkout.Local, ""); err != nil {
			return a, err
		}
	}
	if a.settings.HeldBecause != "" {
		return a, usagef("%s", a.settings.HeldBecause)
	}
	leftOut, err := w.leftOutByPortal(ctx, indexed.ID)
	a.Rules = reader.ForKnowledge(a.settings.Privacy).Excluding(leftOut).WithUntracked(checkout.untracked)
	return a, err
}

// leftOutByPortal gives the portal's patterns for a repository that the server has indexed.
func (w *wiring) leftOutByPortal(ctx context.Context, id int64) ([]string, error) {
	if id <= 0 {
		return nil, nil
	}
	store, err := w.serverRecords(ctx)
	if store == nil {
		return nil, err
	}
	curation, err := store.Assistants.Curation(ctx, id)
	return curation.GetExclude(), err
}

// checkout is the folder that a command runs in.
type checkout struct {
	*git.Local
	// commit is what was indexed, if the checkout has that, and else the working tree.
	commit    string
	untracked []string
}

// indexedCheckout reports false if the command runs outside the repository.
func (w *wiring) indexedCheckout(ctx context.Context, indexed corpus.Repository) (checkout, bool) {
	local, err := git.OpenLocal(ctx, ".")
	if err != nil {
		return checkout{}, false
	}
	w.onClose(func() { _ = local.Close() })
	_, tree, err := local.Resolve(ctx, "")
	if err != nil {
		return checkout{}, false
	}
	found := checkout{Local: local, commit: tree, untracked: local.Withheld(tree)}
	if indexed.Revision == "" {
		return checkout{}, false
	}
	if _, commit, err := local.Resolve(ctx, indexed.Revision); err == nil {
		found.commit = commit
	} else if tree != indexed.Revision && !strings.EqualFold(checkoutName(ctx, local), indexed.Name) {
		return checkout{}, false
	}
	return found, true
}

func (w *wiring) hostedRepository(
	ctx context.Context, indexed corpus.Repository,
) (answer.Repository, github.RepoInfo, error) {
	remote, err := w.remoteSource()
	if err != nil {
		return answer.Repository{}, github.RepoInfo{}, err
	}
	hosted, info, err := remote.readable(ctx, named(indexed))
	if indexed.ID < 0 {
		hosted.URL = "" // What a command indexed need not be on GitHub.
	}
	return hosted, info, err
}
