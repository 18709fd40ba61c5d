package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/fsm"
)

var (
	weakClustersDesc = prometheus.NewDesc("berth_weak_clusters",
		"KubeBlocks clusters that have a weakness, and are not marked as meant to.", []string{"weakness"}, nil)
	clusterWeaknessDesc = prometheus.NewDesc("berth_cluster_weakness",
		"Always 1. The labels name a KubeBlocks cluster and one of its weaknesses.",
		[]string{"weakness", "namespace", "kubeblocks_cluster"}, nil)
	fleetCheckedDesc = prometheus.NewDesc("berth_clusters_checked_timestamp_seconds", "When the weaknesses were last found.", nil, nil)
)

// fleet serves what the last check of the clusters found. Before the first it serves nothing, since zeros would be an all-clear.
type fleet struct {
	samples atomic.Pointer[[]prometheus.Metric]
}

func (f *fleet) Describe(descs chan<- *prometheus.Desc) {
	descs <- weakClustersDesc
	descs <- clusterWeaknessDesc
	descs <- fleetCheckedDesc
}

func (f *fleet) Collect(to chan<- prometheus.Metric) {
	if samples := f.samples.Load(); samples != nil {
		for _, sample := range *samples {
			to <- sample
		}
	}
}

// SetFleet replaces the weaknesses that are served. For each kind, the clusters that come first keep their names.
func (m *Metrics) SetFleet(found fsm.Fleet, at time.Time) {
	samples := []prometheus.Metric{prometheus.MustNewConstMetric(fleetCheckedDesc, prometheus.GaugeValue, float64(at.Unix()))}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		samples = append(samples, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...))
	}
	counts := map[fsm.WeaknessKind]int{}
	for _, cluster := range found.Clusters {
		seen := map[fsm.WeaknessKind]bool{}
		for _, w := range cluster.Weaknesses {
			if w.Accepted || seen[w.Kind] {
				continue
			}
			seen[w.Kind] = true
			if counts[w.Kind]++; counts[w.Kind] <= maxPlaces {
				gauge(clusterWeaknessDesc, 1, string(w.Kind), cluster.Object.Namespace, cluster.Object.Name)
			}
		}
	}
	for _, kind := range fsm.WeaknessKinds() {
		if gauge(weakClustersDesc, counts[kind], string(kind)); counts[kind] > maxPlaces {
			gauge(clusterWeaknessDesc, 1, string(kind), otherNamespaces, "")
		}
	}
	m.fleet.samples.Store(&samples)
}
