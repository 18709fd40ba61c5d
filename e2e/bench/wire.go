package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/store"
)

// wire writes one kind as the API server does. It frames objects that are already encoded, so that serving a list
// takes next to nothing from the client that is being timed.
type wire struct {
	schema.GroupVersionKind
	json bool
}

const definitions = "customresourcedefinitions"

// wires is by resource.
var wires = func() map[string]wire {
	all := map[string]wire{
		definitions: {schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition"), true},
	}
	for _, kind := range store.Kinds() {
		if kind.Custom {
			all[kind.Resource] = wire{schema.GroupVersionKind{Group: kind.Groups[0], Version: "v1alpha1", Kind: string(kind.Kind)}, true}
		}
		if kind.Custom && (kind.Groups[0] == kb.Clusters.Resource.Group || kind.Kind == store.KindWorkload) {
			all[kind.Resource] = wire{all[kind.Resource].GroupKind().WithVersion("v1"), true}
		}
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if kind.Version == "v1" && slices.Contains([]string{"", "batch", "policy", "storage.k8s.io"}, kind.Group) {
			resource, _ := meta.UnsafeGuessKindToResource(kind)
			all[resource.Resource] = wire{GroupVersionKind: kind}
		}
	}
	return all
}()

func (w wire) contentType() string {
	if w.json {
		return runtime.ContentTypeJSON
	}
	return runtime.ContentTypeProtobuf
}

// encode returns an object without its envelope.
func encode(object any) []byte {
	if message, isProtobuf := object.(interface{ Marshal() ([]byte, error) }); isProtobuf {
		return must(message.Marshal())
	}
	return must(json.Marshal(object))
}

func asJSON(value any) string { return string(must(json.Marshal(value))) }

// field starts a protobuf field that holds bytes.
func field(number byte, length int) []byte {
	return binary.AppendUvarint([]byte{number<<3 | 2}, uint64(length))
}

// envelope is what comes before an object of some length: a runtime.Unknown up to its content.
func (w wire) envelope(kind string, length int) []byte {
	if w.json {
		return nil
	}
	typed := encode(&runtime.TypeMeta{APIVersion: w.GroupVersion().String(), Kind: kind})
	return slices.Concat([]byte("k8s\x00"), field(1, len(typed)), typed, field(2, length))
}

func (w wire) object(encoded []byte) []byte {
	return append(w.envelope(w.Kind, len(encoded)), encoded...)
}

func (w wire) event(how watch.EventType, encoded []byte) []byte {
	if w.json {
		return fmt.Appendf(nil, `{"type":%q,"object":%s}`, how, encoded)
	}
	event := encode(&metav1.WatchEvent{Type: string(how), Object: runtime.RawExtension{Raw: w.object(encoded)}})
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...)
}

// endOfList is the bookmark that ends a streaming list. Metadata is the first field of every kind.
func (w wire) endOfList(version string) []byte {
	end := &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: w.GroupVersion().String(), Kind: w.Kind},
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: version, Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}},
	}
	if w.json {
		return w.event(watch.Bookmark, must(json.Marshal(end)))
	}
	return w.event(watch.Bookmark, encode(end))
}

// list leaves write errors to the client that has gone away.
func (w wire) list(out io.Writer, head metav1.ListMeta, items [][]byte) {
	if w.json {
		list := map[string]any{"apiVersion": w.GroupVersion().String(), "kind": w.Kind + "List", "metadata": head}
		raw := []json.RawMessage{}
		for _, item := range items {
			raw = append(raw, item)
		}
		list["items"] = raw
		_ = json.NewEncoder(out).Encode(list)
		return
	}
	metadata := encode(&head)
	parts := [][]byte{nil, field(1, len(metadata)), metadata}
	for _, item := range items {
		parts = append(parts, field(2, len(item)), item)
	}
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	parts[0] = w.envelope(w.Kind+"List", length)
	for _, part := range parts {
		_, _ = out.Write(part)
	}
}
