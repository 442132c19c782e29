// Package server runs roles until it is told to stop. To add a role, write its file and list it in roles.go.
package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/telemetry"
)

// Up runs every role. It embeds a queue and an index, unless the settings name external ones.
func Up(ctx context.Context, a *app.App) error {
	return run(ctx, plan{App: a, roles: RoleNames(), mayEmbed: true})
}

// Serve runs the named roles on an external NATS.
func Serve(ctx context.Context, a *app.App, names []string) error {
	return run(ctx, plan{App: a, roles: names})
}

// plan is what a process knows before it has opened anything.
type plan struct {
	*app.App
	roles []string
	// mayEmbed is set for `assay up`.
	mayEmbed bool
}

func (p plan) has(role string) bool { return slices.Contains(p.roles, role) }

// onlyIngress reports whether the process must do without the records and without GitHub's credentials.
func (p plan) onlyIngress() bool {
	return !slices.ContainsFunc(p.roles, func(role string) bool { return role != "ingress" })
}

func (p plan) hasIndex() bool { return p.mayEmbed || p.Config.Qdrant.URL != "" }

// serviceName names the process in traces.
func (p plan) serviceName() string {
	if p.mayEmbed {
		return "assay"
	}
	return "assay-" + strings.Join(p.roles, "-")
}

// period scales the time between two rounds of a chore. A second is the least, so that no chore spins.
func (p plan) period(every time.Duration) time.Duration { return max(p.Scaled(every), time.Second) }

func run(ctx context.Context, p plan) error {
	// Some clients write to the standard logger, which would break a log of JSON.
	defer zap.RedirectStdLog(p.Log)()
	stopTracing, err := telemetry.StartTracing(ctx, p.serviceName(), p.Log)
	if err != nil {
		return app.Usagef("OTEL_EXPORTER_OTLP_ENDPOINT: %w", err)
	}
	defer stopTracing()
	if err := p.checkSettings(); err != nil {
		return err
	}

	// Probes are answered while the process waits for NATS.
	front, err := p.listen()
	if err != nil {
		return err
	}
	defer front.stop()
	installation, err := p.connect(ctx)
	if ctx.Err() != nil {
		return nil // Being told to stop while waiting is a clean end.
	}
	if err != nil {
		return err
	}

	running, err := newProcess(p, installation, front.address)
	if err != nil {
		return err
	}
	all, err := running.buildRoles(ctx)
	if err != nil {
		return err
	}
	if err := running.answerPurges(ctx); err != nil {
		return fmt.Errorf("listen for purges: %w", err)
	}
	front.open(all.routes, installation.Queue.Ready)
	p.Log.Info("ready", zap.Strings("roles", p.roles), zap.String("version", p.Version))

	var working sync.WaitGroup
	for _, chore := range all.chores {
		working.Go(func() { chore(ctx) })
	}
	working.Go(func() { installation.Queue.Run(ctx, all.workers...) })
	<-ctx.Done()
	p.Log.Info("stopping; running jobs may finish", zap.Duration("within", p.Config.DrainTimeout))
	front.stop()
	working.Wait()
	return nil
}

// connect opens the installation. It waits for an external NATS, which may be starting beside this process.
func (p plan) connect(ctx context.Context) (*app.Installation, error) {
	connection, err := p.ConnectNATS()
	if err != nil {
		return nil, err
	}
	access := app.Access{Owner: p.has("dispatcher"), QueueOnly: p.onlyIngress(), Room: connection.Room}
	if p.Config.NATS.URL == "" {
		return p.OpenInstallation(ctx, connection, access)
	}
	for try := 0; ; try++ {
		installation, err := p.OpenInstallation(ctx, connection, access)
		if err == nil {
			return installation, nil
		}
		if errors.Is(err, records.ErrNewer) {
			return nil, err
		}
		if try%20 == 0 {
			p.Log.Warn("waiting for JetStream at ASSAY_NATS_URL", zap.Error(err))
		}
		if !sleep(ctx, 500*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
