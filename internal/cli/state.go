package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/telemetry"
)

// state is a command's view of an installation, whether or not that is running.
type state struct {
	*wiring
	js   jetstream.JetStream
	room func() error
	// scrub is set for a command on an embedded queue.
	scrub   func(context.Context) error
	queue   *queue.Queue
	records *records.Store
}

// operatorFlags are for the commands that work on an installation. They may run inside anyone's checkout, so .env must
// be named.
func operatorFlags(command *cobra.Command, prefixes ...string) {
	command.PersistentFlags().String(
		"env-file", "", "A `file` of variables to read first, such as the .env of assay up.",
	)
	config.AddFlags(command.PersistentFlags(), append(prefixes, "data_dir", "nats.")...)
}

func wireOperator(command *cobra.Command) (*wiring, error) {
	if file, _ := command.Flags().GetString("env-file"); file != "" {
		_, err := os.Stat(file)
		if err = errors.Join(err, config.LoadDotEnv(file)); err != nil {
			return nil, usagef("--env-file: %w", err)
		}
	}
	return wire(command)
}

// operate makes a command's action of one that needs the installation's state.
func operate(run func(ctx context.Context, s *state, args []string) error) func(*cobra.Command, []string) error {
	return action(func(command *cobra.Command, args []string) error {
		w, err := wireOperator(command)
		if err != nil {
			return err
		}
		defer w.close()
		s, err := w.openState(command.Context(), w.worksBeforeFirstStart(command.Name(), args))
		if err != nil {
			return err
		}
		return run(command.Context(), s, args)
	})
}

// worksBeforeFirstStart reports whether a command has something to do where no server has ever run.
func (w *wiring) worksBeforeFirstStart(command string, args []string) bool {
	switch command {
	case "restore":
		return true
	case "rollout":
		return len(args) > 0
	case "purge":
		// The one-shot commands fill the index and the caches too.
		_, indexErr := os.Stat(w.indexDir())
		_, cacheErr := os.Stat(filepath.Join(w.config.DataDir, "git"))
		return indexErr == nil || cacheErr == nil
	}
	return false
}

func (w *wiring) natsDir() string { return filepath.Join(w.config.DataDir, "nats") }

func (w *wiring) remoteNATS() (*queue.Connection, error) {
	c := w.config.NATS
	connection, err := queue.Connect(
		queue.Remote{URL: string(c.URL), User: c.User, Password: string(c.Password), CAFile: c.CAFile}, w.log,
	)
	if err != nil {
		return nil, usagef("ASSAY_NATS_URL: %w", err)
	}
	return connection, nil
}

var errNoState = errors.New("there is no installation")

func (w *wiring) connectCommand(create bool) (*queue.Connection, error) {
	if w.config.NATS.URL != "" {
		return w.remoteNATS()
	}
	if _, err := os.Stat(w.natsDir()); err != nil && !create {
		return nil, usagef(
			"%w in %s; set ASSAY_DATA_DIR or ASSAY_NATS_URL as the server has it, or use --env-file", errNoState,
			w.config.DataDir,
		)
	}
	if connection, err := queue.ConnectLocal(w.natsDir(), w.log); err == nil {
		return connection, nil
	}
	return w.embedNATS()
}

func (w *wiring) claimDataDir() error {
	if err := records.ClaimFolder(w.config.DataDir); err != nil {
		return usagef("ASSAY_DATA_DIR: %w", err)
	}
	return nil
}

func (w *wiring) embedNATS() (*queue.Connection, error) {
	if err := w.claimDataDir(); err != nil {
		return nil, err
	}
	connection, err := queue.Embed(w.natsDir(), w.log)
	if err != nil {
		return nil, usagef("ASSAY_DATA_DIR: %w", err)
	}
	return connection, nil
}

func (w *wiring) openState(ctx context.Context, create bool) (*state, error) {
	connection, err := w.connectCommand(create)
	if err != nil {
		return nil, err
	}
	w.onClose(connection.Close)
	s := &state{wiring: w, js: connection.JetStream, scrub: connection.Scrub}
	return s, s.open(ctx, false, true)
}

// serverRecords opens an installation's records once. It gives nil if the settings lead to no installation.
func (w *wiring) serverRecords(ctx context.Context) (*records.Store, error) {
	if w.installation != nil {
		return w.installation.records, nil
	}
	s, err := w.openState(ctx, false)
	if errors.Is(err, errNoState) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	w.installation = s
	return s.records, nil
}

// open creates what is missing. Only the dispatcher is the owner, whose settings replace existing ones.
func (s *state) open(ctx context.Context, owner, withRecords bool) (err error) {
	if conn := s.js.Conn(); !conn.IsConnected() {
		return errors.Join(errors.New("not connected to NATS"), conn.LastError())
	}
	// A cluster with no leader yet gives no answer, nor does one that ingress asks for what it may not create.
	ctx, cancel := context.WithTimeout(
		ctx, map[bool]time.Duration{true: 20 * time.Second, false: 5 * time.Second}[withRecords],
	)
	defer cancel()
	c := s.config
	options := records.Options{Replicas: c.NATS.Replicas, Owner: owner, TimeScale: c.TimeScale}
	if err := records.ClaimServer(ctx, s.js, options); errors.Is(err, records.ErrNewer) {
		return usagef("ASSAY_NATS_URL: %w", err)
	} else if err != nil {
		return err
	}
	if withRecords {
		if s.records, err = records.Open(ctx, s.js, options); err != nil {
			return err
		}
	}
	metrics := s.metrics
	if metrics == nil {
		metrics = telemetry.NewMetrics()
	}
	s.queue, err = queue.Open(ctx, s.js, queue.Options{
		Replicas: c.NATS.Replicas, Owner: owner, TimeScale: c.TimeScale, DrainTimeout: c.DrainTimeout, Room: s.room,
		Log: s.log, Metrics: metrics,
	})
	if err != nil {
		return fmt.Errorf("open the queue: %w", err)
	}
	return nil
}

// findRepository takes a name or an id, and finds removed repositories too. It gives nil for one that Assay has not
// met.
func (s *state) findRepository(ctx context.Context, name string) (*pb.Repository, error) {
	if id, err := strconv.ParseInt(name, 10, 64); err == nil && id > 0 {
		record, err := s.records.Repositories.Load(ctx, id)
		if record == nil {
			return &pb.Repository{Id: id}, err
		}
		return record.GetRepository(), err
	}
	if !repositoryName.MatchString(name) {
		return nil, usagef("want OWNER/REPO or a repository's id, not %q", name)
	}
	record, err := s.records.Repositories.LastNamed(ctx, name)
	return record.GetRepository(), err
}
