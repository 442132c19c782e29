package rollout

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

func newGate(t *testing.T, leadsTo map[string]int64) *Gate {
	policy, err := NewPolicy([]string{"acme"}, []string{"acme/Keys", "acme/legacy-*"}, pb.Mode_MODE_ON)
	require.NoError(t, err)
	gate := &Gate{Policy: policy, Bindings: &Bindings{}, Store: &Memory{}}
	require.NoError(t, gate.Bindings.Bind(model.NoModel, "acme/payroll", "acme/secret-*"))
	gate.Find = func(_ context.Context, name string) (int64, error) { return leadsTo[name], nil }
	return gate
}

func TestARenameLiftsNoLimit(t *testing.T) {
	for name, c := range map[string]struct {
		seenAs, told string
		leadsTo      map[string]int64
		mode         pb.Mode
		reach        model.Reach
	}{
		"no limit":                   {seenAs: "shop", mode: pb.Mode_MODE_ON},
		"seen under a denied name":   {seenAs: "keys", mode: pb.Mode_MODE_OFF},
		"seen under a denied prefix": {seenAs: "legacy-shop", mode: pb.Mode_MODE_OFF},
		"seen under a bound prefix":  {seenAs: "secret-plan", mode: pb.Mode_MODE_ON, reach: model.NoModel},
		"told by the rename's event": {told: "acme/legacy-shop", mode: pb.Mode_MODE_OFF},
		"a denied name leads to it":  {leadsTo: map[string]int64{"acme/keys": 7}, mode: pb.Mode_MODE_OFF},
		"a bound name leads to it": {
			leadsTo: map[string]int64{"acme/payroll": 7}, mode: pb.Mode_MODE_ON, reach: model.NoModel,
		},
		"the names lead elsewhere": {
			leadsTo: map[string]int64{"acme/payroll": 8, "acme/keys": 9}, mode: pb.Mode_MODE_ON,
		},
	} {
		t.Run(name, func(t *testing.T) {
			gate := newGate(t, c.leadsTo)
			earlier := &pb.Repository{Id: 7, Owner: "acme", Name: "renamed"}
			if c.seenAs != "" {
				earlier.Name = c.seenAs
			}
			if c.told != "" {
				earlier.OtherNames = []string{c.told}
			}
			_, err := gate.Pass(t.Context(), earlier, nil)
			require.NoError(t, err)

			now := &pb.Repository{Id: 7, Owner: "acme", Name: "renamed"}
			mode, err := gate.Pass(t.Context(), now, nil)
			require.NoError(t, err)
			assert.Equal(t, c.mode, mode)
			assert.Equal(t, c.reach, gate.Bindings.Of(now))
		})
	}
}

func TestARuleForANameFollowsARename(t *testing.T) {
	chosen := &pb.Rollout{}
	Set(chosen, &pb.RolloutRule{Repository: "acme/old", Mode: pb.Mode_MODE_OFF})
	repository := &pb.Repository{Id: 7, Owner: "acme", Name: "new", OtherNames: []string{"acme/old"}}
	assert.Equal(t, pb.Mode_MODE_OFF, Policy{}.Mode(chosen, repository, nil))

	Set(chosen, &pb.RolloutRule{Repository: "acme/new", RepositoryId: 7, Mode: pb.Mode_MODE_ON})
	assert.Equal(t, pb.Mode_MODE_ON, Policy{}.Mode(chosen, repository, nil), "the operator can still switch it on")
}

func TestAGateThatCannotTellIsClosed(t *testing.T) {
	gate, down := newGate(t, nil), errors.New("GitHub is down")
	gate.Find = func(context.Context, string) (int64, error) { return 0, down }
	for range 2 {
		mode, err := gate.Pass(t.Context(), &pb.Repository{Id: 7, Owner: "acme", Name: "shop"}, nil)
		require.ErrorIs(t, err, down)
		assert.Equal(t, pb.Mode_MODE_OFF, mode)
	}
}
