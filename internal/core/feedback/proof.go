package feedback

import "github.com/assaybot/assay/internal/pb"

// AskForProof notes the comment that asks for a finding's proof. Comments' ids rise, so the highest is the newest.
func AskForProof(feedback *pb.Feedback, findingID string, commentID int64) {
	if feedback.ProofRequests == nil {
		feedback.ProofRequests = map[string]int64{}
	}
	feedback.ProofRequests[findingID] = max(feedback.ProofRequests[findingID], commentID)
}
