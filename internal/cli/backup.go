package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
)

func newBackup() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE|-",
		Short: "Write the queue and the records to a file, or to standard output",
		Long:  "Write the queue and the records, while Assay runs or not. The file holds source code. The index is left out: it is rebuilt.",
		Args:  cobra.ExactArgs(1),
		RunE:  operate(backup),
	}
	operatorFlags(command)
	return command
}

func queueStreams() (streams records.QueueStreams) {
	streams.Events, streams.Others = queue.Streams()
	return streams
}

func backup(ctx context.Context, s *state, args []string) (err error) {
	var count int
	write := func(file *os.File) (err error) {
		count, err = s.records.Backup(ctx, file, queueStreams())
		return err
	}
	if args[0] == "-" {
		err = write(os.Stdout)
	} else {
		err = writePrivate(args[0], write)
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "Backed up %d records and messages.\n", count)
	}
	return err
}

// writePrivate replaces a file only once the new one is whole, and lets only its owner read it.
func writePrivate(path string, write func(*os.File) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return usagef("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func newRestore() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE|-",
		Short: "Fill a new installation from a backup, before its dispatcher first starts",
		Long:  "Fill a new installation from a backup, before its dispatcher first starts. It is left paused, until `assay rollout resume`.",
		Args:  cobra.ExactArgs(1),
		RunE: operate(func(ctx context.Context, s *state, args []string) error {
			file, err := openBackup(args[0])
			if err != nil {
				return usage(err)
			}
			defer file.Close()
			// A worker that is running must not take a job before its records are there.
			count, err := s.records.Restore(
				ctx, file, queueStreams(), func() error { return s.queue.SetPaused(ctx, true) },
			)
			switch {
			case errors.Is(err, records.ErrBadBackup):
				return usagef("%s: %w", args[0], err)
			case errors.Is(err, records.ErrNotEmpty):
				return usagef("%w; restore into an empty data folder or NATS, before the dispatcher starts", err)
			case err == nil:
				_, err = fmt.Printf(
					"Restored %d records and messages. Once the old installation has stopped, run `assay rollout resume`.\n",
					count,
				)
			}
			return err
		}),
	}
	operatorFlags(command)
	return command
}

// openBackup copies standard input to a file with no name, since a backup is read twice.
func openBackup(path string) (*os.File, error) {
	if path != "-" {
		return os.Open(path)
	}
	file, err := os.CreateTemp("", "assay-backup")
	if err != nil {
		return nil, err
	}
	removeErr := os.Remove(file.Name())
	_, copyErr := io.Copy(file, os.Stdin)
	_, err = file.Seek(0, io.SeekStart)
	return file, errors.Join(removeErr, copyErr, err)
}
