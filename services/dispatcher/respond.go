package dispatcher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/command"
	"github.com/assaybot/assay/internal/core/conversation"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// Each costs several requests for every question.
const maxDrawnOn = 10

var questionEvents = map[string]pb.ThreadKind{
	"issues opened": pb.ThreadKind_THREAD_KIND_ISSUE, "issue_comment created": pb.ThreadKind_THREAD_KIND_ISSUE,
	"discussion created":         pb.ThreadKind_THREAD_KIND_DISCUSSION,
	"discussion_comment created": pb.ThreadKind_THREAD_KIND_DISCUSSION,
}

// respond gives the responder the questions in issues and discussions. It passes over every other event.
func (d *Dispatcher) respond(ctx context.Context, event *pb.Event) error {
	kind, asks := questionEvents[event.GetName()+" "+event.GetAction()]
	if !asks || event.GetOnPullRequest() || event.GetSenderIsBot() {
		return nil
	}
	target := &pb.ReplyTarget{
		Repository: event.GetRepository(),
		Number:     event.GetNumber(),
		Kind:       kind,
		CommentId:  event.GetCommentId(),
		Shadow:     event.GetShadow(),
		Topics:     event.GetTopics(),
	}
	if target.GetCommentId() != 0 && !event.GetMayAddressAssay() {
		// Most comments are in threads that Assay has no part in, and are not worth a request.
		if asked, err := d.Replies.WasAsked(ctx, target); err != nil || !asked {
			return err
		}
	}
	err := d.putQuestion(ctx, target)
	if !errors.Is(err, github.ErrNotFound) {
		return err
	}
	if !errors.Is(err, github.ErrTransferred) && time.Since(event.GetReceivedAt().AsTime()) < apiLag {
		return fault.Wait("GitHub to show the question", 2*time.Second)
	}
	return nil
}

func (d *Dispatcher) putQuestion(ctx context.Context, target *pb.ReplyTarget) error {
	client := d.GitHub.Repo(github.RepoOf(target.GetRepository()), github.PriorityPerson)
	conversation, err := client.Conversation(ctx, target.GetKind(), target.GetNumber())
	if err != nil {
		return err
	}
	at := conversation.Find(target.GetCommentId())
	if at < 0 {
		return fmt.Errorf("comment %d: %w", target.GetCommentId(), github.ErrNotFound)
	}
	post := conversation.Posts[at]
	login, err := d.GitHub.Login(ctx)
	if err != nil || post.Own || post.AuthorIsBot {
		return err
	}
	if given, _ := command.Parse(
		post.Body,
	); given.Name == command.Reproduce && at > 0 &&
		target.GetKind() == pb.ThreadKind_THREAD_KIND_ISSUE {
		return d.reproduce(ctx, client, target, conversation, post.Author)
	}
	mentioned, invited := answer.Mentions(post.Body, cmp.Or(d.Mention, login)), at == 0 || followsUp(conversation, at)
	if !mentioned && !invited {
		return nil
	}
	resolved, err := d.resolve(ctx, settings.Request{Repository: target.GetRepository()})
	if err != nil {
		return err
	}
	maintainer, err := client.IsMaintainer(ctx, post.Author)
	if err != nil {
		return err
	}
	chosen := resolved.Answers
	mentioned = mentioned && (chosen.Mentions == "anyone" || chosen.Mentions == "maintainers" && maintainer)
	enabled := map[pb.ThreadKind]bool{
		pb.ThreadKind_THREAD_KIND_ISSUE: chosen.Issues, pb.ThreadKind_THREAD_KIND_DISCUSSION: chosen.Discussions,
	}
	if !mentioned && (!invited || !enabled[target.GetKind()]) {
		return nil
	}
	if wanted, err := client.Wanted(ctx, conversation, post.ID, !mentioned); err != nil || !wanted {
		return err
	}
	question := &pb.Question{Target: target, Mentioned: mentioned, AskedAt: timestamppb.Now()}
	if send, err := d.applyCaps(ctx, question, chosen, post.Author, maintainer); err != nil || !send {
		return err
	}
	return d.publishQuestion(
		ctx, question, resolved, &pb.Run{Title: secret.Mask(conversation.Title), Author: post.Author},
	)
}

// followsUp reports whether a post is the author's next word to Assay. Under someone else's comment in a discussion, it
// is not.
func followsUp(c github.Conversation, at int) bool {
	post, before := c.Posts[at], c.Posts[:at]
	inBranch := post.Branch != "" &&
		slices.ContainsFunc(before, func(p github.Post) bool { return p.Branch == post.Branch })
	return strings.EqualFold(post.Author, c.Posts[0].Author) &&
		slices.ContainsFunc(before, func(p github.Post) bool { return p.Own && (!inBranch || p.Branch == post.Branch) })
}

// applyCaps reports false for a question to drop, and turns the first one over a cap into a notice.
func (d *Dispatcher) applyCaps(
	ctx context.Context, question *pb.Question, chosen settings.Answers, asker string, maintainer bool,
) (bool, error) {
	target := question.GetTarget()
	if !maintainer {
		var ruling conversation.Ruling
		err := d.Replies.UpdateQuestionAllowance(ctx, target.GetRepository().GetId(), asker, func(a *pb.Allowance) {
			ruling = conversation.AdmitPerson(a, target, chosen.MaxPerPerson, time.Now())
		})
		if err != nil || ruling != conversation.Admitted {
			question.Notice = "I have reached my limit of replies to one person for today. A maintainer can still ask me."
			return ruling == conversation.FirstRefused, err
		}
	}
	var ruling conversation.Ruling
	var admitted []int64
	exempt := maintainer && question.GetMentioned()
	err := d.Replies.UpdateThreadAllowance(ctx, target, func(allowance *pb.Allowance) {
		ruling, admitted = conversation.AdmitInThread(allowance, target, chosen.MaxPerThread, exempt, time.Now()), nil
		for _, admission := range allowance.GetAdmitted() {
			admitted = append(admitted, admission.GetCommentId())
		}
	})
	if ruling == conversation.FirstRefused {
		question.Notice, question.NoticeFollows = "I have reached my limit of replies in this thread. A maintainer can still ask me.", admitted
	}
	return ruling != conversation.Refused, err
}

// saveQuestionRun fills in the rest of the run, which has its title and author.
func (d *Dispatcher) saveQuestionRun(ctx context.Context, run *pb.Run, target *pb.ReplyTarget) error {
	run.Id, run.Repository, run.Number = records.QuestionRunID(target), target.GetRepository(), target.GetNumber()
	run.StartedAt, run.Shadow, run.Subject = timestamppb.Now(), target.GetShadow(), &pb.Run_Question{Question: target}
	return d.Runs.Save(ctx, run)
}

func (d *Dispatcher) publishQuestion(
	ctx context.Context, question *pb.Question, resolved settings.Resolved, run *pb.Run,
) (err error) {
	target := question.GetTarget()
	question.HeldBecause = resolved.HeldBecause
	if question.Settings, err = json.Marshal(resolved.Repository); err != nil {
		return err
	}
	if question.Others, err = d.namedRepositories(ctx, target.GetRepository(), resolved.Answers.DrawOn); err != nil {
		return err
	}
	if question.GetNotice() == "" {
		if err := d.saveQuestionRun(ctx, run, target); err != nil {
			return err
		}
	}
	d.Log.Info(
		"dispatched a question", zap.String("job", queue.ReplyID(target)),
		zap.Bool("capped", question.GetNotice() != ""),
	)
	return queue.Respond.PublishOnce(ctx, d.Queue, queue.ReplyID(target), question)
}

// namedRepositories reads what each one's own settings allow. Whether it is private is for the responder to find, at
// the last moment.
func (d *Dispatcher) namedRepositories(
	ctx context.Context, home *pb.Repository, entries []string,
) ([]*pb.NamedRepository, error) {
	var named []*pb.NamedRepository
	seen := map[int64]bool{home.GetId(): true}
	for _, entry := range entries[:min(len(entries), maxDrawnOn)] {
		other, err := d.namedRepository(ctx, home, entry)
		if fault.IsPermanent(err) {
			d.Log.Warn(
				"answers.draw_on names a repository that cannot be read", zap.String("name", entry), zap.Error(err),
			)
			continue
		}
		if err != nil {
			return nil, err
		}
		if id := other.GetRepository().GetId(); other != nil && !seen[id] {
			seen[id] = true
			named = append(named, other)
		}
	}
	return named, nil
}

// namedRepository gives nil for one that is another owner's, switched off or held.
func (d *Dispatcher) namedRepository(
	ctx context.Context, home *pb.Repository, entry string,
) (*pb.NamedRepository, error) {
	name, ok := settings.Sibling(home.GetOwner(), entry)
	if !ok {
		return nil, nil
	}
	repository := &pb.Repository{Owner: home.GetOwner(), Name: name, InstallationId: home.GetInstallationId()}
	info, err := d.GitHub.Repo(github.RepoOf(repository), github.PriorityPerson).Info(ctx)
	if err != nil {
		return nil, err
	}
	// A name that redirects may lead out of the organisation.
	if !strings.EqualFold(info.Owner, home.GetOwner()) {
		return nil, nil
	}
	repository.Id, repository.Name = info.ID, info.Name
	mode, err := d.Gate.Pass(ctx, repository, info.Topics)
	if mode == pb.Mode_MODE_OFF {
		return nil, err
	}
	own, err := d.resolve(ctx, settings.Request{Repository: repository})
	if err != nil {
		return nil, err
	}
	if own.HeldBecause != "" {
		return nil, nil
	}
	return &pb.NamedRepository{
		Repository: repository, WebSearch: own.Answers.WebSearch, NeverSend: own.Privacy.NeverSend,
		// A file with mistakes may have been meant to end the sharing.
		Shares: len(own.Problems) == 0 && own.Answers.SharesWith(home.GetOwner(), home.GetName()),
	}, nil
}
