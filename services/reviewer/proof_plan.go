package reviewer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// proofPlan starts one review's proofs, and collects those that have ended.
type proofPlan struct {
	*Reviewer
	job      *pb.Job
	head     string
	chosen   settings.Proofs
	verdict  *pb.VerdictRecord
	feedback *pb.Feedback
}

// addProofs gives the next record the proofs that have ended, and says there whether others are to come.
func (r *Reviewer) addProofs(ctx context.Context, job *pb.Job, pr *pb.Pull, previous, next *pb.ReviewRecord) error {
	resolved, settingsErr := settings.Decode(pr.GetSettings())
	verdict, _, verdictErr := r.Results.Verdict(pull.TestsJob(pr)).Load(ctx)
	feedback, feedbackErr := r.Findings.Feedback(ctx, job)
	if err := errors.Join(settingsErr, verdictErr, feedbackErr); err != nil {
		return err
	}
	plan := proofPlan{r, job, pr.GetHeadSha(), resolved.Proofs, verdict, feedback}
	review := next.GetReview()
	for _, finding := range slices.Concat(review.GetFindings(), review.GetFixed()) {
		if first := plan.wanted(finding); first != nil && next.GetComplete() {
			ended, err := plan.follow(ctx, finding, first, review.GetUsage())
			if next.Proving = next.GetProving() || !ended; err != nil {
				return err
			}
		}
	}
	prove.Apply(review, plan.head, plan.chosen)
	if plan.chosen.Mode == "only" && next.GetReady() && (next.GetProving() || !next.GetComplete()) {
		next.InlineAfter = cmp.Or(previous.GetInlineAfter(), timestamppb.New(time.Now().Add(r.ProofDeadline)))
	}
	return nil
}

// wanted gives the record that a finding's proof would start from, or nil if it needs none.
func (p proofPlan) wanted(finding *pb.Finding) *pb.ProofRecord {
	earlier, asked := finding.GetProof(), p.feedback.GetProofRequests()[finding.GetId()]
	_, settled := p.feedback.GetSettled()[finding.GetId()]
	switch {
	case p.chosen.Mode == "off" || settled:
	case asked > earlier.GetRequest() && finding.GetFixedIn() == "":
		return &pb.ProofRecord{Finding: finding, Proof: &pb.Proof{Request: asked}}
	case earlier.GetStatus() == pb.ProofStatus_PROOF_STATUS_REPRODUCED:
		// Only the test's own word ends it: a push may have cut off the run that would have overruled the model.
		if stands := finding.GetFixedIn() == "" || finding.GetFixedIn() == p.head ||
			!earlier.GetPassesNow(); stands &&
			cmp.Or(earlier.GetRerunSha(), earlier.GetHeadSha()) != p.head {
			return &pb.ProofRecord{Step: pb.ProofRecord_STEP_RERUN, Proof: earlier}
		}
	case earlier.GetTries() == 0 && prove.Serious(finding):
		return &pb.ProofRecord{Finding: finding, Proof: &pb.Proof{}}
	}
	return nil
}

// follow waits for the verdict before it starts a proof: that shows that there is a sandbox, and that the code may run.
func (p proofPlan) follow(
	ctx context.Context, finding *pb.Finding, first *pb.ProofRecord, usage *pb.Usage,
) (ended bool, err error) {
	job := &pb.ProofJob{
		RepositoryId: p.job.GetRepositoryId(),
		Review:       p.job,
		FindingId:    finding.GetId(),
		Request:      first.GetProof().GetRequest(),
	}
	record, _, err := p.Results.Proof(job).Load(ctx)
	if err != nil || record == nil && (p.verdict == nil || p.verdict.GetProvisional()) {
		return false, err
	}
	if record == nil {
		if refusal, err := p.refusal(ctx, finding, first); err != nil || refusal != "" {
			if first.GetStep() == pb.ProofRecord_STEP_WRITE {
				finding.Proof = &pb.Proof{Reason: refusal, Request: job.GetRequest()}
			}
			return true, err
		}
		if _, err := p.Results.Proof(job).Swap(ctx, first, 0); err != nil {
			return false, err
		}
		record = first
	}
	if record.GetStep() != pb.ProofRecord_STEP_ENDED {
		return false, p.Queue.AdvanceProof(ctx, job, record)
	}
	finding.Proof = record.GetProof()
	model.AddUsage(usage, record.GetUsage())
	return true, nil
}

func (p proofPlan) refusal(ctx context.Context, finding *pb.Finding, first *pb.ProofRecord) (string, error) {
	if !prove.CanRun(p.verdict.GetVerdict()) {
		return prove.NoSandbox, nil
	}
	if first.GetStep() == pb.ProofRecord_STEP_RERUN || first.GetProof().GetRequest() != 0 {
		return "", nil
	}
	if admitted, err := p.Findings.AdmitProof(
		ctx,
		p.job,
		finding.GetId(),
		p.chosen.MaxPerPull,
	); err != nil ||
		!admitted {
		return prove.OverBudget, err
	}
	return "", nil
}

// awaitsProofs reports whether a complete review may still change.
func (r *Reviewer) awaitsProofs(ctx context.Context, job *pb.Job, record *pb.ReviewRecord) (bool, error) {
	feedback, err := r.Findings.Feedback(ctx, job)
	return record.GetProving() || slices.ContainsFunc(record.GetReview().GetFindings(), func(finding *pb.Finding) bool {
		return feedback.GetProofRequests()[finding.GetId()] > finding.GetProof().GetRequest()
	}), err
}
