package review

import (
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

// ledger reconciles the models' findings with their earlier ones, so that each problem keeps one identity.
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
	for _, found := range l.input.RuleFindings {
		used[found.Id] = true
	}
	for _, found := range findings {
		earlier := l.repeated(found)
		if earlier == nil {
			found.Id = unusedID(found.Id, used)
			fresh = append(fresh, found)
			continue
		}
		review.Dropped = append(review.Dropped, &pb.DroppedFinding{Finding: found, Reason: dropRepeat})
		if l.confirmed[earlier] == nil {
			l.confirmed[earlier] = found
		}
	}
	return fresh
}

// repeated prefers a finding on the very line to one that is merely near or alike.
func (l *ledger) repeated(found *pb.Finding) *pb.EarlierFinding {
	for _, matches := range []func(*pb.EarlierFinding, *pb.Finding) bool{l.onItsLine, l.onItsCode, l.nearby} {
		for _, earlier := range l.input.Earlier {
			if earlier.Finding.Path == found.Path && matches(earlier, found) {
				return earlier
			}
		}
	}
	return nil
}

func (l *ledger) onItsLine(earlier *pb.EarlierFinding, found *pb.Finding) bool {
	return earlier.Fate == pb.Fate_FATE_KEPT && earlier.Finding.Line == found.Line &&
		!isAnotherProblem(earlier.Finding, found)
}

// onItsCode matches where the line cannot be followed.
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
		return earlier.FirstLine <= found.Line && found.Line <= earlier.LastLine &&
			(similar || old.Agent == found.Agent && !fixed)
	case pb.Fate_FATE_KEPT:
		// New code beside an old problem may well have the same kind of problem.
		return old.FixedIn == "" && max(old.Line-found.Line, found.Line-old.Line) <= sameSpot &&
			(similar || old.Agent == found.Agent) && l.wasSeen(found)
	}
	return false
}

// isAnotherProblem keeps a dismissed quibble from silencing something graver on its line.
func isAnotherProblem(old, found *pb.Finding) bool {
	return old.Agent != found.Agent && found.Severity > old.Severity && !finding.Similar(old.Title, found.Title)
}

func (l *ledger) wasSeen(found *pb.Finding) bool {
	return accusedLine(l.input, found).GetSeen()
}

// accusedLine is the added or removed line that a finding quotes, or nil.
func accusedLine(input *pb.ReviewInput, found *pb.Finding) *pb.ReviewLine {
	accused := func(line *pb.ReviewLine) bool {
		if found.RemovedLine != 0 {
			return line.New == 0 && line.Old == found.RemovedLine
		}
		return line.Old == 0 && line.New == found.Line
	}
	for _, file := range input.Files {
		if file.Path != found.Path {
			continue
		}
		for _, hunk := range file.Hunks {
			if i := slices.IndexFunc(hunk.Lines, accused); i >= 0 {
				return hunk.Lines[i]
			}
		}
	}
	return nil
}

// carryOver adds each earlier finding to the review, as standing or as fixed.
// Only a judgement fixes one: code that is edited or gone may have taken its fault along.
func (l *ledger) carryOver(review *pb.Review) {
	for _, earlier := range l.input.Earlier {
		carried := proto.CloneOf(earlier.Finding)
		again := l.confirmed[earlier]
		fixed, judged := l.recheck.GetFixed()[carried.Id]
		carried.AwaitsJudgement = carried.AwaitsJudgement && !judged && again == nil
		switch {
		case again != nil && (carried.FixedIn != "" || earlier.Fate != pb.Fate_FATE_KEPT):
			carried = proto.CloneOf(again)
			// Only a test that showed the fault is run again. Any other said nothing of this code.
			if carried.Id = earlier.Finding.Id; earlier.Finding.Proof.GetStatus() == pb.ProofStatus_PROOF_STATUS_REPRODUCED {
				carried.Proof = proto.CloneOf(earlier.Finding.Proof)
			}
		case again != nil:
		case carried.FixedIn != "":
		case fixed:
			carried.FixedIn = l.input.HeadSha
		default:
			// A claim about the build was one about another commit.
			l.adrift[carried] = earlier.Fate != pb.Fate_FATE_KEPT || carried.ClaimsBuildFailure
			if line := accusedLine(l.input, carried); earlier.Fate == pb.Fate_FATE_EDITED && line != nil {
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

func (l *ledger) canAnchor(found *pb.Finding) bool {
	return !l.adrift[found] && !found.LeftHead && !found.OffDiff
}
