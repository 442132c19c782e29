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
