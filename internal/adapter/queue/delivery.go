package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/telemetry"
)

// settleTimeout bounds what follows a handler, and a handler that ignores its time limit.
const settleTimeout = 30 * time.Second

// delivery is one message in the hands of one worker.
type delivery struct {
	queue    *Queue
	worker   Worker
	message  jetstream.Msg
	metadata *jetstream.MsgMetadata
	attempts *pb.Attempts
	log      *zap.Logger
}

func (q *Queue) deliver(ctx context.Context, worker Worker, message jetstream.Msg) result {
	about := worker.describe(message.Data())
	log := q.options.Log.With(zap.String("topic", worker.name), zap.String("job", about))
	metadata, err := message.Metadata()
	if err != nil {
		log.Error("not a JetStream message", zap.Error(err))
		return retried
	}
	d := &delivery{queue: q, worker: worker, message: message, metadata: metadata, attempts: &pb.Attempts{}, log: log}
	defer d.heartbeat()()
	started := time.Now()
	if metadata.NumDelivered == 1 {
		q.options.Metrics.JobWaited(worker.name, started.Sub(metadata.Timestamp))
	}
	ctx, end := telemetry.StartSpan(
		telemetry.WithTraceParent(ctx, message.Headers().Get(traceHeader)), worker.name, "assay.job", about,
	)
	defer func() { end(err) }()
	if err := d.loadAttempts(ctx); err != nil {
		// Without its history the message could be given up on too early. JetStream delivers it again.
		log.Warn("cannot read the job's attempts", zap.Error(err))
		return paused
	}
	if d.attempts.GetLostWorkers() >= maxLostWorkers {
		err = fault.Permanent(fmt.Errorf("%d workers in a row stopped while they held this job", maxLostWorkers))
	} else {
		err = d.try(ctx)
	}
	// The outcome must be recorded even when a shutdown ended the handler.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	outcome := d.settle(ctx, err)
	q.options.Metrics.JobEnded(worker.name, string(outcome), time.Since(started))
	return outcome
}

// heartbeat keeps the message from other workers, until stopped or past the time limit.
func (d *delivery) heartbeat() (stop func()) {
	ctx, stop := context.WithTimeout(context.Background(), d.worker.timeLimit+settleTimeout)
	go func() {
		ticker := time.NewTicker(d.queue.policy.ackWait / 4)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				_ = d.message.InProgress() // A missed beat at worst repeats the job.
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}

func (d *delivery) try(shutdown context.Context) error {
	ctx, cancel := context.WithTimeout(shutdown, d.worker.timeLimit)
	defer cancel()
	err := d.recovering(func() error { return d.worker.handle(ctx, d.message.Data()) })
	switch {
	case err == nil:
		return nil
	case shutdown.Err() != nil:
		return fault.Wait("another worker", 0)
	case ctx.Err() != nil:
		// Not wrapped: a client that was cut off may take this for an outage.
		return fmt.Errorf("the job passed its time limit of %s: %s", d.worker.timeLimit, err.Error())
	}
	return err
}

func (d *delivery) recovering(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			d.log.Error("a handler panicked", zap.Any("cause", cause), zap.Stack("stack"))
			err = fault.Permanent(fmt.Errorf("internal error: %v", cause))
		}
	}()
	return run()
}

func (d *delivery) settle(ctx context.Context, cause error) result {
	outcome, delay := d.queue.policy.decide(d.worker.route, cause, d.attempts, time.Since(d.metadata.Timestamp))
	if outcome == dead {
		if err := d.bury(ctx, cause); err != nil {
			d.log.Warn("cannot store a dead letter", zap.Error(err))
			outcome, delay = retried, d.queue.policy.maxBackOff
		}
	}
	var err error
	if outcome == done || outcome == dead {
		err = d.message.DoubleAck(ctx)
	} else {
		d.attempts.SettledDelivery, d.attempts.LostWorkers = d.metadata.NumDelivered, 0
		err = errors.Join(d.saveAttempts(ctx), d.message.NakWithDelay(delay))
	}
	if err != nil {
		d.log.Warn("cannot tell the queue how the job ended; it will run again", zap.Error(err))
	}
	switch outcome {
	case done, waiting:
		d.log.Debug("job "+string(outcome), zap.Error(cause))
	case dead:
		d.log.Error("gave up on a job", zap.String("cause", secret.MaskError(cause)))
	default:
		d.log.Warn("job "+string(outcome), zap.Duration("delay", delay), zap.String("cause", secret.MaskError(cause)))
	}
	return outcome
}

func (d *delivery) bury(ctx context.Context, cause error) error {
	err := d.recovering(func() error { return d.worker.giveUp(ctx, d.message.Data(), cause) })
	_, wait := fault.AsWait(err)
	if _, outage := fault.AsOutage(err); outage || wait {
		return err
	} else if err != nil {
		d.log.Error("cannot record that the job failed", zap.Error(err))
	}
	letter, err := proto.Marshal(&pb.DeadLetter{
		Topic: d.worker.name, Payload: d.message.Data(), Cause: secret.MaskError(cause), FailedAt: timestamppb.Now(),
	})
	if err != nil {
		return err
	}
	return d.queue.store(ctx, "assay.dead."+d.worker.name, letter, jetstream.WithMsgID(d.key()))
}

// key has the time in it because a stream that is created anew starts its sequence again.
func (d *delivery) key() string {
	return fmt.Sprintf("%s.%d.%d", d.metadata.Stream, d.metadata.Sequence.Stream, d.metadata.Timestamp.UnixNano())
}

// loadAttempts counts one lost worker however many deliveries went astray, since trouble with NATS loses those that no
// worker saw.
func (d *delivery) loadAttempts(ctx context.Context) error {
	if d.metadata.NumDelivered == 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	data, _, err := d.queue.attempts.Get(ctx, d.key())
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(data, d.attempts); err != nil {
		return err
	}
	if d.attempts.GetSettledDelivery()+1 == d.metadata.NumDelivered {
		return nil
	}
	d.attempts.LostWorkers++
	return d.saveAttempts(ctx)
}

func (d *delivery) saveAttempts(ctx context.Context) error {
	data, err := proto.Marshal(d.attempts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	_, err = d.queue.attempts.Put(ctx, d.key(), data)
	return err
}

// describe names a message in logs.
func describe(message proto.Message) string {
	switch m := message.(type) {
	case *pb.Job:
		return JobID(m)
	case *pb.ProofJob:
		return proofID(m)
	case *pb.IndexJob:
		return fmt.Sprintf("%d.%d", m.GetRepositoryId(), m.GetTurn())
	case *pb.IndexHint, *pb.CatchUp:
		return fmt.Sprint(repositoryOf(m))
	case *pb.Question:
		return ReplyID(m.GetTarget())
	case *pb.ReplyTarget:
		return ReplyID(m)
	case *pb.Event:
		return m.GetName() + " " + m.GetDeliveryId()
	}
	return ""
}
