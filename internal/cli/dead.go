package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/admin"
	"github.com/assaybot/assay/internal/terminal"
)

func listDeadLetters(cmd *cobra.Command, a *admin.Admin, _ []string) error {
	letters, err := a.DeadLetters(cmd.Context())
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		listed := []map[string]any{}
		for _, letter := range letters {
			listed = append(listed, map[string]any{
				"id":        letter.ID,
				"failed_at": letter.GetFailedAt().AsTime(),
				"topic":     letter.GetTopic(),
				"job":       letter.About(),
				"cause":     letter.GetCause(),
			})
		}
		return terminal.WriteJSON(cmd.OutOrStdout(), map[string]any{"dead_letters": listed})
	}
	if len(letters) == 0 {
		return printf(cmd, "There are no dead letters.\n")
	}
	rows := [][]string{{"LETTER", "FAILED", "TOPIC", "JOB", "CAUSE"}}
	for _, letter := range letters {
		at := letter.GetFailedAt().AsTime().Local().Format(time.DateTime)
		rows = append(rows, []string{fmt.Sprint(letter.ID), at, letter.GetTopic(), letter.About(), letter.GetCause()})
	}
	return newPrinter(cmd).Table(rows...)
}

// letterAction is what a command does to each dead letter that it is given.
type letterAction func(*admin.Admin, context.Context, queue.DeadLetter) error

func newLetterCommand(name, short string, act letterAction) *cobra.Command {
	cmd := &cobra.Command{Use: name + " LETTER... | --all", Short: short}
	all := cmd.Flags().Bool("all", false, "Take every dead letter.")
	cmd.RunE = operate(admin.Open, func(cmd *cobra.Command, a *admin.Admin, ids []string) error {
		if *all == (len(ids) > 0) {
			return app.Usagef("name the letters that `assay runs dead` lists, or give --all")
		}
		letters, err := a.DeadLetters(cmd.Context())
		if err != nil {
			return err
		}
		if !*all {
			letters, err = admin.PickLetters(letters, ids)
			if err != nil {
				return err
			}
		}
		for _, letter := range letters {
			if err := act(a, cmd.Context(), letter); err != nil {
				return fmt.Errorf("dead letter %d: %w", letter.ID, err)
			}
		}
		return printf(cmd, "Done: %d.\n", len(letters))
	})
	return cmd
}
