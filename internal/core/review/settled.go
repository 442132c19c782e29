package review

import (
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// IsSecret reports whether the secret scan made a finding, and no model.
func IsSecret(found *pb.Finding) bool { return found.GetRule() != "" }

// IsSettled reports whether people have put a finding to rest. For a secret that takes a maintainer's
// dismissal: the author can resolve a thread, and that revokes nothing.
func IsSettled(feedback *pb.Feedback, found *pb.Finding) bool {
	how, settled := feedback.GetSettled()[found.GetId()]
	if IsSecret(found) {
		return how == pb.Settlement_SETTLEMENT_DISMISSED
	}
	return settled
}

// Named gives the findings that a person's word names: by the id, by PATH:LINE or by PATH. Fixed ones are left out.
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
