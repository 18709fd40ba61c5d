package check

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// replicas lists those that run on the node or need its disk, in order of namespace and name.
func (d departure) replicas() []Replica {
	var replicas []Replica
	for pod := range store.All[*store.Pod](d.view.Snap) {
		if kubeblocks.IsDatabasePod(pod) && (d.leaving[pod.Node] || pod.Node == "" && d.needsOwnDisk(pod)) {
			replicas = append(replicas, d.replica(pod))
		}
	}
	for component := range store.All[*store.Component](d.view.Snap) {
		replicas = append(replicas, d.stoppedReplicas(component)...)
	}
	slices.SortFunc(replicas, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return replicas
}

func (d departure) replica(pod *store.Pod) Replica {
	r := Replica{Namespace: pod.Namespace, Name: pod.Name, Cluster: pod.Cluster(), Role: kubeblocks.Role(pod), Copies: []string{}, pod: pod}
	r.Volume, r.Node = d.volumeKind(d.view.ClaimsOf(pod)), cmp.Or(pod.Node, d.nodeOfDisk(d.view.ClaimsOf(pod)...))
	replicas := kubeblocks.ReplicasOf(d.view, pod)
	for _, peer := range replicas.Peers {
		goesWithNode := d.needsOwnDisk(peer) || d.leaving[peer.Node] && kubeblocks.UntiedData(d.view, peer) != ""
		if replicas.Available(peer) && replicas.RebuildOf(peer) == nil && !goesWithNode {
			r.Copies = append(r.Copies, peer.Name)
		}
	}
	return r
}

// stoppedReplicas returns those of a component that have no pod at present, and a volume on the node's disk.
func (d departure) stoppedReplicas(component *store.Component) []Replica {
	var here []Replica
	elsewhere := []string{}
	for _, name := range kubeblocks.InstanceNames(component) {
		names := lists.Map(component.Claims, func(t store.ClaimTemplate) string { return t.Name + "-" + name })
		claims := d.view.Claims(component.Namespace, names)
		switch {
		case len(claims) == 0:
		case !slices.ContainsFunc(claims, d.onOwnDisk):
			elsewhere = append(elsewhere, name)
		case store.Get[*store.Pod](d.view.Snap, component.Namespace, name) == nil:
			cluster := component.Labels.Get(store.LabelCluster)
			here = append(here, Replica{Namespace: component.Namespace, Name: name, Cluster: cluster, Node: d.nodeOfDisk(claims...), Volume: nodeLocal})
		}
	}
	for i := range here {
		here[i].Copies = elsewhere
	}
	return here
}

func (d departure) volumeOf(claim *store.Claim) *store.Volume {
	if !claim.Bound {
		return nil
	}
	return store.Get[*store.Volume](d.view.Snap, "", claim.Volume)
}

func (d departure) needsOwnDisk(pod *store.Pod) bool {
	return slices.ContainsFunc(d.view.ClaimsOf(pod), d.onOwnDisk)
}

// onOwnDisk reports whether a claim's volume is tied to one of the nodes.
func (d departure) onOwnDisk(claim *store.Claim) bool { return d.nodeOfDisk(claim) != "" }

// nodeOfDisk names the departing node to which the volume of one of some claims is tied, or is "".
func (d departure) nodeOfDisk(claims ...*store.Claim) string {
	for _, claim := range claims {
		volume := d.volumeOf(claim)
		if volume == nil || volume.Affinity == nil || d.view.World().VolumeReach(volume) != placement.NodeLocal {
			continue
		}
		for _, node := range d.mentionedBy(volume.Affinity) {
			if placement.MayReach(node, volume) || diagnose.TiedByName(d.view.Snap, volume, node) {
				return node.Name
			}
		}
	}
	return ""
}

// mentionedBy leaves out departing nodes that an affinity cannot select.
func (d departure) mentionedBy(affinity *corev1.NodeSelector) []*store.Node {
	var nodes []*store.Node
	for _, term := range affinity.NodeSelectorTerms {
		listing := lists.Filter(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn
		})
		if len(listing) == 0 {
			return d.nodes
		}
		for _, r := range listing {
			for _, value := range r.Values {
				nodes = append(nodes, d.named[value]...)
			}
		}
	}
	return nodes
}

func (d departure) volumeKind(claims []*store.Claim) string {
	kind := "none"
	for _, claim := range claims {
		switch volume := d.volumeOf(claim); {
		case volume == nil:
		case d.onOwnDisk(claim):
			return nodeLocal
		case d.view.World().DiffersByNode(volume) || kind == hostPath:
			kind = hostPath
		case d.view.World().VolumeReach(volume) != placement.Free:
			kind = string(placement.Zonal)
		case kind == "none":
			kind = "network"
		}
	}
	return kind
}

// hasUnseenVolume holds for a replica on the node with a claim or a volume that the snapshot lacks.
func (d departure) hasUnseenVolume(r Replica) bool {
	if r.pod == nil || !d.unlisted(store.KindClaim) && !d.unlisted(store.KindVolume) {
		return false
	}
	claims := d.view.ClaimsOf(r.pod)
	return len(claims) < len(r.pod.Claims) || slices.ContainsFunc(claims, func(c *store.Claim) bool { return c.Bound && d.volumeOf(c) == nil })
}
