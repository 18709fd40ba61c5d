package store

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/go-memdb"
)

// Store is the tables. One goroutine writes; a Snapshot may be read from any one goroutine.
type Store struct {
	db   *memdb.MemDB
	pods *podTrees
}

// empty is never written to. Nothing here waits on memdb's watch channels, and a snapshot of it is a database of its own
// that does not keep track of them.
var empty = sync.OnceValue(func() *memdb.MemDB {
	db, err := memdb.NewMemDB(schema())
	must(err)
	return db
})

// New returns a store that holds the given facts.
func New(facts ...Fact) *Store {
	s := &Store{db: empty().Snapshot(), pods: newPodTrees()}
	changes := make([]Change, len(facts))
	for i, f := range facts {
		changes[i] = Put(f)
	}
	s.Apply(changes)
	return s
}

// Delta is a change that made a difference. Before is nil for a new object, and After for one that is gone.
type Delta struct {
	Before, After Fact
}

// Apply stores changes in one transaction, and returns those that made a difference.
// A change of a kind that berth does not keep makes none.
func (s *Store) Apply(changes []Change) []Delta {
	// To read through the writing transaction would have it copy its path in the tree anew for each row.
	stored := s.db.Txn(false)
	edits := make([]Delta, 0, len(changes))
	// net holds what the batch comes to for each object, and at where.
	net, at := make([]Delta, 0, len(changes)), make(map[Key]int, len(changes))
	for _, change := range changes {
		if !change.Key.Kind.kept() {
			continue
		}
		i, seen := at[change.Key]
		if !seen {
			before := get(stored, s.pods, change.Key)
			i, at[change.Key], net = len(net), len(net), append(net, Delta{Before: before, After: before})
		}
		if before, after := net[i].After, withSpec(change.Fact); differ(before, after) {
			edits, net[i].After = append(edits, Delta{Before: before, After: after}), after
		}
	}
	if len(edits) == 0 {
		return nil
	}
	net = slices.DeleteFunc(net, func(edit Delta) bool { return edit.Before == edit.After })
	s.pods = s.pods.after(net)
	s.write(net)
	return edits
}

// differ spares the comparison by reflection for the commonest changes, those of a pod's node and phase.
func differ(before, after Fact) bool {
	old, wasPod := before.(*Pod)
	if pod, isPod := after.(*Pod); wasPod && isPod && (old.Node != pod.Node || old.Phase != pod.Phase) {
		return true
	}
	return !reflect.DeepEqual(before, after)
}

// write leaves memdb alone if it holds nothing that has changed, as with most pods.
func (s *Store) write(edits []Delta) {
	var txn *memdb.Txn
	for _, edit := range edits {
		before, after := asRow(edit.Before), asRow(edit.After)
		if txn == nil && (before != nil || after != nil) {
			txn = s.db.Txn(true)
			defer txn.Abort()
		}
		if after != nil {
			must(txn.Insert(string(after.Kind()), after))
		} else if before != nil {
			must(txn.Delete(string(before.Kind()), before))
		}
	}
	if txn != nil {
		txn.Commit()
	}
}

// asRow returns a fact if memdb holds it, and otherwise nil.
func asRow(f Fact) Fact {
	if pod, isPod := f.(*Pod); isPod && len(pod.rowEntries()) == 0 {
		return nil
	}
	return f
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

func get(txn *memdb.Txn, pods *podTrees, key Key) Fact {
	if key.Kind == KindPod {
		return pods.get(key.Namespace, key.Name)
	}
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
