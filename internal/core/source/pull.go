package source

import (
	"context"

	"github.com/assaybot/assay/internal/pb"
)

// PullOpener fetches a pull request's change.
type PullOpener interface {
	// OpenPull's change can be read until release is called.
	OpenPull(ctx context.Context, pull *pb.Pull) (change Change, release func(), err error)
}

// CommitOpener fetches one commit: a full id, or "" for the tip of the default branch.
type CommitOpener interface {
	// OpenCommit's files can be read until release is called.
	OpenCommit(
		ctx context.Context, repository *pb.Repository, cloneURL, ref string,
	) (files Repository, commit string, release func(), err error)
}

// Opener fetches both, and merge groups.
type Opener interface {
	PullOpener
	CommitOpener
	// OpenMergeGroup's change can be read until release is called.
	OpenMergeGroup(ctx context.Context, group *pb.MergeGroup) (change Change, release func(), err error)
}

// OpenChange gives a pull request's change or, for one with no number, its commit with nothing to compare it with.
func OpenChange(ctx context.Context, opener Opener, pull *pb.Pull) (change Change, release func(), err error) {
	if pull.GetNumber() != 0 {
		return opener.OpenPull(ctx, pull)
	}
	change.Repository, change.Head, release, err = opener.OpenCommit(
		ctx, pull.GetRepository(), pull.GetCloneUrl(), pull.GetHeadSha(),
	)
	change.Target = change.Head
	return change, release, err
}
