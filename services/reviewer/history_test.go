package reviewer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// The loser of a race is delivered again, and so is a winner that crashed after it stored the review.
func TestARepeatedAggregationLeavesTheWinnersHistory(t *testing.T) {
	f := newFixture(t)
	f.settings.Proofs.Mode = "off"
	job := f.reviewed()
	winners := f.history(job)

	losers := &pb.History{
		Generation: job.GetGeneration(), HeadSha: winners.GetHeadSha(), Findings: []*pb.Finding{{Id: "merged away"}},
	}
	err := f.Records.Findings.UpdateHistory(t.Context(), job, func(*pb.History) (*pb.History, error) {
		return losers, nil
	})
	require.NoError(t, err)
	f.aggregate(job)
	assert.True(t, proto.Equal(winners, f.history(job)), "%v", f.history(job))
}
