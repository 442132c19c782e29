package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// checkLedger compares `assay usage` with the model's double: the tokens that it reported, and the prompts that it
// read of callers who then hung up.
func (s *storm) checkLedger() {
	var served, atRisk, largestRefused int64
	for _, call := range s.served.Calls() {
		tokens, prompt := call.Tokens, int64(len(call.Prompt()))/4
		if call.HungUp {
			tokens = prompt
		} else if tokens == 0 {
			largestRefused = max(largestRefused, prompt)
		}
		served += tokens
		if s.troubles.mayHaveLost(call.End) {
			atRisk += tokens
		}
	}
	total := s.Usage("--since", time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)).Total
	s.t.Logf(
		"the model served %d tokens, %d of them at risk in a kill; the ledger has %d, %d of them estimated",
		served,
		atRisk,
		total.Tokens,
		total.EstimatedTokens,
	)

	require.Positive(s.t, served-atRisk)
	assert.GreaterOrEqual(s.t, float64(total.Tokens), 0.99*float64(served-atRisk), "the ledger has lost calls")
	assert.LessOrEqual(s.t, total.Tokens-total.EstimatedTokens, served+served/100, "the ledger has counted too much")
	// A caller that leaves while a refusal is on its way cannot know of it, and one prompt is over 1% of a small storm.
	assert.LessOrEqual(s.t, total.Tokens, served+served/100+largestRefused, "the ledger has estimated too much")
}

// ledgerTroubles are the mishaps in which a call's entry can die in its worker's memory.
type ledgerTroubles struct {
	// kills are the times at which a role that asks the model was killed.
	kills []time.Time
	// outages of the queue are in the order of time.
	outages []outage
}

type outage struct{ began, ended time.Time }

// asOutage makes a mishap of the queue record how long it lasts.
func (l *ledgerTroubles) asOutage(begin mishap) mishap {
	return func() func() {
		began := time.Now()
		mend := begin()
		return func() {
			mend()
			l.outages = append(l.outages, outage{began, time.Now()})
		}
	}
}

// mayHaveLost reports whether a worker may have died before it could write a call's entry.
func (l *ledgerTroubles) mayHaveLost(callEnd time.Time) bool {
	// After an outage, a write takes up to five seconds to fail, and one more to be tried again.
	const write, recovery = time.Second, 6 * time.Second
	writtenBy := callEnd.Add(write)
	for _, down := range l.outages {
		recovered := down.ended.Add(recovery)
		if down.began.Before(writtenBy) && recovered.After(writtenBy) {
			writtenBy = recovered
		}
	}
	for _, kill := range l.kills {
		// The model's double notices a moment late that its caller has died.
		if kill.After(callEnd.Add(-time.Second)) && kill.Before(writtenBy) {
			return true
		}
	}
	return false
}

func TestOnlyAnEntryThatCouldNotBeWrittenIsExcused(t *testing.T) {
	at := func(seconds float64) time.Time { return time.UnixMilli(int64(seconds * 1000)) }
	for name, c := range map[string]struct {
		callEnd float64
		outages []outage
		want    bool
	}{
		"cut off by the kill":          {100.2, nil, true},
		"answered just before it":      {99.5, nil, true},
		"with time to be written":      {97, nil, false},
		"after the kill":               {102, nil, false},
		"in an outage up to the kill":  {91, []outage{{at(90), at(99)}}, true},
		"before that outage":           {88, []outage{{at(90), at(99)}}, false},
		"in an outage long before it":  {81, []outage{{at(80), at(90)}}, false},
		"in the first of two in a row": {81, []outage{{at(80), at(90)}, {at(92), at(98)}}, true},
	} {
		troubles := ledgerTroubles{kills: []time.Time{at(100)}, outages: c.outages}
		assert.Equal(t, c.want, troubles.mayHaveLost(at(c.callEnd)), name)
	}
}
