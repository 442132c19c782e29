package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

// refreshRepository stores what GitHub says now, with the work that follows from it. The record, nil for a
// new repository, was read before GitHub: of two dispatchers, the one with the older view loses the write.
func (d *Dispatcher) refreshRepository(ctx context.Context, hint *pb.IndexHint, before *pb.RepositoryRecord) error {
	info, installation, err := d.readRepository(ctx, github.RepoOf(hint.GetRepository()))
	gone := errors.Is(err, github.ErrNotFound)
	repository := &pb.Repository{Id: info.ID, Owner: info.Owner, Name: info.Name, InstallationId: installation}
	switch {
	case gone && before == nil && time.Since(hint.GetCreatedAt().AsTime()) < apiLag:
		return fault.Wait("GitHub to show the repository", 2*time.Second)
	case gone:
	case err != nil:
		return fmt.Errorf("read %s: %w", records.FullName(hint.GetRepository()), err)
	default:
		if err := d.Repositories.Introduce(ctx, repository); err != nil {
			return err
		}
	}
	_, err = d.Repositories.Update(ctx, hint.GetRepository().GetId(), func(record *pb.RepositoryRecord) error {
		if record.GetObservation() != before.GetObservation() {
			return records.ErrConflict
		}
		if gone {
			markRemoved(record)
		} else {
			setFacts(record, repository, info)
		}
		record.Observation++
		if record.ConfirmedAt = timestamppb.Now(); hint.GetAllThreads() || before == nil {
			record.SweptAt = record.GetConfirmedAt()
		}
		return nil
	})
	return err
}

func markRemoved(record *pb.RepositoryRecord) {
	if !record.GetRemoved() {
		record.Removed, record.Private = true, true
		records.StartIndexTurn(record.GetWork())
	}
}

func setFacts(record *pb.RepositoryRecord, repository *pb.Repository, info github.RepoInfo) {
	// A new name is in every thread's address.
	anew := record.GetRemoved() || records.FullName(record.GetRepository()) != records.FullName(repository)
	moved := record.GetDefaultBranch() != info.DefaultBranch
	record.Repository, record.Removed, record.Private = repository, false, info.Private
	record.DefaultBranch, record.CloneUrl, record.HtmlUrl = info.DefaultBranch, info.CloneURL, info.HTMLURL
	record.Topics = info.Topics
	askFor(record, &pb.IndexHint{Files: anew || moved, AllThreads: anew})
}

// readRepository gives github.ErrNotFound if the repository is gone, or outside the App's installations.
func (d *Dispatcher) readRepository(ctx context.Context, repo github.Repo) (github.RepoInfo, int64, error) {
	installation, err := d.GitHub.Repo(repo, github.PriorityBackground).Installation(ctx)
	if err != nil {
		return github.RepoInfo{}, 0, err
	}
	repo.InstallationID = installation
	info, err := d.GitHub.Repo(repo, github.PriorityBackground).Info(ctx)
	return info, installation, err
}
