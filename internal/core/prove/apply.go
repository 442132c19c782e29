package prove

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// ranks puts reproduced findings first, and those that a test spoke against last.
var ranks = map[pb.ProofStatus]int{
	pb.ProofStatus_PROOF_STATUS_REPRODUCED:     -1,
	pb.ProofStatus_PROOF_STATUS_NOT_REPRODUCED: 1,
}

// Apply changes a review by what its findings' proofs showed: which are fixed, which stand inline, and their order.
func (p Plan) Apply(review *pb.Review) {
	all := slices.Concat(review.GetFindings(), review.GetFixed())
	review.Findings, review.Fixed = nil, nil
	for _, finding := range all {
		p.applyRerun(finding)
		if finding.GetFixedIn() != "" {
			review.Fixed = append(review.Fixed, finding)
			continue
		}
		p.applyStatus(finding)
		applyFixStatus(finding)
		review.Findings = append(review.Findings, finding)
	}
	slices.SortStableFunc(review.Findings, func(a, b *pb.Finding) int {
		return ranks[a.GetProof().GetStatus()] - ranks[b.GetProof().GetStatus()]
	})
}

// applyRerun lets a test that ran again on this head decide whether its finding is fixed. It overrules the model.
func (p Plan) applyRerun(finding *pb.Finding) {
	proof := finding.GetProof()
	switch {
	case proof.GetRerunSha() != p.Head:
	case proof.GetPassesNow():
		finding.FixedIn = cmp.Or(finding.GetFixedIn(), p.Head)
	case finding.GetFixedIn() != "":
		finding.FixedIn = ""
		finding.Inline = false
	}
}

// applyStatus demotes a finding that was not reproduced.
func (p Plan) applyStatus(finding *pb.Finding) {
	status := finding.GetProof().GetStatus()
	if status == pb.ProofStatus_PROOF_STATUS_NOT_REPRODUCED {
		finding.Severity = pb.Severity_SEVERITY_MINOR
		finding.Inline = false
	}
	needsProof := p.Settings.Mode == modeOnly && finding.GetRule() == ""
	if needsProof && status != pb.ProofStatus_PROOF_STATUS_REPRODUCED {
		finding.Inline = false
	}
}

// applyFixStatus removes a suggestion that failed, or in whose place another fix was tested.
func applyFixStatus(finding *pb.Finding) {
	switch finding.GetProof().GetFixStatus() {
	case pb.FixStatus_FIX_STATUS_UNSPECIFIED:
	case pb.FixStatus_FIX_STATUS_TESTED:
		if !IsSuggested(finding) {
			finding.Suggestion = nil
		}
	default:
		if IsSuggested(finding) {
			finding.Suggestion = nil
		}
	}
}

// IsSuggested reports whether the fix that the proof ran is the finding's own suggestion.
func IsSuggested(finding *pb.Finding) bool {
	return finding.GetSuggestion() != nil && proto.Equal(finding.GetSuggestion(), finding.GetProof().GetFix())
}
