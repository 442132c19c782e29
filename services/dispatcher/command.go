package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/command"
	"github.com/assaybot/assay/internal/core/conversation"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/report"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

// Every command gets one of these reactions.
const (
	obeyed  = "+1"
	refused = "confused"
)

func done(text string) *pb.Reply    { return &pb.Reply{Reaction: obeyed, Body: text} }
func notDone(text string) *pb.Reply { return &pb.Reply{Reaction: refused, Body: text} }

// obey acts first and stores the reply after, so every action must be safe to repeat.
func (r *remark) obey(ctx context.Context, given command.Command) error {
	record := r.Replies.To(r.target)
	answered, err := record.Exists(ctx)
	if err != nil {
		return err
	}
	if !answered {
		reply, err := r.authorise(ctx, given)
		if err != nil || reply == nil {
			return err
		}
		if _, err := record.Swap(ctx, reply, 0); err != nil {
			return err
		}
	}
	return queue.Reply.Publish(ctx, r.Queue, r.target)
}

// authorise gives no reply to an outsider who has had their share, so that nobody can make Assay flood a thread.
func (r *remark) authorise(ctx context.Context, given command.Command) (*pb.Reply, error) {
	if r.maintainer {
		return r.run(ctx, given)
	}
	var ruling conversation.Ruling
	err := r.Replies.UpdateCommandAllowance(ctx, r.target.GetRepository().GetId(), r.Author, func(a *pb.Allowance) {
		ruling = conversation.AdmitPerson(a, r.target, conversation.OutsiderCommandsPerDay, time.Now())
	})
	if err != nil || ruling != conversation.Admitted {
		return nil, err
	}
	if given.Name == command.Help {
		return done(helpText), nil
	}
	return notDone(""), nil
}

func (r *remark) run(ctx context.Context, given command.Command) (*pb.Reply, error) {
	repositoryID := r.target.GetRepository().GetId()
	switch given.Name {
	case command.Help:
		return done(helpText), nil
	case command.Unknown:
		return notDone("That is not a command.\n\n" + helpText), nil
	case command.Remember:
		if given.Argument == "" {
			return notDone("Say what to remember: `/assay remember TEXT`."), nil
		}
		return r.remember(ctx, given.Argument)
	case command.Forget:
		return r.forget(ctx, given.Argument)
	case command.Dismiss:
		return r.dismiss(ctx, given.Argument)
	case command.Prove:
		return r.prove(ctx, given.Argument)
	case command.Reproduce:
		return notDone("That is for issues. Here, reply `/assay prove` to a finding."), nil
	case command.Rules:
		rules, err := r.Rules.List(ctx, repositoryID)
		return done(rulesText(rules)), err
	case command.Stats:
		outcomes, err := r.Findings.Outcomes(ctx, repositoryID)
		return done(statsText(outcomes)), err
	}
	return r.order(ctx, given)
}

func (r *remark) order(ctx context.Context, given command.Command) (*pb.Reply, error) {
	kinds := map[command.Name]pull.OrderKind{
		command.Review: pull.OrderReview, command.FullReview: pull.OrderFullReview, command.Summary: pull.OrderSummary,
		command.Verify: pull.OrderVerify, command.Pause: pull.OrderPause, command.Resume: pull.OrderResume,
	}
	order := pull.Order{
		ID: fmt.Sprint(r.target.GetKind(), r.ID), Kind: kinds[given.Name], Argument: given.Argument,
		GivenAt: r.CreatedAt, CommentID: r.ID,
	}
	record, err := r.applyOrder(ctx, r.event, order)
	if err != nil {
		return nil, err
	}
	if refusal := report.OrderRefusal(record, order); refusal != "" {
		return notDone(refusal), nil
	}
	return done(""), nil
}

func (r *remark) remember(ctx context.Context, text string) (*pb.Reply, error) {
	rule, err := r.Rules.Add(
		ctx, r.target.GetRepository().GetId(), feedback.Lesson{Text: text, Author: r.Author, SourceURL: r.URL},
	)
	if errors.Is(err, feedback.ErrRuleRefused) {
		return notDone("Sorry, " + err.Error() + "."), nil
	}
	return done(review.RuleKept(rule)), err
}

func (r *remark) forget(ctx context.Context, which string) (*pb.Reply, error) {
	repositoryID := r.target.GetRepository().GetId()
	rules, err := r.Rules.List(ctx, repositoryID)
	if err != nil {
		return nil, err
	}
	number, _ := strconv.ParseInt(strings.Trim(strings.TrimPrefix(strings.ToLower(which), "rule"), " #."), 10, 32)
	if matches := rulesHolding(rules, which); number == 0 && len(matches) == 1 {
		number = int64(matches[0].GetNumber())
	}
	known, err := r.Rules.Remove(ctx, repositoryID, int32(number))
	if !known {
		return notDone("Say which rule, by its number: `/assay forget 2`.\n\n" + rulesText(rules)), err
	}
	return done(fmt.Sprintf("Rule %d is forgotten.", number)), err
}

func rulesHolding(rules []*pb.Rule, words string) (matches []*pb.Rule) {
	for _, rule := range rules {
		if words != "" && strings.Contains(strings.ToLower(rule.GetText()), strings.ToLower(words)) {
			matches = append(matches, rule)
		}
	}
	return matches
}
