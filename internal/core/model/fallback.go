package model

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

type goneError struct{ error }

func (e goneError) Unwrap() error { return e.error }

// Gone is a fault.Permanent that any request would have met, such as a retired model or a revoked key.
func Gone(err error) error { return fault.Permanent(goneError{err}) }

// Fallback is a Model that asks Second when First is down or gone. A request that
// First refuses or answers badly is no reason to send it to another provider.
type Fallback struct {
	First, Second Model
	// Rest is how long Second is asked first after First has failed, so that not every call waits out a time-out.
	Rest time.Duration
	// OnFailure is told why a rest begins.
	OnFailure func(error)

	restsUntil atomic.Pointer[time.Time]
}

// Generate implements Model. The usage is that of both models.
func (f *Fallback) Generate(ctx context.Context, request Request) (Reply, error) {
	models := [2]Model{f.First, f.Second}
	order := []int{0, 1}
	if resting(f.restsUntil.Load()) {
		order = []int{1, 0}
	}
	usage := &pb.Usage{}
	var errs [2]error
	var secondAnswered bool
	for _, i := range order {
		reply, err := models[i].Generate(ctx, request)
		AddUsage(usage, reply.Usage)
		if i == 0 && ctx.Err() == nil {
			f.note(err)
		}
		if err == nil || ctx.Err() != nil || i == 0 && !unavailable(err) {
			return Reply{JSON: reply.JSON, Usage: usage}, err
		}
		errs[i] = err
		secondAnswered = secondAnswered || i == 1 && reply.Usage.GetCalls() > 0
	}
	return Reply{Usage: usage}, bothFailed(errs[0], errs[1], secondAnswered)
}

func resting(until *time.Time) bool { return until != nil && time.Now().Before(*until) }

func unavailable(err error) bool {
	return err != nil && (!fault.IsPermanent(err) || errors.As(err, new(goneError)))
}

func (f *Fallback) note(err error) {
	if !unavailable(err) {
		f.restsUntil.Store(nil)
	} else if !resting(f.restsUntil.Swap(new(time.Now().Add(f.Rest)))) {
		f.OnFailure(err)
	}
}

// bothFailed takes the more hopeful class: the work is worth keeping while either model may return.
func bothFailed(first, second error, secondAnswered bool) error {
	err := errors.New(first.Error() + "; and the fallback: " + second.Error())
	firstDelay, firstOut := fault.AsOutage(first)
	secondDelay, secondOut := fault.AsOutage(second)
	switch {
	case firstOut && secondOut:
		return fault.Outage(err, min(firstDelay, secondDelay))
	case secondAnswered && fault.IsPermanent(second):
		// Waiting for the first would pay for the same useless answer on every try.
		return fault.Permanent(err)
	case firstOut || secondOut:
		return fault.Outage(err, max(firstDelay, secondDelay))
	case fault.IsPermanent(first) && fault.IsPermanent(second):
		return fault.Permanent(err)
	}
	return err
}
