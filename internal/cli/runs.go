package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/terminal"
)

type runsFlags struct {
	repo   string
	limit  int
	asJSON bool
}

func newRuns() *cobra.Command {
	flags := &runsFlags{}
	command := &cobra.Command{
		Use:     "runs [OWNER/REPO[#N]]",
		Short:   "List and show runs, and retry dead letters",
		Example: "  assay runs acme/shop\n  assay runs show acme/shop#12\n  assay runs dead\n  assay runs retry --all",
		Args:    cobra.MaximumNArgs(1),
		RunE:    operate(flags.list),
	}
	command.AddCommand(
		&cobra.Command{
			Use:   "list [OWNER/REPO[#N]]",
			Short: "List the latest runs",
			Args:  cobra.MaximumNArgs(1),
			RunE:  operate(flags.list),
		},
		&cobra.Command{
			Use: "show RUN | OWNER/REPO#N", Short: "Show one run, or a thread's latest, with its dropped findings",
			Args: cobra.ExactArgs(1), RunE: operate(flags.show),
		},
		&cobra.Command{
			Use:   "dead",
			Short: "List the messages that workers gave up on",
			Args:  cobra.NoArgs,
			RunE:  operate(flags.dead),
		},
		newLetterCommand("retry", "Try dead letters again", (*state).retry),
		newLetterCommand("discard", "Delete dead letters", (*state).discard),
	)
	command.PersistentFlags().StringVar(&flags.repo, "repo", "", "List only the runs of `OWNER/REPO`.")
	command.PersistentFlags().IntVar(&flags.limit, "limit", 20, "The most runs to list.")
	command.PersistentFlags().BoolVar(&flags.asJSON, "json", false, "Print the result as JSON.")
	operatorFlags(command)
	return command
}

func (f *runsFlags) list(ctx context.Context, s *state, args []string) error {
	if f.limit < 1 || f.limit > 10000 {
		return usagef("--limit: want 1 to 10000, not %d", f.limit)
	}
	id, number, err := s.findThread(ctx, append(args, f.repo)[0])
	if err != nil {
		return err
	}
	stored, err := s.records.Runs.List(ctx, id, number, f.limit)
	if err != nil {
		return err
	}
	runs := []view.Run{}
	for _, run := range stored {
		results, err := s.records.Runs.Results(ctx, run, false)
		if err != nil {
			return err
		}
		runs = append(runs, view.OfRun(results))
	}
	if f.asJSON {
		return terminal.WriteJSON(os.Stdout, map[string]any{"runs": runs})
	}
	return newPrinter().Runs(runs)
}

// findThread reads OWNER/REPO#N, OWNER/REPO or nothing, and gives zero for what is left out.
func (s *state) findThread(ctx context.Context, name string) (repositoryID int64, number int32, err error) {
	if name == "" {
		return 0, 0, nil
	}
	if match := pullName.FindStringSubmatch(name); match != nil {
		parsed, _ := strconv.ParseInt(match[3], 10, 32)
		name, number = match[1]+"/"+match[2], int32(parsed)
	}
	repository, err := s.findRepository(ctx, name)
	if err == nil && repository == nil {
		err = usagef("no event of %s has been taken; `assay rollout` and `assay doctor` may say why", name)
	}
	return repository.GetId(), number, err
}

func (f *runsFlags) show(ctx context.Context, s *state, args []string) error {
	run, err := s.records.Runs.Load(ctx, args[0])
	if strings.Contains(args[0], "/") {
		id, number, err := s.findThread(ctx, args[0])
		if err != nil {
			return err
		}
		latest, err := s.records.Runs.List(ctx, id, number, 1)
		if err != nil {
			return err
		}
		run = append(latest, nil)[0]
	}
	if err != nil {
		return err
	} else if run == nil {
		return usagef(
			"there is no run %s; runs are kept for 14 days, and there are none while a repository is off", args[0],
		)
	}
	results, err := s.records.Runs.Results(ctx, run, true)
	if err != nil {
		return fmt.Errorf("read the run: %w", err)
	}
	if f.asJSON {
		return terminal.WriteJSON(os.Stdout, view.OfRunDetail(results))
	}
	return newPrinter().Run(results)
}
