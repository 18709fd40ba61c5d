package relocate

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// newcomer is a pod that KubeBlocks has yet to make, with its empty claims.
type newcomer struct {
	pod    *store.Pod
	claims []*store.Claim
}

// newcomer foresees the pod of a name, from the one that has that name or else from a peer. The group has a pod.
func (p *Planner) newcomer(group copies.Group, name string) newcomer {
	like := cmp.Or(lists.Find(group.Pods, func(pod *store.Pod) bool { return pod.Name == name }),
		lists.Find(group.Pods, func(pod *store.Pod) bool { return kubeblocks.TemplateOf(pod) == "" }), group.Pods[0])
	pod, _ := kubeblocks.Successor(p.view, p.world, like, nil)
	pod.Name, pod.Labels = name, pod.Labels.With(store.LabelPodName, name)
	pod.Claims = lists.Filter(like.Claims, func(claim string) bool { return !kubeblocks.OwnsClaim(like, claim) })
	n := newcomer{pod: pod}
	for _, old := range ownClaims(p.view, like) {
		claim := view.EmptyClaim(old, "the new "+old.Name+" of "+name)
		if template, found := templateOf(group, like, old); found {
			claim.ClaimSpec = kubeblocks.PlannedClaim(p.view.Snap, template, old.Namespace, name).ClaimSpec
			claim.Class = cmp.Or(claim.Class, old.Class)
		}
		n.claims, pod.Claims = append(n.claims, claim), append(pod.Claims, claim.Name)
	}
	return n
}

func templateOf(group copies.Group, pod *store.Pod, claim *store.Claim) (store.ClaimTemplate, bool) {
	templates := (&kubeblocks.Group{Component: group.Component, Template: kubeblocks.TemplateOf(pod)}).ClaimTemplates(new(store.Cluster))
	at := slices.IndexFunc(templates, func(t store.ClaimTemplate) bool { return t.Name+"-"+pod.Name == claim.Name })
	if at < 0 {
		return store.ClaimTemplate{}, false
	}
	return templates[at], true
}

func (n newcomer) in(world placement.World) placement.World {
	for _, claim := range n.claims {
		world = world.WithClaim(claim)
	}
	return world
}

// on returns the world once the newcomer and its volumes are on a node.
func (n newcomer) on(world placement.World, node *store.Node) placement.World {
	for _, claim := range n.claims {
		world = world.Provisioned(claim, node)
	}
	return world.With(view.On(n.pod, node.Name))
}

// refuseVolumes keeps a replica whose new volumes would not be like the old, or would not be made where the pod goes.
func (p *Planner) refuseVolumes(plan *Plan) *Refusal {
	olds := ownClaims(p.view, plan.Pod)
	if len(olds) == 0 {
		return refuse(model.VolumeWouldDiffer, "It has no claim of its own, so KubeBlocks would not make it a new volume.")
	}
	for i, old := range olds {
		fresh := plan.replacement.claims[i]
		switch class := store.Get[*store.StorageClass](p.view.Snap, "", fresh.Class); {
		case fresh.Class != old.Class:
			return refuse(model.VolumeWouldDiffer, "Its claim %s has the StorageClass %q, and a new one would have %q. "+
				"Name the class in the Cluster's volumeClaimTemplates.", old.Name, old.Class, fresh.Class)
		case fresh.Bytes < old.Bytes:
			return refuse(model.VolumeWouldDiffer, "Its claim %s has been expanded beyond the Cluster's volumeClaimTemplate, "+
				"so a new one would be smaller. Raise the size in the Cluster first.", old.Name)
		case class != nil && !class.WaitsForPod:
			return refuse(model.VolumeWouldDiffer, "The StorageClass %s binds a volume at once, so the new one could be on any node. "+
				"Make that class again with volumeBindingMode WaitForFirstConsumer.", class.Name)
		}
	}
	return nil
}
