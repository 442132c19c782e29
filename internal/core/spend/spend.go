// Package spend keeps calls to models within token budgets. A call reserves an
// estimate before it starts, and is charged what it used when it ends. So calls
// that run side by side, in any process, cannot each take the same remainder.
package spend

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	mathrand "math/rand/v2"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// bytesPerToken errs on the safe side for code.
	bytesPerToken = 3
	// defaultReplyTokens is the size of a long reply. Reserving a provider's
	// own limit, which is far higher, would block a small budget.
	defaultReplyTokens = 4096
	// chargeTimeout bounds the accounting for a job that was cancelled or is shutting down.
	chargeTimeout         = 10 * time.Second
	firstPause, lastPause = 50 * time.Millisecond, 2 * time.Second
)

// Budgets is a model.Chooser whose models refuse a call that a budget cannot
// cover, with a *ReachedError that is a fault.Permanent.
type Budgets struct {
	Models model.Chooser
	Ledger Ledger
	Limits Limits
	// ReplyTokens is reserved for each reply. Zero means the default.
	ReplyTokens int64
	// OnTrouble is called with each *ReachedError, and with each failure to
	// charge a call. Such a call is later charged its estimate.
	OnTrouble func(repository *pb.Repository, number int32, err error)
}

// For implements model.Chooser.
func (b *Budgets) For(repository *pb.Repository, number int32) (model.Model, string) {
	m, name := b.Models.For(repository, number)
	budgets := b.Limits.budgets(repository.GetId(), number)
	if m == nil || len(budgets) == 0 {
		return m, name
	}
	return metered{
		model: m, ledger: b.Ledger, budgets: budgets, replyTokens: cmp.Or(b.ReplyTokens, defaultReplyTokens),
		report: func(err error) { b.OnTrouble(repository, number, err) },
	}, name
}

type metered struct {
	model       model.Model
	ledger      Ledger
	budgets     []budget
	replyTokens int64
	report      func(error)
}

func (m metered) Generate(ctx context.Context, request model.Request) (model.Reply, error) {
	prompt := promptTokens(request)
	c := call{id: rand.Text(), estimate: prompt + m.replyTokens}
	if err := m.admit(ctx, c); err != nil {
		return model.Reply{}, err
	}
	reply, err := m.model.Generate(ctx, request)
	used := reply.Usage.GetInputTokens() + reply.Usage.GetOutputTokens()
	// If no usage is reported, estimate it. Some servers never report any, and
	// a provider bills the prompt of a cancelled call.
	if used <= 0 {
		used = 0
		wasBilled := err == nil || reply.Usage.GetCalls() > 0 || ctx.Err() != nil
		if wasBilled {
			used = prompt + int64(len(reply.JSON))/bytesPerToken
		}
	}
	m.charge(ctx, c, m.budgets, used)
	return reply, err
}

func promptTokens(request model.Request) int64 {
	schema, _ := json.Marshal(request.Schema) // If this fails, so will the call.
	size := len(request.System) + len(schema)
	for _, message := range request.Messages {
		size += len(message.Text)
	}
	return int64(size) / bytesPerToken
}

// admit reserves a call's estimate. If only the reservations of running calls
// are in the way, it waits for them, because they may use less.
func (m metered) admit(ctx context.Context, c call) error {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, lastPause) {
		err := m.reserve(ctx, c)
		if errors.As(err, new(*ReachedError)) {
			m.report(err)
			return fault.Permanent(fault.Describe(err.Error(), err))
		}
		if !errors.Is(err, errCrowded) {
			return err
		}
		select {
		case <-time.After(pause/2 + mathrand.N(pause/2)):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// reserve reserves in every budget or in none, so that no call holds one budget
// while it waits for another.
func (m metered) reserve(ctx context.Context, c call) error {
	for i, b := range m.budgets {
		err := m.ledger.UpdateSpend(ctx, b.account, func(record *pb.Spend) error {
			return c.reserve(record, b, time.Now())
		})
		if err != nil {
			// Release this budget too, because a write that failed may still
			// have been stored.
			m.charge(ctx, c, m.budgets[:i+1], 0)
			return err
		}
	}
	return nil
}

// charge records what a call used in each budget, even if ctx is cancelled.
func (m metered) charge(ctx context.Context, c call, budgets []budget, used int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), chargeTimeout)
	defer cancel()
	for _, b := range budgets {
		err := m.ledger.UpdateSpend(ctx, b.account, func(record *pb.Spend) error {
			c.charge(record, b, used, time.Now())
			return nil
		})
		if err != nil {
			m.report(err)
		}
	}
}
