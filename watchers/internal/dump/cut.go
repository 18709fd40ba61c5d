package dump

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

// judgeEnd looks for signs of a cut in a file that ends with an object, and so has nothing that would show it to be whole.
// A manifest that was written by hand may be as bare as it likes, and end as it likes.
func (f *file) judgeEnd(midLine bool) {
	if f.last == nil {
		return
	}
	if !f.cutShort && (lacksName(f.last) || (f.fromServer && lacksBody(f.last))) {
		f.cutShort = true
		f.warn(f.name, "its last object is not whole: the file may have been cut short")
	}
	f.endsMidLine = midLine && f.fromServer
}

func isFromServer(object *unstructured.Unstructured) bool {
	return object.GetUID() != "" && !object.GetCreationTimestamp().Time.IsZero()
}

func isKept(object *unstructured.Unstructured) bool {
	_, kept := convert.SpecOf(object.GroupVersionKind().GroupKind())
	return kept
}

func lacksName(object *unstructured.Unstructured) bool {
	return object.GetAPIVersion() != "" && (object.GetKind() == "" || (isKept(object) && object.GetName() == ""))
}

func lacksBody(object *unstructured.Unstructured) bool {
	kind := store.Kind(object.GetKind())
	if (kind == store.KindPod || kind == store.KindNode) && isFromServer(object) {
		// The server gives each a status, which is written last.
		return object.Object["status"] == nil
	}
	const apiVersionKindAndMetadata = 3
	return isKept(object) && kind != store.KindNamespace && len(object.Object) <= apiVersionKindAndMetadata
}
