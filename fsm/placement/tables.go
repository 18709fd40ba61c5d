package placement

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// tables keeps the answers to a snapshot's large queries, since a slice is walked several times faster than a radix
// tree. Each query is still made every time, which notes its topic; only the walk is spared.
type tables struct {
	*Cache
	// refusing holds, by a blocker's summary, whether it applies to each of the nodes.
	refusing    map[string][]bool
	pods, far   kept[*store.Pod]
	byNamespace map[string]*namespacePods
	reaches     map[string]ClassReach
	supplies    map[string]*supply
	// valid holds the selectors that have been checked.
	valid map[*metav1.LabelSelector]bool
	// changedNode, if set, is all that sets the nodes apart from those of base.
	changedNode *store.Node
	base        *tables
}

func newTables() *tables {
	return &tables{
		Cache: new(Cache), byNamespace: map[string]*namespacePods{},
		reaches: map[string]ClassReach{}, supplies: map[string]*supply{}, valid: map[*metav1.LabelSelector]bool{},
	}
}

// withNode returns tables that share all that does not depend on the nodes.
func (t *tables) withNode(node *store.Node) *tables {
	changed := *t
	changed.Cache, changed.refusing = new(Cache), nil
	changed.changedNode, changed.base = node, t
	return &changed
}

// node returns the node of a name, or nil.
func (t *tables) node(snap *store.Snapshot, name string) *store.Node {
	switch {
	case t.changedNode == nil:
		return store.Get[*store.Node](snap, "", name)
	case t.changedNode.Name == name:
		return t.changedNode
	case t.nodes != nil: // it spares a walk through every change
		if at, found := t.allNodes(snap).find(name); found {
			return t.nodes.rows[at]
		}
		return nil
	}
	return t.base.node(snap, name)
}

func (t *tables) isValid(selector *metav1.LabelSelector) bool {
	verdict, known := t.valid[selector]
	if !known {
		verdict = valid(selector)
		t.valid[selector] = verdict
	}
	return verdict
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

func (t *tables) allNodes(snap *store.Snapshot) *nodeTable {
	stored := store.All[*store.Node](snap)
	switch {
	case t.nodes != nil:
	case t.changedNode != nil:
		t.nodes = t.base.allNodes(snap).with(t.changedNode)
	default:
		t.nodes = &nodeTable{rows: slices.Collect(stored)}
	}
	return t.nodes
}

// allLoads returns the load of each of allNodes, or nil for an empty one. Both tables are in order of name.
func (t *tables) allLoads(snap *store.Snapshot) []*store.Load {
	if t.loads != nil {
		return t.loads
	}
	nodes, at := t.allNodes(snap).rows, 0
	t.loads = make([]*store.Load, len(nodes))
	for load := range snap.Loads() {
		if at = seek(nodes, at, load.Node); at < len(nodes) && nodes[at].Name == load.Node {
			t.loads[at] = load
		}
	}
	return t.loads
}

// seek returns the first position, from one on, whose node does not come before a name.
func seek(nodes []*store.Node, at int, name string) int {
	for at < len(nodes) && nodes[at].Name < name {
		at++
	}
	return at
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
	nodes, at := t.allNodes(snap).rows, 0
	t.slots = make([]slots, len(nodes))
	for csi := range drivers {
		if at = seek(nodes, at, csi.Name); at < len(nodes) && nodes[at].Name == csi.Name {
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
