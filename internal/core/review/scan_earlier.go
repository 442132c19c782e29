package review

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// withEarlier joins the scan's findings with the secrets of earlier reviews,
// matching them by value. A secret is never marked as fixed: once it is pushed,
// only revoking it helps.
func (s *scanner) withEarlier(history *pb.History, settled []string) []*pb.Finding {
	unclaimed := slices.Clone(s.findings)
	used, reported, revoked := map[string]bool{}, digests{}, digests{}
	for _, id := range settled {
		used[id] = true
	}
	for _, found := range s.findings {
		reported.add(found.SecretDigests)
	}
	var all, split []*pb.Finding
	for _, old := range history.GetFindings() {
		used[old.Id] = true
		if !IsSecret(old) {
			continue
		}
		isSettled := slices.Contains(settled, old.Id)
		if isSettled {
			revoked.add(old.SecretDigests)
		}
		rest := s.notFoundAgain(old, reported, history.GetHeadSha())
		i := sameSecret(unclaimed, old, isSettled)
		if i < 0 {
			if rest != nil {
				all = append(all, rest)
			}
			continue
		}
		found := foundAgain(old, unclaimed[i])
		all = append(all, found)
		unclaimed = slices.Delete(unclaimed, i, i+1)
		switch {
		case len(old.SecretDigests) == 0:
		// The first release stored no digests, so there are none to carry over.
		case isSettled:
			found.SecretDigests = old.SecretDigests
		case rest != nil:
			split = append(split, rest)
		}
	}
	for _, found := range slices.Concat(unclaimed, split) {
		if found.LeftHead && revoked.hasAll(found.SecretDigests) {
			continue
		}
		found.Id = unusedID(found.Id, used)
		used[found.Id] = true
		all = append(all, found)
	}
	s.excuse(all)
	return all
}

// sameSecret returns the index of the finding that reports old's secret, or -1.
// It prefers one in old's file.
func sameSecret(findings []*pb.Finding, old *pb.Finding, settled bool) int {
	had := func(digest uint64) bool { return slices.Contains(old.SecretDigests, digest) }
	isNew := func(digest uint64) bool { return !had(digest) }
	same := func(found *pb.Finding) bool {
		if len(old.SecretDigests) == 0 {
			// The first release stored no digests.
			return found.Path == old.Path && found.Rule == old.Rule
		}
		// A dismissal covers the secrets that were there at the time, not one
		// that is added later.
		if settled && slices.ContainsFunc(found.SecretDigests, isNew) {
			return false
		}
		return slices.ContainsFunc(found.SecretDigests, had)
	}
	for _, near := range []func(*pb.Finding) bool{
		func(found *pb.Finding) bool { return found.Id == old.Id && found.LeftHead == old.LeftHead },
		func(found *pb.Finding) bool { return found.Path == old.Path && found.LeftHead == old.LeftHead },
		func(found *pb.Finding) bool { return found.Path == old.Path },
		func(*pb.Finding) bool { return true },
	} {
		if i := slices.IndexFunc(findings, func(found *pb.Finding) bool { return near(found) && same(found) }); i >= 0 {
			return i
		}
	}
	return -1
}

// foundAgain gives a new finding the id of the earlier finding of the same
// secret.
func foundAgain(old, found *pb.Finding) *pb.Finding {
	found.Id, found.Inline = old.Id, old.Inline && !found.LeftHead
	if !found.LeftHead && !old.LeftHead && !old.Excused {
		// Keep the old text, because a model's finding on the same line may
		// have been merged into it.
		found.Body, found.Severity, found.FailingPath = old.Body, old.Severity, old.FailingPath
	}
	return found
}

// notFoundAgain returns a finding for those of old's secrets that this scan has
// not reported, or nil if it reported them all.
func (s *scanner) notFoundAgain(old *pb.Finding, reported digests, lastHead string) *pb.Finding {
	if reported.hasAll(old.SecretDigests) {
		return nil
	}
	carried := proto.CloneOf(old)
	carried.SecretDigests = slices.DeleteFunc(carried.SecretDigests, func(d uint64) bool { return reported[d] })
	isUnread := slices.Contains(s.tooLarge, old.Path) || s.undecoded[old.Path]
	if old.FixedIn == "" && (isUnread || s.inHead.hasAll(carried.SecretDigests)) {
		carried.Inline, carried.OffDiff = false, true
		return carried
	}
	carried.Commit = cmp.Or(old.Commit, lastHead)
	markLeftHead(carried)
	return carried
}

// unusedID returns id, hashed again as often as it takes to be unused.
func unusedID(id string, used map[string]bool) string {
	for used[id] {
		id = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))[:len(id)]
	}
	return id
}
