package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/adapter/embedder"
	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/pb"
)

// withoutOrigin matches the two names that commands give a checkout which is not on GitHub.
var withoutOrigin = regexp.MustCompile(`^(/|local/.*-[0-9a-f]{4})$`)

func (w *wiring) newBindings() (*rollout.Bindings, error) {
	bindings := &rollout.Bindings{}
	if err := bindings.Bind(model.LocalModel, w.config.Bind.Local...); err != nil {
		return nil, usagef("ASSAY_BIND_LOCAL: %w", err)
	}
	if err := bindings.Bind(model.NoModel, w.config.Bind.None...); err != nil {
		return nil, usagef("ASSAY_BIND_NONE: %w", err)
	}
	return bindings, nil
}

// newGate gives a gate that asks GitHub nothing.
func (w *wiring) newGate(allow []string, fallback pb.Mode, store rollout.Store) (*rollout.Gate, error) {
	policy, err := rollout.NewPolicy(allow, w.config.Rollout.Deny, fallback)
	if err != nil {
		return nil, usagef("ASSAY_ROLLOUT_ALLOW or ASSAY_ROLLOUT_DENY: %w", err)
	}
	bindings, err := w.bindings()
	if err != nil {
		return nil, err
	}
	return &rollout.Gate{Policy: policy, Bindings: bindings, Store: store}, nil
}

// newCommandGate obeys the deny list and the bindings. Where the server works by itself is no matter for a command.
func (w *wiring) newCommandGate() (*rollout.Gate, error) {
	gate, err := w.newGate(nil, pb.Mode_MODE_ON, &rollout.Memory{})
	if err != nil {
		return nil, err
	}
	gate.Find = w.findRepositoryID
	return gate, nil
}

// findRepositoryID follows a name, even a former one. It gives zero for one that GitHub does not show.
func (w *wiring) findRepositoryID(ctx context.Context, fullName string) (int64, error) {
	client, err := w.github()
	if err != nil {
		return 0, err
	}
	owner, name, _ := strings.Cut(fullName, "/")
	info, err := client.Repo(github.Repo{Owner: owner, Name: name}, github.PriorityVerdict).Info(ctx)
	if fault.IsPermanent(err) {
		return 0, nil
	}
	return info.ID, err
}

// admit is a command's way through the gate. It refuses a denied repository, and
// binds the name that the command uses as strictly as the repository behind it.
func (w *wiring) admit(ctx context.Context, repository *pb.Repository) error {
	gate, err := w.commandGate()
	if err != nil {
		return err
	}
	name := records.FullName(repository)
	known, reach := w.identify(ctx, gate, repository)
	formerNames, err := w.namesKnownToServer(ctx, known)
	if err != nil {
		return fmt.Errorf("nothing is sent, because it is not known whether %s is denied or bound: %w", name, err)
	}
	known.OtherNames = append(known.OtherNames, formerNames...)
	denied, err := gate.Excludes(ctx, known)
	if err != nil {
		return fmt.Errorf("nothing is sent, because it is not known whether %s is denied or bound: %w", name, err)
	}
	if denied {
		return usagef("%s is in ASSAY_ROLLOUT_DENY, under this name or another that it has had", name)
	}
	gate.Bindings.BindName(max(reach, gate.Bindings.Of(known)), name)
	return nil
}

func (w *wiring) hasLimits() bool {
	return len(w.config.Rollout.Deny)+len(w.config.Bind.Local)+len(w.config.Bind.None) > 0
}

// namesKnownToServer gives the names that an installation has seen a repository under, if the command can reach one.
func (w *wiring) namesKnownToServer(ctx context.Context, repository *pb.Repository) ([]string, error) {
	if !w.hasLimits() || withoutOrigin.MatchString(records.FullName(repository)) {
		return nil, nil
	}
	store, err := w.serverRecords(ctx)
	if store == nil {
		return nil, err
	}
	id := repository.GetId()
	if id == 0 {
		record, err := store.Repositories.LastNamed(ctx, records.FullName(repository))
		if record == nil {
			return nil, err
		}
		id = record.GetRepository().GetId()
	}
	return store.Rollouts.AddNames(ctx, id)
}

// identify asks GitHub for the id of a repository that is known by name alone, if a limit may depend on
// that. When GitHub gives none, the repository is taken to be one of those that are bound by id.
func (w *wiring) identify(
	ctx context.Context, gate *rollout.Gate, repository *pb.Repository,
) (*pb.Repository, model.Reach) {
	name, byID := records.FullName(repository), gate.Bindings.StrictestByID()
	matters := byID > gate.Bindings.Of(repository) || w.hasCredentials() && w.hasLimits()
	if repository.GetId() > 0 || withoutOrigin.MatchString(name) || !matters {
		return proto.CloneOf(repository), model.AnyModel
	}
	client, err := w.github()
	var found github.RepoInfo
	if err == nil {
		found, err = client.Repo(github.RepoOf(repository), github.PriorityPerson).Info(ctx)
	}
	if err == nil {
		return &pb.Repository{
			Id: found.ID, Owner: found.Owner, Name: found.Name, OtherNames: []string{strings.ToLower(name)},
		}, model.AnyModel
	}
	if !fault.IsPermanent(err) {
		byID = model.NoModel
	}
	if byID > model.AnyModel {
		fmt.Fprintf(
			os.Stderr,
			"assay: treating %s as bound, because some repositories are and GitHub did not give its id: %v\n", name,
			err,
		)
	}
	return proto.CloneOf(repository), byID
}

// lookupIndexed is how a command finds a repository in the index, with its binding in force.
func (w *wiring) lookupIndexed(ctx context.Context, k *knowledge, name string) (corpus.Repository, error) {
	indexed, err := k.retriever.Lookup(ctx, name)
	if err != nil {
		return indexed, err
	}
	return indexed, w.admit(ctx, named(indexed))
}

// checkIndexedName keeps a bound checkout from being indexed under a name that later commands would take as free.
func (w *wiring) checkIndexedName(ctx context.Context, local *git.Local, name string) error {
	origin := checkoutName(ctx, local)
	bindings, err := w.bindings()
	if err != nil || origin == name {
		return err
	}
	for _, each := range []string{origin, name} {
		if err := w.admit(ctx, named(corpus.Repository{Name: each})); err != nil {
			return err
		}
	}
	if bindings.Of(named(corpus.Repository{Name: origin})) > bindings.Of(named(corpus.Repository{Name: name})) {
		return usagef(
			"--repo: this checkout is %s, which is bound more strictly than %s; index it under its own name", origin,
			name,
		)
	}
	return nil
}

// guard leaves bound repositories to keywords, if the embedder is outside this process.
func (w *wiring) guard(chosen corpus.Embedder) (corpus.Embedder, error) {
	bindings, err := w.bindings()
	if err != nil || w.config.Embedder == "local" || w.config.Embedder == "none" ||
		len(w.config.Bind.Local)+len(w.config.Bind.None) == 0 {
		return chosen, err
	}
	keywords, err := embedder.New(embedder.Config{Provider: "none"})
	return corpus.Guarded{Embedder: chosen, Keywords: keywords, Withholds: func(repository corpus.Repository) bool {
		return bindings.Of(named(repository)) != model.AnyModel
	}}, err
}

// newServerGate follows names on GitHub only beside the dispatcher, through which every repository enters.
func (p *process) newServerGate() (*rollout.Gate, error) {
	c := p.config.Rollout
	var store rollout.Store
	if p.records != nil {
		store = p.records.Rollouts
	}
	gate, err := p.newGate(c.Allow, rollout.ParseMode(c.Default), store)
	if err == nil && p.has("dispatcher") {
		gate.Find = p.findRepositoryID
	}
	return gate, err
}
