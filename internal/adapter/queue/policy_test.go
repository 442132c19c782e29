package queue

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

func TestBackOffGrowsToItsCapAndObeysTheService(t *testing.T) {
	p := newPolicy(1)
	assert.InDelta(t, time.Second, p.backOff(1), float64(time.Second/4))
	assert.InDelta(t, 8*time.Second, p.backOff(4), float64(2*time.Second))
	assert.InDelta(t, time.Minute, p.backOff(5000), float64(time.Minute/4))
	_, delay := p.decide(Verify.route, fault.Outage(errors.New("limited"), time.Hour), &pb.Attempts{}, 0)
	assert.Equal(t, time.Hour, delay)
}

func TestAnOutageEndsAfterADay(t *testing.T) {
	down := fault.Outage(errors.New("down"), 0)
	outcome, _ := newPolicy(1).decide(
		Verify.route, down, &pb.Attempts{Failures: maxFailures - 1, Outages: 500}, 2*time.Hour,
	)
	assert.Equal(t, paused, outcome)
	outcome, _ = newPolicy(1).decide(
		Verify.route, down, &pb.Attempts{Failures: maxFailures - 1, Outages: 500}, 25*time.Hour,
	)
	assert.Equal(t, dead, outcome)
}

func TestEventsAndReportsOutlastAWeekendWithoutGitHub(t *testing.T) {
	down := fault.Outage(errors.New("bad credentials"), 0)
	for _, on := range []route{Events.route, Watch.route, Report.route} {
		outcome, _ := newPolicy(1).decide(on, down, &pb.Attempts{Outages: 4000}, 72*time.Hour)
		assert.Equal(t, paused, outcome, on.name)
	}
}

func TestAJobThatGrewOldInTheQueueStillPauses(t *testing.T) {
	outcome, delay := newPolicy(1).decide(
		Verify.route, fault.Outage(errors.New("limited"), time.Hour), &pb.Attempts{}, 72*time.Hour,
	)
	assert.Equal(t, paused, outcome)
	assert.Equal(t, time.Hour, delay)
}
