package reviewer

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// part is one specialist, or the walkthrough's writer.
type part struct {
	*Reviewer
	name string
}

func ended(record *pb.PartRecord) bool {
	return record != nil && record.GetResult().GetStatus().GetState() != pb.AgentState_AGENT_STATE_WAITING
}

func (p part) run(ctx context.Context, job *pb.Job, pr *pb.Pull) error {
	stored := p.Results.ReviewPart(job, p.name)
	record, read, err := stored.Load(ctx)
	if err != nil {
		return err
	}

	if record == nil {
		record = &pb.PartRecord{Result: p.result(pb.AgentState_AGENT_STATE_WAITING, nil), StartedAt: timestamppb.Now()}
		if read, err = stored.Swap(ctx, record, 0); err != nil {
			return err
		}
	}
	if err := p.leaveLaneIfLast(ctx, job); err != nil {
		return err
	}
	if ended(record) {
		return queue.Aggregate.Publish(ctx, p.Queue, job)
	}
	input, err := p.loadInput(ctx, job)
	if err != nil {
		return err
	}
	result, err := review.RunPart(ctx, p.modelFor(pr), input, p.name)
	if _, outage := fault.AsOutage(err); outage && record.GetResult().GetStatus().GetCause() == "" {
		// Noted once, so that the summary can say what the review is waiting for.
		record.Result = p.result(pb.AgentState_AGENT_STATE_WAITING, err)
		return errors.Join(err, p.store(ctx, job, record, read))
	} else if err != nil {
		return err
	}
	p.logFailures(job, result)
	record.Result, record.EndedAt = result, timestamppb.Now()
	return p.store(ctx, job, record, read)
}

// leaveLaneIfLast counts a review as started once all its parts are, so that no part's queue grows long.
func (p part) leaveLaneIfLast(ctx context.Context, job *pb.Job) error {
	for _, name := range slices.Backward(review.Parts) {
		if started, err := p.Results.ReviewPart(job, name).Exists(ctx); err != nil || !started {
			return err
		}
	}
	return p.Queue.LeaveLane(ctx, queue.Prepare, job)
}

func (p part) fail(ctx context.Context, job *pb.Job, cause error) error {
	record, read, err := p.Results.ReviewPart(job, p.name).Load(ctx)
	if err != nil {
		return err
	}
	if !ended(record) {
		record = &pb.PartRecord{Result: p.result(pb.AgentState_AGENT_STATE_FAILED, cause)}
	}
	return p.store(ctx, job, record, read)
}

func (p part) store(ctx context.Context, job *pb.Job, record *pb.PartRecord, read records.Revision) error {
	if _, err := p.Results.ReviewPart(job, p.name).Swap(ctx, record, read); err != nil {
		return err
	}
	return queue.Aggregate.Publish(ctx, p.Queue, job)
}

func (p part) result(state pb.AgentState, cause error) *pb.AgentResult {
	return &pb.AgentResult{Status: statusOf(p.name, state, cause)}
}

// statusOf keeps a failure's details for the operator, and its kind for everyone. The cause may be nil.
func statusOf(name string, state pb.AgentState, cause error) *pb.AgentStatus {
	status := &pb.AgentStatus{Name: name, State: state}
	if cause != nil {
		status.Cause, status.PublicCause = secret.MaskError(cause), fault.Public(cause)
	}
	return status
}

// logFailures logs what no retry can cure. The queue never sees that as an error, so it would not.
func (p part) logFailures(job *pb.Job, result *pb.AgentResult) {
	causes := result.GetPrivateNotes()
	if result.GetStatus().GetState() == pb.AgentState_AGENT_STATE_FAILED {
		causes = append([]string{result.GetStatus().GetCause()}, causes...)
	}
	for _, cause := range causes {
		p.Log.Warn("a part of a review failed",
			zap.String("job", queue.JobID(job)), zap.String("part", p.name), zap.String("cause", cause))
	}
}
