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
	s := &Store{db: db}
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
	txn := s.db.Txn(true)
	defer txn.Abort()
	var edits []Edit
	loads := map[string]Load{}
	for _, change := range changes {
		if _, kept := blankFacts[change.Key.Kind]; !kept {
			continue
		}
		before, after := get(txn, change.Key), withSpec(change.Fact)
		switch {
		case reflect.DeepEqual(before, after):
			continue
		case after == nil:
			must(txn.Delete(string(change.Key.Kind), before))
		default:
			must(txn.Insert(string(change.Key.Kind), after))
		}
		edits = append(edits, Edit{Before: before, After: after})
		tally(loads, before, -1)
		tally(loads, after, +1)
	}
	for node, delta := range loads {
		addLoad(txn, node, delta)
	}
	if len(edits) > 0 {
		txn.Commit()
	}
	return edits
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

func addLoad(txn *memdb.Txn, node string, delta Load) {
	if reflect.ValueOf(delta).IsZero() {
		return
	}
	old := loadOf(txn, node)
	sum := &Load{Node: node, Pods: old.Pods + delta.Pods, Requested: old.Requested.Plus(delta.Requested, 1), Mounts: old.Mounts + delta.Mounts}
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
