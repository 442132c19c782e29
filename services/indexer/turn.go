package indexer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/ingest"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/queue"
	"github.com/assaybot/assay/internal/records"
)

// GitHub is read by name, and a name can pass to another repository. Older facts are confirmed first.
const factsLife = time.Minute

// turn is one bounded spell of work on one repository, under its lease.
type turn struct {
	*Indexer
	id int64
	// record and indexed are as the turn found them.
	record  *pb.RepositoryRecord
	indexed corpus.Repository
	client  *github.RepoClient
	log     *zap.Logger
	// more means that some step got on, and ran out of time.
	more bool
}

func (x *Indexer) newTurn(record *pb.RepositoryRecord) *turn {
	repository := record.GetRepository()
	return &turn{
		Indexer: x, id: repository.GetId(), record: record,
		client: x.GitHub.Repo(github.RepoOf(repository), github.PriorityBackground),
		log:    x.Log.With(zap.String("repository", records.FullName(repository))),
	}
}

func (t *turn) run(ctx context.Context) (err error) {
	if t.record.GetRemoved() {
		return t.remove(ctx)
	}
	if t.record.GetMode() == pb.Mode_MODE_OFF {
		return nil
	}
	if err := t.confirmFacts(ctx); err != nil {
		return err
	}
	if t.indexed, _, err = t.Ingester.Register(ctx, t.id, records.FullName(t.record.GetRepository())); err != nil {
		return err
	}
	if err := t.noteLoss(ctx); err != nil {
		return err
	}
	// Single threads come first, so that a deletion does not wait for a large repository's first index.
	return errors.Join(t.readChangedThreads(ctx), t.syncFiles(ctx), t.listThreads(ctx))
}

// noteLoss keeps the record from claiming what the index no longer has.
func (t *turn) noteLoss(ctx context.Context) (err error) {
	state := t.record.GetIndex()
	if t.indexed.Revision != "" || t.indexed.Cursor != "" || state.GetRevision() == "" && state.GetThreadsIndexedAt() == nil {
		return nil
	}
	t.log.Info("the index was lost, or made with another embedder or version, and is being rebuilt")
	t.record, err = t.Records.UpdateRepository(ctx, t.id, func(record *pb.RepositoryRecord) error {
		work := record.GetWork()
		record.Index, work.Files, work.Listing = &pb.IndexState{}, records.NextStamp(work), records.NextStamp(work)
		return nil
	})
	return err
}

func (t *turn) update(ctx context.Context, change func(*pb.RepositoryRecord)) error {
	_, err := t.Records.UpdateRepository(ctx, t.id, func(record *pb.RepositoryRecord) error {
		change(record)
		return nil
	})
	return err
}

// repeat calls step until that says it is done or the slice is over, and at least once.
func (t *turn) repeat(step func() (done bool, err error)) error {
	for started := time.Now(); ; {
		if done, err := step(); done || err != nil {
			return err
		}
		if time.Since(started) >= t.Slice {
			t.more = true
			return nil
		}
	}
}

func (t *turn) remove(ctx context.Context) error {
	if err := t.Ingester.Remove(ctx, t.id); err != nil {
		return err
	}
	if err := t.Records.SaveThreadListing(ctx, t.id, &pb.ThreadListing{}); err != nil {
		return err
	}
	t.log.Info("removed a repository from the index")
	return t.update(ctx, func(record *pb.RepositoryRecord) {
		// If it was added again meanwhile, the work is the next turn's.
		if record.Index = (&pb.IndexState{}); record.GetRemoved() {
			record.Work.Files, record.Work.Listing, record.Work.Threads = 0, 0, nil
		}
	})
}

// confirmFacts leaves a record that is out of date to the dispatcher, which alone says what is current.
func (t *turn) confirmFacts(ctx context.Context) error {
	if time.Since(t.record.GetConfirmedAt().AsTime()) < factsLife {
		return nil
	}
	info, err := t.client.Info(ctx)
	if err == nil && info.Matches(t.record) {
		return t.update(ctx, func(record *pb.RepositoryRecord) { record.ConfirmedAt = timestamppb.Now() })
	} else if err != nil && !errors.Is(err, github.ErrNotFound) {
		return err
	}
	id := fmt.Sprintf("doubt.%d.%d", t.id, t.record.GetObservation())
	if err := queue.IndexHints.PublishOnce(ctx, t.Queue, id, &pb.IndexHint{Repository: t.record.GetRepository(), Facts: true}); err != nil {
		return err
	}
	return fault.Outage(errors.New("the repository has changed on GitHub, and the dispatcher has yet to read it"), 0)
}

// filesLost reports whether the index lacks the files that the record says it has.
func filesLost(record *pb.RepositoryRecord, indexed corpus.Repository) bool {
	return indexed.Pending != "" || indexed.Revision != record.GetIndex().GetRevision()
}

// syncNotes also gives the patterns of the files to leave out.
func (t *turn) syncNotes(ctx context.Context) (exclude []string, err error) {
	curation, err := t.Records.Curation(ctx, t.id)
	if err != nil {
		return nil, err
	}
	var notes []ingest.Note
	for _, note := range curation.GetNotes() {
		notes = append(notes, ingest.Note{ID: note.GetId(), Title: note.GetTitle(), URL: note.GetUrl(), Text: note.GetText()})
	}
	return curation.GetExclude(), t.Ingester.SyncNotes(ctx, t.id, notes)
}

func (t *turn) syncFiles(ctx context.Context) error {
	asked := t.record.GetWork().GetFiles()
	if asked == 0 && !filesLost(t.record, t.indexed) {
		return nil
	}
	exclude, err := t.syncNotes(ctx)
	if err != nil {
		return err
	}
	files, revision, release, err := t.Source.OpenDefaultBranch(ctx, t.record)
	if err != nil {
		return fmt.Errorf("fetch the default branch: %w", err)
	}
	var progress ingest.Progress
	if revision != "" {
		defer release()
		request := ingest.Request{ID: t.id, Source: files, Revision: revision, Exclude: exclude, Slice: t.Slice, OnProgress: func(p ingest.Progress) {
			// It only moves a bar in the portal.
			_ = t.update(ctx, func(record *pb.RepositoryRecord) {
				record.Index.Synced, record.Index.ToSync = int32(p.Current), int32(p.Files)
			})
		}}
		if progress, err = t.Ingester.Sync(ctx, request); err != nil {
			return fmt.Errorf("index the files: %w", err)
		}
		t.log.Info("indexed files", zap.String("revision", revision), zap.Int("current", progress.Current), zap.Int("files", progress.Files),
			zap.Int("embedded", progress.Embedded), zap.Int("deleted", progress.Deleted))
	} else if t.indexed.Revision != "" || t.indexed.Pending != "" {
		return errors.New("the default branch has no commit any more")
	}
	if progress.More {
		t.more = true
		return nil
	}
	return t.update(ctx, func(record *pb.RepositoryRecord) {
		record.Index.Revision, record.Index.Files, record.Index.FilesIndexedAt = revision, int32(progress.Files), timestamppb.Now()
		if record.GetWork().GetFiles() == asked {
			record.Work.Files = 0
		}
	})
}
