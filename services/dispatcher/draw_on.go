package dispatcher

import (
	"context"
	"strings"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// Each costs several requests for every question.
const maxDrawnOn = 10

// namedRepositories reads what each one's own settings allow. Whether it is private is for the responder to find, at
// the last moment.
func (d *Dispatcher) namedRepositories(
	ctx context.Context, home *pb.Repository, entries []string,
) ([]*pb.NamedRepository, error) {
	var named []*pb.NamedRepository
	seen := map[int64]bool{home.GetId(): true}
	for _, entry := range entries[:min(len(entries), maxDrawnOn)] {
		other, err := d.namedRepository(ctx, home, entry)
		if fault.IsPermanent(err) {
			d.Log.Warn(
				"answers.draw_on names a repository that cannot be read", zap.String("name", entry), zap.Error(err),
			)
			continue
		}
		if err != nil {
			return nil, err
		}
		if id := other.GetRepository().GetId(); other != nil && !seen[id] {
			seen[id] = true
			named = append(named, other)
		}
	}
	return named, nil
}

// namedRepository gives nil for one that is another owner's, switched off or held.
func (d *Dispatcher) namedRepository(
	ctx context.Context, home *pb.Repository, entry string,
) (*pb.NamedRepository, error) {
	name, ok := settings.Sibling(home.GetOwner(), entry)
	if !ok {
		return nil, nil
	}
	repository := &pb.Repository{Owner: home.GetOwner(), Name: name, InstallationId: home.GetInstallationId()}
	info, err := d.GitHub.Repo(github.RepoOf(repository), github.PriorityPerson).Info(ctx)
	if err != nil {
		return nil, err
	}
	// A name that redirects may lead out of the organisation.
	if !strings.EqualFold(info.Owner, home.GetOwner()) {
		return nil, nil
	}
	repository.Id, repository.Name = info.ID, info.Name
	mode, err := d.Gate.Pass(ctx, repository, info.Topics)
	if mode == pb.Mode_MODE_OFF {
		return nil, err
	}
	own, err := d.resolve(ctx, settings.Request{Repository: repository})
	if err != nil {
		return nil, err
	}
	if own.HeldBecause != "" {
		return nil, nil
	}
	return &pb.NamedRepository{
		Repository: repository, WebSearch: own.Answers.WebSearch, NeverSend: own.Privacy.NeverSend,
		// A file with mistakes may have been meant to end the sharing.
		Shares: len(own.Problems) == 0 && own.Answers.SharesWith(home.GetOwner(), home.GetName()),
	}, nil
}
