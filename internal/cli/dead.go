package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/terminal"
)

func (f *runsFlags) dead(ctx context.Context, s *state, _ []string) error {
	letters, err := s.queue.DeadLetters(ctx)
	if err != nil {
		return err
	}
	rows, listed := [][]string{{"LETTER", "FAILED", "TOPIC", "JOB", "CAUSE"}}, []map[string]any{}
	for _, letter := range letters {
		at := letter.GetFailedAt().AsTime()
		rows = append(
			rows,
			[]string{
				fmt.Sprint(letter.ID), at.Local().Format(time.DateTime), letter.GetTopic(), letter.About(),
				letter.GetCause(),
			},
		)
		listed = append(
			listed,
			map[string]any{
				"id":        letter.ID,
				"failed_at": at,
				"topic":     letter.GetTopic(),
				"job":       letter.About(),
				"cause":     letter.GetCause(),
			},
		)
	}
	if f.asJSON {
		return terminal.WriteJSON(os.Stdout, map[string]any{"dead_letters": listed})
	} else if len(letters) == 0 {
		rows = [][]string{{"There are no dead letters."}}
	}
	return newPrinter().Table(rows...)
}

func newLetterCommand(name, short string, act func(*state, context.Context, queue.DeadLetter) error) *cobra.Command {
	var all bool
	c := &cobra.Command{
		Use:   name + " LETTER... | --all",
		Short: short,
		RunE: operate(func(ctx context.Context, s *state, ids []string) error {
			if all == (len(ids) > 0) {
				return usagef("name the letters that `assay runs dead` lists, or give --all")
			}
			letters, err := s.queue.DeadLetters(ctx)
			if err != nil {
				return err
			}
			for _, id := range ids {
				if !slices.ContainsFunc(
					letters,
					func(letter queue.DeadLetter) bool { return fmt.Sprint(letter.ID) == id },
				) {
					return usagef("there is no dead letter %s", id)
				}
			}
			letters = slices.DeleteFunc(
				letters,
				func(letter queue.DeadLetter) bool { return !all && !slices.Contains(ids, fmt.Sprint(letter.ID)) },
			)
			for _, letter := range letters {
				if err := act(s, ctx, letter); err != nil {
					return fmt.Errorf("dead letter %d: %w", letter.ID, err)
				}
			}
			_, err = fmt.Printf("Done: %d.\n", len(letters))
			return err
		}),
	}
	c.Flags().BoolVar(&all, "all", false, "Take every dead letter.")
	return c
}

func (s *state) discard(ctx context.Context, letter queue.DeadLetter) error {
	return s.queue.Discard(ctx, letter)
}

// retry asks the dispatcher for a new run where the failure has become the run's result.
func (s *state) retry(ctx context.Context, letter queue.DeadLetter) (err error) {
	job, isJob := letter.Message.(*pb.Job)
	switch topic := letter.GetTopic(); {
	case isJob && topic == "verify":
		err = s.rerun(ctx, job, (*pb.Pull).GetTests, "verify")
	case isJob && strings.HasPrefix(topic, "review-"):
		err = s.rerun(ctx, job, (*pb.Pull).GetReview, "review")
	case topic == "index" && letter.RepositoryID() != 0:
		err = s.reindex(ctx, letter.RepositoryID())
	default:
		err = s.queue.Republish(ctx, letter)
	}
	if err != nil {
		return err
	}
	return s.discard(ctx, letter)
}

func (s *state) rerun(ctx context.Context, job *pb.Job, stage func(*pb.Pull) *pb.Stage, order string) error {
	pr, _, err := s.records.Pulls.Load(ctx, job)
	if err != nil || !pr.GetOpen() || stage(pr).GetGeneration() != job.GetGeneration() {
		return err
	}
	record, err := s.records.Repositories.Load(ctx, job.GetRepositoryId())
	if err != nil {
		return err
	}
	// The parts of one review share the id, and so start one run.
	return queue.Events.Publish(ctx, s.queue, &pb.Event{
		DeliveryId: fmt.Sprint("retry.", order, ".", queue.JobID(job)), Name: "retry", Action: order,
		Repository: pr.GetRepository(), Topics: record.GetTopics(), Number: pr.GetNumber(), HeadSha: pr.GetHeadSha(),
	})
}

func (s *state) reindex(ctx context.Context, id int64) error {
	record, err := s.records.Repositories.Load(ctx, id)
	if err != nil || record == nil {
		return err
	}
	return queue.IndexHints.Publish(ctx, s.queue, &pb.IndexHint{Repository: record.GetRepository(), Facts: true})
}
