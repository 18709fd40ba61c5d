package metrics

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var (
	blockedByHarmDesc = prometheus.NewDesc("berth_blocked_operations",
		"Operations that are blocked, by their harm.", []string{"harm"}, nil)
	clusterHarmDesc = prometheus.NewDesc("berth_cluster_harm",
		"Always 1. The labels name a KubeBlocks cluster with a blocked operation, and the worst harm among those.",
		[]string{"harm", "namespace", "kubeblocks_cluster"}, nil)
)

// harms is what the blocked operations do to the databases.
type harms struct {
	counts   map[model.Harm]int
	clusters map[harmedCluster]bool
}

type harmedCluster struct {
	harm               model.Harm
	namespace, cluster string
}

// harmsOf gives each cluster one series, so that it pages once. The worst off keep their names, and then the longest blocked.
func harmsOf(operations []model.Operation, snap *store.Snapshot) harms {
	blocked := slices.DeleteFunc(slices.Clone(operations), func(op model.Operation) bool { return op.Harm() == "" })
	slices.SortStableFunc(blocked, func(a, b model.Operation) int {
		return cmp.Or(model.WorstFirst(a.Harm(), b.Harm()), a.BlockedSince.Compare(b.BlockedSince))
	})
	h, seen := harms{map[model.Harm]int{}, map[harmedCluster]bool{}}, map[harmedCluster]bool{}
	for _, op := range blocked {
		h.counts[op.Harm()]++
		at := harmedCluster{namespace: op.ID.Namespace, cluster: clusterOfOperation(snap, &op)}
		if seen[at] {
			continue
		}
		if seen[at] = true; len(seen) > maxPlaces {
			at = harmedCluster{namespace: otherNamespaces}
		}
		at.harm = op.Harm()
		h.clusters[at] = true
	}
	return h
}

func (h harms) collect(samples chan<- prometheus.Metric) {
	for _, harm := range model.Harms() {
		samples <- prometheus.MustNewConstMetric(blockedByHarmDesc, prometheus.GaugeValue, float64(h.counts[harm]), string(harm))
	}
	for at := range h.clusters {
		samples <- prometheus.MustNewConstMetric(clusterHarmDesc, prometheus.GaugeValue, 1, string(at.harm), at.namespace, at.cluster)
	}
}
