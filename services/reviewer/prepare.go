package reviewer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// prepare stores the input once, and fans out.
func (r *Reviewer) prepare(ctx context.Context, job *pb.Job, pr *pb.Pull) error {
	if wait := time.Until(pr.GetReview().GetNotBefore().AsTime()); wait > 0 {
		return fault.Wait("more pushes", wait)
	}
	if isHeld(pr) {
		return r.scanOnly(ctx, job, pr)
	}
	stored := r.Results.ReviewInput(job)
	prepared, err := stored.Exists(ctx)
	if err != nil {
		return err
	}
	if !prepared {
		input, err := r.readChange(ctx, job, pr)
		if _, outage := fault.AsOutage(err); outage {
			return errors.Join(err, r.reportUnread(ctx, job, pb.AgentState_AGENT_STATE_WAITING, err))
		} else if err != nil {
			return err
		}
		if _, err := stored.Swap(ctx, input, 0); err != nil {
			return err
		}
	}
	for _, name := range review.Parts {
		if err := queue.ReviewPart(name).PublishOnce(ctx, r.Queue, queue.JobID(job), job); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reviewer) readChange(ctx context.Context, job *pb.Job, pr *pb.Pull) (*pb.ReviewInput, error) {
	request, err := r.recall(ctx, pr)
	if err != nil {
		return nil, err
	}
	change, release, err := r.Source.OpenPull(ctx, pr)
	if err != nil {
		return nil, err
	}
	defer release()
	request.Change = change
	if !isHeld(pr) {
		request.Context = r.Context(pr.GetRepository().GetId())
	}
	input, err := review.Prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	hadSecrets := slices.ContainsFunc(request.History.GetFindings(), review.IsSecret)
	if !hadSecrets && len(input.GetRuleFindings()) == 0 {
		return input, nil
	}
	return input, r.rememberSecrets(ctx, job, input)
}

// recall gathers all that the records know for a review.
func (r *Reviewer) recall(ctx context.Context, pr *pb.Pull) (review.Request, error) {
	job := pull.JobOf(pr)
	resolved, settingsErr := settings.Decode(pr.GetSettings())
	if isHeld(pr) {
		settingsErr = nil // The secret scan goes on with the defaults.
	}
	history, historyErr := r.Findings.History(ctx, job)
	feedback, feedbackErr := r.Findings.Feedback(ctx, job)
	rules, rulesErr := r.Rules.List(ctx, job.GetRepositoryId())
	ordered := pr.GetOrders().GetReviewSha() == pr.GetHeadSha()
	request := review.Request{
		Title: pr.GetTitle(), Description: pr.GetDescription(), Issues: pr.GetIssues(),
		Settings: resolved, Budget: r.Budget, HeldBecause: pr.GetReview().GetHeldBecause(),
		History: history, Settled: slices.Sorted(maps.Keys(feedback.GetSettled())),
		Full: ordered && pr.GetOrders().GetFull(), Redescribe: ordered && pr.GetOrders().GetRedescribe(),
	}
	for _, rule := range rules {
		request.Rules = append(request.Rules, rule.GetText())
	}
	return request, errors.Join(settingsErr, historyErr, feedbackErr, rulesErr)
}

func (r *Reviewer) failWhole(ctx context.Context, job *pb.Job, cause error) error {
	return r.reportUnread(ctx, job, pb.AgentState_AGENT_STATE_FAILED, cause)
}

// reportUnread makes the summary say why no specialist has read the change.
func (r *Reviewer) reportUnread(ctx context.Context, job *pb.Job, state pb.AgentState, cause error) error {
	stored := r.Results.Review(job)
	previous, read, err := stored.Load(ctx)
	if err != nil {
		return err
	}
	if !previous.GetReady() {
		failed := state == pb.AgentState_AGENT_STATE_FAILED
		record := &pb.ReviewRecord{Review: &pb.Review{}, Ready: failed, Complete: failed}
		for _, name := range review.Specialists {
			record.Review.Agents = append(record.Review.Agents, statusOf(name, state, cause))
		}
		if _, err := stored.Swap(ctx, record, read); err != nil {
			return err
		}
	}
	return queue.Report.Publish(ctx, r.Queue, job)
}

func (r *Reviewer) loadInput(ctx context.Context, job *pb.Job) (*pb.ReviewInput, error) {
	input, _, err := r.Results.ReviewInput(job).Load(ctx)
	if err == nil && input == nil {
		err = fault.Plain("the prepared change has expired")
	}
	return input, err
}
