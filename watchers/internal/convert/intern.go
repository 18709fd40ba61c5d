package convert

import (
	"sync"

	"github.com/berth/berth/store"
)

// internLimit bounds an interner. Lists come in name order, so replicas arrive together and a short memory suffices.
const internLimit = 2048

// interner shares one value between equal keys. It remembers two generations of keys, so one that is in steady use
// is never forgotten.
type interner[V any] struct {
	mu            sync.Mutex
	recent, older map[string]V
}

// share returns the value that is remembered for a key, or else makes one.
func (in *interner[V]) share(key string, build func() V) V {
	in.mu.Lock()
	defer in.mu.Unlock()
	value, found := in.recent[key]
	if found {
		return value
	}
	if value, found = in.older[key]; !found {
		value = build()
	}
	if in.recent == nil || len(in.recent) >= internLimit {
		in.older, in.recent = in.recent, map[string]V{}
	}
	in.recent[key] = value
	return value
}

func (c *Converter) shareText(text string) string {
	return c.texts.share(text, func() string { return text })
}

// shareName is for the few strings that very many facts repeat: nodes, namespaces, phases and label keys.
func (c *Converter) shareName(name string) string {
	return c.names.share(name, func() string { return name })
}

// Recall has the next pods share the labels of one that is already kept, however long ago that was converted.
// A replica that is replaced by itself changes just before its successor appears.
func (c *Converter) Recall(kept store.Fact) {
	if pod, isPod := kept.(*store.Pod); isPod {
		c.shareText(string(pod.Labels))
	}
}
