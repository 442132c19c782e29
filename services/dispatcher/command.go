package dispatcher

import (
	"context"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/command"
	"github.com/assaybot/assay/internal/core/conversation"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/report"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// commandCall is one command or question while it is being dispatched. It implements command.Actions.
type commandCall struct {
	dispatcher *Dispatcher
	client     threadReader
	event      *pb.Event
	target     *pb.ReplyTarget

	thread  conversation.Thread
	request conversation.Request
	// fromMaintainer means that the post's author may write to the repository.
	fromMaintainer bool
}

func (c *commandCall) repositoryID() int64 { return c.target.GetRepository().GetId() }

// obey runs the command, stores its reply, and has the reporter post that. A later delivery of the same comment
// finds the stored reply, and does only the last step.
func (c *commandCall) obey(ctx context.Context) error {
	d := c.dispatcher
	replied, err := d.Replies.To(c.target).Exists(ctx)
	if err != nil {
		return fmt.Errorf("look for an earlier reply: %w", err)
	}
	if !replied {
		reply, err := c.run(ctx)
		if err != nil {
			return err
		}
		if reply == nil {
			return nil
		}
		if err := d.Replies.Add(ctx, c.target, reply); err != nil {
			return fmt.Errorf("store the reply: %w", err)
		}
	}
	return queue.Reply.Publish(ctx, d.Queue, c.target)
}

// run returns no reply for a question, or for an outsider who is over the cap on commands.
func (c *commandCall) run(ctx context.Context) (*pb.Reply, error) {
	post := c.request.Post
	// Questions have caps of their own.
	if !c.fromMaintainer && !c.request.IsQuestion() {
		var ruling conversation.Ruling
		admit := func(allowance *pb.Allowance) {
			ruling = conversation.AdmitPerson(allowance, c.target, conversation.OutsiderCommandsPerDay, time.Now())
		}
		if err := c.dispatcher.Replies.UpdateCommandAllowance(ctx, c.repositoryID(), post.Author, admit); err != nil {
			return nil, fmt.Errorf("count the command: %w", err)
		}
		if ruling != conversation.Admitted {
			return nil, nil
		}
	}
	return command.Run(ctx, command.Call{
		Given:          c.request.Command,
		Actions:        c,
		Kind:           c.thread.Kind,
		FromMaintainer: c.fromMaintainer,
		FindingID:      c.thread.FindingID(),
		Author:         post.Author,
		URL:            post.URL,
	})
}

// Settings come from a pull request's base branch, and in any other thread from the default branch.
func (c *commandCall) Settings(ctx context.Context) (settings.Resolved, error) {
	return c.dispatcher.resolve(ctx, settings.Request{
		Repository:    c.target.GetRepository(),
		Branch:        c.thread.BaseBranch,
		DefaultBranch: c.thread.DefaultBranch,
	})
}

func (c *commandCall) Order(ctx context.Context, kind pull.OrderKind, argument string) (string, error) {
	post := c.request.Post
	order := pull.Order{
		ID:        fmt.Sprint(c.target.GetKind(), post.ID),
		Kind:      kind,
		Argument:  argument,
		GivenAt:   post.CreatedAt,
		CommentID: post.ID,
	}
	record, err := c.dispatcher.applyOrder(ctx, c.event, order)
	if err != nil {
		return "", err
	}
	return report.OrderRefusal(record, order), nil
}

func (c *commandCall) Rules(ctx context.Context) ([]*pb.Rule, error) {
	return c.dispatcher.Rules.List(ctx, c.repositoryID())
}

func (c *commandCall) AddRule(ctx context.Context, lesson feedback.Lesson) (*pb.Rule, error) {
	return c.dispatcher.Rules.Add(ctx, c.repositoryID(), lesson)
}

func (c *commandCall) RemoveRule(ctx context.Context, number int32) (bool, error) {
	return c.dispatcher.Rules.Remove(ctx, c.repositoryID(), number)
}

func (c *commandCall) Outcomes(ctx context.Context) (*pb.Outcomes, error) {
	return c.dispatcher.Findings.Outcomes(ctx, c.repositoryID())
}

func (c *commandCall) History(ctx context.Context) (*pb.History, error) {
	return c.dispatcher.Findings.History(ctx, pullOf(c.event))
}

func (c *commandCall) Dismiss(ctx context.Context, findingID string) error {
	job := pullOf(c.event)
	err := c.dispatcher.Findings.UpdateFeedback(ctx, job, func(record *pb.Feedback) {
		feedback.Settle(record, findingID, pb.Settlement_SETTLEMENT_DISMISSED, c.request.Post.Author)
	})
	if err != nil {
		return err
	}
	return queue.Report.Publish(ctx, c.dispatcher.Queue, job)
}
