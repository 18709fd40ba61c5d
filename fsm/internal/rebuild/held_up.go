package rebuild

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// guardMove applies safety rule 9 to the other rebuilds that would go on if the replacement left its node.
// Those of other Clusters count too, where they may be waiting for its room.
func guardMove(v *view.View, p model.Plan, o observation) model.Plan {
	node := v.Node(o.Replacement.Node)
	if node == nil {
		return p
	}
	mayWantNode := func(item store.Rebuild) bool {
		return slices.Contains([]string{"", node.Name, node.Hostname()}, item.Target)
	}
	requests := lists.Filter(slices.Collect(store.All[*store.Request](v.Snap)), func(r *store.Request) bool {
		return r.Namespace == o.Request.Namespace && r.Cluster == o.Request.Cluster || slices.ContainsFunc(r.Rebuilds, mayWantNode)
	})
	return guardHeldUp(v, p, o, o.Replacement, requests)
}

// guardOldPod does the same for the Cluster's rebuilds that would go on once this one had removed its old pod.
// An approval or a Backup covers only the request that has it.
func guardOldPod(v *view.View, p model.Plan, o observation) model.Plan {
	return guardHeldUp(v, p, o, o.Old, store.OfCluster[*store.Request](v.Snap, o.Request.Namespace, o.Request.Cluster))
}

func guardHeldUp(v *view.View, p model.Plan, o observation, leaving *store.Pod, requests []*store.Request) model.Plan {
	for _, request := range requests {
		for _, item := range request.Rebuilds {
			if p.Refusal != "" || request.UID == o.Request.UID && item == o.Item || !kubeblocks.Unfinished(request, item) {
				continue
			}
			if other := (observation{Rebuild: kubeblocks.GatherRebuild(v, request, item)}); o.holdsUp(v, leaving, other) {
				p = repair.GuardCopyOfHeldUp(v, p, leaving, other.Rebuild)
			}
		}
	}
	return p
}

// holdsUp reports whether a pod of this rebuild keeps another rebuild from deleting its old volumes.
func (o observation) holdsUp(v *view.View, leaving *store.Pod, other observation) bool {
	pod, world := other.podBeforeLoss(v)
	if pod == nil {
		return false
	}
	// Two misplaced pods can be in the way together, and berth moves both.
	peers := lists.Map(o.peersOffTarget(v), func(p peer) *store.Pod { return p.pod })
	return keepsOut(v, world, leaving, pod) || len(peers) > 0 && keepsOut(v, world.Without(peers...), leaving, pod)
}

// podBeforeLoss returns the pod that has yet to get a node before KubeBlocks deletes the old volumes, or nil, and the world
// that it meets. The successor stands for a pod that is not made yet, since a helper has the same rules.
func (o observation) podBeforeLoss(v *view.View) (*store.Pod, placement.World) {
	pod := o.Replacement
	if o.Item.InPlace {
		pod = o.Helper
	}
	switch {
	case !o.oldVolumesAtStake(), o.HelperHasRun(), pod != nil && pod.Node != "":
		return nil, v.World()
	case pod != nil:
		return pod, withClaimsSettled(v, v.World(), pod)
	}
	pod, world := o.Successor(v)
	if o.Target != nil {
		pod = view.Pinned(pod, o.Target.Hostname())
	}
	return pod, world
}

// keepsOut reports whether a pod has a node only without another. It looks past claims that are yet to be made or bound.
func keepsOut(v *view.View, world placement.World, other, pod *store.Pod) bool {
	hasNode := func(world placement.World) bool {
		return slices.ContainsFunc(v.Fits(world, pod), func(fit placement.Fit) bool { return lists.Every(fit.Blockers, view.Everywhere) })
	}
	return !hasNode(world) && hasNode(world.Without(other))
}
