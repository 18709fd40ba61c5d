package relocate

import (
	"slices"
	"sync"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Planner plans moves together: the room that each takes is gone for the next.
type Planner struct {
	view  *view.View
	world placement.World
	avoid map[string]bool
	// hostnames counts the nodes that have each hostname label.
	hostnames func() map[string]int
	drivers   func() map[string]bool
	// moved holds the node to which each replica has been planned, and targeted has those nodes in order.
	moved    map[store.Key]string
	targeted []string
	rankings map[podSize]*ranking
	// trial marks one that shares its rankings and its settled world with others, and so leaves those alone.
	trial bool
}

// New returns a planner that sends nothing to the nodes to avoid. The targets of unfinished rebuilds and moves count as
// taken, but for that of the Cluster whose own operation is asking.
func New(v *view.View, avoid ...string) *Planner {
	p := &Planner{view: v, world: v.World(), avoid: map[string]bool{}, moved: map[store.Key]string{}, rankings: map[podSize]*ranking{}}
	p.drivers = sync.OnceValue(func() map[string]bool { return registeredDrivers(v.Snap) })
	p.hostnames = sync.OnceValue(func() map[string]int {
		counts := map[string]int{}
		for node := range store.All[*store.Node](v.Snap) {
			counts[node.Hostname()]++
		}
		return counts
	})
	for _, node := range avoid {
		p.avoid[node] = true
	}
	for _, coming := range kubeblocks.ComingReplacements(v) {
		p.reserveForRebuild(coming)
	}
	for cluster := range store.All[*store.Cluster](v.Snap) {
		if cluster.Move != nil && store.KeyOf(cluster) != v.ID.Key {
			p.reserveFor(cluster)
		}
	}
	return p
}

// reserveForRebuild counts a pod that a request is bringing to a node, and its volumes, unless that is a recorded move's.
func (p *Planner) reserveForRebuild(coming *store.Pod) {
	if !kubeblocks.IsDatabasePod(coming) {
		return
	}
	group := copies.GroupOf(p.view, coming.Namespace, coming.Owner.Name)
	if old := lists.Find(group.Pods, func(pod *store.Pod) bool { return pod.UID == coming.UID }); old != nil {
		cluster := store.Get[*store.Cluster](p.view.Snap, old.Namespace, old.Cluster())
		if cluster != nil && cluster.Move != nil && cluster.Move.Pod == old.Name && cluster.Move.GivenUp == "" {
			return
		}
		p.world = p.newcomer(group, old.Name).volumesOn(p.world, p.view.Node(coming.Node))
	}
	p.world = p.world.With(coming)
}

// reserveFor counts the pods that a recorded move has yet to bring to their nodes.
func (p *Planner) reserveFor(cluster *store.Cluster) {
	m := cluster.Move
	group := copies.GroupOf(p.view, cluster.Namespace, m.Component)
	for _, coming := range [][2]string{{m.Pod, m.To}, {m.Spare, m.SpareNode}} {
		node, there := p.view.Node(coming[1]), store.Get[*store.Pod](p.view.Snap, cluster.Namespace, coming[0])
		if node != nil && len(group.Pods) > 0 && m.GivenUp == "" && (there == nil || there.Node != node.Name) {
			n := p.newcomer(group, coming[0])
			n.pod.Name, n.pod.UID = "the new "+n.pod.Name, ""
			p.world = n.on(p.world, node)
		}
	}
}

// World is the cluster as the plans so far leave it. It is good until the next plan.
func (p *Planner) World() placement.World { return p.world }

// Plan plans one move, and counts its target as taken.
func (p *Planner) Plan(wish Wish) (*MovePlan, *Refusal) {
	pod := wish.Pod
	plan, refusal := p.guarded(wish, slices.Concat(stopGuards, moveGuards))
	if refusal != nil {
		return nil, refusal
	}
	if wish.Follows {
		plan.Way, plan.Copies = store.HandOver, 1
		return plan, nil
	}
	plan.claims = claimUIDs(p.view, pod)
	way, why := wayOf(plan)
	plan.Way, plan.Why = way, model.Phrases{why}
	plan.Copies, plan.Spare = copiesNeeded(plan), spareName(plan.Group.Component)
	if refusal := p.place(plan); refusal != nil {
		return nil, refusal
	}
	plan.Risk = append(plan.Risk, p.narrowing(plan))
	if p.helperNeedsDaemon(plan, plan.Target) {
		plan.Why = append(plan.Why, wording.HelperNeedsDaemon)
	}
	p.moved[store.KeyOf(pod)], p.world = plan.Target.Name, plan.replacement.on(p.afterSpare(plan).Without(pod), plan.Target)
	if !p.trial {
		p.world, p.targeted = p.world.Settled(), append(p.targeted, plan.Target.Name)
	}
	return plan, nil
}

// MayStop says why the pod of a replica should not be deleted, even though its volumes follow it; or is nil.
func (p *Planner) MayStop(wish Wish) *Refusal {
	_, refusal := p.guarded(wish, stopGuards)
	return refusal
}

func (p *Planner) guarded(wish Wish, guards []guard) (*MovePlan, *Refusal) {
	pod, replicas := wish.Pod, kubeblocks.ReplicasOf(p.view, wish.Pod)
	plan := &MovePlan{
		Wish: wish, Cluster: store.Get[*store.Cluster](p.view.Snap, pod.Namespace, pod.Cluster()),
		Group: copies.GroupOf(p.view, pod.Namespace, pod.Owner.Name), Lost: !pod.Ready && !wish.Follows, Primary: replicas.IsPrimary(),
	}
	for _, guard := range guards {
		if refusal := guard(p.view, plan, replicas); refusal != nil {
			return nil, refusal
		}
	}
	return plan, nil
}

func ownClaims(v *view.View, pod *store.Pod) []*store.Claim {
	return lists.Filter(v.ClaimsOf(pod), func(claim *store.Claim) bool { return kubeblocks.OwnsClaim(pod, claim.Name) })
}

// wayOf prefers to take a replica offline and online. That is over in a moment, where a request stays armed until its
// helper pod has run, and cannot be stopped reliably.
func wayOf(plan *MovePlan) (store.Way, model.Phrase) {
	switch pod := plan.Pod; {
	case plan.WithoutCopy:
		return store.RebuildInPlace, wording.OnYourWord
	case plan.Group.Engine.InPlace != nil && (plan.Lost || !votesWithTooFew(plan)):
		return store.RebuildInPlace, plan.Group.Engine.InPlace
	case plan.Lost:
		return store.RebuildInPlace, wording.NothingToKeep
	case pod.Labels.Has(store.LabelSharding):
		return store.RebuildInPlace, wording.ShardCannotScale
	case kubeblocks.TemplateOf(pod) != "":
		return store.RebuildInPlace, wording.OfInstanceTemplate
	case plan.Group.Component.KeepsClaims:
		return store.RebuildInPlace, wording.ClaimsOutlastScaleIn
	case !allowsReplicas(plan, plan.Group.Component.Replicas-1) && plan.Group.Component.Replicas > 1:
		return store.RebuildInPlace, wording.NoFewerReplicas
	}
	return store.Replace, nil
}

// votesWithTooFew holds for a sole voter. With its spare it is one of two, and must leave them before it stops.
func votesWithTooFew(plan *MovePlan) bool {
	return plan.Group.Engine.Votes && plan.Group.Component.Replicas == 1
}

func allowsReplicas(plan *MovePlan, count int32) bool {
	definition := plan.Group.Definition
	return definition.MaxReplicas == 0 || definition.MinReplicas <= count && count <= definition.MaxReplicas
}

// copiesNeeded is safety rule 9: never fewer than two, or than the one that was found, and never less than a majority.
func copiesNeeded(plan *MovePlan) int {
	replicas := int(plan.Group.Component.Replicas)
	needed := min(2, replicas)
	switch {
	case plan.WithoutCopy:
		return 0
	case plan.Lost:
		needed = 1
	}
	if plan.Group.Engine.Votes {
		needed = max(needed, replicas/2+1)
	}
	return needed
}

// spareName names the pod that a component gains by growing.
func spareName(component *store.Component) string {
	grown := *component
	grown.Replicas++
	names := kubeblocks.InstanceNames(&grown)
	return names[len(names)-1]
}

// place finds the target, and a node for the spare if the other replicas are too few.
func (p *Planner) place(plan *MovePlan) *Refusal {
	plan.replacement = p.newcomer(plan.Group, plan.Pod.Name)
	if refusal := p.refuseVolumes(plan); refusal != nil {
		return refusal
	}
	if plan.Target = first(p.targets(plan)); plan.Target == nil {
		return p.whyNoTarget(plan)
	}
	if plan.Lost || int(plan.Group.Component.Replicas) > plan.Copies {
		return nil
	}
	if obstacle := p.spareObstacle(plan); obstacle != nil {
		return goWithoutSpare(plan, obstacle)
	}
	for target := range atMost(maxTargetsTried, p.targets(plan)) {
		if spareNode := p.spareNode(plan, target); spareNode != nil {
			plan.Target, plan.SpareNode = target, spareNode
			return nil
		}
	}
	return goWithoutSpare(plan, nil)
}

// spareObstacle says why a component cannot have a spare on any node, or is nil.
func (p *Planner) spareObstacle(plan *MovePlan) model.Phrase {
	component := plan.Group.Component
	left := kubeblocks.ClaimsOfInstance(p.view, component.Namespace, plan.Cluster.Name, plan.Spare)
	switch {
	case component.Labels.Has(store.LabelSharding):
		return wording.ShardCannotHaveSpare
	case plan.Group.Engine.BackupMethod != "":
		return wording.SpareWouldStartEmpty
	case plan.Group.Engine.NoSpare || !allowsReplicas(plan, component.Replicas+1):
		return wording.NoFurtherReplica
	case component.KeepsClaims:
		return wording.SpareClaimsRetained
	case len(left) > 0:
		return wording.SpareClaimLeftOver{Claim: left[0]}
	case !slices.ContainsFunc(plan.Group.Pods, func(pod *store.Pod) bool { return kubeblocks.TemplateOf(pod) == "" }):
		return wording.SpareWouldDiffer
	}
	return nil
}

func goWithoutSpare(plan *MovePlan, obstacle model.Phrase) *Refusal {
	var otherWay model.Phrase = wording.MoveByBackup{Component: plan.Group.Component}
	if obstacle == nil {
		obstacle, otherWay = wording.NoNodeForSpare{Target: plan.Target}, nil
	}
	switch {
	case plan.Group.Component.Replicas == 1:
		return refuse(model.NoRoomForSpare, model.Phrases{wording.SoleReplicaNeedsSpare, obstacle, otherWay})
	case plan.Group.Engine.Votes:
		return refuse(model.NoRoomForSpare, model.Phrases{wording.MajorityNeedsSpare, obstacle})
	case !plan.Cluster.AllowSingleCopy:
		return refuse(model.NoRoomForSpare, wording.SingleCopyNotAllowed{Cluster: plan.Cluster, Obstacle: obstacle})
	}
	plan.Copies = 1
	plan.Risk = append(plan.Risk, wording.SingleCopyAllowed{Pod: plan.Pod})
	return nil
}
