package live

import (
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// entry is all that an informer's cache holds of an object. The fact is the one that the store holds too.
type entry struct {
	held    atomic.Value
	version string
}

func newEntry(fact store.Fact, version string) *entry {
	e := &entry{version: version}
	e.held.Store(fact)
	return e
}

func (e *entry) fact() store.Fact { return e.held.Load().(store.Fact) }

// share exchanges the fact for an equal one, while other goroutines may be reading it.
func (e *entry) share(equal store.Fact) { e.held.Store(equal) }

// GetObjectMeta builds metadata on demand: an embedded ObjectMeta would be larger than most facts.
func (e *entry) GetObjectMeta() metav1.Object {
	m := e.fact().Metadata()
	return &metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: e.version}
}

func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject shares the fact, which is immutable.
func (e *entry) DeepCopyObject() runtime.Object { return newEntry(e.fact(), e.version) }
