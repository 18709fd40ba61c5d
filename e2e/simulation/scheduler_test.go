package simulation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// The storage classes, by how far their volumes reach.
const (
	local   = "local"
	zonal   = "zonal"
	network = "network"
)

// schedule moves one unbound pod on. Like the real scheduler, it assumes a pod onto a node, selects that node for its
// claims and binds it later; until then nobody else can see the choice. It picks any node that fits.
func (w *world) schedule(pod *store.Pod) bool {
	if pod.Node != "" {
		return false
	}
	truth := w.pods[pod.UID]
	unbound := where(w.claimsOf(pod), func(c *store.Claim) bool { return !c.Bound })
	if truth.assumed != "" {
		if len(unbound) == 0 {
			return w.bind(pod, truth.assumed)
		}
		if each(unbound, func(c *store.Claim) bool { return c.SelectedNode == truth.assumed }) {
			return false
		}
		truth.assumed = ""
	}
	fitting := where(all[*store.Node](w), func(node *store.Node) bool {
		return w.barred(pod, node) == "" && w.hasRoom(pod, node, w.placedOrAssumed) && len(w.repellers(pod, node, w.placedOrAssumed)) == 0
	})
	if len(fitting) == 0 {
		return !pod.Unschedulable && edit(w, pod, func(p *store.Pod) { p.Unschedulable = true })
	}
	truth.assumed = pick(w, fitting...).Name
	for _, claim := range unbound {
		w.selectNode(claim, truth.assumed)
	}
	return true
}

func (w *world) selectNode(claim *store.Claim, node string) {
	if claim.SelectedNode != node {
		edit(w, claim, func(c *store.Claim) { c.SelectedNode = node })
	}
}

// nodeOf gives the node on which a pod counts, or "".
type nodeOf func(*store.Pod) string

func placed(pod *store.Pod) string {
	if pod.Finished() {
		return ""
	}
	return pod.Node
}

func (w *world) placedOrAssumed(pod *store.Pod) string {
	if pod.Node == "" {
		return w.pods[pod.UID].assumed
	}
	return placed(pod)
}

// barred names what keeps a pod off a node whichever other pods there are, or returns "".
func (w *world) barred(pod *store.Pod, node *store.Node) string {
	for key, value := range pod.Spec.NodeSelector {
		if node.Labels[key] != value {
			return "its node selector"
		}
	}
	for _, taint := range node.Taints {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key }) {
			return "a taint"
		}
	}
	if node.Cordoned {
		return "a cordon"
	}
	for _, name := range pod.Claims {
		switch claim := get[*store.Claim](w, name); {
		case claim == nil, !claim.Bound && claim.Volume != "":
			return "a claim that is not ready"
		case claim.Bound && !reaches(get[*store.Volume](w, claim.Volume), node):
			return "a volume elsewhere"
		case !claim.Bound && claim.SelectedNode != "" && claim.SelectedNode != node.Name:
			return "a claim selected for another node"
		}
	}
	return ""
}

func reaches(volume *store.Volume, node *store.Node) bool {
	if volume.Affinity == nil {
		return true
	}
	needs := volume.Affinity.NodeSelectorTerms[0].MatchExpressions[0]
	return node.Labels[needs.Key] == needs.Values[0]
}

func (w *world) hasRoom(pod *store.Pod, node *store.Node, at nodeOf) bool {
	used := pod.Spec.Requests.CPU
	for _, other := range all[*store.Pod](w) {
		if other.UID != pod.UID && at(other) == node.Name {
			used += other.Spec.Requests.CPU
		}
	}
	return used <= node.Allocatable.CPU
}

// repellers returns the pods on a node that the pod's anti-affinity avoids, or whose own avoids it.
func (w *world) repellers(pod *store.Pod, node *store.Node, at nodeOf) []*store.Pod {
	return where(all[*store.Pod](w), func(other *store.Pod) bool {
		return other.UID != pod.UID && at(other) == node.Name && (avoids(pod, other) || avoids(other, pod))
	})
}

// avoids knows the only rules that the scenarios use: by matchLabels, within a namespace, over hostnames.
func avoids(pod, other *store.Pod) bool {
	return pod.Namespace == other.Namespace && slices.ContainsFunc(pod.Spec.Repulsions(), func(term corev1.PodAffinityTerm) bool {
		for key, value := range term.LabelSelector.MatchLabels {
			if other.Labels.Get(key) != value {
				return false
			}
		}
		return true
	})
}

func (w *world) claimsOf(pod *store.Pod) []*store.Claim {
	return where(all[*store.Claim](w), func(c *store.Claim) bool { return slices.Contains(pod.Claims, c.Name) })
}

// provision makes a volume for a selected claim, or completes the binding of one that names its volume.
func (w *world) provision(claim *store.Claim) bool {
	switch {
	case claim.Bound || claim.Volume == "" && claim.SelectedNode == "":
		return false
	case claim.Volume != "":
		return edit(w, claim, func(c *store.Claim) { c.Bound = true })
	case claim.SelectedNode == w.kubelets.fullDisk:
		w.setBack(provisioningFailed)
		return edit(w, claim, func(c *store.Claim) { c.SelectedNode = "" })
	}
	volume := w.addVolume("pv-"+string(claim.UID), claim.Class, get[*store.Node](w, claim.SelectedNode))
	return edit(w, claim, func(c *store.Claim) { c.Volume, c.Bound = volume.Name, true })
}

func (w *world) addVolume(name, class string, node *store.Node) *store.Volume {
	volume := &store.Volume{Meta: store.Meta{Name: name}, Class: class}
	if key := map[string]string{local: corev1.LabelHostname, zonal: corev1.LabelTopologyZone}[class]; key != "" {
		volume.Affinity = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[key]}},
		}}}}
	}
	return create(w, volume)
}
