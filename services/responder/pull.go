package responder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

const (
	wrongFlag = "finding_was_wrong"
	ruleFlag  = "states_a_rule"
)

const pullInstructions = `This thread is on a pull request. Files are read at its head; searches show the default branch, which lacks the change.`

const findingInstructions = ` The first message is a finding of yours. Check what the person says against the code, and say plainly who is right. ` +
	`Being told that you are wrong is not being shown. If the last message needs no answer, such as thanks or word of a fix, decline.`

var findingFlags = []answer.Flag{
	{
		Name:        wrongFlag,
		Description: "Whether code that you have read shows that your finding was mistaken. False if it was right and has been fixed.",
	},
	{
		Name:        ruleFlag,
		Description: "Whether the last message rejects the finding for a reason that will hold for other changes too, such as a convention.",
	},
}

// talk is a question on a pull request while it is being answered.
type talk struct {
	*Responder
	question *pb.Question
	target   *pb.ReplyTarget
	remarks  github.Remarks
	pull     github.PullRequest
}

func isOnPull(target *pb.ReplyTarget) bool {
	return target.GetKind() == pb.ThreadKind_THREAD_KIND_PULL_REQUEST ||
		target.GetKind() == pb.ThreadKind_THREAD_KIND_REVIEW_THREAD
}

func (r *Responder) converse(ctx context.Context, question *pb.Question, resolved settings.Repository) error {
	t := &talk{Responder: r, question: question, target: question.GetTarget()}
	reply, err := t.answer(ctx, resolved)
	switch {
	case errors.Is(err, github.ErrNotFound):
		reply = &pb.Reply{}
	case fault.IsPermanent(err) && question.GetMentioned():
		reply = cannotAnswer(question, fault.Public(err))
		reply.PrivateCause = secret.MaskError(err)
		r.Log.Warn(
			"cannot answer a question", zap.String("run", records.QuestionRunID(t.target)),
			zap.String("cause", reply.GetPrivateCause()),
		)
	case err != nil:
		return err
	}
	return r.want(ctx, t.target, reply)
}

func (t *talk) answer(ctx context.Context, resolved settings.Repository) (_ *pb.Reply, err error) {
	m, _ := t.Models.For(t.target.GetRepository(), t.target.GetNumber())
	if m == nil && t.question.GetMentioned() {
		return &pb.Reply{
			Body: "No model is set for this repository, so I cannot answer. `/assay help` lists what I can do.",
		}, nil
	} else if m == nil {
		return &pb.Reply{}, nil
	}
	client := t.client(t.target.GetRepository())
	if t.remarks, err = client.Remarks(ctx, t.target); err != nil {
		return nil, err
	}
	if t.pull, err = client.PullRequest(ctx, int(t.target.GetNumber())); err != nil || t.pull.Locked {
		return &pb.Reply{}, err
	}
	change, release, err := t.Source.OpenPull(ctx, &pb.Pull{
		Repository: t.target.GetRepository(), Number: t.target.GetNumber(), CloneUrl: t.pull.Repo.CloneURL,
		BaseRef: t.pull.BaseRef, BaseSha: t.pull.BaseSHA, HeadSha: t.pull.HeadSHA,
	})
	if err != nil {
		return nil, err
	}
	defer release()
	request, drawnOn, err := t.request(ctx, resolved, change)
	if err != nil {
		return nil, err
	}
	result, err := answer.Agent{Model: m, Limits: t.Limits}.Answer(ctx, request)
	if err != nil {
		return nil, err
	}
	learned, err := t.settle(ctx, result)
	return &pb.Reply{Body: markdown.Blocks(result.Markdown, learned), DrawnOn: drawnOn, Usage: result.Usage}, err
}

func (t *talk) request(
	ctx context.Context, resolved settings.Repository, change source.Change,
) (request answer.Request, drawnOn []*pb.DrawnRepository, err error) {
	request = answer.Request{
		Title:        t.pull.Title,
		Language:     resolved.Review.Language,
		Instructions: markdown.Blocks(resolved.Answers.Instructions, pullInstructions),
	}
	if t.remarks.Finding != "" {
		request.Instructions, request.Flags = request.Instructions+findingInstructions, findingFlags
	}
	if request.Thread, err = t.turns(ctx); err != nil {
		return request, nil, err
	}
	first := t.remarks.All[0]
	if request.Context, err = review.Show(
		ctx,
		review.Request{Change: change, Description: t.pull.Body, Settings: resolved},
		first.Path,
	); err != nil {
		return request, nil, err
	}
	if first.Path != "" && reader.ForReview(resolved).Withholds(first.Path) == "" {
		request.Context = fmt.Sprintf("The thread is on line %d of %s.\n\n%s", first.Line, first.Path, request.Context)
	}
	rules := reader.ForReview(resolved)
	if request.Tools, drawnOn, err = t.tools(ctx, t.question, resolved.Answers, t.pull.Repo, rules); err != nil {
		return request, nil, err
	}
	home := &request.Tools.Repositories[0]
	files, err := reader.Open(ctx, change, home.Rules)
	if err != nil {
		return request, nil, err
	}
	home.Open = func(context.Context) (source.Repository, string, func(), error) {
		return files, change.Head, func() {}, nil
	}
	return request, drawnOn, screenOwnTurns(ctx, files, change, &request)
}

// screenOwnTurns masks what Assay itself has posted of withheld files. The summary lists them, and a test can print
// them.
func screenOwnTurns(ctx context.Context, files *reader.Reader, change source.Change, request *answer.Request) error {
	var own []*answer.Turn
	var texts []string
	for i, turn := range request.Thread {
		if turn.Role == answer.Assistant {
			own, texts = append(own, &request.Thread[i]), append(texts, turn.Text)
		}
	}
	screened, err := files.Screen(ctx, change, request.Context, texts...)
	for i, text := range screened {
		own[i].Text = text
	}
	return err
}

func (t *talk) turns(ctx context.Context) (turns []answer.Turn, err error) {
	login, err := t.GitHub.Login(ctx)
	asker := t.remarks.All[t.remarks.At].Author
	for _, remark := range t.remarks.All[:t.remarks.At+1] {
		turn := answer.Turn{Author: remark.Author, Text: answer.WithoutMention(remark.Body, cmp.Or(t.Mention, login))}
		switch {
		case remark.Own:
			_, turn.Text, _ = strings.Cut(remark.Body, "\n")
			turn.Role = answer.Assistant
		case remark.AuthorIsBot:
			continue
		case remark.Author == asker && t.question.GetFromMaintainer():
			turn.Role = answer.Maintainer
		}
		turns = append(turns, turn)
	}
	return turns, err
}

// settle acts on what the model made of a reply to a finding, and returns what to tell of it.
// The model only sorts the reply: a rule is a maintainer's own words, and nobody else's.
func (t *talk) settle(ctx context.Context, result answer.Result) (string, error) {
	job := &pb.Job{RepositoryId: t.target.GetRepository().GetId(), Number: t.target.GetNumber()}
	history, err := t.Findings.History(ctx, job)
	found := review.Recall(history, t.remarks.Finding)
	// No argument makes a committed secret safe.
	wrong := result.Flags[wrongFlag] && result.Markdown != "" && found.GetRule() == ""
	teaches := result.Flags[ruleFlag] && t.question.GetFromMaintainer() && found.GetRule() == ""
	if err != nil || found == nil || !wrong && !teaches {
		return "", err
	}
	how, told := pb.Settlement_SETTLEMENT_DISMISSED, ""
	if wrong {
		how, told = pb.Settlement_SETTLEMENT_WITHDRAWN, "I have withdrawn this finding."
	}
	err = t.Findings.UpdateFeedback(ctx, job, func(record *pb.Feedback) {
		feedback.Settle(record, found.GetId(), how, t.remarks.All[t.remarks.At].Author)
	})
	if err != nil {
		return "", err
	}
	if teaches {
		last := t.remarks.All[t.remarks.At]
		rule, err := t.Rules.Add(
			ctx, job.GetRepositoryId(), feedback.Lesson{
				Text: review.RuleFromDismissal(found, ownWords(last.Body)), Author: last.Author, SourceURL: last.URL,
			},
		)
		if err == nil {
			told = markdown.Blocks(told, review.RuleKept(rule))
		} else if !errors.Is(err, feedback.ErrRuleRefused) {
			return "", err
		}
	}
	return told, queue.Report.Publish(ctx, t.Queue, job)
}

// ownWords leaves out what a comment quotes, which an outsider may have written.
func ownWords(comment string) string {
	var words strings.Builder
	for line := range strings.Lines(comment) {
		if !strings.HasPrefix(strings.TrimSpace(line), ">") {
			words.WriteString(line)
		}
	}
	return words.String()
}
