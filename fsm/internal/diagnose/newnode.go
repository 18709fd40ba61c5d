package diagnose

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// newNodeName is no valid name, so no real node has it.
const newNodeName = "a new node"

// NewNode describes a node that could be added and that the pod would fit, as in "a new node like n1"; or is nil.
func (u Unschedulable) NewNode() model.Phrase {
	var models []*store.Node
	for _, set := range lists.First(u.sets, maxRemediesTried) {
		models = append(models, slices.MinFunc(set.fits, func(a, b placement.Fit) int { return cost(a) - cost(b) }).Node)
	}
	for _, like := range models {
		if u.fitsNew(u.emptyLike(like)) {
			return wording.NewNodeLike{Node: like}
		}
	}
	for _, like := range models {
		if larger := u.emptyLike(like); u.fitsNew(enlarged(larger, u.Pod)) {
			return wording.NewNodeLike{Node: like, Larger: true}
		}
	}
	for _, key := range lists.Map(u.Pod.Spec.Repulsions(), func(term corev1.PodAffinityTerm) string { return term.TopologyKey }) {
		for _, like := range models {
			if elsewhere := u.emptyLike(like); u.fitsNew(labelled(elsewhere, map[string]string{key: "new"})) {
				return wording.NewNodeApart{TopologyKey: key}
			}
		}
	}
	return nil
}

// emptyLike returns a healthy new node of the same pool and zone as another.
func (u Unschedulable) emptyLike(like *store.Node) *store.Node {
	node := &store.Node{Meta: store.Meta{Name: newNodeName}, Ready: true, Allocatable: like.Allocatable, MaxPods: like.MaxPods}
	node.Taints = lists.Filter(like.Taints, func(taint corev1.Taint) bool { return !SaysState(&taint) })
	node.Labels = map[string]string{}
	for key, value := range like.Labels {
		node.Labels[key] = value
		// Drivers of local storage label each node with its own name.
		if value == like.Name || value == like.Hostname() {
			node.Labels[key] = newNodeName
		}
	}
	for _, volume := range u.volumes() {
		if u.tiedToNode(volume) {
			for key := range wantedLabels(volume) {
				node.Labels[key] = newNodeName
			}
		}
	}
	return node
}

func enlarged(node *store.Node, pod *store.Pod) *store.Node {
	node.Allocatable = node.Allocatable.Plus(pod.Spec.Requests, 1)
	return node
}

func labelled(node *store.Node, labels map[string]string) *store.Node {
	maps.Copy(node.Labels, labels)
	return node
}

// fitsNew overlooks storage capacity, which a driver publishes only once the node is there.
func (u Unschedulable) fitsNew(node *store.Node) bool {
	blockers := u.view.Check(u.world.WithNode(node), u.Pod, node.Name).Blockers
	return lists.Every(blockers, view.Is(placement.StorageCapacity))
}
