// Package prove has a model write a test of a claim, runs it in the sandbox, and says what that showed.
//
// A Plan says which findings get a proof. A proof then goes in steps, and Next says which step follows.
// WriteStep needs a model and no sandbox, and Runner.Step the reverse, so that different workers can do them.
// Review does it all in one process. Nothing here bears on the verdict.
package prove

import (
	"context"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// Review proves a review's serious findings in one process, and changes the review by what that shows.
// It takes the same steps as the workers do, but tries none again after an error.
func Review(
	ctx context.Context, m model.Model, runner Runner, rules reader.Rules, review *pb.Review, chosen settings.Proofs,
	verdict *pb.Verdict, progress func(*pb.Finding),
) {
	if m == nil {
		return
	}
	change := runner.Request.Change
	plan := Plan{Head: change.Head, Settings: chosen, Verdict: &pb.VerdictRecord{Verdict: verdict}}
	allowance := &pb.ProofAllowance{}
	for _, finding := range review.GetFindings() {
		wanted := plan.Wanted(finding)
		if wanted == nil {
			continue
		}
		record := plan.Admit(wanted, allowance)
		if !HasEnded(record) {
			progress(finding)
		}
		for !HasEnded(record) {
			if NeedsSandbox(record) {
				record = Next(record, runner.Step(ctx, record))
			} else {
				record = Next(record, WriteStep(ctx, m, Claim{Change: change, Rules: rules}, record))
			}
		}
		Collect(review, finding, record)
	}
	plan.Apply(review)
}
