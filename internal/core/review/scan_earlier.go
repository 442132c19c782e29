package review

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// withEarlier joins the scan's findings with the secrets of earlier reviews. A secret is followed by
// its value and is never fixed: once it has been pushed, only revoking it helps.
func (s *scanner) withEarlier(history *pb.History, settled []string) []*pb.Finding {
	unclaimed := slices.Clone(s.findings)
	used := map[string]bool{}
	var all []*pb.Finding
	for _, old := range history.GetFindings() {
		used[old.Id] = true
		if old.Rule == "" {
			continue
		}
		if i := sameSecret(unclaimed, old, slices.Contains(settled, old.Id)); i >= 0 {
			all = append(all, foundAgain(old, unclaimed[i]))
			unclaimed = slices.Delete(unclaimed, i, i+1)
		} else if carried := s.notFoundAgain(old, history.GetHeadSha()); carried != nil {
			all = append(all, carried)
		}
	}
	for _, found := range unclaimed {
		found.Id = unusedID(found.Id, used)
		used[found.Id] = true
		all = append(all, found)
	}
	return all
}

// sameSecret gives the index of the finding that tells of old's secret, or -1. One in old's file comes first.
func sameSecret(findings []*pb.Finding, old *pb.Finding, settled bool) int {
	had := func(digest uint64) bool { return slices.Contains(old.SecretDigests, digest) }
	isNew := func(digest uint64) bool { return !had(digest) }
	same := func(found *pb.Finding) bool {
		if len(old.SecretDigests) == 0 {
			// The first release stored no digests.
			return found.Path == old.Path && found.Rule == old.Rule
		}
		// Dismissing a file's passwords says nothing of one that is added later.
		if settled && slices.ContainsFunc(found.SecretDigests, isNew) {
			return false
		}
		return slices.ContainsFunc(found.SecretDigests, had)
	}
	for _, near := range []func(*pb.Finding) bool{
		func(found *pb.Finding) bool { return found.Id == old.Id },
		func(found *pb.Finding) bool { return found.Path == old.Path },
		func(*pb.Finding) bool { return true },
	} {
		if i := slices.IndexFunc(findings, func(found *pb.Finding) bool { return near(found) && same(found) }); i >= 0 {
			return i
		}
	}
	return -1
}

func foundAgain(old, found *pb.Finding) *pb.Finding {
	found.Id, found.Inline = old.Id, old.Inline && !found.LeftHead
	if !found.LeftHead && !old.LeftHead {
		// The comment may also tell a model's finding on the same line.
		found.Body, found.Severity, found.FailingPath = old.Body, old.Severity, old.FailingPath
	}
	return found
}

// notFoundAgain gives nil for a secret that is still in the head, where it is now excused or told by another finding.
func (s *scanner) notFoundAgain(old *pb.Finding, lastHead string) *pb.Finding {
	carried := proto.CloneOf(old)
	isGone := func(digest uint64) bool { return !s.inHead[digest] }
	switch {
	case slices.Contains(s.tooLarge, old.Path) && old.FixedIn == "":
		carried.Inline = false
	case len(old.SecretDigests) == 0 || slices.ContainsFunc(old.SecretDigests, isGone):
		carried.Commit = cmp.Or(old.Commit, lastHead)
		markLeftHead(carried)
	default:
		if sameSecret(s.findings, old, false) < 0 {
			s.note("A secret that was reported is still in the change, " +
				"where `gitleaks:allow` or its path now excuses it.")
		}
		return nil
	}
	return carried
}

func unusedID(id string, used map[string]bool) string {
	for used[id] {
		id = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))[:len(id)]
	}
	return id
}
