package admin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/apptest"
)

func TestRulesCanBeSetBeforeTheFirstStart(t *testing.T) {
	c := apptest.New(t).Command()
	_, err := Open(t.Context(), c)
	require.ErrorIs(t, err, app.ErrNoInstallation)
	_, err = OpenForPurge(t.Context(), c)
	require.ErrorIs(t, err, app.ErrNoInstallation)
	a, err := OpenOrCreate(t.Context(), c)
	require.NoError(t, err)

	require.NoError(t, a.SetMode(t.Context(), pb.Mode_MODE_SHADOW, []string{"default", "topic:web", "acme/shop"}))
	require.NoError(t, a.SetMode(t.Context(), pb.Mode_MODE_UNSPECIFIED, []string{"topic:web"}))
	err = a.SetMode(t.Context(), pb.Mode_MODE_ON, []string{"acme/shop", "not a name"})
	assert.True(t, app.IsUsage(err), "one wrong target changes nothing")

	current, err := a.Rollout(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Rollout{Default: "shadow", Rules: []Rule{{For: "acme/shop", Mode: "shadow"}}}, current)
}

func TestPickLetters(t *testing.T) {
	letters := []queue.DeadLetter{{ID: 1}, {ID: 2}, {ID: 3}}
	picked, err := PickLetters(letters, []string{"3", "1", "3"})
	require.NoError(t, err)
	assert.Equal(t, []queue.DeadLetter{{ID: 1}, {ID: 3}}, picked)

	_, err = PickLetters(letters, []string{"1", "4"})
	assert.EqualError(t, err, "there is no dead letter 4")
}
