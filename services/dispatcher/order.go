package dispatcher

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/command"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// More than GitHub could deliver again in the time between two copies of one event.
	maxObeyed = 100
	// A shorter prefix of a commit's id is too easy to hit on purpose.
	minApprovedDigits = 7
)

// order is a maintainer's wish that changes what runs on a pull request.
type order struct {
	// id is the same for every delivery of one wish.
	id string
	command.Command
	givenAt time.Time
}

// applyOnce does nothing for a nil order.
func (o *order) applyOnce(pr *pb.Pull) {
	orders := pr.GetOrders()
	if o == nil || slices.Contains(orders.GetObeyed(), o.id) {
		return
	}
	orders.Obeyed = append(orders.Obeyed[max(0, len(orders.Obeyed)-maxObeyed+1):], o.id)
	switch o.Name {
	case command.Review, command.FullReview, command.Summary:
		orders.ReviewReruns++
		orders.ReviewSha, orders.Full, orders.Redescribe = pr.GetHeadSha(), o.Name == command.FullReview, o.Name == command.Summary
	case command.Pause:
		orders.Paused, orders.ReviewSha = true, ""
	case command.Resume:
		orders.Paused = false
	case command.Verify:
		if o.isFor(pr) {
			orders.ApprovedSha = pr.GetHeadSha()
		}
		if _, named := o.commit(); !named || o.isFor(pr) {
			orders.TestsReruns++
		}
	}
}

// isFor reports whether the order's giver could have been looking at the pull request's head.
func (o *order) isFor(pr *pb.Pull) bool {
	if prefix, named := o.commit(); named &&
		(!strings.HasPrefix(pr.GetHeadSha(), prefix) || prefix == pr.GetHeadSha()) {
		return prefix == pr.GetHeadSha()
	}
	// GitHub's times are in whole seconds.
	return !o.givenAt.Before(pr.GetHeadSeenAt().AsTime().Truncate(time.Second))
}

func (o *order) commit() (prefix string, named bool) {
	word, _, _ := strings.Cut(strings.ToLower(o.Argument), " ")
	word = strings.Trim(word, "`.")
	return word, len(word) >= minApprovedDigits && strings.Trim(word, "0123456789abcdef") == ""
}

// onRerun obeys the operator's retry, and GitHub's Re-run button, which only those who may write can press.
func (d *Dispatcher) onRerun(ctx context.Context, event *pb.Event) error {
	rerun := &order{
		id: event.GetDeliveryId(), Command: command.Command{Name: command.Verify, Argument: event.GetHeadSha()},
	}
	if event.GetAction() == string(command.Review) {
		rerun.Name = command.Review
	}
	if event.GetNumber() == 0 && event.GetName() == "check_suite" {
		if err := d.numberByChecks(ctx, event); err != nil {
			return err
		}
	}
	if event.GetNumber() == 0 {
		return d.rerunMergeGroup(ctx, event, rerun)
	}
	if pr, _, err := d.Pulls.Load(ctx, pullOf(event)); err != nil || pr.GetHeadSha() != event.GetHeadSha() {
		return err
	}
	_, _, err := d.syncPull(ctx, event, rerun)
	return err
}

// numberByChecks finds a fork's pull request, which GitHub does not name in a suite's event.
func (d *Dispatcher) numberByChecks(ctx context.Context, event *pb.Event) error {
	checks, err := d.GitHub.Repo(
		github.RepoOf(event.GetRepository()), github.PriorityVerdict,
	).Checks(ctx, event.GetHeadSha(), github.CheckName)
	for _, check := range checks {
		digits, _, _ := strings.Cut(check.ExternalID, ".")
		if number, err := strconv.ParseInt(digits, 10, 32); err == nil {
			event.Number = max(event.Number, int32(number))
		}
	}
	return err
}

// canWrite says no where GitHub will not say, as for an organisation's name or with a narrow token.
func (d *Dispatcher) canWrite(ctx context.Context, client *github.RepoClient, login string) (bool, error) {
	allowed, err := client.CanWrite(ctx, login)
	if errors.Is(err, github.ErrNotFound) || errors.Is(err, github.ErrForbidden) {
		d.Log.Warn("GitHub will not say whether someone may write, so they may not: " + err.Error())
		return false, nil
	}
	return allowed, err
}
