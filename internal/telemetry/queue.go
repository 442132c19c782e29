package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// QueueState is the whole installation's queue at one moment.
type QueueState struct {
	// Lag counts each topic's waiting and unacknowledged messages.
	Lag         map[string]int
	DeadLetters uint64
	Paused      bool
}

var (
	lagMetric = prometheus.NewDesc(
		"assay_queue_lag", "Messages that are waiting or unacknowledged, by topic.", []string{"topic"}, nil,
	)
	deadMetric = prometheus.NewDesc(
		"assay_dead_letters", "Messages that workers gave up on, and nobody has retried.", nil, nil,
	)
	pausedMetric = prometheus.NewDesc("assay_paused", "1 while the operator has paused all work.", nil, nil)
)

// WatchQueue reads the queue at each scrape. If it cannot, the queue's metrics are absent.
func (m *Metrics) WatchQueue(read func(context.Context) (QueueState, error)) {
	m.registry.MustRegister(queueCollector(read))
}

type queueCollector func(context.Context) (QueueState, error)

func (queueCollector) Describe(out chan<- *prometheus.Desc) {
	out <- lagMetric
	out <- deadMetric
	out <- pausedMetric
}

func (read queueCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	state, err := read(ctx)
	if err != nil {
		return
	}
	for topic, lag := range state.Lag {
		out <- prometheus.MustNewConstMetric(lagMetric, prometheus.GaugeValue, float64(lag), topic)
	}
	out <- prometheus.MustNewConstMetric(deadMetric, prometheus.GaugeValue, float64(state.DeadLetters))
	paused := 0.0
	if state.Paused {
		paused = 1
	}
	out <- prometheus.MustNewConstMetric(pausedMetric, prometheus.GaugeValue, paused)
}
