package convert

import (
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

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

// partOf returns a text as a part of a longer one, if that holds it.
func partOf(text, longer string) string {
	if at := strings.Index(longer, text); at >= 0 {
		return longer[at : at+len(text)]
	}
	return text
}

// packNames keeps a pod's UID and claims in one allocation, and its name there too if a claim is named after it.
func packNames(pod *store.Pod) {
	rest := string(pod.UID) + strings.Join(pod.Claims, "")
	pod.Name = partOf(pod.Name, rest)
	pod.UID, rest = types.UID(rest[:len(pod.UID)]), rest[len(pod.UID):]
	for i, claim := range pod.Claims {
		pod.Claims[i], rest = rest[:len(claim)], rest[len(claim):]
	}
}

// shareOwner returns the same Owner for siblings. A Job's labels repeat its name and its UID on each of its pods.
func (c *Converter) shareOwner(owner *store.Owner, of *store.Pod) *store.Owner {
	if owner == nil {
		return nil
	}
	owner.Kind = store.Kind(c.shareName(string(owner.Kind)))
	owner.Name, owner.UID = partOf(owner.Name, string(of.Labels)), types.UID(partOf(string(owner.UID), string(of.Labels)))
	if shared := c.owners.share(string(owner.UID), func() *store.Owner { return owner }); *shared == *owner {
		return shared
	}
	return owner
}

// shareStatus returns the same status for the pods that began to wait in one second, and have no container yet.
func (c *Converter) shareStatus(status *store.PodStatus) *store.PodStatus {
	if len(status.Containers) > 0 {
		return status
	}
	return c.statuses.share(fmt.Sprint(*status), func() *store.PodStatus { return status })
}

// Recall has the next pods share the labels of one that is already kept, however long ago that was converted.
// A replica that is replaced by itself changes just before its successor appears.
func (c *Converter) Recall(kept store.Fact) {
	if pod, isPod := kept.(*store.Pod); isPod {
		c.shareText(string(pod.Labels))
	}
}
