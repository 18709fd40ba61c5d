package live

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/store"
)

// entry is all that an informer's cache holds of an object. The fact is the one that the store holds too.
type entry struct {
	fact    store.Fact
	version string
}

func (e *entry) key() string {
	m := e.fact.Metadata()
	return cache.NewObjectName(m.Namespace, m.Name).String()
}

// GetObjectMeta builds metadata on demand: an embedded ObjectMeta would be larger than most facts.
func (e *entry) GetObjectMeta() metav1.Object {
	m := e.fact.Metadata()
	return &metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: e.version}
}

func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject shares the fact, which is immutable.
func (e *entry) DeepCopyObject() runtime.Object { return new(*e) }
