package records

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/pb"
)

// Proof is one proof's progress.
func (s Results) Proof(job *pb.ProofJob) Result[*pb.ProofRecord] {
	if issue := job.GetIssue(); issue != nil {
		return Result[*pb.ProofRecord]{
			s.buckets, job.GetRepositoryId(), fmt.Sprintf("%d.proof.%d", issue.GetNumber(), issue.GetCommentId()),
		}
	}
	return jobResult[*pb.ProofRecord](
		s.buckets, job.GetReview(), fmt.Sprintf("proof.%s.%d", nameKey(job.GetFindingId()), job.GetRequest()),
	)
}

// WhileProving runs work on a proof for as long as its review is current and the gate is open. For an issue's proof,
// the pull request is the record's stand-in for one. Work may change the record, which is then stored unless it gives
// an error.
func (s Results) WhileProving(
	ctx context.Context,
	guard rollout.Guard,
	job *pb.ProofJob,
	work func(context.Context, *pb.ProofRecord, *pb.Pull) error,
) (*pb.ProofRecord, error) {
	record, read, err := s.Proof(job).Load(ctx)
	if err != nil || record == nil {
		return nil, err
	}
	var stored *pb.ProofRecord
	step := func(ctx context.Context, pr *pb.Pull) error {
		before := proto.CloneOf(record)
		err := work(ctx, record, pr)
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
		err = guard.WhileOn(ctx, report.GetRepository(), job.GetIssue().GetTopics(), func(ctx context.Context) error {
			return step(ctx, report)
		})
	} else {
		err = guard.WhileReviewing(ctx, job.GetReview(), step)
	}
	return stored, err
}
