package records

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// Proof is one proof's progress.
func (s *Store) Proof(job *pb.ProofJob) Result[*pb.ProofRecord] {
	if issue := job.GetIssue(); issue != nil {
		return Result[*pb.ProofRecord]{s, job.GetRepositoryId(), fmt.Sprintf("%d.proof.%d", issue.GetNumber(), issue.GetCommentId())}
	}
	return jobResult[*pb.ProofRecord](s, job.GetReview(), fmt.Sprintf("proof.%s.%d", nameKey(job.GetFindingId()), job.GetRequest()))
}

// WhileProving runs work on a proof for as long as its review is current and the gate is open. For an issue's proof,
// the pull request is the record's stand-in for one. Work may change the record, which is then stored unless it gives an error.
func (s *Store) WhileProving(ctx context.Context, gate Gate, job *pb.ProofJob, work func(context.Context, *pb.ProofRecord, *pb.Pull) error) (*pb.ProofRecord, error) {
	record, read, err := s.Proof(job).Load(ctx)
	if err != nil || record == nil {
		return nil, err
	}
	var stored *pb.ProofRecord
	step := func(ctx context.Context, pull *pb.Pull) error {
		before := proto.CloneOf(record)
		err := work(ctx, record, pull)
		if err == nil && !proto.Equal(before, record) {
			_, err = s.Proof(job).Swap(ctx, record, read)
		}
		if err == nil {
			stored = record
		}
		return err
	}
	if job.GetIssue() != nil {
		report := proto.CloneOf(record.GetReport())
		report.Topics = job.GetIssue().GetTopics()
		err = s.whileWanted(ctx, gate, step, func(context.Context) (*pb.Pull, error) { return proto.CloneOf(report), nil })
	} else {
		err = s.WhileCurrent(ctx, gate, job.GetReview(), (*pb.Pull).GetReview, step)
	}
	return stored, err
}

// AdmitProof counts a finding against its pull request's budget of proofs, once.
func (s *Store) AdmitProof(ctx context.Context, job *pb.Job, findingID string, most int) (admitted bool, err error) {
	err = update(ctx, s.pulls, pullKey(job)+".proofs", func(allowance *pb.ProofAllowance) error {
		if admitted = slices.Contains(allowance.GetFindingIds(), findingID); !admitted && len(allowance.GetFindingIds()) < most {
			admitted, allowance.FindingIds = true, append(allowance.FindingIds, findingID)
		}
		return nil
	})
	return admitted, err
}

// AskForProof notes a maintainer's comment. Comments' ids rise, so an older one never replaces a newer.
func (s *Store) AskForProof(ctx context.Context, job *pb.Job, findingID string, commentID int64) error {
	return update(ctx, s.pulls, pullKey(job)+".feedback", func(feedback *pb.Feedback) error {
		if feedback.ProofRequests == nil {
			feedback.ProofRequests = map[string]int64{}
		}
		feedback.ProofRequests[findingID] = max(feedback.ProofRequests[findingID], commentID)
		return nil
	})
}
