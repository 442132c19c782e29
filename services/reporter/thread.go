package reporter

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/records"
)

// The kinds of hidden marker. They are in people's repositories for good.
const (
	summaryMarker   = "summary"
	reviewMarker    = "review"
	findingMarker   = "finding"
	withdrawnMarker = "withdrawn"
)

// thread is one pull request while its lease is held.
type thread struct {
	*Reporter
	pull   *pb.Pull
	number int
	// Each is nil until there is a result.
	review  *pb.ReviewRecord
	verdict *pb.VerdictRecord

	posted   *pb.Posted
	revision records.Revision

	checks, comments *github.RepoClient
}

func (t *thread) save(ctx context.Context) error {
	// What GitHub has done must be recorded even while the worker is stopping.
	written, err := t.Records.SavePosted(context.WithoutCancel(ctx), t.pull.GetRepository().GetId(), t.pull.GetNumber(), t.posted, t.revision)
	if err == nil {
		t.revision = written
	}
	return err
}

// post stores an intent, and then sends a POST. The intent stays for as long as
// nobody knows whether GitHub took it. The caller's send records a success in t.posted.
func (t *thread) post(ctx context.Context, intent **timestamppb.Timestamp, send func(context.Context) error) error {
	earlier := *intent
	// The deadline is fixed before the intent is stored, so a stalled worker cannot send after it.
	deadline := time.Now().Add(t.GitHub.Timeout())
	// The margin is for clocks that differ, and for GitHub to finish what it began.
	*intent = timestamppb.New(deadline.Add(t.GitHub.Timeout() / 3))
	if err := t.save(ctx); err != nil {
		*intent = earlier
		return err
	}
	sending, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := send(sending)
	if github.MayHaveHappened(err) {
		return err
	}
	*intent = earlier
	if saveErr := t.save(ctx); saveErr != nil {
		return saveErr
	}
	return err
}

// settle looks for what an unfinished intent may have posted, and ends the
// intent. Finding nothing counts only once the POST's time is over.
func (t *thread) settle(ctx context.Context, intent **timestamppb.Timestamp, find func(context.Context) (bool, error)) error {
	if *intent == nil {
		return nil
	}
	remaining := time.Until((*intent).AsTime())
	found, err := find(ctx)
	if err != nil {
		return err
	}
	if !found && remaining > 0 {
		return fault.Wait("an earlier POST to time out", remaining)
	}
	*intent = nil
	return t.save(ctx)
}

// ownMarker trusts a marker only on what Assay itself wrote.
func (t *thread) ownMarker(ctx context.Context, author, body, kind string) (value string, ok bool, err error) {
	if value, ok = markdown.FindMarker(body, kind); !ok {
		return "", false, nil
	}
	login, err := t.GitHub.Login(ctx)
	return value, err == nil && strings.EqualFold(author, login), err
}

// stillCurrent is the last look before a write that cannot be taken back.
func (t *thread) stillCurrent(ctx context.Context) error {
	pull, _, err := t.Records.Pull(ctx, t.pull.GetRepository().GetId(), t.pull.GetNumber())
	if err == nil && pull.GetGeneration() != t.pull.GetGeneration() {
		return records.ErrConflict
	}
	return err
}

// adopt picks up what an earlier installation, whose records are gone, left on the pull request.
func (t *thread) adopt(ctx context.Context) error {
	if t.posted.GetSummary() != nil {
		return nil
	}
	summary := &pb.PostedSummary{}
	found, err := t.findSummary(ctx, summary)
	if err != nil {
		return err
	}
	if found {
		own, err := t.ownFindingComments(ctx)
		if err != nil {
			return err
		}
		for id := range own {
			t.posted.Findings = append(t.posted.Findings, &pb.PostedFinding{Id: id})
		}
	}
	t.posted.Summary = summary
	return t.save(ctx)
}

func digest(content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}

func ignoreNotFound(err error) error {
	if errors.Is(err, github.ErrNotFound) {
		return nil
	}
	return err
}
