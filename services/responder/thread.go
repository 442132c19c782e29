package responder

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/spend"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// triagePart holds what needs no model, when the model fails.
	triagePart = "triage"
	bugFlag    = "is_bug_report"
)

// thread is one question while it is being answered.
type thread struct {
	*Responder
	question     *pb.Question
	target       *pb.ReplyTarget
	settings     settings.Answers
	conversation github.Conversation
	request      answer.Request
	drawnOn      []*pb.DrawnRepository
}

// load gives nil for a question that needs no reply any more.
func (r *Responder) load(ctx context.Context, question *pb.Question, resolved settings.Repository) (*thread, error) {
	target, chosen := question.GetTarget(), resolved.Answers
	t := &thread{Responder: r, question: question, target: target, settings: chosen}
	client := r.client(target.GetRepository())
	home, err := client.Info(ctx)
	if err != nil || home.Archived {
		return nil, err
	}
	if t.conversation, err = client.Conversation(ctx, target.GetKind(), target.GetNumber()); err != nil {
		return nil, err
	}
	if wanted, err := client.Wanted(
		ctx,
		t.conversation,
		target.GetCommentId(),
		!question.GetMentioned(),
	); err != nil ||
		!wanted {
		return nil, err
	}
	t.request = answer.Request{
		Title: t.conversation.Title, Instructions: chosen.Instructions, Language: chosen.Language,
	}
	if t.request.Thread, err = t.turns(ctx, client); err != nil {
		return nil, err
	}
	if t.request.Tools, t.drawnOn, err = r.tools(
		ctx,
		question,
		chosen,
		home,
		reader.ForKnowledge(resolved.Privacy),
	); err != nil {
		return nil, err
	}
	if t.isOpening() && target.GetKind() == pb.ThreadKind_THREAD_KIND_ISSUE {
		t.request.Flags = []answer.Flag{
			{
				Name:        bugFlag,
				Description: "Whether the thread reports a bug. Set it with any action that ends the work.",
			},
		}
		t.request.Labels, err = t.labels(ctx, client)
	}
	return t, err
}

func (t *thread) isOpening() bool { return t.target.GetCommentId() == 0 }

// turns ends with the question. What its author added to an opening meanwhile is part of it, so that it is not asked
// for.
func (t *thread) turns(ctx context.Context, client *github.RepoClient) ([]answer.Turn, error) {
	login, err := t.GitHub.Login(ctx)
	if err != nil {
		return nil, err
	}
	maintainers, err := client.Maintainers(ctx, t.conversation)
	posts := t.conversation.Posts
	at := t.conversation.Find(t.target.GetCommentId())
	var turns []answer.Turn
	for i, post := range posts {
		turn := answer.Turn{Author: post.Author, Text: answer.WithoutMention(post.Body, cmp.Or(t.Mention, login))}
		switch {
		case post.Own:
			_, turn.Text, _ = strings.Cut(post.Body, "\n")
			// A proof folds its output away, and that may quote a withheld file.
			turn.Text, _, _ = strings.Cut(turn.Text, "<details>")
			turn.Role = answer.Assistant
		case maintainers[post.Author]:
			turn.Role = answer.Maintainer
		}
		switch {
		case i == 0 || i <= at && (post.Own || !post.AuthorIsBot):
			turns = append(turns, turn)
		case post.Own:
			// What follows is a question of its own, as a mention is.
			return turns, err
		case at == 0 && post.Author == posts[0].Author && !answer.Mentions(post.Body, cmp.Or(t.Mention, login)):
			turns[0].Text += "\n\n" + turn.Text
		}
	}
	return turns, err
}

// labels are those that the issue could gain.
func (t *thread) labels(ctx context.Context, client *github.RepoClient) ([]string, error) {
	if m, _ := t.Models.For(t.target.GetRepository(), t.target.GetNumber()); m == nil || t.settings.Labels == "none" {
		return nil, nil
	}
	existing, err := client.Labels(ctx)
	if fault.IsPermanent(err) {
		return nil, nil
	}
	var names []string
	for _, label := range existing {
		same := func(name string) bool { return strings.EqualFold(name, label.Name) }
		if allowed := t.settings.AllowedLabels; (len(allowed) == 0 || slices.ContainsFunc(allowed, same)) &&
			!slices.ContainsFunc(t.conversation.Labels, same) {
			names = append(names, label.Name)
		}
	}
	return names, err
}

func (t *thread) answer(ctx context.Context) error {
	m, _ := t.Models.For(t.target.GetRepository(), t.target.GetNumber())
	result := answer.Result{Outcome: answer.NoModel}
	var failure error
	if m != nil || t.question.GetMentioned() {
		result, failure = answer.Agent{Model: m, Limits: t.Limits}.Answer(ctx, t.request)
	}
	if reached, ok := errors.AsType[*spend.ReachedError](failure); ok {
		// Retrying would not help before the budget renews, and by then a person may well have answered.
		if failure = nil; t.question.GetMentioned() || !t.isOpening() {
			result.Markdown = "I cannot answer now: " + reached.Error() + "."
		}
	}
	if spendsNoAttempt(failure) && age(t.question) < t.Patience {
		return failure
	}

	triage, err := t.triage(ctx, result)
	switch {
	case err != nil:
		return err
	case failure != nil && triage == "":
		return failure
	case failure != nil:
		// The question stays on the queue, or among the dead letters, for its answer.
		return cmp.Or(
			t.want(ctx, part(t.target, triagePart), &pb.Reply{Body: triage, Unsolicited: !t.question.GetMentioned()}),
			failure,
		)
	}
	reply := &pb.Reply{
		Body:        markdown.Blocks(t.answerText(result), triage),
		Unsolicited: !t.question.GetMentioned(),
		DrawnOn:     t.drawnOn,
		Usage:       result.Usage,
	}
	if t.settings.Labels == "apply" {
		reply.Labels = result.Labels
	} else if reply.GetBody() != "" {
		reply.Body = markdown.Blocks(reply.GetBody(), suggestedLabels(result.Labels))
	}
	t.Log.Info("considered a question", zap.String("job", queue.ReplyID(t.target)), zap.String(
		"outcome", string(result.Outcome),
	),
		zap.Bool("silent", reply.GetBody() == ""), zap.Int("sources", len(result.Sources)),
		zap.Int("removed", len(result.Removed)),
		zap.Int64("tokens", result.Usage.GetInputTokens()+result.Usage.GetOutputTokens()))
	return t.want(ctx, t.target, reply)
}

func spendsNoAttempt(err error) bool {
	_, outage := fault.AsOutage(err)
	_, wait := fault.AsWait(err)
	return outage || wait
}

// triage is empty but for a new thread, and once it has been posted by itself.
func (t *thread) triage(ctx context.Context, result answer.Result) (string, error) {
	if sent, err := t.Replies.To(part(t.target, triagePart)).Exists(ctx); err != nil || !t.isOpening() {
		return "", err
	} else if sent {
		return "", queue.Reply.Publish(ctx, t.Queue, part(t.target, triagePart))
	}
	title, body := t.conversation.Title, t.conversation.Posts[0].Body
	var duplicates []answer.Duplicate
	var suspects []answer.Source
	var err error
	if t.settings.Duplicates {
		if duplicates, err = answer.Candidates(ctx, t.request.Tools, title, body); err != nil {
			return "", err
		}
	}
	isBug, decided := result.Flags[bugFlag]
	if !decided {
		isBug = t.target.GetKind() == pb.ThreadKind_THREAD_KIND_ISSUE &&
			answer.LooksLikeBug(title, body, t.conversation.Labels)
	}
	if t.settings.LikelyFiles && isBug {
		suspects, err = answer.Suspects(ctx, t.request.Tools, title, body)
	}
	return markdown.Blocks(
		duplicatesText(t.Threshold.Likely(duplicates)), sourceList("**Files that may be involved**", suspects),
	), err
}
