package store

import (
	"fmt"
	"reflect"

	"github.com/hashicorp/go-memdb"
)

// Store is the tables. One goroutine writes; a Snapshot may be read from any one goroutine.
type Store struct {
	db *memdb.MemDB
}

// New returns a store that holds the given facts.
func New(facts ...Fact) *Store {
	db, err := memdb.NewMemDB(schema())
	must(err)
	// Nothing here waits on memdb's watch channels, and its snapshot is a database that does not keep track of them.
	s := &Store{db: db.Snapshot()}
	changes := make([]Change, len(facts))
	for i, f := range facts {
		changes[i] = Put(f)
	}
	s.Apply(changes)
	return s
}

// Edit is a change that made a difference. Before is nil for a new object, and After for one that is gone.
type Edit struct {
	Before, After Fact
}

// Apply stores changes in one transaction, and returns those that made a difference.
// A change of a kind that berth does not keep makes none.
func (s *Store) Apply(changes []Change) []Edit {
	// To read through the writing transaction would have it copy its path in the tree anew for each row.
	stored := s.db.Txn(false)
	edits := make([]Edit, 0, len(changes))
	// net holds what the batch comes to for each object, and at where.
	net, at := make([]Edit, 0, len(changes)), make(map[Key]int, len(changes))
	for _, change := range changes {
		if !change.Key.Kind.kept() {
			continue
		}
		i, seen := at[change.Key]
		if !seen {
			before := get(stored, change.Key)
			i, at[change.Key], net = len(net), len(net), append(net, Edit{Before: before, After: before})
		}
		if before, after := net[i].After, withSpec(change.Fact); !reflect.DeepEqual(before, after) {
			edits, net[i].After = append(edits, Edit{Before: before, After: after}), after
		}
	}
	if len(edits) == 0 {
		return nil
	}
	s.write(stored, net)
	return edits
}

func (s *Store) write(stored *memdb.Txn, edits []Edit) {
	txn := s.db.Txn(true)
	defer txn.Abort()
	loads := map[string]Load{}
	for _, edit := range edits {
		switch {
		case edit.Before == edit.After:
			continue
		case edit.After == nil:
			must(txn.Delete(string(edit.Before.Kind()), edit.Before))
		default:
			must(txn.Insert(string(edit.After.Kind()), edit.After))
		}
		tally(loads, edit.Before, -1)
		tally(loads, edit.After, +1)
	}
	for node, delta := range loads {
		if !reflect.ValueOf(delta).IsZero() {
			addLoad(txn, loadOf(stored, node), delta)
		}
	}
	txn.Commit()
}

// withSpec upholds "Spec is never nil" for facts that were decoded from a file.
func withSpec(f Fact) Fact {
	switch f := f.(type) {
	case *Pod:
		if f.Spec == nil {
			whole := *f
			whole.Spec = new(PodSpec)
			return &whole
		}
	case *Workload:
		if f.Pod == nil {
			whole := *f
			whole.Pod = new(PodSpec)
			return &whole
		}
	}
	return f
}

func tally(loads map[string]Load, f Fact, sign int64) {
	if pod, isPod := f.(*Pod); isPod && pod.Occupies() {
		load := loads[pod.Node]
		loads[pod.Node] = load.With(pod, sign)
	}
}

func addLoad(txn *memdb.Txn, old, delta Load) {
	sum := &Load{Node: old.Node, Pods: old.Pods + delta.Pods, Mounts: old.Mounts + delta.Mounts}
	sum.Requested = old.Requested.Plus(delta.Requested, 1)
	switch {
	case sum.Pods > 0:
		must(txn.Insert(loadTable, sum))
	case old.Pods > 0:
		must(txn.Delete(loadTable, sum))
	}
}

func loadOf(txn *memdb.Txn, node string) Load {
	row, err := txn.First(loadTable, byID, node)
	must(err)
	if row == nil {
		return Load{Node: node}
	}
	return *row.(*Load)
}

func get(txn *memdb.Txn, key Key) Fact {
	row, err := txn.First(string(key.Kind), byID, path(key.Namespace, key.Name))
	must(err)
	f, _ := row.(Fact)
	return f
}

// must stops on an error that only a mistake in the schema can cause: the indexers accept every fact.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("store: %w", err))
	}
}
