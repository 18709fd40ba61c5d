package placement

import "github.com/berth/berth/store"

// Cache keeps what is known of every node from one World to the next, so that many questions about one cluster read
// its nodes once. It is for one goroutine, and the zero Cache is ready to use.
type Cache struct {
	nodes *nodeTable
	// loads and slots are in the order of the nodes.
	loads []*store.Load
	slots []slots
}

// On is like the function of that name. Each edit since the snapshot of the last call must have been passed to Forget.
func (c *Cache) On(snap *store.Snapshot) World {
	w := On(snap)
	w.tables.Cache = c
	return w
}

// Forget drops what an edit makes untrue.
func (c *Cache) Forget(edit store.Delta) {
	for _, f := range [...]store.Fact{edit.Before, edit.After} {
		switch f.(type) {
		case *store.Node:
			*c = Cache{}
		case *store.Pod:
			c.loads = nil
		case *store.CSINode, *store.Attachment:
			c.slots = nil
		}
	}
}
