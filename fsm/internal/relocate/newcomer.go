package relocate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// newcomer is a pod that KubeBlocks has yet to make, with its empty claims.
type newcomer struct {
	pod *store.Pod
	// claims has the smallest first, which is the order in which the scheduler gives them volumes.
	claims []newClaim
}

type newClaim struct {
	*store.Claim
	// like is the claim that it is modelled on.
	like *store.Claim
	// least is the size of a volume that is known to hold the data.
	least int64
	// bindsAnywhere is whether it is bound at once, to a volume that gets its disk where the pod goes.
	bindsAnywhere bool
}

// newcomer foresees the pod of a name, from the one that has that name or else from a peer. The group has a pod.
func (p *Planner) newcomer(group copies.Group, name string) newcomer {
	like := cmp.Or(lists.Find(group.Pods, func(pod *store.Pod) bool { return pod.Name == name }),
		lists.Find(group.Pods, func(pod *store.Pod) bool { return kubeblocks.TemplateOf(pod) == "" }), group.Pods[0])
	pod, _ := kubeblocks.Successor(p.view, p.world, like, nil)
	pod.Name, pod.Labels = name, pod.Labels.With(store.LabelPodName, name)
	pod.Claims = lists.Filter(like.Claims, func(claim string) bool { return !kubeblocks.OwnsClaim(like, claim) })
	n := newcomer{pod: pod}
	templates := (&kubeblocks.PodGroup{Component: group.Component, Template: kubeblocks.TemplateOf(like)}).ClaimTemplates(new(store.Cluster))
	for _, old := range ownClaims(p.view, like) {
		prefix := strings.TrimSuffix(old.Name, like.Name)
		claim := newClaim{Claim: view.EmptyClaim(old, prefix+name+" (new)"), like: old, least: old.Capacity}
		if spec, found := p.specOf(templates, like, old); found {
			claim.ClaimSpec = spec
		}
		if like.Name != name {
			claim.least = p.smallest(group, prefix)
		}
		class := p.classOf(claim.Claim)
		claim.bindsAnywhere = class != nil && class.MadeOnAttach && !class.WaitsForPod
		n.claims, pod.Claims = append(n.claims, claim), append(pod.Claims, claim.Name)
	}
	slices.SortStableFunc(n.claims, func(a, b newClaim) int { return cmp.Compare(a.Bytes, b.Bytes) })
	return n
}

// specOf returns what some templates would ask for in the place of a pod's claim.
func (p *Planner) specOf(templates []store.ClaimTemplate, pod *store.Pod, old *store.Claim) (store.ClaimSpec, bool) {
	at := slices.IndexFunc(templates, func(t store.ClaimTemplate) bool { return t.Name+"-"+pod.Name == old.Name })
	if at < 0 {
		return store.ClaimSpec{}, false
	}
	return kubeblocks.PlannedClaim(p.view.Snap, templates[at], old.Namespace, pod.Name).ClaimSpec, true
}

// smallest returns the least capacity among the bound claims of a group's pods that have a prefix.
func (p *Planner) smallest(group copies.Group, prefix string) (least int64) {
	for _, pod := range group.Pods {
		if claim := store.Get[*store.Claim](p.view.Snap, pod.Namespace, prefix+pod.Name); claim != nil && claim.Capacity > 0 {
			least = min(cmp.Or(least, claim.Capacity), claim.Capacity)
		}
	}
	return least
}

func (n newcomer) in(world placement.World) placement.World {
	for _, claim := range n.claims {
		if claim.bindsAnywhere {
			world = world.Provisioned(claim.Claim, nil)
		} else {
			world = world.WithClaim(claim.Claim)
		}
	}
	return world
}

// volumesOn returns the world once the newcomer's volumes are on a node.
func (n newcomer) volumesOn(world placement.World, node *store.Node) placement.World {
	for _, claim := range n.claims {
		world = world.Provisioned(claim.Claim, node)
	}
	return world
}

// on returns the world once the newcomer and its volumes are on a node.
func (n newcomer) on(world placement.World, node *store.Node) placement.World {
	return n.volumesOn(world, node).With(view.On(n.pod, node.Name))
}
