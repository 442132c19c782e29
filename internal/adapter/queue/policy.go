package queue

import (
	"math/rand/v2"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

const (
	maxFailures = 6
	// A message that kills one worker after another must not do so for ever. This is
	// above maxFailures because an unlucky message also loses workers to deployments.
	maxLostWorkers = 12
	// A request that the other side always answers with 500 looks like an outage without end.
	maxOutage = 24 * time.Hour
	// A token that expires on a Friday must not lose events or leave checks pending.
	maxSilentOutage = 14 * 24 * time.Hour
	// A message can be old because no worker ran. Its first rate limit is then no outage without end.
	minPauses = 24
)

// result is how a delivery ended, as logs and metrics name it.
type result string

const (
	done    result = "done"
	retried result = "retried"
	paused  result = "paused"
	waiting result = "waiting"
	dead    result = "dead"
)

// policy turns a handler's error into what the queue does next.
type policy struct {
	ackWait      time.Duration
	firstBackOff time.Duration
	maxBackOff   time.Duration
}

func newPolicy(scale float64) policy {
	scaled := func(d time.Duration) time.Duration { return time.Duration(float64(d) * scale) }
	return policy{
		// Below two seconds a busy machine misses heartbeats.
		ackWait:      max(scaled(30*time.Second), 2*time.Second),
		firstBackOff: scaled(time.Second),
		maxBackOff:   scaled(time.Minute),
	}
}

// patience is longest where GitHub is what is down, so that nobody could be told of a dead letter.
func (r route) patience() time.Duration {
	if r == Events.route || r == Watch.route || r == Report.route || r == ReportBacklog.route || r == Reply.route {
		return maxSilentOutage
	}
	return maxOutage
}

// decide adds the error to attempts. The age is the time since the message was published.
func (p policy) decide(on route, err error, attempts *pb.Attempts, age time.Duration) (result, time.Duration) {
	if err == nil {
		return done, 0
	}
	if delay, ok := fault.AsWait(err); ok {

		return waiting, delay
	}
	if retryAfter, ok := fault.AsOutage(err); ok && (age < on.patience() || attempts.GetOutages() < minPauses) {
		attempts.Outages++
		return paused, max(retryAfter, p.backOff(attempts.GetOutages()))
	}
	attempts.Failures++
	if fault.IsPermanent(err) || attempts.GetFailures() >= maxFailures {
		return dead, 0
	}
	return retried, p.backOff(attempts.GetFailures())
}

// backOff doubles, with jitter so that paused jobs do not all return at once.
func (p policy) backOff(tries uint32) time.Duration {
	delay := min(p.firstBackOff<<min(tries-1, 16), p.maxBackOff)
	return delay - rand.N(delay/4+1)
}
