package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/embedder"
	"github.com/assaybot/assay/internal/git"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
)

// withoutOrigin matches the two names that commands give a checkout which is not on GitHub.
var withoutOrigin = regexp.MustCompile(`^(/|local/.*-[0-9a-f]{4})$`)

func (w *wiring) newBindings() (*model.Bindings, error) {
	bindings := &model.Bindings{}
	if err := bindings.Bind(model.LocalModel, w.config.Bind.Local...); err != nil {
		return nil, usagef("ASSAY_BIND_LOCAL: %w", err)
	}
	if err := bindings.Bind(model.NoModel, w.config.Bind.None...); err != nil {
		return nil, usagef("ASSAY_BIND_NONE: %w", err)
	}
	return bindings, nil
}

// bindByName makes the bindings by id hold for a repository that a command knows by name
// alone. Unless GitHub gives its id, it is taken to be one of those that are bound.
func (w *wiring) bindByName(ctx context.Context, repository *pb.Repository) error {
	bindings, err := w.bindings()
	if err != nil {
		return err
	}
	name, reach := repository.GetOwner()+"/"+repository.GetName(), bindings.StrictestByID()
	if repository.GetId() > 0 || withoutOrigin.MatchString(name) || reach <= bindings.Of(0, name) {
		return nil
	}
	client, err := w.github()
	if err != nil {
		return err
	}
	found, err := client.Repo(github.RepoOf(repository), github.PriorityPerson).Info(ctx)
	if err == nil {
		reach = bindings.Of(found.ID, found.Owner+"/"+found.Name)
	} else {
		fmt.Fprintf(os.Stderr, "assay: treating %s as bound, because some repositories are bound by id and GitHub did not give its id: %v\n", name, err)
	}
	bindings.BindName(reach, name)
	return nil
}

// lookupIndexed is how a command finds a repository in the index, with its binding in force.
func (w *wiring) lookupIndexed(ctx context.Context, k *knowledge, name string) (corpus.Repository, error) {
	indexed, err := k.retriever.Lookup(ctx, name)
	if err != nil {
		return indexed, err
	}
	return indexed, w.bindByName(ctx, named(indexed))
}

// checkIndexedName keeps a bound checkout from being indexed under a name that later commands would take as free.
func (w *wiring) checkIndexedName(ctx context.Context, local *git.Local, name string) error {
	origin := checkoutName(ctx, local)
	bindings, err := w.bindings()
	if err != nil || origin == name {
		return err
	}
	for _, each := range []string{origin, name} {
		if err := w.bindByName(ctx, named(corpus.Repository{Name: each})); err != nil {
			return err
		}
	}
	if bindings.Of(0, origin) > bindings.Of(0, name) {
		return usagef("--repo: this checkout is %s, which is bound more strictly than %s; index it under its own name", origin, name)
	}
	return nil
}

// guard leaves bound repositories to keywords, if the embedder is outside this process.
func (w *wiring) guard(chosen corpus.Embedder) (corpus.Embedder, error) {
	bindings, err := w.bindings()
	if err != nil || w.config.Embedder == "local" || w.config.Embedder == "none" || len(w.config.Bind.Local)+len(w.config.Bind.None) == 0 {
		return chosen, err
	}
	keywords, err := embedder.New(embedder.Config{Provider: "none"})
	return corpus.Guarded{Embedder: chosen, Keywords: keywords, Withholds: func(repository corpus.Repository) bool {
		return bindings.Of(repository.ID, repository.Name) != model.AnyModel
	}}, err
}
