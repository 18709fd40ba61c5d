package check

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// replicas lists those that run on the node or need its disk, in order of namespace and name.
func (d departure) replicas() []Resident {
	var replicas []Resident
	for pod := range store.All[*store.Pod](d.view.Snap) {
		if kubeblocks.IsDatabasePod(pod) && (d.leaving[pod.Node] || pod.Node == "" && d.needsOwnDisk(pod)) {
			replicas = append(replicas, d.replica(pod))
		}
	}
	for component := range store.All[*store.Component](d.view.Snap) {
		replicas = append(replicas, d.stoppedReplicas(component)...)
	}
	slices.SortFunc(replicas, func(a, b Resident) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return replicas
}

func (d departure) replica(pod *store.Pod) Resident {
	r := Resident{Namespace: pod.Namespace, Name: pod.Name, Cluster: pod.Cluster(), Role: kubeblocks.Role(pod), pod: pod}
	r.Volume, r.Node = d.volumeKind(d.view.ClaimsOf(pod)), cmp.Or(pod.Node, d.nodeOfDisk(d.view.ClaimsOf(pod)...))
	return d.among(r, pod.Owner.Name)
}

// among gives a replica its group, and the copies of its data that would be left.
func (d departure) among(r Resident, component string) Resident {
	r.group = outage.Of(d.view, r.Namespace, r.Cluster, component)
	r.Copies = slices.DeleteFunc(r.group.CopiesAfter(d.failure()), func(name string) bool { return name == r.Name })
	return r
}

// stoppedReplicas returns those of a component that have no pod at present, and a volume on the node's disk.
func (d departure) stoppedReplicas(component *store.Component) []Resident {
	var here []Resident
	for _, name := range kubeblocks.InstanceNames(component) {
		names := lists.Map(component.Claims, func(t store.ClaimTemplate) string { return t.Name + "-" + name })
		claims := d.view.Claims(component.Namespace, names)
		if slices.ContainsFunc(claims, d.onOwnDisk) && store.Get[*store.Pod](d.view.Snap, component.Namespace, name) == nil {
			r := Resident{Namespace: component.Namespace, Name: name, Cluster: component.Labels.Get(store.LabelCluster), Volume: nodeLocal}
			r.Node = d.nodeOfDisk(claims...)
			here = append(here, d.among(r, component.Name))
		}
	}
	return here
}

func (c *Checker) volumeOf(claim *store.Claim) *store.Volume {
	if !claim.Bound {
		return nil
	}
	return store.Get[*store.Volume](c.view.Snap, "", claim.Volume)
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

// hasUnseenVolume holds for a pod with a claim or a volume that the snapshot lacks.
func (c *Checker) hasUnseenVolume(pod *store.Pod) bool {
	if !c.unlisted(store.KindClaim) && !c.unlisted(store.KindVolume) {
		return false
	}
	claims := c.view.ClaimsOf(pod)
	return len(claims) < len(pod.Claims) ||
		slices.ContainsFunc(claims, func(claim *store.Claim) bool { return claim.Bound && c.volumeOf(claim) == nil })
}
