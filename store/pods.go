package store

import (
	"iter"
	"reflect"

	"github.com/tidwall/btree"
	"k8s.io/apimachinery/pkg/types"
)

// podTrees holds every pod, and what they add up to on each node. A row in memdb takes more memory than a pod does, so
// memdb has only the pods that some index lists. Like a fact, a podTrees is never changed once it is stored.
type podTrees struct {
	byKey, holding, owned podTree
	mounts                btree.BTreeG[mount]
	loads                 btree.Map[string, *Load]
}

func newPodTrees() *podTrees {
	return &podTrees{
		byKey: newTree(beforeByKey), holding: newTree(beforeByNode), owned: newTree(beforeByOwner), mounts: newTree(beforeByClaim),
		loads: *btree.NewMap[string, *Load](treeDegree),
	}
}

func (t *podTrees) get(namespace, name string) Fact {
	if pod, found := t.byKey.Get(&Pod{Meta: Meta{Namespace: namespace, Name: name}}); found {
		return pod
	}
	return nil
}

func (t *podTrees) in(namespace string) iter.Seq[*Pod] {
	return podsFrom(&t.byKey, &Pod{Meta: Meta{Namespace: namespace}}, func(pod *Pod) bool { return pod.Namespace == namespace })
}

func (t *podTrees) holdingOn(node string) iter.Seq[*Pod] {
	return podsFrom(&t.holding, &Pod{Node: node}, func(pod *Pod) bool { return pod.Node == node })
}

func (t *podTrees) ownedBy(owner types.UID) iter.Seq[*Pod] {
	return podsFrom(&t.owned, &Pod{Owner: &Owner{UID: owner}}, func(pod *Pod) bool { return pod.Owner.UID == owner })
}

func (t *podTrees) mounting(namespace, claim string) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		t.mounts.Ascend(mount{&claim, &Pod{Meta: Meta{Namespace: namespace}}}, func(m mount) bool {
			return *m.claim == claim && m.pod.Namespace == namespace && yield(m.pod)
		})
	}
}

func (t *podTrees) load(node string) Load {
	if load, found := t.loads.Get(node); found {
		return *load
	}
	return Load{Node: node}
}

func (t *podTrees) eachLoad(yield func(*Load) bool) {
	t.loads.Scan(func(_ string, load *Load) bool { return yield(load) })
}

// after returns the trees as some edits leave them. Those of other kinds are passed over.
func (t *podTrees) after(edits []Delta) *podTrees {
	next, deltas := t, map[string]Load{}
	for _, edit := range edits {
		before, _ := edit.Before.(*Pod)
		after, _ := edit.After.(*Pod)
		if next == t && (before != nil || after != nil) {
			loads := t.loads
			next = &podTrees{copyOf(t.byKey), copyOf(t.holding), copyOf(t.owned), copyOf(t.mounts), *loads.Copy()}
		}
		if before != nil {
			next.file(before, (*podTree).Delete, (*btree.BTreeG[mount]).Delete)
		}
		if after != nil {
			next.file(after, (*podTree).Set, (*btree.BTreeG[mount]).Set)
		}
		tally(deltas, before, -1)
		tally(deltas, after, +1)
	}
	for node, delta := range deltas {
		next.addLoad(node, delta)
	}
	return next
}

// treeEdit is a tree's Set or its Delete.
type treeEdit[T any] func(*btree.BTreeG[T], T) (T, bool)

// file applies an edit to each entry of a pod.
func (t *podTrees) file(pod *Pod, edit treeEdit[*Pod], editMount treeEdit[mount]) {
	edit(&t.byKey, pod)
	if pod.holds() {
		edit(&t.holding, pod)
	}
	if pod.Owner != nil && pod.Owner.UID != "" {
		edit(&t.owned, pod)
	}
	for i := range pod.Claims {
		editMount(&t.mounts, mount{&pod.Claims[i], pod})
	}
}

func (p *Pod) holds() bool { return p.Occupies() && len(p.Claims)+len(p.Spec.HostPorts) > 0 }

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
