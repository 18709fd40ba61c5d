package store

import (
	"iter"
	"reflect"

	"github.com/tidwall/btree"
)

// treeDegree keeps small the nodes that each write must copy.
const treeDegree = 8

// podsByName hides the tree's Copy method. An outer tree would call it on each value that it moves, and Copy writes to
// its receiver, which other goroutines may be reading.
type podsByName struct{ tree *btree.Map[string, *Pod] }

// podTrees holds every pod, and what they add up to on each node. A row in memdb takes more memory than a pod does, so
// memdb has only the pods that some index lists. Like a fact, a podTrees is never changed once it is stored.
type podTrees struct {
	// byNamespace has the namespaces under their paths, so that pods are in the order of every other kind.
	byNamespace btree.Map[string, podsByName]
	loads       btree.Map[string, *Load]
	// holding is by node, mounting by the name of a claim, and owned by the UID of an owner.
	holding, mounting, owned holdings
}

func newPodTrees() *podTrees {
	return &podTrees{
		*btree.NewMap[string, podsByName](treeDegree), *btree.NewMap[string, *Load](treeDegree), newHoldings(), newHoldings(), newHoldings(),
	}
}

func (t *podTrees) get(namespace, name string) Fact {
	if pods, found := t.byNamespace.Get(path(namespace, "")); found {
		if pod, found := pods.tree.Get(name); found {
			return pod
		}
	}
	return nil
}

func (t *podTrees) in(namespace string) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		if pods, found := t.byNamespace.Get(path(namespace, "")); found {
			values(pods.tree)(yield)
		}
	}
}

func (t *podTrees) all(yield func(*Pod) bool) {
	for pods := range values(&t.byNamespace) {
		for pod := range values(pods.tree) {
			if !yield(pod) {
				return
			}
		}
	}
}

func values[V any](tree *btree.Map[string, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		tree.Scan(func(_ string, value V) bool { return yield(value) })
	}
}

func (t *podTrees) load(node string) Load {
	if load, found := t.loads.Get(node); found {
		return *load
	}
	return Load{Node: node}
}

// after returns the trees as some edits leave them. Those of other kinds are passed over.
func (t *podTrees) after(edits []Delta) *podTrees {
	namespaces, deltas := map[string]podsByName{}, map[string]Load{}
	for _, edit := range edits {
		before, _ := edit.Before.(*Pod)
		after, _ := edit.After.(*Pod)
		if after != nil {
			t.writable(namespaces, after.Namespace).Set(after.Name, after)
		} else if before != nil {
			t.writable(namespaces, before.Namespace).Delete(before.Name)
		}
		tally(deltas, before, -1)
		tally(deltas, after, +1)
	}
	if len(namespaces) == 0 {
		return t
	}
	next := &podTrees{*copyOf(t.byNamespace), *copyOf(t.loads), t.holding, t.mounting, t.owned}
	next.holding, next.mounting, next.owned = *next.holding.Copy(), *next.mounting.Copy(), *next.owned.Copy()
	for _, edit := range edits {
		before, _ := edit.Before.(*Pod)
		after, _ := edit.After.(*Pod)
		next.fileHoldings(before, (*holdings).Delete)
		next.fileHoldings(after, (*holdings).Set)
	}
	for namespace, pods := range namespaces {
		if pods.tree.Len() > 0 {
			next.byNamespace.Set(path(namespace, ""), pods)
		} else {
			next.byNamespace.Delete(path(namespace, ""))
		}
	}
	for node, delta := range deltas {
		next.addLoad(node, delta)
	}
	return next
}

func (t *podTrees) writable(copies map[string]podsByName, namespace string) *btree.Map[string, *Pod] {
	if copied, found := copies[namespace]; found {
		return copied.tree
	}
	if stored, found := t.byNamespace.Get(path(namespace, "")); found {
		copies[namespace] = podsByName{copyOf(*stored.tree)}
	} else {
		copies[namespace] = podsByName{btree.NewMap[string, *Pod](treeDegree)}
	}
	return copies[namespace].tree
}

// copyOf takes the tree by value: Copy marks its receiver, and other goroutines may be reading the stored one.
func copyOf[V any](tree btree.Map[string, V]) *btree.Map[string, V] { return tree.Copy() }

func tally(deltas map[string]Load, pod *Pod, sign int64) {
	if pod != nil && pod.Occupies() {
		deltas[pod.Node] = deltas[pod.Node].With(pod, sign)
	}
}

func (t *podTrees) addLoad(node string, delta Load) {
	if reflect.ValueOf(delta).IsZero() {
		return
	}
	old := t.load(node)
	sum := &Load{Node: node, Pods: old.Pods + delta.Pods, Mounts: old.Mounts + delta.Mounts}
	if sum.Requested = old.Requested.Plus(delta.Requested, 1); sum.Pods > 0 {
		t.loads.Set(node, sum)
	} else {
		t.loads.Delete(node)
	}
}
