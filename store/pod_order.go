package store

import (
	"iter"
	"strings"

	"github.com/tidwall/btree"
)

// treeDegree keeps small the nodes that each write must copy.
const treeDegree = 16

// podTree orders pods by fields of their own, so an entry is one pointer. Any unrelated pod may have several, and in memdb
// they would take several times the memory of the pod itself.
type podTree = btree.BTreeG[*Pod]

// mount is a pod under one of its claims.
type mount struct {
	claim *string
	pod   *Pod
}

func newTree[T any](less func(a, b T) bool) btree.BTreeG[T] {
	return *btree.NewBTreeGOptions(less, btree.Options{Degree: treeDegree, NoLocks: true})
}

// beforeByKey is the order of every other kind. A pod with no namespace and no name comes first, and so can begin a search.
func beforeByKey(a, b *Pod) bool {
	if a.Namespace == b.Namespace {
		return a.Name < b.Name
	}
	return a.Namespace == "" || b.Namespace != "" && path(a.Namespace, "") < path(b.Namespace, "")
}

func beforeUnder(left, right string, a, b *Pod) bool {
	order := strings.Compare(left, right)
	return order < 0 || order == 0 && beforeByKey(a, b)
}

func beforeByNode(a, b *Pod) bool { return beforeUnder(a.Node, b.Node, a, b) }

func beforeByOwner(a, b *Pod) bool {
	return beforeUnder(string(a.Owner.UID), string(b.Owner.UID), a, b)
}

func beforeByClaim(a, b mount) bool { return beforeUnder(*a.claim, *b.claim, a.pod, b.pod) }

// podsFrom yields the pods that follow first, for as long as they belong with it.
func podsFrom(tree *podTree, first *Pod, belongs func(*Pod) bool) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		tree.Ascend(first, func(pod *Pod) bool { return belongs(pod) && yield(pod) })
	}
}

// copyOf takes the tree by value: Copy marks its receiver, and other goroutines may be reading the stored one.
func copyOf[T any](tree btree.BTreeG[T]) btree.BTreeG[T] { return *tree.Copy() }
