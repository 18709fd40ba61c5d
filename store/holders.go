package store

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"
)

// holding is a pod under its node, its owner or one of its claims. Any unrelated pod may have such entries, and in memdb
// they would take several times the memory of the pod itself.
type holding struct {
	under string
	pod   *Pod
}

type holdings = btree.BTreeG[holding]

// newHoldings orders the pods under one name by their keys.
func newHoldings() holdings {
	return *btree.NewBTreeGOptions(func(a, b holding) bool {
		order := cmp.Compare(a.under, b.under)
		switch {
		case order != 0:
			return order < 0
		case a.pod == nil || b.pod == nil:
			return b.pod != nil
		case a.pod.Namespace != b.pod.Namespace:
			return path(a.pod.Namespace, "") < path(b.pod.Namespace, "")
		}
		return a.pod.Name < b.pod.Name
	}, btree.Options{Degree: treeDegree, NoLocks: true})
}

func (p *Pod) holds() bool { return p.Occupies() && len(p.Claims)+len(p.Spec.HostPorts) > 0 }

// fileHoldings applies Set or Delete to each entry of a pod, which may be nil.
func (t *podTrees) fileHoldings(pod *Pod, file func(*holdings, holding) (holding, bool)) {
	if pod == nil {
		return
	}
	if pod.holds() {
		file(&t.holding, holding{pod.Node, pod})
	}
	if pod.Owner != nil && pod.Owner.UID != "" {
		file(&t.owned, holding{string(pod.Owner.UID), pod})
	}
	for _, claim := range pod.Claims {
		file(&t.mounting, holding{claim, pod})
	}
}

func podsUnder(tree *holdings, name string) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		tree.Ascend(holding{under: name}, func(h holding) bool { return h.under == name && yield(h.pod) })
	}
}

func (t *podTrees) mountingIn(namespace, claim string) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		t.mounting.Ascend(holding{claim, &Pod{Meta: Meta{Namespace: namespace}}}, func(h holding) bool {
			return h.under == claim && h.pod.Namespace == namespace && yield(h.pod)
		})
	}
}
