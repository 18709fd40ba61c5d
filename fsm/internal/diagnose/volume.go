package diagnose

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// volumes returns those that the pod's claims are bound to.
func (u Unschedulable) volumes() []*store.Volume {
	var volumes []*store.Volume
	for _, claim := range u.view.ClaimsOf(u.Pod) {
		if volume := store.Get[*store.Volume](u.view.Snap, "", claim.Volume); volume != nil && claim.Bound {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// reaching returns the nodes that can use a volume.
func (u Unschedulable) reaching(volume *store.Volume) view.Fits {
	return lists.Filter(u.Fits, func(fit placement.Fit) bool {
		return !slices.ContainsFunc(fit.Blockers, func(b placement.Blocker) bool { return b.Object == store.KeyOf(volume) })
	})
}

// volumeOutOfReach returns a volume of the pod that no node can use, or nil.
func (u Unschedulable) volumeOutOfReach() *store.Volume {
	return lists.Find(u.volumes(), func(volume *store.Volume) bool { return len(u.reaching(volume)) == 0 })
}

// wantedLabels returns labels with which a node could use a volume.
func wantedLabels(volume *store.Volume) map[string]string {
	wanted := map[string]string{}
	for key, zones := range volume.Zones.All() {
		wanted[key], _, _ = strings.Cut(zones, "__")
	}
	if volume.Affinity == nil || len(volume.Affinity.NodeSelectorTerms) == 0 {
		return wanted
	}
	term := volume.Affinity.NodeSelectorTerms[0]
	for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
		if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) > 0 {
			wanted[r.Key] = r.Values[0]
		}
	}
	return wanted
}

func (u Unschedulable) tiedToNode(volume *store.Volume) bool { return u.ownNode(volume) != "" }

// diskOfDeletedNode returns a volume of the pod that was the own disk of a node that has been deleted, or nil.
func (u Unschedulable) diskOfDeletedNode() *store.Volume {
	return lists.Find(u.volumes(), func(volume *store.Volume) bool {
		return len(u.Fits) > 0 && u.tiedToNode(volume) && NodeGone(u.view.Snap, volume, u.ownNode(volume))
	})
}

// NodeOfOwnDisk names the node, which may have been deleted, whose own disk one of the pod's volumes is; or is "".
func (u Unschedulable) NodeOfOwnDisk() string {
	volume := lists.Find(u.volumes(), u.tiedToNode)
	if volume == nil {
		return ""
	}
	if nodes := u.reaching(volume); len(nodes) > 0 {
		return nodes[0].Node.Name
	}
	return u.ownNode(volume)
}

// ownNode names the node whose own disk a volume is, or is "". That takes proof: a label that only one node has
// at present may still stand for a zone.
func (u Unschedulable) ownNode(volume *store.Volume) string {
	wanted := wantedLabels(volume)
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		namesNode := func(fit placement.Fit) bool {
			value := fit.Node.Labels[key]
			return value != "" && (value == fit.Node.Name || value == fit.Node.Hostname())
		}
		if key == corev1.LabelHostname || key == metav1.ObjectNameField || slices.ContainsFunc(u.Fits, namesNode) {
			return wanted[key]
		}
	}
	return ""
}

// tie says which of the pod's volumes narrows its nodes the most, if any does.
func (u Unschedulable) tie() (narrowest model.Phrase) {
	fewest := len(u.Fits)
	for _, claim := range u.view.ClaimsOf(u.Pod) {
		volume := store.Get[*store.Volume](u.view.Snap, "", claim.Volume)
		if volume == nil || !claim.Bound {
			continue
		}
		nodes := u.reaching(volume)
		switch {
		case u.tiedToNode(volume) && len(nodes) == 1:
			return wording.TiedToNode{Claim: claim, Node: nodes[0].Node}
		case len(nodes) < fewest:
			fewest = len(nodes)
			narrowest = wording.TiedToLabels{Claim: claim, Labels: wantedLabels(volume), Nodes: nodes.NodeNames()}
		}
	}
	return narrowest
}

// explainOutOfReach covers a pod with a volume that no node can use.
func (u Unschedulable) explainOutOfReach(volume *store.Volume) model.Plan {
	wanted := wantedLabels(volume)
	if name := u.ownNode(volume); name != "" {
		present := lists.Find(u.Fits, func(fit placement.Fit) bool { return goesBy(fit.Node, name) }).Node
		if present == nil {
			return Loss{volume, name, u}.Explain()
		}
		return u.Cause().Because(model.Reason(placement.NodeMissing),
			wording.VolumeOutOfReach{Pod: u.Pod, Volume: volume, Labels: wanted, Namesake: present}).
			Explain(model.NeedsPerson, wording.DiskMayBeIntact)
	}
	p := u.Cause().Because(model.Reason(placement.NodeMissing), wording.VolumeOutOfReach{Pod: u.Pod, Volume: volume, Labels: wanted})
	p = p.Explain(model.NeedsPerson, wording.VolumeOutlastsNodes)
	fitsThere := func(set *nodeSet) bool { return u.fitsNew(inZone(u.emptyLike(set.fits[0].Node), wanted)) }
	if slices.ContainsFunc(lists.First(u.sets, maxRemediesTried), fitsThere) {
		p = p.Also(wording.BringUpLabelledNode)
	} else {
		p = p.Also(wording.NeedsOtherLabelledNode)
	}
	if kubeblocks.IsDatabasePod(u.Pod) {
		if replicas := kubeblocks.ReplicasOf(u.view, u.Pod); replicas.Copy() == nil {
			p = p.Also(OnlyCopy(u.view, replicas))
		}
	}
	return p
}

// inZone moves a node to the zone of a volume, under each label that names its zone.
func inZone(node *store.Node, wanted map[string]string) *store.Node {
	for key, value := range wanted {
		for other, present := range node.Labels {
			if other != key && strings.HasSuffix(key, "/zone") && strings.HasSuffix(other, "/zone") && present != value {
				node.Labels[other] = value
			}
		}
	}
	return labelled(node, wanted)
}
