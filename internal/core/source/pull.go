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
