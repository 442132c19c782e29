package feedback

import "github.com/assaybot/assay/internal/pb"

// Settle puts a finding to rest in a person's name, unless it is already settled as firmly.
// A dismissal outranks a resolved thread, and a withdrawal outranks both.
func Settle(feedback *pb.Feedback, findingID string, how pb.Settlement, login string) {
	if how <= feedback.GetSettled()[findingID] {
		return
	}
	if feedback.Settled == nil {
		feedback.Settled = map[string]pb.Settlement{}
	}
	if feedback.SettledBy == nil {
		feedback.SettledBy = map[string]string{}
	}
	feedback.Settled[findingID] = how
	feedback.SettledBy[findingID] = login
}

// Unresolve brings back a finding whose thread was resolved. One that was dismissed or withdrawn stays settled.
func Unresolve(feedback *pb.Feedback, findingID string) {
	if feedback.GetSettled()[findingID] == pb.Settlement_SETTLEMENT_RESOLVED {
		delete(feedback.Settled, findingID)
		delete(feedback.SettledBy, findingID)
	}
}
