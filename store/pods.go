package store

import (
	"iter"

	"github.com/hashicorp/go-memdb"
	"github.com/tidwall/btree"
)

// podsTable has one row for each namespace, which holds all its pods. A row for each pod would take more memory than the
// pods themselves, so the table of the kind Pod has only those that some index lists.
const podsTable = "pods"

// podsDegree keeps small the nodes that each write must copy.
const podsDegree = 8

// namespacePods is a row of podsTable. Like a fact, it is never changed once it is stored.
type namespacePods struct {
	namespace string
	byName    btree.Map[string, *Pod]
}

func podsOf(txn *memdb.Txn, namespace string) *namespacePods {
	row, err := txn.First(podsTable, byID, path(namespace, ""))
	must(err)
	pods, _ := row.(*namespacePods)
	return pods
}

func (n *namespacePods) get(name string) Fact {
	if n == nil {
		return nil
	}
	if pod, found := n.byName.Get(name); found {
		return pod
	}
	return nil
}

func (n *namespacePods) each(yield func(*Pod) bool) (more bool) {
	if more = true; n != nil {
		n.byName.Scan(func(_ string, pod *Pod) bool {
			more = yield(pod)
			return more
		})
	}
	return more
}

// podWrites holds the next row of each namespace that a transaction has touched.
type podWrites map[string]*namespacePods

func (w podWrites) apply(stored *memdb.Txn, edit Edit) {
	before, _ := edit.Before.(*Pod)
	if after, isPod := edit.After.(*Pod); isPod {
		w.rowOf(stored, after.Namespace).byName.Set(after.Name, after)
	} else if before != nil {
		w.rowOf(stored, before.Namespace).byName.Delete(before.Name)
	}
}

func (w podWrites) rowOf(stored *memdb.Txn, namespace string) *namespacePods {
	if w[namespace] == nil {
		from := btree.NewMap[string, *Pod](podsDegree)
		if old := podsOf(stored, namespace); old != nil {
			*from = old.byName // Copy marks its receiver, and other goroutines may be reading the stored one.
		}
		w[namespace] = &namespacePods{namespace: namespace, byName: *from.Copy()}
	}
	return w[namespace]
}

func (w podWrites) store(txn *memdb.Txn) {
	for _, row := range w {
		if row.byName.Len() > 0 {
			must(txn.Insert(podsTable, row))
		} else {
			must(txn.Delete(podsTable, row))
		}
	}
}

// ownRow returns a fact if the table of its kind holds it, and otherwise nil.
func ownRow(f Fact) Fact {
	if pod, isPod := f.(*Pod); isPod && len(pod.indexEntries()) == 0 {
		return nil
	}
	return f
}

// everyFact yields the facts of a kind, in key order.
func everyFact[F Fact](s *Snapshot, kind Kind) iter.Seq[F] {
	if kind != KindPod {
		return rows[F](s, kind, byID+"_prefix", "")
	}
	return func(yield func(F) bool) {
		for namespace := range rows[*namespacePods](s, podsTable, byID+"_prefix", "") {
			if !namespace.each(func(pod *Pod) bool { return yield(Fact(pod).(F)) }) {
				return
			}
		}
	}
}
