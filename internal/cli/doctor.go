package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/terminal"
)

// finding is what one check saw.
type finding struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
}

func healthy(detail string) finding       { return finding{State: "ok", Detail: detail} }
func doubtful(detail, fix string) finding { return finding{State: "warning", Detail: detail, Fix: fix} }
func broken(cause error, fix string) finding {
	return finding{State: "failed", Detail: secret.MaskError(cause), Fix: fix}
}

type check struct {
	name string
	run  func(*wiring, context.Context) finding
}

func checks() []check {
	return []check{
		{"settings", (*wiring).checkGuards}, {"holds", (*wiring).checkHolds},
		{"credentials", (*wiring).checkCredentials}, {"permissions", (*wiring).checkPermissions},
		{"deliveries", (*wiring).checkDeliveries},
		{"queue", (*wiring).checkQueue}, {"index", (*wiring).checkIndex}, {"model", (*wiring).checkModel},
		{"embedder", (*wiring).checkEmbedder}, {"sandbox", (*wiring).checkSandbox},
	}
}

func newDoctor() *cobra.Command {
	var asJSON bool
	var names []string
	for _, c := range checks() {
		names = append(names, c.name)
	}
	command := &cobra.Command{
		Use:   "doctor [CHECK...]",
		Short: "Check the set-up, and say how to fix what is wrong",
		Long: "Check " + strings.Join(names, ", ") + ", or only those named.\n" +
			"Give it the server's settings, for example with --env-file .env. It exits with 3 if a check fails.",
		ValidArgs: names, Args: cobra.OnlyValidArgs,
		RunE: action(func(command *cobra.Command, only []string) error { return runDoctor(command, only, asJSON) }),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "Print the result as JSON.")
	operatorFlags(command)
	return command
}

func runDoctor(command *cobra.Command, only []string, asJSON bool) error {
	w, err := wireOperator(command)
	if err != nil {
		return err
	}
	defer w.close()
	var findings []finding
	printer := newPrinter()
	for _, c := range checks() {
		if len(only) > 0 && !slices.Contains(only, c.name) {
			continue
		}
		// A first run may download the embedding model, or pull an image.
		ctx, cancel := context.WithTimeout(command.Context(), 5*time.Minute)
		found := c.run(w, ctx)
		cancel()
		found.Name = c.name
		if findings = append(findings, found); !asJSON {
			err = printer.Check(found.Name, found.State, found.Detail, found.Fix)
		}
	}
	if asJSON {
		err = terminal.WriteJSON(os.Stdout, map[string]any{"checks": findings})
	}
	if err == nil && slices.ContainsFunc(findings, func(f finding) bool { return f.State == "failed" }) {
		return exitError{status: exitUnfinished}
	}
	return err
}
