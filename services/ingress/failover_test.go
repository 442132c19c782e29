package ingress

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sendAside sends a delivery in the background, and gives its status.
func (f fixture) sendAside() <-chan int {
	status := make(chan int, 1)
	go func() { status <- f.signed("pull_request", "one", opened) }()
	return status
}

func TestADeliveryWaitsForAServerThatRestarts(t *testing.T) {
	f := start(t)
	f.server.Stop()
	status := f.sendAside()
	time.Sleep(300 * time.Millisecond)
	f.server.Restart()

	require.Equal(t, http.StatusAccepted, <-status)
	events, err := f.server.Connect().Stream(t.Context(), "ASSAY_EVENTS")
	require.NoError(t, err)
	assert.EqualValues(t, 1, events.CachedInfo().State.Msgs)
}

func TestADeliveryWhoseAcknowledgementIsLostIsStoredOnce(t *testing.T) {
	f := start(t)
	js := f.server.Connect()
	config := f.events.CachedInfo().Config
	config.NoAck = true
	_, err := js.UpdateStream(t.Context(), config)
	require.NoError(t, err)

	status := f.sendAside()
	require.Eventually(t, func() bool { return len(f.stored()) > 0 }, time.Minute, 10*time.Millisecond)
	config.NoAck = false
	_, err = js.UpdateStream(t.Context(), config)
	require.NoError(t, err)

	assert.Equal(t, http.StatusAccepted, <-status)
	assert.Len(t, f.stored(), 1)
}

func TestAFullQueueIsAskedOnlyOnce(t *testing.T) {
	f := start(t)
	js := f.server.Connect()
	config := f.events.CachedInfo().Config
	tries, err := js.Conn().SubscribeSync(config.Subjects[0])
	require.NoError(t, err)
	config.MaxBytes = 1
	_, err = js.UpdateStream(t.Context(), config)
	require.NoError(t, err)

	assert.Equal(t, http.StatusServiceUnavailable, f.signed("pull_request", "one", opened))
	_, err = tries.NextMsg(time.Minute)
	require.NoError(t, err)
	require.NoError(t, js.Conn().Flush())
	more, _, err := tries.Pending()
	require.NoError(t, err)
	assert.Zero(t, more)
}
