package live

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// entry is all that the reflector holds of an object, while it gathers a list.
type entry struct {
	fact    store.Fact
	version string
}

// GetObjectMeta builds metadata on demand: an embedded ObjectMeta would be larger than most facts.
func (e *entry) GetObjectMeta() metav1.Object {
	m := e.fact.Metadata()
	return &metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: e.version}
}

func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject shares the fact, which is immutable.
func (e *entry) DeepCopyObject() runtime.Object { return new(*e) }
