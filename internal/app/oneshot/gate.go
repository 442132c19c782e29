package oneshot

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/pb"
)

// newGate obeys the deny list and the bindings. The allow list and the rollout only say where a server works by itself.
func (r *Runner) newGate() (*rollout.Gate, error) {
	gate, err := r.NewGate(nil, pb.Mode_MODE_ON, &rollout.Memory{})
	if err != nil {
		return nil, err
	}
	gate.Find = func(ctx context.Context, name string) (int64, error) {
		client, err := r.GitHub()
		if err != nil {
			return 0, err
		}
		return app.FindRepositoryID(ctx, client, name)
	}
	return gate, nil
}

// admit takes a repository through the gate, which every job must do before it sends anything. It refuses a denied
// repository, and binds the name that the command uses as strictly as the repository behind it.
func (r *Runner) admit(ctx context.Context, repository *pb.Repository) error {
	const undecided = "nothing is sent, because it is not known whether %s is denied or bound: %w"
	gate, err := r.gate()
	if err != nil {
		return err
	}
	name := records.FullName(repository)
	known, reach := r.identify(ctx, gate.Bindings, repository)
	formerNames, err := r.namesKnownToServer(ctx, known)
	if err != nil {
		return fmt.Errorf(undecided, name, err)
	}
	known.OtherNames = append(known.OtherNames, formerNames...)
	denied, err := gate.Excludes(ctx, known)
	if err != nil {
		return fmt.Errorf(undecided, name, err)
	}
	if denied {
		return app.Usagef("%s is in ASSAY_ROLLOUT_DENY, under this name or another that it has had", name)
	}
	gate.Bindings.BindName(max(reach, gate.Bindings.Of(known)), name)
	return nil
}

func (r *Runner) hasLimits() bool { return len(r.Config.Rollout.Deny) > 0 || r.HasBindings() }

// identify asks GitHub for the id of a repository that is known by name alone, if a limit may depend on that.
// When GitHub gives none, the returned reach is the strictest that the repository might have.
func (r *Runner) identify(
	ctx context.Context, bindings *rollout.Bindings, repository *pb.Repository,
) (*pb.Repository, model.Reach) {
	name := records.FullName(repository)
	byID := bindings.StrictestByID()
	idMatters := byID > bindings.Of(repository) || (r.HasCredentials() && r.hasLimits())
	if repository.GetId() > 0 || hasNoOrigin(repository) || !idMatters {
		return proto.CloneOf(repository), model.AnyModel
	}
	found, err := r.askGitHub(ctx, repository)
	if err == nil {
		return &pb.Repository{
			Id: found.ID, Owner: found.Owner, Name: found.Name, OtherNames: []string{strings.ToLower(name)},
		}, model.AnyModel
	}
	reach := model.NoModel
	if fault.IsPermanent(err) {
		reach = byID
	}
	if reach > model.AnyModel {
		r.Notef("treating %s as bound, because some repositories are and GitHub did not give its id: %v", name, err)
	}
	return proto.CloneOf(repository), reach
}

func (r *Runner) askGitHub(ctx context.Context, repository *pb.Repository) (github.RepoInfo, error) {
	client, err := r.GitHub()
	if err != nil {
		return github.RepoInfo{}, err
	}
	return client.Repo(github.RepoOf(repository), github.PriorityPerson).Info(ctx)
}

// namesKnownToServer returns the names that an installation has seen a repository under, if there is one to ask.
func (r *Runner) namesKnownToServer(ctx context.Context, repository *pb.Repository) ([]string, error) {
	if !r.hasLimits() || hasNoOrigin(repository) {
		return nil, nil
	}
	store, err := r.serverRecords(ctx)
	if err != nil {
		return nil, err
	}
	if store == nil {
		return nil, nil
	}
	id := repository.GetId()
	if id == 0 {
		record, err := store.Repositories.LastNamed(ctx, records.FullName(repository))
		if err != nil {
			return nil, err
		}
		if record == nil {
			return nil, nil
		}
		id = record.GetRepository().GetId()
	}
	return store.Rollouts.AddNames(ctx, id)
}

// admitIndexed finds a repository in the index, and takes it through the gate.
func (r *Runner) admitIndexed(ctx context.Context, knowledge *app.Knowledge, name string) (corpus.Repository, error) {
	indexed, err := knowledge.Retriever.Lookup(ctx, name)
	if err != nil {
		return corpus.Repository{}, err
	}
	return indexed, r.admit(ctx, app.RepositoryOf(indexed))
}

// admitAlias refuses to index a bound checkout under another name, which later commands would take as free.
func (r *Runner) admitAlias(ctx context.Context, origin, alias string) error {
	if origin == alias {
		return nil
	}
	bindings, err := r.Bindings()
	if err != nil {
		return err
	}
	for _, name := range []string{origin, alias} {
		if err := r.admit(ctx, repositoryNamed(name)); err != nil {
			return err
		}
	}
	if bindings.Of(repositoryNamed(origin)) > bindings.Of(repositoryNamed(alias)) {
		return app.Usagef("--repo: this checkout is %s, which is bound more strictly than %s; "+
			"index it under its own name", origin, alias)
	}
	return nil
}
