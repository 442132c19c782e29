package review

import (
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// IsSecret reports whether a finding comes from the secret scan rather than a
// model.
func IsSecret(found *pb.Finding) bool { return found.GetRule() != "" }

// IsSettled reports whether people have put a finding to rest. A secret needs a
// maintainer's dismissal, because the author can resolve its thread without
// revoking it.
func IsSettled(feedback *pb.Feedback, found *pb.Finding) bool {
	how, settled := feedback.GetSettled()[found.GetId()]
	if IsSecret(found) {
		return how == pb.Settlement_SETTLEMENT_DISMISSED
	}
	return settled
}

// Named returns the open findings that word names: by id, by PATH:LINE or by
// PATH.
func Named(findings []*pb.Finding, word string) (named []*pb.Finding) {
	word = strings.Trim(word, "`,:")
	for _, found := range findings {
		isIt := word == found.Id || word == found.Path || word == fmt.Sprintf("%s:%d", found.Path, found.Line)
		if isIt && found.FixedIn == "" {
			named = append(named, found)
		}
	}
	return named
}
