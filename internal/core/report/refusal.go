package report

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// Refused returns the refusal to store when GitHub will not take a generation's writes. The same refusal again
// stays the earlier one, so that the operator hears of it once and not at every try.
func Refused(earlier *pb.Refusal, generation uint64, cause error, locked bool, now time.Time) *pb.Refusal {
	if earlier.GetGeneration() == generation && earlier.GetLocked() == locked {
		return earlier
	}
	return &pb.Refusal{
		Generation: generation, Since: timestamppb.New(now), Cause: secret.MaskError(cause), Locked: locked,
	}
}
