package live

import (
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/store"
)

// Transformer implements cache.TransformingStore, as do the exported methods below. A streamed list is trimmed as it comes.
func (i *informer) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) { return i.trim(obj) }
}

func (i *informer) Add(obj any) error { return i.Update(obj) }

// Update emits an object that was deleted and made again, which a list shows as one change, as the two that it was.
func (i *informer) Update(obj any) error {
	after, err := i.trim(obj)
	if err != nil {
		return err
	}
	before := i.held.set(after.fact)
	if before == after.fact {
		return nil
	}
	if before != nil && before.Metadata().UID != after.fact.Metadata().UID {
		i.emit(store.Change{Key: store.KeyOf(before)})
	}
	i.put(after.fact)
	return nil
}

func (i *informer) Delete(obj any) error {
	name, err := cache.ObjectToName(obj)
	if err != nil {
		return err
	}
	if gone := i.held.get(name.Namespace, name.Name); gone != nil {
		i.drop(gone)
	}
	return nil
}

func (i *informer) drop(gone store.Fact) {
	i.converter.Recall(gone) // its successor will share its labels and its spec
	i.held.remove(gone)
	i.emit(store.Change{Key: store.KeyOf(gone)})
}

// Replace emits what differs in a whole list.
func (i *informer) Replace(list []any, _ string) error {
	present := make(map[store.Fact]bool, len(list))
	for _, obj := range list {
		trimmed, err := i.trim(obj)
		if err != nil {
			return err
		}
		present[trimmed.fact] = true
		if err := i.Update(trimmed); err != nil {
			return err
		}
	}
	for _, fact := range i.held.all() {
		if !present[fact] {
			i.drop(fact)
		}
	}
	i.listed()
	i.setLapsed(i, false)
	return nil
}

func (i *informer) Resync() error { return nil }

func (i *informer) put(fact store.Fact) {
	if bad, isMalformed := fact.(*malformed); isMalformed {
		i.logger.Warn("ignoring an object", "kind", i.kind, "error", bad.reason)
		i.emit(store.Change{Key: store.KeyOf(bad)})
		return
	}
	i.emit(store.Put(fact))
}
