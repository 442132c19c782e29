package feedback_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/pb"
)

func TestTheNewestRequestForAProofStays(t *testing.T) {
	stored := &pb.Feedback{}
	for _, commentID := range []int64{5, 9, 7} {
		feedback.AskForProof(stored, "a", commentID)
	}
	assert.Equal(t, map[string]int64{"a": 9}, stored.GetProofRequests())
}
