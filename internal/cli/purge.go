package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/index"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
)

func newPurge() *cobra.Command {
	var confirmed bool
	command := &cobra.Command{
		Use:   "purge OWNER/REPO|ID --yes",
		Short: "Delete all that is held on a repository, and switch it off",
		Long: "Delete a repository's records, runs, rules, assistant, index and cached source, and switch it off so that none comes back.\n" +
			"An embedded queue stops for a moment while its files are rewritten. What was posted on GitHub stays.",
		Args: cobra.ExactArgs(1),
		RunE: operate(func(ctx context.Context, s *state, args []string) error {
			repository, err := s.findHeld(ctx, args[0])
			switch {
			case err != nil:
				return err
			case repository == nil:
				return usagef("nothing is held under the name %s; a former name needs the repository's id", args[0])
			case !confirmed:
				return usagef("this cannot be undone; add --yes to purge %s (id %d)", args[0], repository.GetId())
			}
			return s.purge(ctx, repository)
		}),
	}
	command.Flags().BoolVar(&confirmed, "yes", false, "Confirm that it cannot be undone.")
	operatorFlags(command, knowledgeFlags...)
	return command
}

// findHeld also finds a repository that only the one-shot commands have met.
// One that GitHub does not know gets its id in the index.
func (s *state) findHeld(ctx context.Context, name string) (*pb.Repository, error) {
	repository, err := s.findRepository(ctx, name)
	if err != nil {
		return nil, err
	}
	if repository != nil {
		return repository, nil
	}
	indexed, err := s.isIndexed(ctx, corpus.LocalID(name))
	if err != nil {
		return nil, err
	}
	if !indexed {
		return nil, nil
	}
	owner, short, _ := strings.Cut(name, "/")
	repository = &pb.Repository{Id: corpus.LocalID(name), Owner: owner, Name: short}
	// A copy in the cache of repositories goes by GitHub's id.
	if copies, _ := fs.Glob(os.DirFS(s.config.DataDir), "git/*.git"); len(copies) == 0 {
		return repository, nil
	}
	client, err := s.github()
	if err != nil {
		return nil, err
	}
	info, err := client.Repo(github.RepoOf(&pb.Repository{Owner: owner, Name: short}), github.PriorityPerson).Info(ctx)
	if err != nil {
		fmt.Fprintf(os.Stderr, "assay: if %s was fetched from GitHub, purge it by its id too: %v\n", name, err)
		return repository, nil
	}
	repository.Id = info.ID
	return repository, nil
}

// sharesIndex reports whether the settings show this command's index to be the server's too.
func (w *wiring) sharesIndex() bool { return w.config.Qdrant.URL != "" || w.config.NATS.URL == "" }

// reachesIndex is also true of an index in the data folder, which may or may not be the server's.
func (w *wiring) reachesIndex() bool {
	_, err := os.Stat(w.indexDir())
	return err == nil || w.sharesIndex()
}

func (w *wiring) isIndexed(ctx context.Context, id int64) (bool, error) {
	if !w.reachesIndex() {
		return false, nil
	}
	k, err := w.knowledge()
	if err != nil {
		return false, err
	}
	_, err = k.store.Repository(ctx, id)
	if errors.Is(err, corpus.ErrNotIndexed) {
		return false, nil
	}
	return err == nil, err
}

func (s *state) purge(ctx context.Context, repository *pb.Repository) error {
	id, name := repository.GetId(), fmt.Sprint(repository.GetId())
	if repository.GetName() != "" {
		name = records.FullName(repository)
	}
	if id == corpus.LocalID(name) {
		if err := s.purgeDisk(ctx, id); err != nil {
			return err
		}
		_, err := fmt.Printf("%s is purged from the index.\n", name)
		return err
	}
	// An index that has the repository under GitHub's id is the server's. Any trouble with it shows again below.
	indexedHere, _ := s.isIndexed(ctx, id)
	purged, err := s.purgeShared(ctx, repository, name)
	if err == nil {
		err = s.purgeDisk(ctx, id, corpus.LocalID(name))
	}
	if err != nil {
		return fmt.Errorf("%w; run `assay purge %d --yes` again", err, id)
	}
	if !s.sharesIndex() && !indexedHere && !purged.Index {
		return fmt.Errorf("all but the index is purged, because no indexer answered; "+
			"start one or set ASSAY_QDRANT_URL, and run `assay purge %d --yes`", id)
	}
	_, err = fmt.Printf(
		"%s is purged and off. Running processes that emptied their caches: %d.\n", name, purged.Processes,
	)
	return err
}

// purgeShared switches a repository off, and deletes what the queue, the records and the running processes hold of it.
func (s *state) purgeShared(ctx context.Context, repository *pb.Repository, name string) (queue.Purged, error) {
	id := repository.GetId()
	var purged queue.Purged
	if err := s.setRules(ctx, &pb.RolloutRule{Mode: pb.Mode_MODE_OFF, Repository: name, RepositoryId: id}); err != nil {
		return purged, err
	}
	// Running jobs end when they miss their records.
	// The second round takes what they wrote meanwhile, and its result counts.
	var err error
	for range 2 {
		err = errors.Join(s.queue.Purge(ctx, id), s.records.Purge(ctx, repository))
		if err == nil {
			purged, err = s.queue.PurgeCaches(ctx, id, 3*time.Second)
		}
	}
	return purged, err
}

// purgeDisk empties this machine's caches, and rewrites the files in which deleted text would stay.
func (s *state) purgeDisk(ctx context.Context, ids ...int64) error {
	for _, id := range ids {
		if err := s.dropCopies(ctx, id, s.reachesIndex()); err != nil {
			return err
		}
	}
	if err := index.Scrub(ctx, s.indexDir()); err != nil {
		return err
	}
	if s.scrub == nil {
		return nil
	}
	if err := s.scrub(ctx); err != nil {
		return fmt.Errorf("rewrite the queue's files: %w", err)
	}
	return nil
}

// forget is a running process's part in a purge.
func (w *wiring) forget(ctx context.Context, id int64, ownsIndex bool) error {
	if err := w.dropCopies(ctx, id, ownsIndex); err != nil {
		return err
	}
	// With an embedded queue the command has this same folder, and scrubs the index itself.
	if !ownsIndex || w.config.NATS.URL == "" {
		return nil
	}
	return index.Scrub(ctx, w.indexDir())
}

// dropCopies empties this process's own caches of a repository, and the index too if asked.
func (w *wiring) dropCopies(ctx context.Context, id int64, fromIndex bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cache, err := w.gitCache()
	if err != nil {
		return err
	}
	err = errors.Join(cache.Remove(ctx, id), verify.Forget(w.dependenciesDir(), strconv.FormatInt(id, 10)))
	// Nothing says whose a half-written file of dependencies is. A job that has one open goes on with it.
	unfinished, _ := fs.Glob(os.DirFS(w.dependenciesDir()), "*.partial")
	for _, name := range unfinished {
		err = errors.Join(err, os.RemoveAll(filepath.Join(w.dependenciesDir(), name)))
	}
	if !fromIndex {
		return err
	}
	k, indexErr := w.knowledge()
	if indexErr == nil {
		indexErr = k.ingester.Remove(ctx, id)
	}
	return cmp.Or(err, indexErr)
}
