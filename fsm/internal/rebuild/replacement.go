package rebuild

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

func (o observation) arrived(v *view.View) observation {
	pod := o.Replacement
	// KubeBlocks clears an entry by the node's name, so one that holds another hostname label stays for good.
	o.pinSpent = pinSelectsTarget(o.Rebuild) && o.Target.Hostname() != pod.Node
	switch {
	case o.pinSpent:
	case o.Item.InPlace && !pod.Started && unboundClaim(v, pod) != nil && v.Elapsed(pod.Created, model.StallAfter):
		o.obstacle = volumeLost
	case !o.Item.InPlace && pod.Ready && o.Old != nil && v.Elapsed(max(pod.Created, pod.ReadySince), model.StallAfter):
		o.obstacle = oldPodRemains
	}
	return o
}

func unboundClaim(v *view.View, pod *store.Pod) *store.Claim {
	return lists.Find(v.ClaimsOf(pod), func(c *store.Claim) bool { return !c.Bound })
}

// offTarget looks at a replacement that has a target and is not on it.
func (o observation) offTarget(v *view.View) observation {
	pod, world := o.Replacement, withClaimsSettled(v, v.World(), o.Replacement)
	selects := pod.Spec.NodeSelector[corev1.LabelHostname]
	pinned := pod.Node == "" && selects != "" && (o.Target == nil || selects == o.Target.Hostname())
	if pinned && !pod.Stuck() {
		return o // the scheduler has yet to judge it
	}
	unpinned := view.Pinned(pod, "")
	if o.Workload != nil {
		unpinned = kubeblocks.Remade(pod, o.Workload)
	}
	o.onTarget = targetVerdict{unpinned, world, o.CheckTarget(v, world, unpinned)}
	started := pod.Node != "" && pod.Started
	if !started && !o.onTarget.fit.OK() {
		o.peers = o.peersInTheWay(v)
	}
	switch {
	case started, len(o.peers) > 0 && !pinned:
		o.misplaced = true
	case len(o.peers) > 0:
		o.obstacle = peersInTheWay
	case !o.onTarget.fit.OK():
		o.obstacle = targetUnfit
	case pinned && unboundClaim(v, pod) != nil && !v.Elapsed(pod.Created, model.StallAfter):
		// Its claims are still binding.
	case pinned:
		o.obstacle = replacementUnschedulable
	case pod.Node == "" && selects == "" && len(v.Fits(world, pod).Fitting()) == 1:
		// It can go nowhere else.
	default:
		o.misplaced = true
	}
	o.pinRight = o.misplaced && pinSelectsTarget(o.Rebuild)
	return o
}

// pinSelectsTarget reports whether the InstanceSet ties the next pod of the replacement's name to the target.
func pinSelectsTarget(r kubeblocks.Rebuild) bool {
	if r.Target == nil || r.Workload == nil {
		return false
	}
	hostname := r.Target.Hostname()
	return hostname != "" && r.Workload.Pins[r.Replacement.Name] == hostname
}

// withClaimsSettled returns the world as it will be when a pod's claims have bound: one that names a volume
// has that, and one that is selected for a node has a volume there.
func withClaimsSettled(v *view.View, world placement.World, pod *store.Pod) placement.World {
	for _, claim := range v.ClaimsOf(pod) {
		switch node := v.Node(claim.SelectedNode); {
		case claim.Bound:
		case claim.Volume != "":
			bound := *claim
			bound.Bound = true
			world = world.WithClaim(&bound)
		case node != nil:
			world = world.Provisioned(claim, node)
		}
	}
	return world
}
