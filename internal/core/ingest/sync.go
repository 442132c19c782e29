package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/source"
)

// Request asks for a repository's files to be as they are in one revision.
type Request struct {
	ID       int64
	Source   source.Repository
	Revision string
	// Rules say which files are left out, and removed if they are there.
	Rules reader.Rules
	// Slice, when positive, makes Sync return after the first batch that ends this long after it
	// began. Every call stores at least one batch, so repeated calls always finish.
	Slice time.Duration
	// OnProgress, if set, is called before the first batch and after each.
	OnProgress func(Progress)
}

// Progress says how far a sync has come.
type Progress struct {
	// Current of the revision's Files are up to date in the index.
	Current, Files int
	// Embedded and Deleted count this call's passages and files.
	Embedded, Deleted int
	// More means that the slice ran out: call Sync again, with this revision or a newer one.
	More bool
}

// Sync reads only the files whose blobs differ from those stored, and embeds only the passages
// that are new to the repository. It needs no history, so a force-push or another branch is like
// any other revision.
func (in *Ingester) Sync(ctx context.Context, request Request) (Progress, error) {
	started := time.Now()
	request.Source = reader.New(request.Source, request.Rules)
	plan, err := in.plan(ctx, request)
	if err != nil {
		return Progress{}, err
	}
	progress := Progress{Current: plan.files - len(plan.changed), Files: plan.files}
	report := request.OnProgress
	if report == nil {
		report = func(Progress) {}
	}
	report(progress)
	if len(plan.changed)+len(plan.gone)+len(plan.moved) > 0 {
		if err := in.update(ctx, request.ID, func(r *corpus.Repository) { r.Pending = request.Revision }); err != nil {
			return progress, err
		}
	}
	if err := in.store.Delete(ctx, request.ID, plan.gone); err != nil {
		return progress, err
	}
	progress.Deleted = len(plan.gone)
	batch := in.newBatch(request.ID)
	for i, file := range plan.changed {
		content, err := request.Source.ReadFile(ctx, request.Revision, file.Path, in.maxFileBytes)
		if err != nil {
			return progress, fmt.Errorf("read %q: %w", file.Path, err)
		}
		left := len(plan.changed) - i - 1
		if full := batch.add(batch.file(file, request.Revision, content)); !full && left > 0 {
			continue
		}
		if err := batch.flush(ctx); err != nil {
			return progress, err
		}
		progress.Current, progress.Embedded = plan.files-left, batch.embedded
		report(progress)
		if progress.More = left > 0 && request.Slice > 0 && time.Since(started) >= request.Slice; progress.More {
			return progress, nil
		}
	}
	if err := in.store.Delete(ctx, request.ID, plan.moved); err != nil {
		return progress, err
	}
	progress.Deleted += len(plan.moved)
	return progress, in.update(ctx, request.ID, func(r *corpus.Repository) {
		r.Revision, r.Pending, r.IndexedAt = request.Revision, "", time.Now().UTC()
	})
}

// plan is the difference between the index and a revision.
type plan struct {
	files   int
	changed []source.File
	// gone are files that are now excluded, and go at once. moved are those that the revision
	// lacks. They go last, since their vectors may serve a file under a new name.
	gone, moved []corpus.Key
}

func (in *Ingester) plan(ctx context.Context, request Request) (plan, error) {
	var p plan
	if _, err := in.Repository(ctx, request.ID); err != nil {
		return p, err
	}
	stored, err := in.store.Versions(ctx, request.ID, corpus.FromFile)
	if err != nil {
		return p, err
	}
	files, err := request.Source.Files(ctx, request.Revision)
	if err != nil {
		return p, err
	}
	for _, file := range files {
		version, known := stored[file.Path]
		delete(stored, file.Path)
		if file.Symlink || file.Size > in.maxFileBytes || unwantedName(file.Path) {
			if known {
				p.gone = append(p.gone, corpus.FileKey(file.Path))
			}
			continue
		}
		if p.files++; version != file.Blob {
			p.changed = append(p.changed, file)
		}
	}
	for path := range stored {
		if request.Rules.Withholds(path) != "" {
			p.gone = append(p.gone, corpus.FileKey(path))
		} else {
			p.moved = append(p.moved, corpus.FileKey(path))
		}
	}
	return p, nil
}
