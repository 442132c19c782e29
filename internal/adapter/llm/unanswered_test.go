package llm_test

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestACallCancelledBeforeItIsSentCostsNothing(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		i := install(t, provider, inTurn(response{Delay: time.Hour}))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		cancelAndHoldTheDial := func(_, _ string) {
			cancel()
			<-t.Context().Done()
		}
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectStart: cancelAndHoldTheDial})

		reply, err := i.start(t).Generate(ctx, question)
		require.ErrorIs(t, err, context.Canceled)
		assert.Empty(t, i.Calls())
		assert.Zero(t, reply.Unanswered)
	})
}

func TestACallCancelledAfterItsRefusalCostsNothing(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		i := install(t, provider, inTurn(response{Status: http.StatusServiceUnavailable}))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		// The connection is put back once the refusal has been read.
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{PutIdleConn: func(error) { cancel() }})

		reply, err := i.start(t).Generate(ctx, question)
		require.ErrorIs(t, err, context.Canceled)
		assert.NotEmpty(t, i.Calls())
		assert.Zero(t, reply.Unanswered)
	})
}

func TestACallCancelledWhileTheModelWorksIsUnanswered(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		i := install(t, provider, func(modeltest.Call) response {
			cancel()
			return response{Delay: time.Hour}
		})

		reply, err := i.start(t).Generate(ctx, question)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 1, reply.Unanswered)
	})
}
