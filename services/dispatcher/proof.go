package dispatcher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

const proofsAreOff = "Proofs are turned off in this repository's settings."

// prove takes the finding in whose thread the command stands, or the one at PATH:LINE.
func (r *remark) prove(ctx context.Context, place string) (*pb.Reply, error) {
	pr, _, err := r.Pulls.Load(ctx, pullOf(r.event))
	if err != nil {
		return nil, err
	}
	job := pull.ReviewJob(pr)
	record, _, err := r.Results.Review(job).Load(ctx)
	if err != nil {
		return nil, err
	} else if record == nil || pr.GetReview().GetHeldBecause() != "" {
		return notDone("This head has no review to prove. `/assay review` asks for one."), nil
	}
	feedback, err := r.Findings.Feedback(ctx, job)
	if err != nil {
		return nil, err
	}
	resolved, err := settings.Decode(pr.GetSettings())
	findings := slices.DeleteFunc(record.GetReview().GetFindings(), func(f *pb.Finding) bool {
		_, settled := feedback.GetSettled()[f.GetId()]
		return settled
	})
	at := slices.IndexFunc(findings, func(f *pb.Finding) bool {
		return f.GetId() == r.finding || fmt.Sprintf("%s:%d", f.GetPath(), f.GetLine()) == strings.Trim(place, "`")
	})
	switch {
	case err != nil:
		return nil, err
	case resolved.Proofs.Mode == "off":
		return notDone(proofsAreOff), nil
	case at < 0:
		return notDone("Say that in reply to a finding that stands, or name one: `/assay prove PATH:LINE`."), nil
	case pr.GetTests().GetHeldBecause() != "":
		return notDone(pr.GetTests().GetHeldBecause()), nil
	}
	if err := r.Findings.AskForProof(ctx, job, findings[at].GetId(), r.ID); err != nil {
		return nil, err
	}
	return done(""), queue.Aggregate.Publish(ctx, r.Queue, job)
}

// reproduce obeys `/assay reproduce` on an issue. An outsider's gets no answer, so that nobody can make Assay flood a
// thread.
func (d *Dispatcher) reproduce(
	ctx context.Context, client *github.RepoClient, target *pb.ReplyTarget, c github.Conversation, asker string,
) error {
	if allowed, err := d.canWrite(ctx, client, asker); err != nil || !allowed {
		return err
	}
	info, err := client.Info(ctx)
	if err != nil {
		return err
	}
	report := &pb.BugReport{
		Repository:  target.GetRepository(),
		CloneUrl:    info.CloneURL,
		Title:       secret.Mask(c.Title),
		Description: secret.Mask(c.Posts[0].Body),
	}
	resolved, err := d.resolve(ctx, settings.Request{Repository: target.GetRepository()})
	if err != nil {
		return err
	}
	report.Settings, err = json.Marshal(resolved.Repository)
	if err != nil {
		return err
	}
	reply := notDone(proofsAreOff)
	if resolved.HeldBecause != "" {
		reply = notDone("No proof: " + markdown.Line(resolved.HeldBecause) + ".")
	} else if resolved.Proofs.Mode != "off" {
		reply = done("")
		job := &pb.ProofJob{RepositoryId: target.GetRepository().GetId(), Issue: proto.CloneOf(target)}
		job.Issue.Part = "proof"
		record := &pb.ProofRecord{Report: report}
		if _, err := d.Results.Proof(job).Swap(ctx, record, 0); err != nil && !errors.Is(err, records.ErrConflict) {
			return err
		}
		run := &pb.Run{Title: report.GetTitle(), Author: asker}
		if err := errors.Join(
			d.saveQuestionRun(ctx, run, job.GetIssue()),
			d.Queue.AdvanceProof(ctx, job, record),
		); err != nil {
			return err
		}
	}
	if _, err := d.Replies.To(target).Swap(ctx, reply, 0); err != nil && !errors.Is(err, records.ErrConflict) {
		return err
	}
	return queue.Reply.Publish(ctx, d.Queue, target)
}
