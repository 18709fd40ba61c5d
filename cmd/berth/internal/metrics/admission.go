package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth/berth/store"
)

// ReviewOutcome is how a review ended. After any but Changed, the object is as it was.
type ReviewOutcome string

const (
	Changed   ReviewOutcome = "changed"
	Warned    ReviewOutcome = "warned"
	Unchanged ReviewOutcome = "unchanged"
	NotSynced ReviewOutcome = "not-synced"
	Late      ReviewOutcome = "late"
	Failed    ReviewOutcome = "failed"
	Malformed ReviewOutcome = "malformed"
)

const otherKind = "other"

var reviewedKinds = []string{string(store.KindPod), string(store.KindJob), string(store.KindCluster), string(store.KindRequest), otherKind}

// Admission is the metrics of the webhook.
type Admission struct {
	// Decisions counts by a notice's class and reason.
	Decisions *prometheus.CounterVec
	// Expected counts the new pods that should have come to the webhook of some replica.
	Expected prometheus.Counter

	reviews *prometheus.CounterVec
	latency *prometheus.HistogramVec
}

// TrackAdmission adds the metrics that only a daemon with a webhook has.
func (m *Metrics) TrackAdmission(certificateExpiry func() float64) *Admission {
	factory := promauto.With(m.registry)
	a := &Admission{
		Decisions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_admission_decisions_total", Help: "Changes, refusals and warnings decided at admission.",
		}, []string{"class", "reason"}),
		Expected: factory.NewCounter(prometheus.CounterOpts{
			Name: "berth_admission_expected_pods_total", Help: "New pods of KubeBlocks that the informers have shown.",
		}),
		reviews: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_admission_reviews_total", Help: "Reviews answered, by how they ended.",
		}, []string{"kind", "outcome"}),
		latency: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "berth_admission_review_seconds", Help: "Time from the arrival of a review to its answer.",
			Buckets: []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2},
		}, []string{"kind"}),
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "berth_admission_certificate_expiry_timestamp_seconds", Help: "When the webhook's certificate ends; 0 if it has none.",
	}, certificateExpiry)
	for _, kind := range reviewedKinds {
		a.latency.WithLabelValues(kind)
		for _, outcome := range []ReviewOutcome{Changed, Warned, Unchanged, NotSynced, Late, Failed, Malformed} {
			a.reviews.WithLabelValues(kind, string(outcome))
		}
	}
	for _, reason := range []string{
		"PodPinned", "RuleWaived", "HostnameCorrected", "SelectorsRenamed", "SelectorsKept", "OfflineInstancesKept", "MoveKept", "MoveGuarded",
	} {
		a.Decisions.WithLabelValues("write", reason)
	}
	return a
}

// Reviewed counts one review of an object of a kind, which is as the caller named it.
func (a *Admission) Reviewed(kind string, outcome ReviewOutcome, took time.Duration) {
	if !slices.Contains(reviewedKinds, kind) {
		kind = otherKind
	}
	a.reviews.WithLabelValues(kind, string(outcome)).Inc()
	a.latency.WithLabelValues(kind).Observe(took.Seconds())
}
