package review

import (
	"context"
	"slices"

	"github.com/assaybot/assay/internal/pb"
)

// showTokens leaves a conversation room for its thread and for what its tools return.
const showTokens = 8000

// Show returns as much of a change as one prompt holds, masked and numbered as
// the specialists see it. It prefers the part with the file at path.
func Show(ctx context.Context, request Request, path string) (string, error) {
	request.Budget = Budget{BatchTokens: showTokens}
	// A conversation has settings of its own, and goes on where reviews are off.
	request.Settings.Review.Enabled = true
	input, err := Prepare(ctx, request)
	if err != nil {
		return "", err
	}
	for _, batch := range input.Batches {
		if slices.ContainsFunc(
			batch.Excerpts,
			func(e *pb.ReviewExcerpt) bool { return input.Files[e.File].Path == path },
		) {
			return material(input, batch), nil
		}
	}
	return material(input, overview(input)), nil
}
