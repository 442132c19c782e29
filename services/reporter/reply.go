package reporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/report"
	"github.com/assaybot/assay/internal/pb"
)

const automatedNote = "<sub>Automated reply by Assay. It may be wrong.</sub>"

// venue is where a reply goes, as it is now. Each kind of thread has a function that opens one.
type venue struct {
	// markers are those of Assay's replies there.
	markers []string
	// wanted is false once the thread or the question is gone, or needs no reply any more.
	wanted bool
	create func(ctx context.Context, body string) error
}

func openVenue(ctx context.Context, client *github.RepoClient, target *pb.ReplyTarget, reply *pb.Reply) (venue, error) {
	switch target.GetKind() {
	case pb.ThreadKind_THREAD_KIND_ISSUE, pb.ThreadKind_THREAD_KIND_DISCUSSION:
		return openConversation(ctx, client, target, reply)
	case pb.ThreadKind_THREAD_KIND_PULL_REQUEST, pb.ThreadKind_THREAD_KIND_REVIEW_THREAD:
		return openRemarks(ctx, client, target)
	}
	return venue{}, fmt.Errorf("this version cannot reply in a thread of kind %v", target.GetKind())
}

func openConversation(
	ctx context.Context, client *github.RepoClient, target *pb.ReplyTarget, reply *pb.Reply,
) (v venue, err error) {
	c, err := client.Conversation(ctx, target.GetKind(), target.GetNumber())
	if err != nil {
		return v, err
	}
	for _, post := range c.Posts {
		if post.Own {
			v.markers = append(v.markers, post.Marker)
		}
	}
	v.create = func(ctx context.Context, body string) (err error) {
		if target.GetKind() == pb.ThreadKind_THREAD_KIND_DISCUSSION {
			_, err = client.CreateDiscussionComment(ctx, c.NodeID, c.Posts[c.Find(target.GetCommentId())].Branch, body)
		} else {
			_, err = client.CreateComment(ctx, int(target.GetNumber()), body)
		}
		return err
	}
	v.wanted, err = client.Wanted(ctx, c, target.GetCommentId(), reply.GetUnsolicited())
	return v, err
}

// markerOf is the same for every notice of a cap, so that a thread gets one.
func markerOf(target *pb.ReplyTarget) string {
	switch target.GetPart() {
	case "":
		return fmt.Sprint(target.GetCommentId())
	case queue.NoticePart:
		return queue.NoticePart
	}
	return fmt.Sprintf("%d.%s", target.GetCommentId(), target.GetPart())
}

func (r *Reporter) replyWorker() queue.Worker {
	return queue.Reply.Worker(queue.Handler[*pb.ReplyTarget]{Slots: 8, TimeLimit: 5 * time.Minute, Handle: r.reply})
}

// reply posts what is stored for a target, once.
func (r *Reporter) reply(ctx context.Context, target *pb.ReplyTarget) error {
	return r.Leases.WithThread(
		ctx,
		target.GetRepository().GetId(),
		target.GetNumber(),
		func(ctx context.Context) error {
			record := r.Replies.To(target)
			reply, revision, err := record.Load(ctx)
			if err != nil || reply == nil || reply.GetSettled() {
				return err
			}
			p := poster{r.GitHub, func(ctx context.Context) error {
				written, err := record.Swap(context.WithoutCancel(ctx), reply, revision)
				if err == nil {
					revision = written
				}
				return err
			}}
			mode, err := r.Gate.Pass(ctx, target.GetRepository(), target.GetTopics())
			if err != nil {
				return err
			}
			if mode == pb.Mode_MODE_ON && !target.GetShadow() {
				// A thread that was deleted or transferred ends quietly.
				if err := ignoreNotFound(r.deliver(ctx, p, target, reply)); err != nil {
					return err
				}
			}
			reply.Settled = true
			return p.store(ctx)
		},
	)
}

func (r *Reporter) deliver(ctx context.Context, p poster, target *pb.ReplyTarget, reply *pb.Reply) error {
	client := r.GitHub.Repo(github.RepoOf(target.GetRepository()), github.PriorityPerson)
	// A refused reaction must not keep a reply back.
	if err := react(
		ctx,
		client,
		target,
		reply,
	); err != nil && !fault.IsPermanent(err) ||
		reply.GetReaction() != "" && reply.GetBody() == "" {
		return err
	}
	var v venue
	// It looks even with no intent: records expire and can be lost, and markers cannot.
	look := func(ctx context.Context) (posted bool, err error) {
		v, err = openVenue(ctx, client, target, reply)
		return slices.Contains(v.markers, markerOf(target)), err
	}
	if err := p.settle(ctx, &reply.UnsureUntil, look); err != nil {
		return err
	}
	posted, err := look(ctx)
	if err != nil || !v.wanted {
		return err
	}
	if allowed, err := r.mayShow(ctx, client, reply); err != nil {
		return err
	} else if !allowed {
		r.Log.Info(
			"dropped a reply, since a repository's visibility or state has changed",
			zap.String("job", queue.ReplyID(target)),
		)
		return nil
	}
	// Refused labels must not keep the answer back.
	labelErr := client.AddLabels(ctx, int(target.GetNumber()), reply.GetLabels())
	if posted || reply.GetBody() == "" {
		return labelErr
	}
	body := markdown.Marker(github.ReplyMarker, markerOf(target)) + "\n" + markdown.Blocks(
		markdown.Cut(reply.GetBody(), report.MaxBodyBytes), automatedNote,
	)
	err = p.post(ctx, &reply.UnsureUntil, func(ctx context.Context) error { return v.create(ctx, body) })
	if errors.Is(err, github.ErrForbidden) || errors.Is(err, github.ErrRejected) {
		if _, lookErr := look(ctx); lookErr != nil || !v.wanted {
			return lookErr // It was locked a moment ago.
		}
	}
	return preferRetry(err, labelErr)
}

// mayShow is false if what the reply drew on has become more private, or its thread more public, since it was written.
func (r *Reporter) mayShow(ctx context.Context, client *github.RepoClient, reply *pb.Reply) (bool, error) {
	home, err := client.Info(ctx)
	if err != nil || home.Archived {
		return false, err
	}
	for _, drawn := range reply.GetDrawnOn() {
		now, err := r.GitHub.Repo(github.RepoOf(drawn.GetRepository()), github.PriorityPerson).Info(ctx)
		if err != nil || now.Private && (!drawn.GetPrivate() || !home.Private || now.Owner != home.Owner) {
			return false, err
		}
	}
	return true, nil
}
