// Package prove has a model write a test of a claim, runs it in the sandbox, and says what that showed.
//
// Write needs a model and no sandbox, and Run the reverse, so that different workers can do them.
// Nothing here bears on the verdict.
package prove

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// maxTries is one test and two repairs.
const maxTries = 3

// The reasons for which no test is written.
const (
	OverBudget = "The pull request's budget of proofs is spent."
	NoSandbox  = "The project's tests could not run, so no test was written."
)

// Serious reports whether a finding is worth a proof that nobody asked for.
func Serious(finding *pb.Finding) bool {
	return finding.GetSeverity() >= pb.Severity_SEVERITY_MAJOR && (finding.GetAgent() == "logic" || finding.GetAgent() == "security") &&
		finding.GetRule() == "" && !finding.GetClaimsBuildFailure() &&
		!finding.GetPathQuoted() &&
		finding.GetFixedIn() == "" &&
		!finding.GetOnBase()
}

// CanRun reports whether a verdict shows that the project works in the sandbox.
func CanRun(verdict *pb.Verdict) bool {
	return slices.Contains(
		[]pb.Outcome{pb.Outcome_OUTCOME_PASSED, pb.Outcome_OUTCOME_FAILED, pb.Outcome_OUTCOME_NO_TESTS},
		verdict.GetOutcome(),
	)
}

// Failed is the proof that could not be made, with what it had so far.
func Failed(proof *pb.Proof, cause error) *pb.Proof {
	proof = cmp.Or(proof, &pb.Proof{})
	proof.Status, proof.NeedsRepair = pb.ProofStatus_PROOF_STATUS_UNPROVEN, false
	proof.Reason = "The proof could not be made: " + fault.Public(cause) + "."
	proof.PrivateCause = secret.MaskError(cause)
	return proof
}

// Review proves a review's serious findings in one process, and tries nothing again. It changes the review.
func Review(
	ctx context.Context, m model.Model, lab Lab, rules reader.Rules, review *pb.Review, chosen settings.Proofs,
	verdict *pb.Verdict, progress func(*pb.Finding),
) {
	if m == nil || chosen.Mode == "off" {
		return
	}
	left := chosen.MaxPerPull
	for _, finding := range review.GetFindings() {
		switch {
		case !Serious(finding):
		case !CanRun(verdict):
			finding.Proof = &pb.Proof{Reason: NoSandbox}
		case left == 0:
			finding.Proof = &pb.Proof{Reason: OverBudget}
		default:
			progress(finding)
			claim := Claim{Change: lab.Request.Change, Rules: rules, Finding: finding}
			finding.Proof = proveOne(ctx, m, lab, claim, review.GetUsage())
			left--
		}
	}
	Apply(review, lab.Request.Change.Head, chosen)
}

func proveOne(ctx context.Context, m model.Model, lab Lab, claim Claim, usage *pb.Usage) (proof *pb.Proof) {
	for {
		written, err := Write(ctx, m, claim, proof, usage)
		if err == nil && IsRunnable(written) {
			err = lab.Run(ctx, written)
		}
		if proof = written; err != nil {
			return Failed(proof, err)
		} else if !proof.GetNeedsRepair() {
			return proof
		}
	}
}

// Apply gives the findings' proofs their effect: the reproduced come first, those that were not are demoted,
// and a proof that was run again on this head decides whether its finding is fixed.
func Apply(review *pb.Review, head string, chosen settings.Proofs) {
	all := slices.Concat(review.GetFindings(), review.GetFixed())
	review.Findings, review.Fixed = nil, nil
	for _, finding := range all {
		proof := finding.GetProof()
		if proof.GetRerunSha() == head && proof.GetPassesNow() {
			finding.FixedIn = cmp.Or(finding.GetFixedIn(), head)
		} else if proof.GetRerunSha() == head && finding.GetFixedIn() != "" {
			finding.FixedIn, finding.Inline = "", false
		}
		if finding.GetFixedIn() != "" {
			review.Fixed = append(review.Fixed, finding)
			continue
		}
		if proof.GetStatus() == pb.ProofStatus_PROOF_STATUS_NOT_REPRODUCED {
			finding.Severity, finding.Inline = pb.Severity_SEVERITY_MINOR, false
		}
		if chosen.Mode == "only" && finding.GetRule() == "" &&
			proof.GetStatus() != pb.ProofStatus_PROOF_STATUS_REPRODUCED {
			finding.Inline = false
		}
		// A suggestion goes if it failed, or if another fix is tested in its place.
		if status := proof.GetFixStatus(); status != pb.FixStatus_FIX_STATUS_UNSPECIFIED &&
			(status == pb.FixStatus_FIX_STATUS_TESTED) != IsSuggested(finding) {
			finding.Suggestion = nil
		}
		review.Findings = append(review.Findings, finding)
	}
	rank := map[pb.ProofStatus]int{
		pb.ProofStatus_PROOF_STATUS_REPRODUCED: -1, pb.ProofStatus_PROOF_STATUS_NOT_REPRODUCED: 1,
	}
	slices.SortStableFunc(
		review.Findings,
		func(a, b *pb.Finding) int { return rank[a.GetProof().GetStatus()] - rank[b.GetProof().GetStatus()] },
	)
}

// IsSuggested reports whether the fix that the proof ran is the finding's own suggestion.
func IsSuggested(finding *pb.Finding) bool {
	return finding.GetSuggestion() != nil && proto.Equal(finding.GetSuggestion(), finding.GetProof().GetFix())
}
