// Package records keeps Assay's state in JetStream. It alone knows each
// bucket's keys, version, size limit and retention.
package records

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/assaybot/assay/internal/core/pull"
)

const (
	// Under the 1 MB that a NATS server accepts by default.
	maxValueBytes   = 900 << 10
	budgetRetention = 2 * time.Hour
	objectBucket    = "assay_objects_v1"
)

// Options configure a Store.
type Options struct {
	Replicas int
	// Owner is true for the dispatcher, whose options replace those of existing buckets.
	Owner bool
	// TimeScale multiplies the length of leases.
	TimeScale float64
}

// Store is all the records, by what they keep. A role is given only the parts that it uses.
// Each is safe for concurrent use, and its trouble with NATS is a fault.Outage.
type Store struct {
	*buckets

	Assistants    Assistants
	Budgets       Budgets
	Deliveries    Deliveries
	Findings      Findings
	Leases        Leases
	Posts         Posts
	Pulls         Pulls
	Replies       Replies
	Repositories  Repositories
	Results       Results
	Rollouts      Rollouts
	Rules         Rules
	Runs          Runs
	Sessions      Sessions
	SettingsFiles SettingsFiles
}

// buckets are the handles on JetStream that the parts of a Store share.
type buckets struct {
	pulls, posted, repositories, results, budgets, leases bucket

	spend, sessions bucket

	js        jetstream.JetStream
	runs      jetstream.Stream
	objects   jetstream.ObjectStore
	leaseTime time.Duration
}

// Open creates the buckets that are missing.
func Open(ctx context.Context, js jetstream.JetStream, options Options) (*Store, error) {
	scaled := func(d time.Duration) time.Duration { return time.Duration(float64(d) * options.TimeScale) }
	s := &buckets{
		js: js,
		// Below two seconds a busy machine misses renewals.
		leaseTime: max(scaled(20*time.Second), 2*time.Second),
	}
	for _, b := range []struct {
		into      *bucket
		name      string
		retention time.Duration
	}{
		{&s.pulls, "assay_pulls_v1", 0},
		{&s.posted, "assay_posted_v1", 0},
		{&s.repositories, "assay_repositories_v1", 0},
		{&s.results, "assay_results_v1", pull.ResultRetention},
		{&s.budgets, "assay_budgets_v1", budgetRetention},
		{&s.sessions, "assay_sessions_v1", SessionLife},
		{&s.spend, "assay_spend_v1", 0},
		{&s.leases, "assay_leases_v1", s.leaseTime},
	} {
		kv, err := openBucket(ctx, js, b.name, b.retention, options)
		if err != nil {
			return nil, fmt.Errorf("create the bucket %s: %w", b.name, err)
		}
		*b.into = bucket{kv}
	}
	var err error
	if s.objects, err = openObjects(ctx, js, options); err != nil {
		return nil, fmt.Errorf("create the bucket %s: %w", objectBucket, err)
	}
	s.runs, err = openStream(ctx, js, options, jetstream.StreamConfig{
		Name: runStream, Subjects: []string{runPrefix + ">"}, MaxMsgsPerSubject: 1, MaxAge: pull.ResultRetention,
	})
	if err != nil {
		return nil, fmt.Errorf("create the stream %s: %w", runStream, err)
	}
	return &Store{
		buckets:       s,
		Assistants:    Assistants{s},
		Budgets:       Budgets{s},
		Deliveries:    Deliveries{s},
		Findings:      Findings{s},
		Leases:        Leases{s},
		Posts:         Posts{s},
		Pulls:         Pulls{s},
		Replies:       Replies{s},
		Repositories:  Repositories{s},
		Results:       Results{s},
		Rollouts:      Rollouts{s},
		Rules:         Rules{s},
		Runs:          Runs{s},
		Sessions:      Sessions{s},
		SettingsFiles: SettingsFiles{s},
	}, nil
}

// openBucket spells out the stream under a bucket, because the client's own
// way lets a replica that is behind answer reads.
func openBucket(
	ctx context.Context, js jetstream.JetStream, name string, retention time.Duration, options Options,
) (jetstream.KeyValue, error) {
	_, err := openStream(ctx, js, options, jetstream.StreamConfig{
		Name: "KV_" + name, Subjects: []string{"$KV." + name + ".>"},
		MaxMsgsPerSubject: 1, MaxAge: retention, Discard: jetstream.DiscardNew,
		AllowRollup: true, DenyDelete: deniesErasing(ctx, js, name), AllowDirect: false,
	})
	if err != nil {
		return nil, err
	}
	return js.KeyValue(ctx, name)
}

func openStream(
	ctx context.Context, js jetstream.JetStream, options Options, config jetstream.StreamConfig,
) (jetstream.Stream, error) {
	config.Replicas = options.Replicas
	stream, err := js.CreateStream(ctx, config)
	switch {
	case !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse):
		return stream, err
	case options.Owner:
		return js.UpdateStream(ctx, config)
	default:
		return js.Stream(ctx, config.Name)
	}
}

func openObjects(ctx context.Context, js jetstream.JetStream, options Options) (jetstream.ObjectStore, error) {
	// An object outlives the record that names it.
	config := jetstream.ObjectStoreConfig{
		Bucket: objectBucket, TTL: pull.ResultRetention + time.Hour, Replicas: options.Replicas,
	}
	objects, err := js.CreateObjectStore(ctx, config)
	switch {
	case !errors.Is(err, jetstream.ErrBucketExists):
		return objects, err
	case options.Owner:
		return js.UpdateObjectStore(ctx, config)
	default:
		return js.ObjectStore(ctx, objectBucket)
	}
}
