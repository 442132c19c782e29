package app_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/testkit/apptest"
)

func TestTheModelsNameStaysAsCachedRepliesHaveIt(t *testing.T) {
	a := apptest.New(t, "ASSAY_LLM_BASE_URL=http://127.0.0.1:1", "ASSAY_LLM_MODEL=large",
		"ASSAY_LLM_TASK_MODELS=style=small,answer=quick")
	clients, err := a.ModelClients()
	require.NoError(t, err)
	assert.Equal(t, "openai http://127.0.0.1:1 large answer=quick style=small", clients.Main.Name)
}

func TestACommandCreatesAnInstallationOnlyWhenAsked(t *testing.T) {
	c := apptest.New(t).Command()
	_, err := c.Installation(t.Context())
	require.ErrorIs(t, err, app.ErrNoInstallation)
	assert.True(t, app.IsUsage(err))

	created, err := c.EnsureInstallation(t.Context())
	require.NoError(t, err)
	found, err := c.Installation(t.Context())
	require.NoError(t, err)
	assert.Same(t, created, found)
}

func TestCloseFreesTheLatestFirstAndOnce(t *testing.T) {
	a := apptest.New(t)
	var closed []string
	a.OnClose(func() { closed = append(closed, "connection") })
	a.OnClose(func() { closed = append(closed, "its user") })
	a.Close()
	a.Close()
	assert.Equal(t, []string{"its user", "connection"}, closed)
}
