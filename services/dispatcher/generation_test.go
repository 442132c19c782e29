package dispatcher

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
)

func TestAStageRestartsExactlyWhenItsInputsChange(t *testing.T) {
	type view struct {
		open             bool
		head, base, skip string
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	stored, last := &pb.Pull{}, view{}
	for range 2000 {
		now := view{
			random.IntN(8) > 0, pick("a", "a", "a", "b"), pick("main", "main", "main", "dev"), pick("", "", "draft"),
		}
		observed := &pb.Pull{
			Open: now.open, HeadSha: now.head, BaseRef: now.base, Title: pick("x", "y"), BaseSha: pick("1", "2"),
		}
		observed.Review, observed.Tests = newStage(observed, now.skip, 0), newStage(observed, "", 0)
		next := advance(stored, observed, time.Now(), 0)

		testsChanged := now.open != last.open || now.head != last.head || now.base != last.base
		require.Equal(t, now != last, next.GetGeneration() == stored.GetGeneration()+1)
		require.Equal(t, now != last, next.GetReview().GetGeneration() > stored.GetReview().GetGeneration())
		require.Equal(t, testsChanged, next.GetTests().GetGeneration() > stored.GetTests().GetGeneration())
		// A job that never reached the queue must still be owed after any number of events.
		require.Equal(t, !testsChanged && stored.GetTests().GetDispatched(), next.GetTests().GetDispatched())
		require.Equal(t, now == last && stored.GetDispatched(), next.GetDispatched())
		if random.IntN(2) == 0 {
			next.Dispatched, next.Review.Dispatched, next.Tests.Dispatched = true, true, true
		}
		stored, last = next, now
	}
}

func TestTestsWhoseVerdictMayHaveExpiredRunAgainBesideANewReview(t *testing.T) {
	observe := func(skip string) *pb.Pull {
		pr := &pb.Pull{Open: true, HeadSha: "a"}
		pr.Review, pr.Tests = newStage(pr, skip, 0), newStage(pr, "", 0)
		return pr
	}
	draft, later := advance(&pb.Pull{}, observe("draft"), time.Now(), 0), time.Now().Add(records.ResultRetention)
	require.EqualValues(t, 1, advance(draft, observe("draft"), later, 0).GetGeneration())
	require.EqualValues(t, 2, advance(draft, observe(""), later, 0).GetTests().GetGeneration())
}
