package portal

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/records"
)

type repositoryView struct {
	ID      int64  `json:"id"`
	Name    string `json:"name"`
	URL     string `json:"url"`
	Private bool   `json:"private"`
	Admin   bool   `json:"admin"`
	Mode    string `json:"mode"`
	Index   struct {
		Working   bool       `json:"working"`
		Synced    int32      `json:"synced"`
		Files     int32      `json:"files"`
		Revision  string     `json:"revision"`
		FilesAt   *time.Time `json:"files_at"`
		ThreadsAt *time.Time `json:"threads_at"`
		Failure   string     `json:"failure"`
	} `json:"index"`
}

func viewRepository(record *pb.RepositoryRecord, has right) repositoryView {
	v := repositoryView{
		ID: record.GetRepository().GetId(), Name: records.FullName(record.GetRepository()), URL: record.GetHtmlUrl(),
		Private: record.GetPrivate(), Admin: has == admin, Mode: rollout.ModeName(max(record.GetMode(), pb.Mode_MODE_OFF)),
	}
	state := record.GetIndex()
	v.Index.Working, v.Index.Synced, v.Index.Files = record.GetWork().GetQueued(), state.GetSynced(), state.GetToSync()
	v.Index.Revision, v.Index.FilesAt, v.Index.ThreadsAt = state.GetRevision(), optional(state.GetFilesIndexedAt()), optional(state.GetThreadsIndexedAt())
	// A cause can name hosts that are none of a reader's business.
	if v.Index.Failure = state.GetFailure(); v.Index.Failure != "" && has < admin {
		v.Index.Failure = "The last try failed."
	}
	return v
}

func optional(at *timestamppb.Timestamp) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.AsTime())
}

func (c *call) showRepository(context.Context, nothing) (repositoryView, error) {
	return viewRepository(c.record, c.right), nil
}

type repositoryList struct {
	Repositories []repositoryView `json:"repositories"`
}

func (c *call) listRepositories(ctx context.Context, _ nothing) (repositoryList, error) {
	list := repositoryList{[]repositoryView{}}
	rights, err := c.ownRights(ctx)
	if err != nil {
		return list, err
	}
	for id := range maps.Keys(rights) {
		record, err := c.Records.Repository(ctx, id)
		if err != nil {
			return list, err
		} else if record != nil && !record.GetRemoved() {
			list.Repositories = append(list.Repositories, viewRepository(record, rights[id]))
		}
	}
	slices.SortFunc(list.Repositories, func(a, b repositoryView) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
	return list, nil
}

// maySpend refuses a model's work for a repository that is off, and for all while the operator has paused.
func (c *call) maySpend(ctx context.Context, repository *pb.Repository, topics []string) error {
	chosen, err := c.Records.Rollout(ctx)
	if err != nil {
		return err
	} else if c.Rollout.Mode(chosen, repository, topics) == pb.Mode_MODE_OFF {
		return refusal{http.StatusConflict, "Assay is switched off for this repository. Its operator can switch it on."}
	}
	paused, err := c.Queue.Paused(ctx)
	if paused {
		return refusal{http.StatusServiceUnavailable, "Assay's operator has paused it."}
	}
	return err
}

// spendOnPerson counts a model's work against the user's day.
func (c *call) spendOnPerson(ctx context.Context) error {
	if err := c.maySpend(ctx, c.record.GetRepository(), c.record.GetTopics()); err != nil {
		return err
	}
	return c.Records.UseToday(ctx, 0, c.who.login, c.Limits.PerPerson)
}
