package placement

import (
	"cmp"
	"iter"
	"maps"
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
	reaches     map[string]ClassReach
	counts      map[string]map[string]int
	// changedNodes stand in for the stored nodes of their names, or beside them.
	changedNodes map[string]*store.Node
}

func newTables() *tables {
	return &tables{byNamespace: map[string]*kept[*store.Pod]{}, reaches: map[string]ClassReach{}, counts: map[string]map[string]int{}}
}

// withNode returns tables that share the pods and reaches, and read the nodes anew.
func (t *tables) withNode(node *store.Node) *tables {
	changed := newTables()
	changed.pods, changed.far = t.pods, t.far
	changed.byNamespace, changed.reaches = t.byNamespace, t.reaches
	changed.changedNodes = withEntry(t.changedNodes, node.Name, node)
	return changed
}

// labelCounts returns how many nodes have each value of a label.
func (t *tables) labelCounts(snap *store.Snapshot, key string) map[string]int {
	nodes, _ := t.allNodes(snap)
	if t.counts[key] == nil {
		t.counts[key] = map[string]int{}
		for _, node := range nodes {
			if value, labelled := node.Labels[key]; labelled {
				t.counts[key][value]++
			}
		}
	}
	return t.counts[key]
}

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
	if t.nodesByName != nil {
		return nodes, t.nodesByName
	}
	t.nodesByName = make(map[string]*store.Node, len(nodes))
	for _, node := range nodes {
		t.nodesByName[node.Name] = node
	}
	if len(t.changedNodes) > 0 {
		maps.Copy(t.nodesByName, t.changedNodes)
		t.nodes.rows = slices.SortedFunc(maps.Values(t.nodesByName), func(a, b *store.Node) int { return cmp.Compare(a.Name, b.Name) })
	}
	return t.nodes.rows, t.nodesByName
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
