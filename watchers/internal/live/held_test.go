package live

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/store"
)

func TestANameIsHeldOnceWhetherOrNotItsPodIsMalformed(t *testing.T) {
	meta := store.Meta{Namespace: "shop", Name: "web"}
	sound := func() store.Fact { return &store.Pod{Meta: meta} }
	broken := func() store.Fact { return &malformed{Meta: meta, kind: store.KindPod} }
	cache := newHeld()
	var last store.Fact
	for i, fact := range []store.Fact{broken(), sound(), sound(), broken(), broken(), sound()} {
		assert.Equal(t, last, cache.set(fact), "what version %d replaces", i)
		assert.Same(t, fact, cache.get("shop", "web"))
		assert.Equal(t, []store.Fact{fact}, cache.all())
		last = fact
	}

	for _, fact := range []store.Fact{sound(), broken()} {
		cache.set(fact)
		cache.remove(fact)
		assert.Equal(t, store.Fact(nil), cache.get("shop", "web"), "not a nil pod, which callers would take for a fact")
		assert.Empty(t, cache.all())
	}
}
