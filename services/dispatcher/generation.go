package dispatcher

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
)

// advance makes the next record from the stored one and what GitHub shows now.
// A stage starts again only when its own inputs changed, so that marking a
// draft ready, say, does not disturb the running tests.
func advance(stored, observed *pb.Pull, now time.Time, debounce time.Duration) *pb.Pull {
	next := proto.CloneOf(observed)
	next.Generation, next.Dispatched = stored.GetGeneration(), stored.GetDispatched()
	changed := stored.GetReview().GetInputs() != next.GetReview().GetInputs() ||
		stored.GetTests().GetInputs() != next.GetTests().GetInputs()
	for _, stage := range []struct{ stored, next *pb.Stage }{
		{stored.GetReview(), next.GetReview()},
		{stored.GetTests(), next.GetTests()},
	} {
		// The summary is about to be written again, and needs both results.
		expiring := changed && now.Sub(stage.stored.GetStartedAt().AsTime()) > records.ResultRetention/2
		if stage.stored.GetInputs() == stage.next.GetInputs() && !expiring {
			proto.Merge(stage.next, stage.stored)
			continue
		}
		next.Generation, next.Dispatched = stored.GetGeneration()+1, false
		stage.next.Generation, stage.next.StartedAt = next.GetGeneration(), timestamppb.New(now)
	}
	if pushed := stored.GetOpen() && stored.GetHeadSha() != next.GetHeadSha(); pushed {
		next.Review.NotBefore = timestamppb.New(now.Add(debounce))
	}
	return next
}

// newStage digests what a stage depends on. The base branch's tip is left out:
// it moves with every merge, and the diff from the merge base stays the same.
func newStage(pr *pb.Pull, heldBecause string, reruns uint32) *pb.Stage {
	inputs, _ := json.Marshal(
		[]any{pr.GetOpen(), pr.GetHeadSha(), pr.GetBaseRef(), heldBecause, reruns, pr.GetShadow()},
	)
	return &pb.Stage{HeldBecause: heldBecause, Reruns: reruns, Inputs: fmt.Sprintf("%x", sha256.Sum256(inputs))}
}
