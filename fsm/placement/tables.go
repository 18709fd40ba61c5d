package placement

import (
	"iter"
	"slices"

	"github.com/berth/berth/store"
)

// tables keeps the answers to a snapshot's large queries, since a slice is walked several times faster than a radix
// tree. Each query is still made every time, which notes its topic; only the walk is spared.
type tables struct {
	nodes       kept[*store.Node]
	nodesByName map[string]*store.Node
	loads       []*store.Load
	slots       map[string]slots
	pods, far   kept[*store.Pod]
	byNamespace map[string]*kept[*store.Pod]
}

func newTables() *tables { return &tables{byNamespace: map[string]*kept[*store.Pod]{}} }

type kept[F store.Fact] struct {
	rows   []F
	walked bool
}

func (k *kept[F]) of(query iter.Seq[F]) []F {
	if !k.walked {
		k.rows, k.walked = slices.Collect(query), true
	}
	return k.rows
}

func (t *tables) allNodes(snap *store.Snapshot) ([]*store.Node, map[string]*store.Node) {
	nodes := t.nodes.of(store.All[*store.Node](snap))
	if t.nodesByName == nil {
		t.nodesByName = make(map[string]*store.Node, len(nodes))
		for _, node := range nodes {
			t.nodesByName[node.Name] = node
		}
	}
	return nodes, t.nodesByName
}

// allLoads returns the load of each of allNodes, or nil for an empty one. Both tables are in order of name.
func (t *tables) allLoads(snap *store.Snapshot) []*store.Load {
	if t.loads != nil {
		return t.loads
	}
	nodes, at := t.nodes.rows, 0
	t.loads = make([]*store.Load, len(nodes))
	for load := range snap.Loads() {
		for at < len(nodes) && nodes[at].Name < load.Node {
			at++
		}
		if at < len(nodes) && nodes[at].Name == load.Node {
			t.loads[at] = load
		}
	}
	return t.loads
}

// allSlots notes no attachment: like a pod on a node, one only takes up room.
func (t *tables) allSlots(snap *store.Snapshot) map[string]slots {
	drivers := store.All[*store.CSINode](snap)
	if t.slots != nil {
		return t.slots
	}
	t.slots = make(map[string]slots, len(t.nodes.rows))
	for csi := range drivers {
		t.slots[csi.Name] = slots{limits: csi.Limits}
	}
	for attachment := range store.All[*store.Attachment](snap.Noting(nil)) {
		node := t.slots[attachment.Node]
		node.attachments++
		t.slots[attachment.Node] = node
	}
	return t.slots
}

func (t *tables) allPods(snap *store.Snapshot) []*store.Pod {
	return t.pods.of(store.All[*store.Pod](snap))
}

func (t *tables) farRepellers(snap *store.Snapshot) []*store.Pod {
	return t.far.of(snap.FarRepellers())
}

func (t *tables) podsIn(snap *store.Snapshot, namespace string) []*store.Pod {
	if t.byNamespace[namespace] == nil {
		t.byNamespace[namespace] = new(kept[*store.Pod])
	}
	return t.byNamespace[namespace].of(snap.PodsIn(namespace))
}
