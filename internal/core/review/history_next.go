package review

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// HistoryAfterReview returns the history that replaces the stored one. A newer generation's stays.
func HistoryAfterReview(
	history *pb.History, generation uint64, input *pb.ReviewInput, record *pb.ReviewRecord,
) *pb.History {
	if history.GetGeneration() > generation {
		return history
	}
	next := Remember(input, record.GetReview())
	next.Generation = generation
	return next
}

// HistoryAfterScan returns the history with the secrets of a prepared change in place of its own.
// What it says was read stays, and so does all of a newer generation's history.
func HistoryAfterScan(history *pb.History, generation uint64, input *pb.ReviewInput) *pb.History {
	hasSecrets := len(input.GetRuleFindings()) > 0 || slices.ContainsFunc(history.GetFindings(), IsSecret)
	if !hasSecrets || history.GetGeneration() > generation {
		return history
	}
	next := proto.CloneOf(history)
	next.Generation = generation
	next.Findings = RememberSecrets(history, Aggregate(input, nil))
	return next
}
