package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/telemetry"
)

// process runs some roles until it is told to stop. `up` and `serve` differ only in what is embedded.
type process struct {
	*state
	names    []string
	allInOne bool

	// address is the first that it listens on.
	address string

	// gate is shared by the roles. It is set once the records are open.
	gate *rollout.Gate

	// What the roles add.
	routes  *http.ServeMux
	workers []queue.Worker
	chores  []func(context.Context)
}

func (p *process) has(role string) bool { return slices.Contains(p.names, role) }

func (p *process) run(ctx context.Context) error {
	stopTracing, err := telemetry.StartTracing(ctx, p.service(), p.log)
	if err != nil {
		return usagef("OTEL_EXPORTER_OTLP_ENDPOINT: %w", err)
	}
	defer stopTracing()
	if err := p.checkSettings(ctx); err != nil {
		return err
	}
	p.metrics, p.routes = telemetry.NewMetrics(), http.NewServeMux()
	front := newFront()
	stopHTTP, err := p.serveHTTP(front)
	if err != nil {
		return err
	}
	defer stopHTTP()
	if err := p.connect(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	if p.gate, err = p.newServerGate(); err != nil {
		return err
	}
	for _, role := range roles() {
		if p.has(role.name) {
			if err := role.add(p, ctx); err != nil {
				return err
			}
		}
	}
	if err := p.answerPurges(ctx); err != nil {
		return err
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
	_, err := p.newGate(p.config.Rollout.Allow, rollout.ParseMode(p.config.Rollout.Default), nil)
	problems = append(problems, err)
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

func (p *process) service() string {
	if p.allInOne {
		return "assay"
	}
	return "assay-" + strings.Join(p.names, "-")
}

func (p *process) answerPurges(ctx context.Context) error {
	cachesSource := func(role string) bool { return role != "ingress" && role != "dispatcher" && role != "reporter" }
	if !slices.ContainsFunc(p.names, cachesSource) {
		return nil
	}
	return p.queue.OnPurge(p.has("indexer"), func(id int64) error { return p.forget(ctx, id, p.has("indexer")) })
}

// serveHTTP gives the way to stop taking requests. The metrics' own address stays until the process ends.
func (p *process) serveHTTP(front *front) (stop func(), err error) {
	address := p.config.Listen
	if address == "" && (p.has("ingress") || p.has("portal")) {
		address = ":8080"
	}
	if stop, err = p.listen(address, front); err != nil {
		return nil, usagef("ASSAY_LISTEN: %w", err)
	}
	if p.config.MetricsListen == "" {
		front.Handle("GET /metrics", p.metrics.Handler())
		return stop, nil
	}
	front.Handle("GET /metrics", http.NotFoundHandler())
	inner := http.NewServeMux()
	inner.Handle("GET /metrics", p.metrics.Handler())
	inner.Handle("GET /healthz", front)
	inner.Handle("GET /readyz", front)
	stopInner, err := p.listen(p.config.MetricsListen, inner)
	if err != nil {
		stop()
		return nil, usagef("ASSAY_METRICS_LISTEN: %w", err)
	}
	p.onClose(stopInner)
	return stop, nil
}

func (p *process) listen(address string, handler http.Handler) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := (&net.ListenConfig{}).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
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
	p.address = cmp.Or(p.address, listener.Addr().String())
	return sync.OnceFunc(func() { shutDown(server) }), nil
}

func shutDown(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}

// connect waits for an external NATS, which may be starting beside this process.
func (p *process) connect(ctx context.Context) error {
	open, external := p.embedNATS, p.config.NATS.URL != ""
	if external {
		open = p.remoteNATS
	}
	connection, err := open()
	if err != nil {
		return err
	}
	p.onClose(connection.Close)
	p.js, p.room = connection.JetStream, connection.Room
	for try := 0; ctx.Err() == nil; try++ {
		err := p.open(ctx, p.has("dispatcher"), !slices.Equal(p.names, []string{"ingress"}))
		if err == nil || !external || errors.Is(err, records.ErrNewer) {
			if p.records != nil {
				p.budgets, p.ledger = p.records.Budgets, p.records.Budgets
			}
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
	return nil
}
