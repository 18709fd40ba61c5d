package rebuild

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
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

// claimsSettling holds while an in-place rebuild may still be swapping its new pod's claims. KubeBlocks deletes each and
// makes it again, naming a volume that another claim still holds. So for a moment the claim is missing and then Lost,
// and once it has bound, the scheduler has yet to try the pod again.
func (o observation) claimsSettling(v *view.View) bool {
	pod := o.Replacement
	claims := v.ClaimsOf(pod)
	swapped := func(claim *store.Claim) bool {
		return claim.RebuiltBy == o.Request.Name || claim.Deleting || claim.Lost
	}
	return o.Item.InPlace && (len(claims) < len(pod.Claims) || slices.ContainsFunc(claims, swapped)) &&
		!v.Elapsed(pod.Created, diagnose.FailingFor)
}

// onlyAwaitsClaims holds for an unschedulable replacement that nothing but the swap of its claims keeps off some node.
func (o observation) onlyAwaitsClaims(v *view.View) bool {
	return o.claimsSettling(v) && slices.ContainsFunc(v.Fits(v.World(), o.Replacement), func(fit placement.Fit) bool {
		return lists.Every(fit.Blockers, view.Everywhere)
	})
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
	case !o.onTarget.fit.OK() && o.claimsSettling(v) && lists.Every(o.onTarget.fit.Blockers, view.Everywhere):
	case !o.onTarget.fit.OK():
		o.obstacle = targetUnfit
	case pinned && unboundClaim(v, pod) != nil && !v.Elapsed(pod.Created, model.StallAfter):
		// Its claims are still binding.
	case pinned && o.claimsSettling(v):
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
		case claim.Lost && (claim.RebuiltBy == "" || v.Elapsed(pod.Created, diagnose.FailingFor)), claim.Bound && !claim.Lost:
		case claim.Volume != "":
			bound := *claim
			bound.Bound, bound.Lost = true, false
			world = world.WithClaim(&bound)
		case node != nil:
			world = world.Provisioned(claim, node)
		}
	}
	return world
}
