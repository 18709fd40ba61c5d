package rebuild

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// guardGoingOn applies safety rule 9 to the other rebuilds that may go on once this one does: those that wait for its old
// pod's node, and those that are queued behind it. An approval or a Backup covers only the request that has it.
func guardGoingOn(v *view.View, p model.Plan, o observation) model.Plan {
	if o.ended || p.Refusal != "" {
		return p
	}
	if o.oldVolumesAtStake() {
		p = guardLeaving(v, p, o, o.Old)
	}
	// Advice to end this request has dealt with the queue already.
	if slices.ContainsFunc(p.Commands, func(c model.Command) bool { return slices.Equal(c, kubeblocks.Stop(o.Request)) }) {
		return p
	}
	for _, other := range kubeblocks.RebuildsQueuedBehind(v, o.Request) {
		if p.Refusal == "" && other.Item.Instance != o.Item.Instance {
			p = repair.GuardHeldUp(v, p, nil, other)
		}
	}
	return p
}

// guardLeaving applies safety rule 9 to the other rebuilds that may go on once a pod has left its node.
// Those of other Clusters count too, if they may want that node.
func guardLeaving(v *view.View, p model.Plan, o observation, leaving *store.Pod) model.Plan {
	node := v.Node(leaving.Node)
	if node == nil {
		return p
	}
	mayWantNode := func(item store.RebuildItem) bool {
		return item.Target == "" || item.Target == node.Name || item.Target == node.Hostname()
	}
	for request := range store.All[*store.Request](v.Snap) {
		sameCluster := request.Namespace == o.Request.Namespace && request.Cluster == o.Request.Cluster
		if !sameCluster && !slices.ContainsFunc(request.Rebuilds, mayWantNode) {
			continue
		}
		for _, other := range kubeblocks.VolumesAtStake(v, request) {
			sameInstance := sameCluster && other.Item.Instance == o.Item.Instance
			if p.Refusal == "" && !sameInstance && holdsUp(v, leaving, other) {
				p = repair.GuardHeldUp(v, p, leaving, other)
			}
		}
	}
	return p
}

// holdsUp reports whether a rebuild's next pod has no node, and a pod is in its way on one that it could come to have.
// That pod need not be the only one there, since the others may be about to leave too.
func holdsUp(v *view.View, leaving *store.Pod, r kubeblocks.Rebuild) bool {
	pod, world := podBeforeLoss(v, r)
	if pod == nil {
		return false
	}
	fits := v.Fits(world, pod)
	if fits.Any() || len(fits.BlockedOnlyBy(view.Everywhere)) > 0 {
		return false
	}
	mayPass := func(b placement.Blocker) bool { return view.InterPod(b) || view.LackOfRoom(b) || view.Everywhere(b) }
	return slices.ContainsFunc(fits.BlockedOnlyBy(mayPass), func(fit placement.Fit) bool {
		if fit.Node.Name == leaving.Node && slices.ContainsFunc(fit.Blockers, view.LackOfRoom) {
			return roomMayCome(v, world, pod, leaving)
		}
		return slices.ContainsFunc(fit.Blockers, func(b placement.Blocker) bool {
			return slices.ContainsFunc(b.Pods, func(other *store.Pod) bool { return other.UID == leaving.UID })
		})
	})
}

// roomMayCome reports whether a pod has room on a leaving pod's node once all that are terminating or being rebuilt have gone too.
func roomMayCome(v *view.View, world placement.World, pod, leaving *store.Pod) bool {
	gone := []*store.Pod{leaving}
	// No index has all of a node's pods. Room that comes free wakes the operation, so it need not depend on every pod.
	for other := range store.All[*store.Pod](v.Snap.Noting(nil)) {
		if other.Node == leaving.Node && (other.Deleting || kubeblocks.RebuildOf(v.Snap, other.Namespace, other.Cluster(), other.Name) != nil) {
			gone = append(gone, other)
		}
	}
	return !slices.ContainsFunc(v.Check(world.Without(gone...), pod, leaving.Node).Blockers, view.LackOfRoom)
}

// podBeforeLoss returns the pod that has yet to get a node before KubeBlocks deletes the old volumes, or nil, and the world
// that it meets. The successor stands for a pod that is not made yet.
func podBeforeLoss(v *view.View, r kubeblocks.Rebuild) (*store.Pod, placement.World) {
	pod := r.Replacement
	if r.Item.InPlace {
		pod = r.Helper
	}
	switch {
	case r.HelperHasRun(), pod != nil && pod.Node != "":
		return nil, v.World()
	case pod != nil:
		return pod, withClaimsSettled(v, v.World(), pod)
	}
	pod, world := r.Successor(v)
	if r.Item.InPlace {
		// A helper takes the old pod's affinity, but neither its node selector nor its requests.
		pod = view.WithSpec(pod, func(spec *store.PodSpec) { spec.NodeSelector, spec.Requests = nil, store.Resources{} })
	}
	if r.Target != nil {
		pod = view.Pinned(pod, r.Target.Hostname())
	}
	return pod, world
}
