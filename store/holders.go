package store

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"
)

// holding is a pod under its node, or under one of its claims. Any bystander may have these two entries, and in memdb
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
	for _, claim := range pod.Claims {
		file(&t.mounting, holding{claim, pod})
	}
}

func (t *podTrees) holdingOn(node string) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		t.holding.Ascend(holding{under: node}, func(h holding) bool { return h.under == node && yield(h.pod) })
	}
}

func (t *podTrees) mountingIn(namespace, claim string) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		t.mounting.Ascend(holding{claim, &Pod{Meta: Meta{Namespace: namespace}}}, func(h holding) bool {
			return h.under == claim && h.pod.Namespace == namespace && yield(h.pod)
		})
	}
}
