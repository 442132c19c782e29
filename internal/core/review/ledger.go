package review

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/finding"
)

const (
	dropRepeat = "it repeats an earlier finding"
	// sameSpot is how far a model may move its anchor for one problem between two readings.
	sameSpot = 3
)

// ledger reconciles this review's findings with the earlier ones, so that each problem keeps one identity.
type ledger struct {
	input   *pb.ReviewInput
	recheck *pb.AgentResult
	// confirmed holds, for an earlier finding that was found again, how it reads now.
	confirmed map[*pb.EarlierFinding]*pb.Finding
	// adrift holds the carried findings that are not known to be on an added line.
	adrift map[*pb.Finding]bool
}

func newLedger(input *pb.ReviewInput, recheck *pb.AgentResult) *ledger {
	return &ledger{input, recheck, map[*pb.EarlierFinding]*pb.Finding{}, map[*pb.Finding]bool{}}
}

// withoutRepeats returns the findings that are new, each with an id that no earlier one has.
func (l *ledger) withoutRepeats(review *pb.Review, findings []*pb.Finding) (fresh []*pb.Finding) {
	used := map[string]bool{}
	for _, earlier := range l.input.Earlier {
		used[earlier.Finding.Id] = true
	}
	for _, found := range findings {
		earlier := l.repeated(found)
		if earlier == nil {
			for used[found.Id] {
				found.Id = fmt.Sprintf("%x", sha256.Sum256([]byte(found.Id)))[:len(found.Id)]
			}
			fresh = append(fresh, found)
			continue
		}
		if found.Rule == "" {
			review.Dropped = append(review.Dropped, &pb.DroppedFinding{Finding: found, Reason: dropRepeat})
		}
		if l.confirmed[earlier] == nil && found.Rule == earlier.Finding.Rule {
			l.confirmed[earlier] = found
		}
	}
	return fresh
}

// repeated prefers a finding on the very line to one that is merely near or alike.
func (l *ledger) repeated(found *pb.Finding) *pb.EarlierFinding {
	for _, matches := range []func(*pb.EarlierFinding, *pb.Finding) bool{l.onItsLine, l.onItsCode, l.nearby} {
		for _, earlier := range l.input.Earlier {
			old := earlier.Finding
			// A scanner reports each secret once, and a model's remark never stands in for that.
			if old.Path != found.Path || found.Rule != "" && (old.Rule != found.Rule || l.confirmed[earlier] != nil) {
				continue
			}
			if matches(earlier, found) {
				return earlier
			}
		}
	}
	return nil
}

func (l *ledger) onItsLine(earlier *pb.EarlierFinding, found *pb.Finding) bool {
	return earlier.Fate == pb.Fate_FATE_KEPT && earlier.Finding.Line == found.Line && !isAnotherProblem(earlier.Finding, found)
}

// onItsCode matches where the line cannot be followed, as in a file that only the scanner reads.
func (l *ledger) onItsCode(earlier *pb.EarlierFinding, found *pb.Finding) bool {
	return earlier.Fate != pb.Fate_FATE_KEPT && squeeze(earlier.Finding.Evidence) == squeeze(found.Evidence) &&
		!isAnotherProblem(earlier.Finding, found)
}

func (l *ledger) nearby(earlier *pb.EarlierFinding, found *pb.Finding) bool {
	old := earlier.Finding
	similar := finding.Similar(old.Title, found.Title)
	switch earlier.Fate {
	case pb.Fate_FATE_EDITED:
		fixed := old.FixedIn != "" || l.recheck.GetFixed()[old.Id]
		return earlier.FirstLine <= found.Line && found.Line <= earlier.LastLine && (similar || old.Agent == found.Agent && old.Rule == "" && !fixed)
	case pb.Fate_FATE_KEPT:
		// New code beside an old problem may well have the same kind of problem.
		return found.Rule == "" && old.Rule == "" && old.FixedIn == "" && max(old.Line-found.Line, found.Line-old.Line) <= sameSpot &&
			(similar || old.Agent == found.Agent) && l.wasSeen(found)
	}
	return false
}

// isAnotherProblem keeps a dismissed quibble from silencing something graver on its line.
func isAnotherProblem(old, found *pb.Finding) bool {
	if old.Rule != "" && found.Rule == "" {
		return !aboutSecret.MatchString(found.Title)
	}
	return old.Agent != found.Agent && found.Severity > old.Severity && !finding.Similar(old.Title, found.Title)
}

func (l *ledger) wasSeen(found *pb.Finding) bool {
	line := addedLine(l.input, found.Path, found.Line)
	return line.GetSeen()
}

func addedLine(input *pb.ReviewInput, path string, number int32) *pb.ReviewLine {
	for _, file := range input.Files {
		if file.Path != path {
			continue
		}
		for _, hunk := range file.Hunks {
			if i := slices.IndexFunc(hunk.Lines, func(line *pb.ReviewLine) bool { return line.Old == 0 && line.New == number }); i >= 0 {
				return hunk.Lines[i]
			}
		}
	}
	return nil
}

// carryOver adds each earlier finding to the review, as standing or as fixed.
func (l *ledger) carryOver(review *pb.Review) {
	for _, earlier := range l.input.Earlier {
		carried := proto.CloneOf(earlier.Finding)
		again := l.confirmed[earlier]
		switch {
		case again != nil && (carried.FixedIn != "" || earlier.Fate != pb.Fate_FATE_KEPT):
			carried = proto.CloneOf(again)
			// Only a test that showed the fault is run again. Any other said nothing of this code.
			if carried.Id = earlier.Finding.Id; earlier.Finding.Proof.GetStatus() == pb.ProofStatus_PROOF_STATUS_REPRODUCED {
				carried.Proof = proto.CloneOf(earlier.Finding.Proof)
			}
		case again != nil:
		case carried.FixedIn != "":
		case l.isFixed(earlier):
			carried.FixedIn = l.input.HeadSha
		default:
			// A claim about the build was one about another commit.
			l.adrift[carried] = earlier.Fate != pb.Fate_FATE_KEPT || carried.ClaimsBuildFailure
			if line := addedLine(l.input, carried.Path, carried.Line); earlier.Fate == pb.Fate_FATE_EDITED && line != nil {
				carried.Evidence = evidenceOf(line)
			}
		}
		if carried.FixedIn != "" {
			review.Fixed = append(review.Fixed, carried)
		} else {
			review.Findings = append(review.Findings, carried)
		}
	}
}

// isFixed judges a finding that nobody reported again.
func (l *ledger) isFixed(earlier *pb.EarlierFinding) bool {
	fixed, judged := l.recheck.GetFixed()[earlier.Finding.Id]
	state := l.recheck.GetStatus().GetState()
	switch {
	case earlier.Finding.Rule != "":
		// The scanner reads every added line on every push, bar those that the settings exclude.
		return !slices.ContainsFunc(l.input.Files, func(file *pb.ReviewFile) bool {
			return file.Path == earlier.Finding.Path && (file.SkipReason == reasonExcluded || file.SkipReason == reasonTooLarge)
		})
	case judged:
		return fixed
	case earlier.Fate == pb.Fate_FATE_EDITED:
		return state == pb.AgentState_AGENT_STATE_DONE || state == pb.AgentState_AGENT_STATE_SKIPPED
	}
	return earlier.Fate == pb.Fate_FATE_GONE
}

func (l *ledger) canAnchor(found *pb.Finding) bool { return !l.adrift[found] }
