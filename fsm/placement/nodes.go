package placement

import (
	"cmp"
	"slices"

	"github.com/berth/berth/store"
)

// nodeTable is the nodes in order of name, and their labels by key. A walk over one key's values is several times
// faster than a look-up in the map of each node.
type nodeTable struct {
	rows    []*store.Node
	columns map[string][]label
	counts  map[string]map[string]int
	shared  map[string]bool
}

type label struct {
	value string
	set   bool
}

func labelOf(node *store.Node, key string) label {
	value, set := node.Labels[key]
	return label{value, set}
}

func (t *nodeTable) find(name string) (at int, found bool) {
	return slices.BinarySearchFunc(t.rows, name, func(node *store.Node, name string) int { return cmp.Compare(node.Name, name) })
}

// with returns a table in which a node is added or replaced.
func (t *nodeTable) with(node *store.Node) *nodeTable {
	at, replaces := t.find(node.Name)
	end := at
	if replaces {
		end++
	}
	changed := &nodeTable{rows: slices.Concat(t.rows[:at], []*store.Node{node}, t.rows[end:]), columns: map[string][]label{}}
	for key, column := range t.columns {
		changed.columns[key] = slices.Concat(column[:at], []label{labelOf(node, key)}, column[end:])
	}
	return changed
}

// column returns the label of a key on each node.
func (t *nodeTable) column(key string) []label {
	column, known := t.columns[key]
	if !known {
		column = make([]label, len(t.rows))
		for i, node := range t.rows {
			column[i] = labelOf(node, key)
		}
		t.columns = withEntry(t.columns, key, column)
	}
	return column
}

// labelCounts returns how many nodes have each value of a label.
func (t *nodeTable) labelCounts(key string) map[string]int {
	if t.counts[key] == nil {
		counts := map[string]int{}
		for _, label := range t.column(key) {
			if label.set {
				counts[label.value]++
			}
		}
		t.counts = withEntry(t.counts, key, counts)
	}
	return t.counts[key]
}

// sharesValue reports whether two nodes have the same value of a label.
func (t *nodeTable) sharesValue(key string) bool {
	shared, known := t.shared[key]
	if !known {
		for _, count := range t.labelCounts(key) {
			shared = shared || count > 1
		}
		t.shared = withEntry(t.shared, key, shared)
	}
	return shared
}
