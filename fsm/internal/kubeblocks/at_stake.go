package kubeblocks

import (
	"slices"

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

// OnceEnded returns a view in which a request has been aborted, so that the replicas it names count as copies again.
// If KubeBlocks may already be replacing one of them, that changes nothing, and the view is the present one.
func OnceEnded(v *view.View, request *store.Request) *view.View {
	underWay := func(item store.RebuildItem) bool {
		r := GatherRebuild(v, request, item)
		bound := func(pod *store.Pod) bool { return pod != nil && pod.Node != "" }
		return r.HandedOver() || r.HelperHasRun() || bound(r.Helper) || bound(r.Replacement)
	}
	if len(request.Rebuilds) == 0 || slices.ContainsFunc(request.Rebuilds, underWay) {
		return v
	}
	ended := *request
	ended.Phase = "Aborted"
	return view.New(v.Snap.With(store.Put(&ended)), v.Now)
}
