package dispatcher

import (
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
)

const groupsGetNoReview = "its pull requests were reviewed on their own"

func groupOf(event *pb.Event) *pb.Job {
	return &pb.Job{RepositoryId: event.GetRepository().GetId(), MergeGroup: event.GetHeadSha()}
}

// onMergeGroup goes by the event, since the API has no merge groups to read. A
// group's commit never changes, and once destroyed it never comes back.
func (d *Dispatcher) onMergeGroup(ctx context.Context, event *pb.Event) error {
	stored, read, err := d.Pulls.Load(ctx, groupOf(event))
	if err != nil || event.GetHeadSha() == "" {
		return err
	}
	group := proto.CloneOf(stored)
	if read == 0 {
		group = &pb.Pull{
			Repository: event.GetRepository(),
			MergeGroup: true,
			Open:       true,
			Shadow:     event.GetShadow(),
			Topics:     event.GetTopics(),
			Orders:     &pb.Orders{},
			HeadSha:    event.GetHeadSha(),
			BaseSha:    event.GetBaseSha(),
			BaseRef:    strings.TrimPrefix(event.GetBaseRef(), "refs/heads/"),
		}
	}
	group.Open = group.GetOpen() && event.GetAction() == "checks_requested"
	if read == 0 && group.GetOpen() {
		client := d.GitHub.Repo(github.RepoOf(group.GetRepository()), github.PriorityVerdict)
		info, err := client.Info(ctx)
		if err != nil {
			return err
		}
		group.CloneUrl, group.RepositoryUrl = info.CloneURL, info.HTMLURL
		// The event's base is the entry before this one. Merging this entry merges that one too, so
		// it is compared with the target branch, and takes its settings from there.
		group.BaseSha, err = client.BranchTip(ctx, group.GetBaseRef())
		if err != nil {
			return fmt.Errorf("find the tip of the merge queue's target branch: %w", err)
		}
		if _, err := d.attachSettings(ctx, group, info.DefaultBranch, false); err != nil {
			return err
		}
	}
	return d.storeGroup(ctx, stored, group, read)
}

func (d *Dispatcher) rerunMergeGroup(ctx context.Context, event *pb.Event, rerun *order) error {
	stored, read, err := d.Pulls.Load(ctx, groupOf(event))
	if err != nil || !stored.GetOpen() {
		return err
	}
	group := proto.CloneOf(stored)
	rerun.applyOnce(group)
	return d.storeGroup(ctx, stored, group, read)
}

func (d *Dispatcher) storeGroup(ctx context.Context, stored, group *pb.Pull, read records.Revision) error {
	group.Review, group.Tests = newStage(group, groupsGetNoReview, 0), newStage(
		group, "", group.GetOrders().GetTestsReruns(),
	)
	return d.store(ctx, advance(stored, group, time.Now(), 0), read)
}
