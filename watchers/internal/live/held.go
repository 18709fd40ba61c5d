package live

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/berth/berth/store"
)

// held is an informer's cache, which one goroutine writes and any may read. It holds the same facts as the store, and goes by their
// own names: client-go's cache would add a key and a map entry to each, which is a fifth of what an unrelated pod costs.
type held struct {
	// pods has a tree of its own, where an entry is one word and not the two of an interface.
	pods   *btree.BTreeG[*store.Pod]
	others *btree.BTreeG[store.Fact]
}

func newHeld() held {
	return held{
		pods:   btree.NewBTreeG(func(a, b *store.Pod) bool { return beforeByName(&a.Meta, &b.Meta) }),
		others: btree.NewBTreeG(func(a, b store.Fact) bool { return beforeByName(a.Metadata(), b.Metadata()) }),
	}
}

func beforeByName(a, b *store.Meta) bool {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) < 0
}

// get returns nil for an object that is not held.
func (h held) get(namespace, name string) store.Fact {
	wanted := &store.Pod{Meta: store.Meta{Namespace: namespace, Name: name}}
	if pod, found := h.pods.Get(wanted); found {
		return pod
	}
	fact, _ := h.others.Get(wanted)
	return fact
}

// set returns the fact that had the same name, or nil. That is in the other tree if just one of the two is malformed.
func (h held) set(fact store.Fact) (before store.Fact) {
	pod, isPod := fact.(*store.Pod)
	if !isPod {
		if before, _ = h.others.Set(fact); before != nil {
			return before
		}
		if old, found := h.pods.Delete(&store.Pod{Meta: *fact.Metadata()}); found {
			return old
		}
		return nil
	}
	if old, found := h.pods.Set(pod); found {
		return old
	}
	before, _ = h.others.Delete(pod)
	return before
}

func (h held) remove(fact store.Fact) {
	if pod, isPod := fact.(*store.Pod); isPod {
		h.pods.Delete(pod)
		return
	}
	h.others.Delete(fact)
}

func (h held) all() []store.Fact {
	facts := h.others.Items()
	for _, pod := range h.pods.Items() {
		facts = append(facts, pod)
	}
	return facts
}
