package command

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

func TestEveryRowIsComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range table() {
		assert.Regexp(t, `^[a-z]+( [a-z]+)*$`, row.name)
		assert.False(t, seen[row.name], "%s is listed twice", row.name)
		seen[row.name] = true
		assert.NotNil(t, row.effect, "%s has no effect", row.name)
		assert.NotEmpty(t, row.where.kinds, "%s works nowhere", row.name)
		assert.NotEmpty(t, row.who, "%s does not say who may give it", row.name)
		assert.NotEmpty(t, row.help, "%s has no help", row.name)

		given, _ := Parse("/assay " + strings.ToUpper(row.name) + " and more")
		assert.Equal(t, Given{row.name, "and more"}, given)
		assert.Contains(t, helpText(), "`/assay "+row.name)
	}
}

// These calls have no Actions, so an effect that ran would panic.
func TestNoEffectRunsForAnOutsiderOrInTheWrongPlace(t *testing.T) {
	for _, row := range table() {
		for _, kind := range everywhere.kinds {
			call := Call{Given: Given{Name: row.name}, Kind: kind}
			if call.WorksIn(kind) && row.who != maintainers {
				continue
			}
			call.FromMaintainer = !call.WorksIn(kind)
			reply, err := Run(t.Context(), call)
			require.NoError(t, err)
			assert.Equal(t, "confused", reply.GetReaction(), "%s in %s", row.name, kind)
			assert.Equal(t, call.WorksIn(kind), reply.GetBody() == "", "only the wrong place is explained")
		}
	}
}

// orders records the order that it is given.
type orders struct {
	Actions
	kind    pull.OrderKind
	refusal string
	err     error
}

func (o *orders) Order(_ context.Context, kind pull.OrderKind, _ string) (string, error) {
	o.kind = kind
	return o.refusal, o.err
}

func TestAnOrderGetsAThumbsUpOnlyOnceItIsObeyed(t *testing.T) {
	give := func(name string, actions *orders) (*pb.Reply, error) {
		const kind = pb.ThreadKind_THREAD_KIND_PULL_REQUEST
		return Run(t.Context(), Call{Given: Given{Name: name}, Actions: actions, Kind: kind, FromMaintainer: true})
	}
	for name, kind := range map[string]pull.OrderKind{
		"review": pull.OrderReview, "full review": pull.OrderFullReview, "summary": pull.OrderSummary,
		"verify": pull.OrderVerify, "pause": pull.OrderPause, "resume": pull.OrderResume,
	} {
		actions := &orders{}
		reply, err := give(name, actions)
		require.NoError(t, err)
		assert.Equal(t, kind, actions.kind, name)
		assert.Equal(t, "+1", reply.GetReaction(), name)
	}

	reply, err := give("review", &orders{refusal: "Closed."})
	require.NoError(t, err)
	assert.Equal(t, []string{"confused", "Closed."}, []string{reply.GetReaction(), reply.GetBody()})

	reply, err = give("review", &orders{err: errors.New("no answer")})
	require.Error(t, err)
	assert.Nil(t, reply)
}

func TestARuleIsNamedByItsNumberOrItsWords(t *testing.T) {
	rules := []*pb.Rule{{Number: 1, Text: "Tabs are fine."}, {Number: 3, Text: "Globals are fine."}}
	for words, want := range map[string]int32{"3": 3, "Rule #7.": 7, "TABS": 1, "are fine": 0, "spaces": 0, "": 0} {
		assert.Equal(t, want, ruleNumber(rules, words), words)
	}
	assert.Zero(t, ruleNumber(rules[:1], ""), "no words do not name the only rule")
}
