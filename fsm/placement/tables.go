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
	slots       []slots
	// refusing holds, by a blocker's summary, whether it applies to each of the nodes.
	refusing    map[string][]bool
	pods, far   kept[*store.Pod]
	byNamespace map[string]*namespacePods
	reaches     map[string]ClassReach
	counts      map[string]map[string]int
	// changedNodes stand in for the stored nodes of their names, or beside them.
	changedNodes map[string]*store.Node
}

func newTables() *tables {
	return &tables{byNamespace: map[string]*namespacePods{}, reaches: map[string]ClassReach{}, counts: map[string]map[string]int{}}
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

// allSlots returns the slots of each of allNodes. It notes no attachment: like a pod on a node, one only takes up room.
func (t *tables) allSlots(snap *store.Snapshot) []slots {
	drivers := store.All[*store.CSINode](snap)
	if t.slots != nil {
		return t.slots
	}
	attachments := map[string]int{}
	for attachment := range store.All[*store.Attachment](snap.Noting(nil)) {
		attachments[attachment.Node]++
	}
	nodes, at := t.nodes.rows, 0
	t.slots = make([]slots, len(nodes))
	for csi := range drivers {
		for at < len(nodes) && nodes[at].Name < csi.Name {
			at++
		}
		if at < len(nodes) && nodes[at].Name == csi.Name {
			t.slots[at] = slotsOf(csi, attachments[csi.Name])
		}
	}
	return t.slots
}

// refusals returns, for each of allNodes, whether a blocker applies that depends on the node and its own summary alone.
func (t *tables) refusals(summary string, applies func(*store.Node) bool) []bool {
	if t.refusing[summary] == nil {
		refusing := make([]bool, len(t.nodes.rows))
		for i, node := range t.nodes.rows {
			refusing[i] = applies(node)
		}
		t.refusing = withEntry(t.refusing, summary, refusing)
	}
	return t.refusing[summary]
}

func (t *tables) allPods(snap *store.Snapshot) []*store.Pod {
	return t.pods.of(store.All[*store.Pod](snap))
}

func (t *tables) farRepellers(snap *store.Snapshot) []*store.Pod {
	return t.far.of(snap.FarRepellers())
}

func (t *tables) podsIn(snap *store.Snapshot, namespace string) *namespacePods {
	if t.byNamespace[namespace] == nil {
		t.byNamespace[namespace] = new(namespacePods)
	}
	t.byNamespace[namespace].of(snap.PodsIn(namespace))
	return t.byNamespace[namespace]
}
