package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// maxPlaces bounds the series that hold a name. Past it, each machine has one for all its other operations.
	maxPlaces = 50
	// otherNamespaces is no valid name, so no real namespace has it.
	otherNamespaces = "(others)"
)

// The label is not called cluster, since a Prometheus that sees several Kubernetes clusters usually has one of that name.
var blockedDesc = prometheus.NewDesc("berth_blocked_operation_age_seconds",
	"Time since this replica found the longest-blocked operation of a KubeBlocks cluster blocked.",
	[]string{"machine", "namespace", "kubeblocks_cluster"}, nil)

type place struct {
	machine            model.Machine
	namespace, cluster string
}

// blockedPlaces returns since when an operation has been blocked in each place. The longest-blocked keep their names.
func blockedPlaces(operations []model.Operation, snap *store.Snapshot) map[place]time.Time {
	blocked := slices.DeleteFunc(slices.Clone(operations), func(op model.Operation) bool { return op.BlockedSince.IsZero() })
	slices.SortStableFunc(blocked, func(a, b model.Operation) int { return a.BlockedSince.Compare(b.BlockedSince) })
	places := map[place]time.Time{}
	for _, op := range blocked {
		at := place{op.Machine, op.ID.Namespace, clusterOfOperation(snap, &op)}
		if _, named := places[at]; !named && len(places) >= maxPlaces {
			at = place{machine: op.Machine, namespace: otherNamespaces}
		}
		if _, older := places[at]; !older {
			places[at] = op.BlockedSince
		}
	}
	return places
}

func clusterOfOperation(snap *store.Snapshot, op *model.Operation) string {
	return cmp.Or(clusterOf(snap, op.ID.Key), clusterOf(snap, op.Subject.Key))
}

func clusterOf(snap *store.Snapshot, key store.Key) string {
	switch f := snap.Get(key).(type) {
	case *store.Pod:
		return f.Cluster()
	case *store.Job:
		return f.Cluster()
	case *store.Request:
		return f.Cluster
	case *store.Backup:
		return f.Source.Name
	case *store.Workload:
		return f.Labels.Get(store.LabelCluster)
	case *store.Component:
		return f.Labels.Get(store.LabelCluster)
	case *store.Restore:
		return f.Labels.Get(store.LabelCluster)
	}
	if key.Kind == store.KindCluster {
		return key.Name
	}
	return ""
}
