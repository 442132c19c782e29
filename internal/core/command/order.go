package command

import (
	"context"

	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// order is the effect of a command that changes what runs on a pull request.
func order(kind pull.OrderKind) effect {
	return func(ctx context.Context, call Call) (*pb.Reply, error) {
		refusal, err := call.Order(ctx, kind, call.Argument)
		if err != nil {
			return nil, err
		}
		if refusal != "" {
			return refused(refusal), nil
		}
		return done(""), nil
	}
}
