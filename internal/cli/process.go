package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/queue"
	"github.com/assaybot/assay/internal/records"
	"github.com/assaybot/assay/internal/telemetry"
)

// process runs some roles until it is told to stop. `up` and `serve` differ only in what is embedded.
type process struct {
	*wiring
	names    []string
	allInOne bool

	queue   *queue.Queue
	records *records.Store

	// What the roles add.
	routes  *http.ServeMux
	workers []queue.Worker
	chores  []func(context.Context)
}

func (p *process) has(role string) bool { return slices.Contains(p.names, role) }

func (p *process) run(ctx context.Context) error {
	if err := p.checkSettings(ctx); err != nil {
		return err
	}
	p.metrics, p.routes = telemetry.NewMetrics(), http.NewServeMux()
	front := newFront(p.metrics)
	stopHTTP, err := p.listen(front)
	if err != nil {
		return err
	}
	defer stopHTTP()
	if err := p.connect(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	for _, role := range roles() {
		if p.has(role.name) {
			if err := role.add(p, ctx); err != nil {
				return err
			}
		}
	}
	front.open(p.routes, p.queue.Ready)
	p.log.Info("ready", zap.Strings("roles", p.names), zap.String("version", version()))

	var running sync.WaitGroup
	for _, chore := range p.chores {
		running.Go(func() { chore(ctx) })
	}
	running.Go(func() { p.queue.Run(ctx, p.workers...) })
	<-ctx.Done()
	p.log.Info("stopping; running jobs may finish", zap.Duration("within", p.config.DrainTimeout))
	stopHTTP()
	running.Wait()
	return nil
}

// checkSettings names what is missing before anything waits for NATS.
func (p *process) checkSettings(ctx context.Context) error {
	var problems []error
	if !p.allInOne && p.config.NATS.URL == "" {
		problems = append(problems, errors.New("ASSAY_NATS_URL is not set; only `assay up` embeds a queue"))
	}
	needed := map[*need]bool{}
	for _, role := range roles() {
		for _, need := range role.needs {
			if p.has(role.name) && !needed[need] {
				needed[need] = true
				problems = append(problems, need.check(p, ctx))
			}
		}
	}
	if err := errors.Join(problems...); err != nil {
		return usage(err)
	}
	return nil
}

func (p *process) listen(handler http.Handler) (stop func(), err error) {
	address := p.config.Listen
	if address == "" && !p.has("ingress") {
		return func() {}, nil
	} else if address == "" {
		address = ":8080"
	}
	listener, err := (&net.ListenConfig{}).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, usagef("ASSAY_LISTEN: %w", err)
	}
	server := &http.Server{
		Handler: handler, ErrorLog: zap.NewStdLog(p.log),
		// Slow senders must not hold connections for ever.
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.log.Fatal("cannot serve HTTP", zap.Error(err))
		}
	}()
	p.log.Info("listening", zap.String("address", listener.Addr().String()))
	return sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}), nil
}

// connect waits for an external NATS, which may be starting beside this process.
func (p *process) connect(ctx context.Context) error {
	url := string(p.config.NATS.URL)
	var connection *queue.Connection
	var err error
	if url == "" {
		if connection, err = queue.Embed(filepath.Join(p.config.DataDir, "nats"), p.log); err != nil {
			return usagef("ASSAY_DATA_DIR: %w", err)
		}
	} else if connection, err = queue.Connect(url, p.log); err != nil {
		return usagef("ASSAY_NATS_URL: %w", err)
	}
	p.onClose(connection.Close)
	for try := 0; ; try++ {
		err := p.openStreams(ctx, connection.JetStream)
		if err == nil || ctx.Err() != nil {
			return nil
		}
		if url == "" {
			return err
		}
		if try%20 == 0 {
			p.log.Warn("waiting for JetStream at ASSAY_NATS_URL", zap.Error(err))
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

func (p *process) openStreams(ctx context.Context, js jetstream.JetStream) (err error) {
	if conn := js.Conn(); !conn.IsConnected() {
		return errors.Join(errors.New("not connected"), conn.LastError())
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	owner := p.has("dispatcher")
	p.queue, err = queue.Open(ctx, js, queue.Options{
		Replicas: p.config.NATS.Replicas, Owner: owner, TimeScale: p.config.TimeScale,
		DrainTimeout: p.config.DrainTimeout, Log: p.log, Metrics: p.metrics,
	})
	if err != nil {
		return fmt.Errorf("open the queue: %w", err)
	}
	if slices.Equal(p.names, []string{"ingress"}) {
		return nil
	}
	p.records, err = records.Open(ctx, js, records.Options{Replicas: p.config.NATS.Replicas, Owner: owner, TimeScale: p.config.TimeScale})
	p.budgets, p.ledger = p.records, p.records
	return err
}
