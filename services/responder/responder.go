// Package responder answers the questions in issues, discussions and pull requests. It stores each reply for the
// reporter to post.
package responder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

const lookAgain = time.Second

// Responder is the role and what it needs.
type Responder struct {
	Assistants   records.Assistants
	Findings     records.Findings
	Replies      records.Replies
	Repositories records.Repositories
	Rules        records.Rules

	Queue  *queue.Queue
	Gate   *rollout.Gate
	GitHub *github.Client
	Log    *zap.Logger
	Models model.Chooser
	Index  answer.Searcher
	// Web is nil when no engine is set.
	Web answer.Web
	// OpenCommit fetches a repository's default branch.
	OpenCommit func(
		ctx context.Context, repository *pb.Repository, cloneURL string,
	) (files source.Repository, commit string, release func(), err error)
	Source source.PullOpener

	Slots     int
	Limits    answer.Limits
	Threshold answer.Threshold
	// Mention is the name that calls Assay. Empty means its login.
	Mention string
	// Patience is how long duplicates wait for a model that is down. Five times this bounds the wait for other work.
	Patience time.Duration
}

// Workers are the role's consumers.
func (r *Responder) Workers() []queue.Worker {
	return []queue.Worker{queue.Respond.Worker(queue.Handler[*pb.Question]{
		Slots: r.Slots, TimeLimit: 2*r.Limits.Time + 5*time.Minute, Handle: r.respond,
	})}
}

func (r *Responder) respond(ctx context.Context, question *pb.Question) error {
	target := question.GetTarget()
	if mode, err := r.Gate.Pass(
		ctx,
		target.GetRepository(),
		target.GetTopics(),
	); err != nil ||
		mode == pb.Mode_MODE_OFF {
		return err
	}
	if question.GetNotice() != "" {
		return r.announce(ctx, question)
	}
	if written, err := r.Replies.To(target).Exists(ctx); err != nil {
		return err
	} else if written {
		return queue.Reply.Publish(ctx, r.Queue, target)
	}
	if held := question.GetHeldBecause(); held != "" {
		return r.want(ctx, target, cannotAnswer(question, held))
	}
	resolved := settings.Defaults()
	if err := json.Unmarshal(question.GetSettings(), &resolved); err != nil {
		return fault.Permanent(fmt.Errorf("decode the question's settings: %w", err))
	}
	if isOnPull(target) {
		return r.converse(ctx, question, resolved)
	}
	if err := r.awaitIndex(ctx, question); err != nil {
		return err
	}
	t, err := r.load(ctx, question, resolved)
	if errors.Is(err, github.ErrNotFound) || err == nil && t == nil {
		return r.want(ctx, target, &pb.Reply{})
	} else if err != nil {
		return err
	}
	return t.answer(ctx)
}

// cannotAnswer says why, but only to someone who asked for Assay by name. The reason must be fit for anyone.
func cannotAnswer(question *pb.Question, reason string) *pb.Reply {
	if !question.GetMentioned() {
		return &pb.Reply{}
	}
	run := records.QuestionRunID(question.GetTarget())
	return &pb.Reply{
		Body: fmt.Sprintf("I could not answer: %s. This is run %s.", markdown.Line(reason), markdown.Code(run)),
	}
}

// want keeps the first reply that is stored for a target.
func (r *Responder) want(ctx context.Context, target *pb.ReplyTarget, reply *pb.Reply) error {
	reply.Settled, reply.WrittenAt = reply.GetBody() == "" && len(reply.GetLabels()) == 0, timestamppb.Now()
	if _, err := r.Replies.To(target).Swap(ctx, reply, 0); err != nil && !errors.Is(err, records.ErrConflict) {
		return err
	}
	return queue.Reply.Publish(ctx, r.Queue, target)
}

func age(question *pb.Question) time.Duration { return time.Since(question.GetAskedAt().AsTime()) }

// awaitIndex keeps a repository's first question from meeting an empty index, and a new thread from missing one just
// before it.
func (r *Responder) awaitIndex(ctx context.Context, question *pb.Question) error {
	target := question.GetTarget()
	record, err := r.Repositories.Load(ctx, target.GetRepository().GetId())
	state := record.GetIndex()
	if err != nil || record.GetRemoved() || state.GetFailure() != "" {
		return err
	}
	filling := (state.GetFilesIndexedAt() == nil || state.GetThreadsIndexedAt() == nil) && age(question) < 5*r.Patience
	for number, changed := range record.GetWork().GetThreads() {
		filling = filling || number < target.GetNumber() && changed.GetOpenedAt() != nil && age(question) < r.Patience/2
	}
	if filling {
		return fault.Wait("the repository to be indexed", lookAgain)
	}
	return nil
}

// announce lets the replies that reached the cap go first.
func (r *Responder) announce(ctx context.Context, question *pb.Question) error {
	for _, comment := range question.GetNoticeFollows() {
		earlier := proto.CloneOf(question.GetTarget())
		earlier.CommentId = comment
		reply, _, err := r.Replies.To(earlier).Load(ctx)
		if err != nil {
			return err
		}
		if !reply.GetSettled() && age(question) < 5*r.Patience {
			return fault.Wait("the earlier replies in the thread", lookAgain)
		}
	}
	return r.want(
		ctx, part(question.GetTarget(), queue.NoticePart),
		&pb.Reply{Body: question.GetNotice(), Unsolicited: !question.GetMentioned()},
	)
}

func part(target *pb.ReplyTarget, name string) *pb.ReplyTarget {
	target = proto.CloneOf(target)
	target.Part = name
	return target
}
