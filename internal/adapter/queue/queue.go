// Package queue carries messages between roles on NATS JetStream, and holds the
// one worker loop that retries, pauses and gives up on them.
package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/lane"
	"github.com/assaybot/assay/internal/core/retry"
	"github.com/assaybot/assay/internal/streams"
	"github.com/assaybot/assay/internal/telemetry"
)

const (
	eventStream    = "ASSAY_EVENTS"
	jobStream      = "ASSAY_JOBS"
	deadStream     = "ASSAY_DEAD"
	attemptsBucket = "assay_attempts"
	lanesBucket    = "assay_lanes"

	// Not "traceparent", which would switch on the server's own tracing.
	traceHeader = "Assay-Trace"

	// Past this backlog ingress answers 503, which leaves room for running jobs to finish.
	maxEventBytes = 128 << 20
	// A request that has had no answer for this long has died with its server.
	storeTimeout        = 5 * time.Second
	deadLetterRetention = 30 * 24 * time.Hour
	// These count from a lane's latest change, and from a message's latest failure or pause.
	laneRetention     = 30 * 24 * time.Hour
	attemptsRetention = 3 * 24 * time.Hour
)

// Options configure a Queue.
type Options struct {
	Replicas int
	// Owner is true for the dispatcher, whose options replace those of existing
	// streams and which creates every consumer. Others create only what they lack.
	Owner bool
	// TimeScale multiplies every back-off and time-out of the worker loop.
	TimeScale float64
	// DrainTimeout is how long running jobs may go on after the order to stop.
	DrainTimeout time.Duration
	// Room, if set, fails while no more events should be taken.
	Room    func() error
	Log     *zap.Logger
	Metrics *telemetry.Metrics
}

// Queue is a handle on the streams. It is safe for concurrent use.
type Queue struct {
	js       jetstream.JetStream
	attempts streams.Bucket
	options  Options
	policy   retry.Policy
	// ackWait is how long a message stays with a worker that sends no heartbeat.
	ackWait time.Duration

	lanes      streams.Bucket
	laneWriter sync.Mutex
}

// Open creates the streams and buckets that are missing.
func Open(ctx context.Context, js jetstream.JetStream, options Options) (*Queue, error) {
	q := &Queue{js: js, options: options, policy: retry.NewPolicy(options.TimeScale)}
	// Below two seconds a busy machine misses heartbeats.
	q.ackWait = max(time.Duration(float64(30*time.Second)*options.TimeScale), 2*time.Second)
	opener := streams.Opener{JetStream: js, Replicas: options.Replicas, Owner: options.Owner}
	for _, config := range streamConfigs() {
		if _, err := opener.Stream(ctx, config); err != nil {
			return nil, err
		}
	}
	var err error
	q.attempts, err = opener.Bucket(ctx, attemptsBucket, attemptsRetention)
	if err != nil {
		return nil, err
	}
	q.lanes, err = opener.Bucket(ctx, lanesBucket, laneRetention)
	if err != nil {
		return nil, err
	}
	if options.Owner {
		// An autoscaler reads a consumer's lag before any of its workers exists.
		for _, route := range routes() {
			if _, err := q.consumer(ctx, route); err != nil {
				return nil, fmt.Errorf("create the consumer %s: %w", route.name, err)
			}
		}
	}
	return q, nil
}

func streamConfigs() []jetstream.StreamConfig {
	work := func(name, subject string, maxBytes int64) jetstream.StreamConfig {
		return jetstream.StreamConfig{
			Name:       name,
			Subjects:   []string{subject},
			Retention:  jetstream.WorkQueuePolicy,
			Duplicates: lane.RepeatWindow,
			// The default would drop the oldest unfinished work at the limit.
			Discard: jetstream.DiscardNew, MaxBytes: maxBytes,
		}
	}
	return []jetstream.StreamConfig{
		work(eventStream, Events.subject(), maxEventBytes),
		work(jobStream, "assay.jobs.>", -1),
		{Name: deadStream, Subjects: []string{deadSubjects}, MaxAge: deadLetterRetention},
	}
}

func (q *Queue) consumer(ctx context.Context, route route) (jetstream.Consumer, error) {
	if !q.options.Owner {
		consumer, err := q.js.Consumer(ctx, route.stream, route.name)
		if !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return consumer, err
		}
	}
	paused, err := q.Paused(ctx)
	if err != nil {
		return nil, err
	}
	config := jetstream.ConsumerConfig{
		Durable: route.name, FilterSubject: route.subject(),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: q.ackWait,
		// Paused messages count as pending, and must not stop the others.
		MaxAckPending: -1, MaxWaiting: 4096,
	}
	if paused {
		// A topic that an upgrade adds during a pause starts paused. NATS ignores this for a consumer that exists.
		config.PauseUntil = new(endOfPause())
	}
	return q.js.CreateOrUpdateConsumer(ctx, route.stream, config)
}

// store returns once JetStream has the message. Its errors are outages.
func (q *Queue) store(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) error {
	failed := func(err error) error { return fault.Outage(fmt.Errorf("store a message on %s: %w", subject, err), 0) }
	if err := q.roomFor(subject); err != nil {
		return failed(err)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	message := &nats.Msg{Subject: subject, Data: data}
	if parent := telemetry.TraceParent(ctx); parent != "" {
		message.Header = nats.Header{traceHeader: {parent}}
	}
	if _, err := q.js.PublishMsg(ctx, message, options...); err != nil {
		return failed(err)
	}
	return nil
}

func (q *Queue) roomFor(subject string) error {
	if subject != Events.subject() || q.options.Room == nil {
		return nil
	}
	return q.options.Room()
}

// Ready reports whether the queue could store an event now.
func (q *Queue) Ready(ctx context.Context) error {
	if !q.js.Conn().IsConnected() {
		return errors.New("not connected to NATS")
	}
	_, err := q.js.Stream(ctx, eventStream)
	return errors.Join(err, q.roomFor(Events.subject()))
}
