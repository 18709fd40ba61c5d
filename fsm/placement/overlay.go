package placement

import (
	"hash/maphash"
	"slices"
)

// overlay is a map that is a value, and is ready to use when zero. A search holds one for each choice that it has made,
// so a change copies only the part that it falls in.
type overlay[K comparable, V any] struct {
	parts *[overlayParts][]overlaid[K, V]
}

type overlaid[K comparable, V any] struct {
	key   K
	value V
}

const overlayParts = 16

// overlaySeed decides only where an entry is kept.
var overlaySeed = maphash.MakeSeed()

func partOf[K comparable](key K) uint64 { return maphash.Comparable(overlaySeed, key) % overlayParts }

// get returns the zero value for a key that is absent.
func (o overlay[K, V]) get(key K) (value V) {
	if o.parts != nil {
		for _, entry := range o.parts[partOf(key)] {
			if entry.key == key {
				return entry.value
			}
		}
	}
	return value
}

func (o overlay[K, V]) with(key K, value V) overlay[K, V] {
	parts, at := new([overlayParts][]overlaid[K, V]), partOf(key)
	if o.parts != nil {
		*parts = *o.parts
	}
	part := append(make([]overlaid[K, V], 0, len(parts[at])+1), parts[at]...)
	parts[at] = append(slices.DeleteFunc(part, func(entry overlaid[K, V]) bool { return entry.key == key }), overlaid[K, V]{key, value})
	return overlay[K, V]{parts}
}

// all yields the entries in no fixed order.
func (o overlay[K, V]) all(yield func(K, V) bool) {
	if o.parts == nil {
		return
	}
	for _, part := range o.parts {
		for _, entry := range part {
			if !yield(entry.key, entry.value) {
				return
			}
		}
	}
}
