// Package cli holds the commands, and wires the roles to what they depend on.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/git"
)

// The exit statuses, which scripts rely on.
const (
	exitTestsFailed = 1
	exitUsage       = 2
	exitUnfinished  = 3
	exitNoTests     = 5
)

// exitError ends a command with a status. Without a cause it prints nothing, because the result has said it.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e exitError) Unwrap() error { return e.cause }

func usage(cause error) error { return exitError{exitUsage, cause} }

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end; the second is not caught.
	context.AfterFunc(ctx, stop)

	command, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	var exit exitError
	if !errors.As(err, &exit) {
		// Every command's own errors pass through action, so this one is cobra's.
		exit = exitError{exitUsage, fmt.Errorf("%w\nRun '%s --help' for usage", err, command.CommandPath())}
	}
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "assay:", exit.cause)
	}
	return exit.status
}

// action gives each of a command's errors an exit status.
func action(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := run(command, args)
		switch {
		case err == nil || errors.As(err, new(exitError)):
			return err
		case errors.Is(err, git.ErrUsage):
			return usage(err)
		case command.Context().Err() != nil:
			return exitError{exitUnfinished, errors.New("interrupted")}
		}
		return exitError{exitUnfinished, err}
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "assay",
		Short:         "A self-hosted GitHub assistant. The model advises, executed tests decide, a person merges.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newUp(),
		newServe(),
		newReview(),
		newVerify(),
		newIndex(),
		newSearch(),
		newAsk(),
		newMCP(),
		newConfig(),
		newSetup(),
		newDoctor(),
		newRuns(),
		newRollout(),
		newPurge(),
		newBackup(),
		newRestore(),
		&cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			Run: func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), "assay", version()) },
		},
	)
	// Left alone, cobra's own two commands answer a mistake with their help, and status 0.
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			command.RunE = wantSubcommand("bash")
		case "help":
			command.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
	return root
}

func wantSubcommand(example string) func(*cobra.Command, []string) error {
	return func(*cobra.Command, []string) error { return errors.New("name a subcommand, such as " + example) }
}

// stampedVersion is set by the linker in the image, whose build has no git history.
var stampedVersion string

func version() string {
	if stampedVersion != "" {
		return stampedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
