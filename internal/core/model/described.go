package model

import (
	"context"
	"errors"

	"github.com/assaybot/assay/internal/core/fault"
)

// Described gives each of a model's errors its public kind, since their own text has addresses and a provider's words.
func Described(named Named) Named {
	if named.Model != nil {
		named.Model = described{named.Model}
	}
	return named
}

type described struct{ model Model }

func (d described) Generate(ctx context.Context, request Request) (Reply, error) {
	reply, err := d.model.Generate(ctx, request)
	return reply, fault.Describe(kindOf(err), err)
}

func kindOf(err error) string {
	_, outage := fault.AsOutage(err)
	switch {
	case outage:
		return "the model is unavailable"
	case errors.As(err, new(goneError)):
		return "the model's provider refused the request"
	}
	return "the model gave no usable reply"
}
