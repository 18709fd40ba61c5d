package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// Reach returns how widely the volumes of a StorageClass can be used. The narrowest evidence wins.
func (w World) Reach(class string) ClassReach {
	var known ClassReach
	for volume := range store.OfClass[*store.Volume](w.snap, class) {
		if known.narrow(volume, volume.Affinity, volume.Zones); known.Reach == NodeLocal {
			return known
		}
	}
	if c := store.Get[*store.StorageClass](w.snap, "", class); c != nil && len(c.AllowedTopologies) > 0 {
		known.narrow(c, allowedNodes(c), "")
	}
	if known.Reach == "" {
		return ClassReach{Reach: NodeLocal}
	}
	slices.Sort(known.Keys)
	return known
}

// narrow takes in one piece of evidence: the nodes and zones that an object is tied to.
func (r *ClassReach) narrow(evidence store.Fact, nodes *corev1.NodeSelector, zones store.Labels) {
	if r.Reach == "" {
		*r = ClassReach{Reach: Free, Evidence: store.KeyOf(evidence)}
	}
	tie := func(key string) {
		switch {
		case r.Reach == NodeLocal || slices.Contains(r.Keys, key):
		case !namesZone(key):
			*r = ClassReach{Reach: NodeLocal, Evidence: store.KeyOf(evidence)}
		case r.Reach == Free:
			*r = ClassReach{Reach: Zonal, Keys: []string{key}, Evidence: store.KeyOf(evidence)}
		default:
			r.Keys = append(r.Keys, key)
		}
	}
	for key := range zones.All() {
		tie(key)
	}
	if nodes == nil {
		return
	}
	for _, term := range nodes.NodeSelectorTerms {
		for _, requirement := range term.MatchExpressions {
			tie(requirement.Key)
		}
		for _, requirement := range term.MatchFields {
			tie(requirement.Key)
		}
	}
}

// namesZone knows Kubernetes's own labels and those that drivers model on them, such as topology.gke.io/zone.
func namesZone(key string) bool {
	return strings.HasSuffix(key, "/zone") || strings.HasSuffix(key, "/region")
}

// Domain returns a text that is equal for nodes that can use the same volume.
func (r ClassReach) Domain(node *store.Node) string {
	switch {
	case r.Reach == Free:
		return ""
	case !r.zones(node):
		return node.Name
	}
	domain := ""
	for _, key := range r.Keys {
		key, value, _ := topologyLabel(node, key)
		domain += key + "=" + value + ","
	}
	return domain
}

// zones reports whether a volume made for a node reaches its zone. A node in no zone is taken to share with no other.
func (r ClassReach) zones(node *store.Node) bool {
	return r.Reach == Zonal && len(r.Keys) > 0 && !slices.ContainsFunc(r.Keys, func(key string) bool {
		_, _, labelled := topologyLabel(node, key)
		return !labelled
	})
}

// nodesAround returns the nodes that can use a volume made for one of them; nil is all.
func (r ClassReach) nodesAround(node *store.Node) *corev1.NodeSelector {
	if r.Reach == Free {
		return nil
	}
	is := func(key, value string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
	}
	var term corev1.NodeSelectorTerm
	if r.zones(node) {
		for _, key := range r.Keys {
			key, value, _ := topologyLabel(node, key)
			term.MatchExpressions = append(term.MatchExpressions, is(key, value))
		}
	} else {
		term.MatchFields = append(term.MatchFields, is(metav1.ObjectNameField, node.Name))
	}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
}

// Provisioned returns the world as if a claim were bound to a volume made for a node, which can be used as widely
// as the Reach of its class says.
func (w World) Provisioned(c *store.Claim, node *store.Node) World {
	volume := &store.Volume{
		// No real volume has such a name.
		Meta:     store.Meta{Name: "(planned for " + c.Namespace + "/" + c.Name + ")"},
		Class:    c.Class,
		Affinity: w.Reach(c.Class).nodesAround(node),
		Driver:   driverOf(store.Get[*store.StorageClass](w.snap, "", c.Class)),
	}
	bound := *c
	bound.Volume, bound.Bound, bound.Lost = volume.Name, true, false
	w.volumes = withEntry(w.volumes, volume.Name, volume)
	return w.WithClaim(&bound)
}
