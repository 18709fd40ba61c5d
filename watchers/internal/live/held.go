package live

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/berth/berth/store"
)

// newHeld returns an informer's cache, for any goroutine. It holds the same facts as the store, and goes by their own names:
// client-go's cache would add a key and a map entry to each, which is a fifth of what an unrelated pod costs.
func newHeld() *btree.BTreeG[store.Fact] {
	return btree.NewBTreeG(func(a, b store.Fact) bool {
		left, right := a.Metadata(), b.Metadata()
		return cmp.Or(cmp.Compare(left.Namespace, right.Namespace), cmp.Compare(left.Name, right.Name)) < 0
	})
}

// cached returns nil for an object that the informer does not hold.
func (i *informer) cached(namespace, name string) store.Fact {
	fact, _ := i.held.Get(&malformed{Meta: store.Meta{Namespace: namespace, Name: name}})
	return fact
}
