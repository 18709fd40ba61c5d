package kubeblocks

import (
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// VolumesAtStake returns the rebuilds of a request that have yet to delete their old volumes. Each has an Old pod:
// one that KubeBlocks has yet to make again is foreseen, since its volumes are there all the same.
func VolumesAtStake(v *view.View, request *store.Request) []Rebuild {
	var rebuilds []Rebuild
	for _, item := range request.Rebuilds {
		if !Unfinished(request, item) {
			continue
		}
		r := GatherRebuild(v, request, item)
		if r.Old == nil && r.Workload != nil && !NoSuchInstance(v.Snap, request, item) {
			r.Old = &store.Pod{
				Meta:   store.Meta{Namespace: request.Namespace, Name: item.Instance},
				Labels: r.Workload.Labels,
				Owner:  &store.Owner{Kind: store.KindWorkload, Name: r.Workload.Name, UID: r.Workload.UID},
				Spec:   r.Workload.Pod,
			}
		}
		if r.Old != nil && (!item.InPlace || !r.HandedOver()) {
			rebuilds = append(rebuilds, r)
		}
	}
	return rebuilds
}

// RebuildsQueuedBehind returns the rebuilds that KubeBlocks may start once a request has ended.
func RebuildsQueuedBehind(v *view.View, request *store.Request) []Rebuild {
	var rebuilds []Rebuild
	for _, other := range store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster) {
		waiting := other.Phase == "" || other.Phase == "Pending"
		if other.UID != request.UID && waiting && !other.Deleting && WaitsBehind(other, request) {
			rebuilds = append(rebuilds, VolumesAtStake(v, other)...)
		}
	}
	return rebuilds
}
