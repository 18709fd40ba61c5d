package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// Reach returns how widely the volumes of a StorageClass can be used.
//
// Only a volume of the class, or the topology keys that its driver registers, can show that this is more than one
// node. allowedTopologies limits where volumes are made, and so can only narrow it. The narrowest evidence wins.
func (w World) Reach(class string) ClassReach {
	known, found := w.tables.reaches[class]
	if !found {
		known = w.reachByEvidence(class)
		slices.Sort(known.Keys)
		w.tables.reaches[class] = known
	}
	return known
}

func (w World) reachByEvidence(name string) ClassReach {
	var known ClassReach
	for volume := range store.OfClass[*store.Volume](w.snap, name) {
		if w.DiffersByNode(volume) {
			return ClassReach{Reach: NodeLocal, Evidence: store.KeyOf(volume), DiffersByNode: true}
		}
		if known = w.narrowedByVolume(known, volume); known.Reach == NodeLocal {
			return known
		}
	}
	class := store.Get[*store.StorageClass](w.snap, "", name)
	if known.Reach == "" && class != nil {
		for csi := range store.All[*store.CSINode](w.snap) {
			if keys := csi.TopologyKeys[driverOf(class)]; len(keys) > 0 {
				known = w.narrowed(known, csi, keys)
			}
		}
	}
	switch {
	case known.Reach == "":
		return ClassReach{Reach: NodeLocal}
	case class != nil:
		return w.narrowed(known, class, tieKeys(allowedNodes(class), ""))
	}
	return known
}

// DiffersByNode reports whether every node can mount a volume, though each may find other data in it. That is so of a
// hostPath volume with no node affinity that was made by hand, or by a provisioner meant for one node, such as minikube's.
// Any other provisioner that leaves out the affinity is taken at its word: the folder is on a file system that all nodes share.
func (w World) DiffersByNode(volume *store.Volume) bool {
	if !volume.HostPath {
		return false
	}
	class := store.Get[*store.StorageClass](w.snap, "", volume.Class)
	return class == nil || class.Provisioner == "kubernetes.io/no-provisioner" ||
		strings.Contains(strings.ReplaceAll(class.Provisioner, "-", ""), "hostpath")
}

// VolumeReach returns how widely one volume can be used.
func (w World) VolumeReach(volume *store.Volume) Reach {
	return w.narrowedByVolume(ClassReach{}, volume).Reach
}

// narrowedByVolume takes a tie to the hostnames of several nodes, as Longhorn makes, for no node's own disk.
func (w World) narrowedByVolume(r ClassReach, volume *store.Volume) ClassReach {
	listed := false
	keys := slices.DeleteFunc(tieKeys(volume.Affinity, volume.Zones), func(key string) bool {
		count := w.nodesListed(volume.Affinity, key)
		listed = listed || count > 1 && count < len(w.tables.allNodes(w.snap).rows)
		return count > 1
	})
	if r = w.narrowed(r, volume, keys); listed && r.Reach != NodeLocal && r.Reach != Listed {
		return ClassReach{Reach: Listed, Evidence: store.KeyOf(volume)}
	}
	return r
}

// nodesListed counts the existing nodes that an affinity lists by a label that each has a value of its own for.
// It is 0 for any other label, and for a list of one.
func (w World) nodesListed(nodes *corev1.NodeSelector, key string) (count int) {
	if nodes == nil {
		return 0
	}
	var values []string
	for _, term := range nodes.NodeSelectorTerms {
		for _, requirement := range term.MatchExpressions {
			if requirement.Key == key && requirement.Operator == corev1.NodeSelectorOpIn {
				values = append(values, requirement.Values...)
			}
		}
	}
	if len(values) < 2 || w.namesSeveralNodes(key) {
		return 0
	}
	slices.Sort(values)
	existing := w.tables.allNodes(w.snap).labelCounts(key)
	for _, value := range slices.Compact(values) {
		count += min(existing[value], 1)
	}
	return count
}

// narrowed takes in one piece of evidence: the node labels that an object is tied by.
func (w World) narrowed(r ClassReach, evidence store.Fact, keys []string) ClassReach {
	if r.Reach == "" {
		r = ClassReach{Reach: Free, Evidence: store.KeyOf(evidence)}
	}
	for _, key := range keys {
		switch {
		case r.Reach == NodeLocal || slices.Contains(r.Keys, key):
		case !w.namesSeveralNodes(key):
			r = ClassReach{Reach: NodeLocal, Evidence: store.KeyOf(evidence)}
		case r.Reach == Listed:
		case r.Reach == Free:
			r = ClassReach{Reach: Zonal, Keys: []string{key}, Evidence: store.KeyOf(evidence)}
		default:
			r.Keys = append(r.Keys, key)
		}
	}
	return r
}

func tieKeys(nodes *corev1.NodeSelector, zones store.Labels) []string {
	var keys []string
	for key := range zones.All() {
		keys = append(keys, key)
	}
	if nodes == nil {
		return keys
	}
	for _, term := range nodes.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			keys = append(keys, requirement.Key)
		}
	}
	return keys
}

// namesSeveralNodes reports whether one value of a label stands for more than a node. Kubernetes's zone and region
// labels do, as do those modelled on them. Any other does if some nodes share a value, as with DigitalOcean's region.
func (w World) namesSeveralNodes(key string) bool {
	switch {
	case key == corev1.LabelHostname:
		return false
	case strings.HasSuffix(key, "/zone"), strings.HasSuffix(key, "/region"):
		return true
	}
	return w.tables.allNodes(w.snap).sharesValue(key)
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
	if r.Reach == Free || node == nil {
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

// Provisioned returns the world as if a claim were bound to a volume for a node. Of a static class that uses up the
// Available volume which the scheduler would choose. Any other is made anew, out of the node's published capacity, and
// can be used as widely as the Reach of its class says. With no node, every node can use it.
//
// To replace the claim again, with WithClaim or Provisioned, gives back what it took.
func (w World) Provisioned(c *store.Claim, node *store.Node) World {
	if earlier := w.addedClaim(nameOf(&c.Meta)); earlier != nil && earlier.Bound {
		w = w.WithClaim(new(*c))
	}
	bound := *c
	bound.Bound, bound.Lost = true, false
	if o := w.offerFor(c, node); o != nil {
		bound.Volume = o.Name
	} else {
		// No real volume has such a name.
		bound.Volume = "(planned for " + c.Namespace + "/" + c.Name + ")"
		w.volumes = w.volumes.with(bound.Volume, &store.Volume{
			Meta: store.Meta{Name: bound.Volume}, Class: c.Class, Affinity: w.Reach(c.Class).nodesAround(node),
			Driver: driverOf(store.Get[*store.StorageClass](w.snap, "", c.Class)),
		})
	}
	if s := w.supplyOf(c.Class); node != nil && (s.static || s.metered) {
		w.planned = append(slices.Clip(w.planned), planned{&bound, node})
	}
	return w.WithClaim(&bound)
}
