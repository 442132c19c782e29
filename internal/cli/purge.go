package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/queue"
	"github.com/assaybot/assay/internal/records"
)

func newPurge() *cobra.Command {
	var confirmed bool
	command := &cobra.Command{
		Use:   "purge OWNER/REPO|ID --yes",
		Short: "Delete all that is held on a repository, and switch it off",
		Long: "Delete a repository's records, runs, rules, assistant, index and cached source, and switch it off so that none comes back.\n" +
			"What was posted on GitHub stays.",
		Args: cobra.ExactArgs(1),
		RunE: operate(func(ctx context.Context, s *state, args []string) error {
			repository, err := s.findRepository(ctx, args[0])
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

func (s *state) purge(ctx context.Context, repository *pb.Repository) error {
	id, name := repository.GetId(), fmt.Sprint(repository.GetId())
	if repository.GetName() != "" {
		name = records.FullName(repository)
	}
	if err := s.setRules(ctx, &pb.RolloutRule{Mode: pb.Mode_MODE_OFF, Repository: name, RepositoryId: id}); err != nil {
		return err
	}
	// Running jobs end when they miss their records. The second round takes what they wrote meanwhile.
	var purged queue.Purged
	for round := range 2 {
		var err error
		if err = errors.Join(s.queue.Purge(ctx, id), s.records.Purge(ctx, repository)); err == nil {
			purged, err = s.queue.PurgeCaches(id, max(s.scaled(3*time.Second), time.Second))
		}
		if err != nil && round == 1 {
			return fmt.Errorf("%w; run `assay purge %d --yes` again", err, id)
		}
	}
	hasIndex := s.config.Qdrant.URL != "" || s.config.NATS.URL == ""
	if err := s.forget(ctx, id, hasIndex); err != nil {
		return err
	}
	if hasIndex {
		if err := s.forget(ctx, corpus.LocalID(name), true); err != nil {
			return err
		}
	} else if !purged.Index {
		return fmt.Errorf("all but the index is purged, because no indexer answered; start one or set ASSAY_QDRANT_URL, and run `assay purge %d --yes`", id)
	}
	_, err := fmt.Printf("%s is purged and off. Running processes that emptied their caches: %d.\n", name, purged.Processes)
	return err
}

// forget empties this process's own caches of a repository, and the index too if asked.
func (w *wiring) forget(ctx context.Context, id int64, index bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cache, err := w.gitCache()
	if err != nil {
		return err
	}
	err = errors.Join(cache.Remove(ctx, id), verify.Forget(w.dependenciesDir(), strconv.FormatInt(id, 10)))
	if !index {
		return err
	}
	k, indexErr := w.knowledge()
	if indexErr == nil {
		indexErr = k.ingester.Remove(ctx, id)
	}
	return cmp.Or(err, indexErr)
}
