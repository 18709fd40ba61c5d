// Package metrics serves the daemon's Prometheus metrics.
// Every label takes its values from a list in the code, but for the few series that name clusters.
package metrics

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Metrics has a registry of its own. Its methods may be called concurrently.
type Metrics struct {
	registry   *prometheus.Registry
	operations *census
	fleet      fleet

	repairs, refusals, failures, dryRuns, watchErrors *prometheus.CounterVec
	timeToRepair                                      *prometheus.HistogramVec
	leader, synced                                    prometheus.Gauge
}

// New returns the metrics of a daemon that is neither synced nor the leader.
func New(version string) *Metrics {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	counter := func(name, label, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	m := &Metrics{
		registry:    registry,
		operations:  newCensus(),
		repairs:     counter("berth_repairs_total", "reason", "Writes made to repair an operation."),
		refusals:    counter("berth_refusals_total", "reason", "Repairs withheld, by the guard that stopped them."),
		failures:    counter("berth_repair_failures_total", "machine", "Requests of a repair that the API server refused or did not answer."),
		dryRuns:     counter("berth_dry_run_repairs_total", "machine", "Writes that a dry run would have made."),
		watchErrors: counter("berth_watch_errors_total", "kind", "Lists and watches that failed."),
		timeToRepair: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "berth_time_to_repair_seconds",
			Help:    "Time from finding an operation blocked to observing its pod in place after a repair.",
			Buckets: []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600},
		}, []string{"machine"}),
		leader: factory.NewGauge(prometheus.GaugeOpts{Name: "berth_leader", Help: "1 on the replica that acts, else 0."}),
		synced: factory.NewGauge(prometheus.GaugeOpts{Name: "berth_synced", Help: "1 while every informer has delivered its list, else 0."}),
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name:        "berth_build_info",
		Help:        "Always 1. The labels name the build.",
		ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
	}).Set(1)
	registry.MustRegister(m.operations, &m.fleet)
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.startAtZero()
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Observe counts the notices among the decisions of one step.
func (m *Metrics) Observe(decisions []model.Decision) {
	for _, decision := range decisions {
		notice, machine := decision.Notice, string(decision.Machine)
		if notice == nil {
			continue
		}
		switch notice.Class {
		case model.Wrote:
			m.repairs.WithLabelValues(string(notice.Reason)).Inc()
		case model.Refusal:
			m.refusals.WithLabelValues(string(notice.Reason)).Inc()
		case model.WouldWrite:
			m.dryRuns.WithLabelValues(machine).Inc()
		case model.Recovered:
			m.timeToRepair.WithLabelValues(machine).Observe(notice.Took.Seconds())
		}
	}
}

// RequestFailed counts a request of a repair that the API server refused or did not answer. Notices would not do for
// that: the same failure is told only once.
func (m *Metrics) RequestFailed(machine model.Machine) {
	m.failures.WithLabelValues(string(machine)).Inc()
}

// SetOperations replaces the operations that are counted. It keeps neither argument.
func (m *Metrics) SetOperations(operations []model.Operation, snap *store.Snapshot) {
	m.operations.take(operations, snap)
}

// WatchError counts a failed list or watch.
func (m *Metrics) WatchError(kind store.Kind) { m.watchErrors.WithLabelValues(string(kind)).Inc() }

// SetLeader says whether this replica acts. A daemon that holds no election is its own leader.
func (m *Metrics) SetLeader(leader bool) { m.leader.Set(oneIf(leader)) }

// SetSynced says whether every informer has delivered its list.
func (m *Metrics) SetSynced(synced bool) { m.synced.Set(oneIf(synced)) }

// TrackQueue reports a queue's depth. Call it once for each name; depth runs on the goroutine of a scrape.
func (m *Metrics) TrackQueue(name string, depth func() int) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "berth_queue_depth",
		Help:        "Items waiting in a queue.",
		ConstLabels: prometheus.Labels{"queue": name},
	}, func() float64 { return float64(depth()) }))
}

// TrackLogGaps reports what the event log has lost. Call it once; dropped runs on the goroutine of a scrape.
func (m *Metrics) TrackLogGaps(dropped func() uint64) {
	m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "berth_event_log_dropped_total",
		Help: "Records that could not be written to the event log.",
	}, func() float64 { return float64(dropped()) }))
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
