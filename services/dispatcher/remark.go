package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/command"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// remark is a person's comment on a pull request, as GitHub has it now.
type remark struct {
	*Dispatcher
	github.Remark
	event  *pb.Event
	target *pb.ReplyTarget
	// finding is the id of the one in whose thread it stands.
	finding string
	// maintainer means that its author may write to the repository.
	maintainer bool
}

func targetOf(event *pb.Event) *pb.ReplyTarget {
	kind := pb.ThreadKind_THREAD_KIND_REVIEW_THREAD
	if event.GetOnPullRequest() {
		kind = pb.ThreadKind_THREAD_KIND_PULL_REQUEST
	}
	return &pb.ReplyTarget{
		Repository: event.GetRepository(),
		Number:     event.GetNumber(),
		Kind:       kind,
		CommentId:  event.GetCommentId(),
		Shadow:     event.GetShadow(),
		Topics:     event.GetTopics(),
	}
}

// onRemark obeys a command, or passes a question on to the responder.
func (d *Dispatcher) onRemark(ctx context.Context, event *pb.Event) error {
	if event.GetAction() != "created" || event.GetSenderIsBot() {
		return nil
	}
	if !event.GetMayAddressAssay() {
		if inThread, err := d.mayBeOnFinding(ctx, event); err != nil || !inThread || event.GetInReplyTo() == 0 {
			return err
		}
	}
	client := d.GitHub.Repo(github.RepoOf(event.GetRepository()), github.PriorityPerson)
	remarks, err := client.Remarks(ctx, targetOf(event))
	if err != nil {
		return awaitComment(event, err)
	}
	r := &remark{
		Dispatcher: d, Remark: remarks.All[remarks.At], event: event, target: targetOf(event), finding: remarks.Finding,
	}
	login, err := d.GitHub.Login(ctx)
	if err != nil || r.Own || r.AuthorIsBot {
		return err
	}
	given, isCommand := command.Parse(r.Body)
	mentioned := answer.Mentions(r.Body, cmp.Or(d.Mention, login))
	if !isCommand && !mentioned && r.finding == "" {
		return nil
	}
	if r.maintainer, err = d.canWrite(ctx, client, r.Author); err != nil {
		return err
	}
	if isCommand {
		return r.obey(ctx, given)
	}
	return r.ask(ctx, mentioned)
}

// mayBeOnFinding spares a request on a pull request where Assay has no inline comment.
func (d *Dispatcher) mayBeOnFinding(ctx context.Context, event *pb.Event) (bool, error) {
	posted, _, err := d.Posts.Load(ctx, pullOf(event))
	return len(posted.GetFindings()) > 0, err
}

// awaitComment takes a missing comment for a deleted one, once the API has had time to show it.
func awaitComment(event *pb.Event, err error) error {
	if !errors.Is(err, github.ErrNotFound) {
		return err
	}
	if time.Since(event.GetReceivedAt().AsTime()) < apiLag {
		return fault.Wait("GitHub to show the comment", 2*time.Second)
	}
	return nil
}

func (r *remark) ask(ctx context.Context, mentioned bool) error {
	repository := r.target.GetRepository()
	pr, err := r.GitHub.Repo(
		github.RepoOf(repository), github.PriorityPerson,
	).PullRequest(ctx, int(r.target.GetNumber()))
	if err != nil {
		return awaitComment(r.event, err)
	}
	resolved, err := r.resolve(
		ctx, settings.Request{Repository: repository, Branch: pr.BaseRef, DefaultBranch: pr.Repo.DefaultBranch},
	)
	if err != nil {
		return err
	}
	if who := resolved.Answers.Mentions; who != "anyone" && (who != "maintainers" || !r.maintainer) {
		return nil
	}
	// A reply to a finding speaks to Assay as much as its name does.
	question := &pb.Question{Target: r.target, Mentioned: true, AskedAt: timestamppb.Now()}
	if send, err := r.applyCaps(ctx, question, resolved.Answers, r.Author, r.maintainer); err != nil || !send {
		return err
	}
	question.Mentioned, question.FromMaintainer = mentioned, r.maintainer
	return r.publishQuestion(
		ctx, question, resolved, &pb.Run{Title: "A question on the pull request", Author: r.Author},
	)
}

// onThreadResolved trusts GitHub, which lets only the author and those who may write resolve a thread.
func (d *Dispatcher) onThreadResolved(ctx context.Context, event *pb.Event) error {
	if possible, err := d.mayBeOnFinding(ctx, event); err != nil || !possible {
		return err
	}
	remarks, err := d.GitHub.Repo(
		github.RepoOf(event.GetRepository()), github.PriorityPerson,
	).Remarks(ctx, targetOf(event))
	if err != nil || remarks.Finding == "" {
		return awaitComment(event, err)
	}
	err = d.Findings.UpdateFeedback(ctx, pullOf(event), func(record *pb.Feedback) {
		if event.GetAction() == "resolved" {
			feedback.Settle(record, remarks.Finding, pb.Settlement_SETTLEMENT_RESOLVED, event.GetSender())
		} else {
			feedback.Unresolve(record, remarks.Finding)
		}
	})
	if err != nil {
		return err
	}
	return queue.Report.Publish(ctx, d.Queue, pullOf(event))
}
