package feedback_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/pb"
)

func add(rules *pb.Rules, text string) (*pb.Rule, error) {
	return feedback.AddRule(rules, feedback.Lesson{Text: text}, time.Now())
}

func TestARuleIsKeptOnceAndItsNumberIsNeverUsedAgain(t *testing.T) {
	rules := &pb.Rules{}
	for _, text := range []string{"Tabs are fine.", " Tabs\nare  fine. "} {
		rule, err := add(rules, text)
		require.NoError(t, err)
		assert.EqualValues(t, 1, rule.GetNumber())
	}
	assert.True(t, feedback.RemoveRule(rules, 1))
	assert.True(t, feedback.RemoveRule(rules, 1), "a repeat has the same result")
	assert.False(t, feedback.RemoveRule(rules, 2))
	assert.False(t, feedback.RemoveRule(rules, 0))

	rule, err := add(rules, "Tabs are fine.")
	require.NoError(t, err)
	assert.EqualValues(t, 2, rule.GetNumber())
}

func TestRulesAreLimited(t *testing.T) {
	rules := &pb.Rules{}
	_, err := add(rules, strings.Repeat("é", 601))
	require.ErrorIs(t, err, feedback.ErrRuleRefused)
	_, err = add(rules, strings.Repeat("é", 600))
	require.NoError(t, err)
	for i := range 49 {
		_, err = add(rules, fmt.Sprint("Rule ", i))
		require.NoError(t, err)
	}
	_, err = add(rules, "One more")
	require.ErrorIs(t, err, feedback.ErrRuleRefused)
	_, err = add(rules, "Rule 48")
	require.NoError(t, err, "a repeat needs no room")
}

func TestTheFirmerSettlementStays(t *testing.T) {
	const (
		resolved  = pb.Settlement_SETTLEMENT_RESOLVED
		dismissed = pb.Settlement_SETTLEMENT_DISMISSED
		withdrawn = pb.Settlement_SETTLEMENT_WITHDRAWN
	)
	for _, c := range []struct {
		first, second, want pb.Settlement
		wantBy              string
	}{
		{resolved, dismissed, dismissed, "second"},
		{dismissed, resolved, dismissed, "first"},
		{dismissed, dismissed, dismissed, "first"},
		{dismissed, withdrawn, withdrawn, "second"},
		{withdrawn, dismissed, withdrawn, "first"},
	} {
		record := &pb.Feedback{}
		feedback.Settle(record, "f", c.first, "first")
		feedback.Settle(record, "f", c.second, "second")
		feedback.SetResolved(record, "f", false, "")
		assert.Equal(t, c.want, record.GetSettled()["f"], c)
		assert.Equal(t, c.wantBy, record.GetSettledBy()["f"], c)
	}
}

func TestAFindingFollowsItsThread(t *testing.T) {
	record := &pb.Feedback{}
	for _, login := range []string{"author", "maintainer", ""} {
		feedback.SetResolved(record, "f", true, login)
	}
	assert.Equal(t, pb.Settlement_SETTLEMENT_RESOLVED, record.GetSettled()["f"])
	assert.Equal(t, "maintainer", record.GetSettledBy()["f"])

	feedback.SetResolved(record, "f", false, "")
	assert.Empty(t, record.GetSettled())
	assert.Empty(t, record.GetSettledBy())
}
