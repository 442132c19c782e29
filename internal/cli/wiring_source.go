package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

const notFetched = "the code could not be fetched from GitHub"

// remoteSource fetches from GitHub through the cache.
type remoteSource struct {
	github *github.Client
	cache  *git.Cache
}

func (w *wiring) remoteSource() (remoteSource, error) {
	client, err := w.github()
	if err != nil {
		return remoteSource{}, err
	}
	cache, err := w.gitCache()
	return remoteSource{client, cache}, err
}

// remote asks GitHub for the address before each transfer, since git knows a repository by its name alone.
func (s remoteSource) remote(repository *pb.Repository, cloneURL string) git.Remote {
	client := s.github.Repo(github.RepoOf(repository), github.PriorityVerdict)
	locate := func(ctx context.Context) (string, error) {
		info, err := client.Info(ctx)
		return info.CloneURL, err
	}
	return git.Remote{ID: repository.GetId(), URL: cloneURL, Token: client.GitToken, Locate: locate}
}

// OpenPull needs no second look at the address, because it names its commits by their ids.
func (s remoteSource) OpenPull(ctx context.Context, pull *pb.Pull) (source.Change, func(), error) {
	remote := s.remote(pull.GetRepository(), pull.GetCloneUrl())
	change, release, err := s.cache.Pull(
		ctx, remote, int(pull.GetNumber()), pull.GetBaseRef(), pull.GetBaseSha(), pull.GetHeadSha(),
	)
	return change, release, fault.Describe(notFetched, err)
}

func (s remoteSource) OpenMergeGroup(ctx context.Context, group *pb.MergeGroup) (source.Change, func(), error) {
	remote := s.remote(group.GetRepository(), group.GetCloneUrl())
	change, release, err := s.cache.MergeGroup(ctx, remote, group.GetBaseRef(), group.GetBaseSha(), group.GetHeadSha())
	return change, release, fault.Describe(notFetched, err)
}

// OpenCommit looks at the address again afterwards. If that changed meanwhile, the branch may be another repository's.
func (s remoteSource) OpenCommit(
	ctx context.Context, repository *pb.Repository, cloneURL, ref string,
) (source.Repository, string, func(), error) {
	remote := s.remote(repository, cloneURL)
	locate, used := remote.Locate, ""
	remote.Locate = func(ctx context.Context) (address string, err error) {
		used, err = locate(ctx)
		return used, err
	}
	files, commit, release, err := s.cache.Commit(ctx, remote, ref)
	if err != nil || used == "" {
		return files, commit, release, fault.Describe(notFetched, err)
	}
	now, err := locate(ctx)
	if err != nil {
		release()
		return nil, "", nil, fmt.Errorf("confirm the address of %s: %w", used, err)
	}
	if now != used {
		release()
		return nil, "", nil, fault.Wait("the repository's new address", time.Second)
	}
	return files, commit, release, nil
}
