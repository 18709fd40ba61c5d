package relocate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// maxTargetsTried bounds how many targets are tried together with a spare.
const maxTargetsTried = 8

// peerNodes returns where the other replicas are, or will be after the plans so far.
func (p *Planner) peerNodes(plan *Plan) map[string]*store.Pod {
	nodes := map[string]*store.Pod{}
	for _, peer := range plan.Group.Pods {
		if node := cmp.Or(p.moved[store.KeyOf(peer)], peer.Node); node != "" && peer.Name != plan.Pod.Name {
			nodes[node] = peer
		}
	}
	return nodes
}

// isFree reports whether a node is staying, has no replica of the component, and can be singled out by a pin.
func (p *Planner) isFree(plan *Plan, peers map[string]*store.Pod, node *store.Node) bool {
	return node.Name != plan.From && !p.avoid[node.Name] && peers[node.Name] == nil && p.view.Leaving(node) == "" &&
		node.Hostname() != "" && p.hostnames()[node.Hostname()] == 1
}

// targets returns a few nodes that are proven to take the replacement, best first.
func (p *Planner) targets(plan *Plan) ([]*store.Node, *Refusal) {
	n, peers := plan.replacement, p.peerNodes(plan)
	world := n.in(p.world.Without(plan.Pod))
	var fits view.Fits = lists.Filter(p.view.Fits(world, n.pod), func(fit placement.Fit) bool {
		return fit.Node.Name != plan.From && !p.avoid[fit.Node.Name] && (!plan.Chosen || fit.Node.Name == plan.To)
	})
	free := view.Fits(lists.Filter(fits.Fitting().BestFirst(n.pod), func(fit placement.Fit) bool { return p.isFree(plan, peers, fit.Node) }))
	spread := p.keepingSpread(plan, peers, free)
	var targets []*store.Node
	for _, fit := range spread {
		if len(targets) < maxTargetsTried && p.takesHelper(plan, fit.Node) {
			targets = append(targets, fit.Node)
		}
	}
	switch peer := peers[plan.To]; {
	case len(targets) > 0:
		return targets, nil
	case plan.Chosen && peer != nil:
		return nil, refuse(model.TargetUnfit, "Node %s has %s, and berth does not put two replicas of a component on one node.", plan.To, peer.Name)
	case plan.Chosen && (len(fits) == 0 || fits.Any()):
		return nil, refuse(model.TargetUnfit, "Node %s is leaving, or is not proven to take it.", plan.To)
	case len(spread) > 0:
		return nil, refuse(model.DatabaseWouldNotFit, "The rebuild needs a helper pod on the target while the old pod is still there, "+
			"and its rules allow that on no node.")
	case len(free) > 0:
		return nil, refuse(model.DatabaseWouldNotFit, "Only %s could take it, which would leave its replicas in fewer zones, or more of them "+
			"in one. Add a node in its zone, or name a target with --to.", free.Names())
	case len(fits) == 0 || fits.Any():
		return nil, refuse(model.DatabaseWouldNotFit, "No node without another of its replicas is proven to take it.")
	}
	return nil, &Refusal{Reason: model.DatabaseWouldNotFit, Text: "No node could take it", Fits: fits}
}

// keepingSpread puts the wished-for target first, and then the zones with the fewest replicas. Unless a person has
// chosen the target, a running replica goes to no zone that has more of its peers than its own has.
func (p *Planner) keepingSpread(plan *Plan, peers map[string]*store.Pod, free view.Fits) view.Fits {
	zoneOf := func(node *store.Node) string { return cmp.Or(node, new(store.Node)).Labels[corev1.LabelTopologyZone] }
	inZone := map[string]int{}
	for name, peer := range peers {
		if plan.Cluster.Move == nil || peer.Name != plan.Cluster.Move.Spare {
			inZone[zoneOf(p.view.Node(name))]++
		}
	}
	if own := zoneOf(p.view.Node(plan.From)); own != "" && !plan.Chosen && !plan.Lost {
		free = lists.Filter(free, func(fit placement.Fit) bool { return inZone[zoneOf(fit.Node)] <= inZone[own] })
	}
	rank := func(fit placement.Fit) int {
		if fit.Node.Name == plan.To {
			return -1
		}
		return inZone[zoneOf(fit.Node)]
	}
	return slices.SortedStableFunc(slices.Values(free), func(a, b placement.Fit) int { return rank(a) - rank(b) })
}

// takesHelper covers the helper pod of a rebuild in place. It has the old pod's rules, and runs while that is still there.
func (p *Planner) takesHelper(plan *Plan, node *store.Node) bool {
	if plan.Way != store.RebuildInPlace {
		return true
	}
	old := plan.Pod
	helper := view.WithSpec(plan.replacement.pod, func(spec *store.PodSpec) {
		*spec = store.PodSpec{Policy: store.Policy{Affinity: old.Spec.Affinity, Spread: old.Spec.Spread, Tolerations: old.Spec.Tolerations}}
	})
	helper.Name, helper.Labels = "the helper of "+old.Name, ""
	return p.view.Check(plan.replacement.in(p.world), helper, node.Name).OK()
}

// spareNode returns a node that takes the spare beside all present replicas, and leaves the target able to take the
// replacement; or nil.
func (p *Planner) spareNode(plan *Plan, target *store.Node) *store.Node {
	spare, peers := p.newcomer(plan.Group, plan.Spare), p.peerNodes(plan)
	if present := store.Get[*store.Pod](p.view.Snap, plan.Pod.Namespace, plan.Spare); present != nil {
		delete(peers, present.Node)
	}
	fits := lists.Filter(p.view.Fits(spare.in(p.world), spare.pod).Fitting().BestFirst(spare.pod), func(fit placement.Fit) bool {
		return fit.Node != target && p.isFree(plan, peers, fit.Node)
	})
	if m := plan.Cluster.Move; m != nil {
		isRecorded := func(fit placement.Fit) bool { return fit.Node.Name == m.SpareNode }
		fits = slices.Concat(lists.Filter(fits, isRecorded), fits)
	}
	return lists.Find(lists.First(fits, maxTargetsTried), func(fit placement.Fit) bool {
		world := plan.replacement.in(spare.on(p.world, fit.Node).Without(plan.Pod))
		return p.view.Check(world, plan.replacement.pod, target.Name).OK()
	}).Node
}

// resumed returns the plan of a recorded move, as far as placing its pods needs. It is nil if the group has no pod.
func (p *Planner) resumed(cluster *store.Cluster, group copies.Group) *Plan {
	if len(group.Pods) == 0 {
		return nil
	}
	m := cluster.Move
	plan := &Plan{Cluster: cluster, Group: group, Way: m.Way, Lost: m.Lost, Spare: m.Spare, replacement: p.newcomer(group, m.Pod)}
	pod := cmp.Or(store.Get[*store.Pod](p.view.Snap, cluster.Namespace, m.Pod), plan.replacement.pod)
	plan.Wish = Wish{Pod: pod, From: m.From, To: m.To}
	return plan
}

// TargetFor returns the target of a recorded move while that is proven to take the replacement, and otherwise another or nil.
func (p *Planner) TargetFor(cluster *store.Cluster, group copies.Group) *store.Node {
	plan := p.resumed(cluster, group)
	if plan == nil {
		return nil
	}
	// The recorded target has been judged for its zone already, or is a person's choice.
	for _, plan.Chosen = range []bool{true, false} {
		if targets, refusal := p.targets(plan); refusal == nil {
			return targets[0]
		}
	}
	return nil
}

// SpareNodeFor returns a node that is proven to take the spare of a recorded move, or nil.
func (p *Planner) SpareNodeFor(cluster *store.Cluster, group copies.Group) *store.Node {
	plan, target := p.resumed(cluster, group), p.view.Node(cluster.Move.To)
	if plan == nil || target == nil {
		return nil
	}
	return p.spareNode(plan, target)
}

// RebuildRequest returns the request by which a recorded move rebuilds its replica in place.
func RebuildRequest(m *store.Move, group copies.Group, pod *store.Pod, target *store.Node) kubeblocks.Manifest {
	// KubeBlocks rebuilds an available replica only by force, so it refuses this request if a lost one has come back.
	options := kubeblocks.RebuildOptions{Force: !m.Lost, MayFail: group.Engine.FailsAtFirst, Backup: m.Backup, Marks: kubeblocks.MarksOf(m)}
	return kubeblocks.RebuildManifest(m.Request, group.Component, pod, target, options)
}
