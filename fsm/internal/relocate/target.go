package relocate

import (
	"cmp"
	"iter"
	"slices"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// maxTargetsTried bounds how many targets are tried together with a spare.
const maxTargetsTried = 8

// peerNodes returns where the other replicas are, or will be after the plans so far.
func (p *Planner) peerNodes(plan *MovePlan) map[string]*store.Pod {
	nodes := map[string]*store.Pod{}
	for _, peer := range plan.Group.Pods {
		if node := cmp.Or(p.moved[store.KeyOf(peer)], peer.Node); node != "" && peer.Name != plan.Pod.Name {
			nodes[node] = peer
		}
	}
	return nodes
}

// isFree reports whether a node is staying, has no replica of the component, and can be singled out by a pin.
func (p *Planner) isFree(plan *MovePlan, peers map[string]*store.Pod, node *store.Node) bool {
	return node.Name != plan.From && !p.avoid[node.Name] && peers[node.Name] == nil && p.view.Leaving(node) == nil &&
		node.Hostname() != "" && p.hostnames()[node.Hostname()] == 1
}

// targets yields the nodes that are proven to take the replacement: the wished-for one first, and then those in the
// zones with the fewest replicas.
func (p *Planner) targets(plan *MovePlan) iter.Seq[*store.Node] {
	n, peers := plan.replacement, p.peerNodes(plan)
	world := n.in(p.world.Without(plan.Pod))
	s := p.search(world, n.pod)
	inZone := p.peersByZone(plan, peers)
	return func(yield func(*store.Node) bool) {
		offer := func(wanted func(ranked) bool) (more bool) {
			for node := range s.fitting(func(r ranked) bool { return wanted(r) && p.isFree(plan, peers, r.node) }) {
				if p.volumeObstacle(world, n, node) == nil && p.takesHelper(plan, node) && !yield(node) {
					return false
				}
			}
			return true
		}
		if plan.To != "" && !offer(func(r ranked) bool { return r.node.Name == plan.To }) || plan.Chosen {
			return
		}
		for count := 0; count <= len(peers); count++ {
			exists := slices.ContainsFunc(s.zones, func(zone string) bool { return inZone[zone] == count })
			if exists && !offer(func(r ranked) bool { return inZone[r.zone] == count && r.node.Name != plan.To }) {
				return
			}
		}
	}
}

func (p *Planner) peersByZone(plan *MovePlan, peers map[string]*store.Pod) map[string]int {
	inZone := map[string]int{}
	for name, peer := range peers {
		if plan.Cluster.Move == nil || peer.Name != plan.Cluster.Move.Spare {
			inZone[zoneOf(p.view.Node(name))]++
		}
	}
	return inZone
}

// narrowing says how a plan leaves the replicas less well spread, or is nil. It comes to that only if no better node
// takes the replica, and its own rules allow it. To refuse would leave the replica on a node that is about to go.
func (p *Planner) narrowing(plan *MovePlan) model.Phrase {
	inZone, own, next := p.peersByZone(plan, p.peerNodes(plan)), zoneOf(p.view.Node(plan.From)), zoneOf(plan.Target)
	if own == "" || inZone[next] <= inZone[own] {
		return nil
	}
	return wording.SpreadNarrows{From: own, To: next, Replicas: inZone[next] + 1}
}

// whyNoTarget names the last test that any node came as far as.
func (p *Planner) whyNoTarget(plan *MovePlan) *Refusal {
	n, peers := plan.replacement, p.peerNodes(plan)
	world := n.in(p.world.Without(plan.Pod))
	var fits view.Fits = lists.Filter(p.view.Fits(world, n.pod), func(fit placement.Fit) bool {
		return fit.Node.Name != plan.From && !p.avoid[fit.Node.Name] && (!plan.Chosen || fit.Node.Name == plan.To)
	})
	free := view.Fits(lists.Filter(fits.Fitting().BestFirst(n.pod), func(fit placement.Fit) bool { return p.isFree(plan, peers, fit.Node) }))
	reason := model.DatabaseWouldNotFit
	if plan.Chosen {
		reason = model.TargetUnfit
	}
	switch peer := peers[plan.To]; {
	case plan.Chosen && peer != nil:
		return refuse(reason, wording.TargetHasPeer{Target: plan.To, Peer: peer})
	case slices.ContainsFunc(free, func(fit placement.Fit) bool { return p.volumeObstacle(world, n, fit.Node) == nil }):
		return refuse(reason, wording.HelperBarred)
	case len(free) > 0:
		node := free[0].Node
		return refuse(reason, wording.NoNodeGivesVolumes{Node: node, Why: p.volumeObstacle(world, n, node)})
	case plan.Chosen && (len(fits) == 0 || fits.Any()):
		return refuse(reason, wording.TargetUnproven{Target: plan.To})
	case len(fits) == 0 || fits.Any():
		return refuse(reason, wording.NoFreeNode)
	}
	return &Refusal{Reason: model.DatabaseWouldNotFit, Why: wording.NoNodeTakesIt, Fits: fits}
}

// takesHelper covers the helper pod of a rebuild in place. It has the old pod's rules, and runs while that is still there.
// If only the old pod is in its way, the daemon places it.
func (p *Planner) takesHelper(plan *MovePlan, node *store.Node) bool {
	places := !slices.Contains(p.view.Settings.Disabled, model.Place)
	return !p.helperNeedsDaemon(plan, node) || places && p.helperFits(plan, p.world.Without(plan.Pod), node)
}

func (p *Planner) helperNeedsDaemon(plan *MovePlan, node *store.Node) bool {
	return plan.Way == store.RebuildInPlace && !p.helperFits(plan, p.world, node)
}

func (p *Planner) helperFits(plan *MovePlan, world placement.World, node *store.Node) bool {
	old := plan.Pod
	helper := view.WithSpec(plan.replacement.pod, func(spec *store.PodSpec) {
		*spec = store.PodSpec{Policy: store.Policy{Affinity: old.Spec.Affinity, Spread: old.Spec.Spread, Tolerations: old.Spec.Tolerations}}
	})
	helper.Name, helper.Labels = "the helper of "+old.Name, ""
	return p.view.Check(plan.replacement.in(world), helper, node.Name).OK()
}

// spareNode returns a node that takes the spare beside all present replicas, and leaves the target able to take the
// replacement; or nil. That of a recorded move comes first.
func (p *Planner) spareNode(plan *MovePlan, target *store.Node) *store.Node {
	spare, peers := p.newcomer(plan.Group, plan.Spare), p.peerNodes(plan)
	if present := store.Get[*store.Pod](p.view.Snap, plan.Pod.Namespace, plan.Spare); present != nil {
		delete(peers, present.Node)
	}
	world := spare.in(p.world)
	s := p.search(world, spare.pod)
	among := func(only string) *store.Node {
		wanted := func(r ranked) bool {
			return (only == "" || r.node.Name == only) && r.node.Name != target.Name && p.isFree(plan, peers, r.node) &&
				p.volumeObstacle(world, spare, r.node) == nil
		}
		for node := range atMost(maxTargetsTried, s.fitting(wanted)) {
			if p.view.Check(plan.replacement.in(spare.on(p.world, node).Without(plan.Pod)), plan.replacement.pod, target.Name).OK() {
				return node
			}
		}
		return nil
	}
	if m := plan.Cluster.Move; m != nil && m.SpareNode != "" {
		if node := among(m.SpareNode); node != nil {
			return node
		}
	}
	return among("")
}

func first(nodes iter.Seq[*store.Node]) *store.Node {
	for node := range nodes {
		return node
	}
	return nil
}

func atMost(count int, nodes iter.Seq[*store.Node]) iter.Seq[*store.Node] {
	return func(yield func(*store.Node) bool) {
		left := count
		for node := range nodes {
			if left--; !yield(node) || left == 0 {
				return
			}
		}
	}
}

// resumed returns the plan of a recorded move, as far as placing its pods needs. It is nil if the group has no pod.
func (p *Planner) resumed(cluster *store.Cluster, group copies.Group) *MovePlan {
	if len(group.Pods) == 0 {
		return nil
	}
	m := cluster.Move
	plan := &MovePlan{Cluster: cluster, Group: group, Way: m.Way, Lost: m.Lost, Spare: m.Spare, replacement: p.newcomer(group, m.Pod)}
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
	// As if it were chosen, the recorded target is the only one tried, and so it comes first.
	for _, plan.Chosen = range []bool{true, false} {
		if target := first(p.targets(plan)); target != nil {
			return target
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
