package convert

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

// withheld stands in a dump for text that berth could make nothing of.
const withheld = "(withheld)"

// Reduce returns, as JSON, an object that gives the same fact and holds no secret. It has only the fields that are named
// in this package; so a field that Kubernetes or KubeBlocks adds is left out. Convert must have accepted the object.
func Reduce(obj runtime.Object, kind schema.GroupVersionKind) ([]byte, error) {
	whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	reduced := conversions[store.Kind(kind.Kind)].dumped.apply(whole).(map[string]any)
	metadata := metadataFields
	if kind.Kind == string(store.KindCluster) || kind.Kind == string(store.KindComponent) {
		metadata = metadata.with(only("time", "subresource"), "managedFields").with(nil, "finalizers")
	}
	reduced["metadata"] = metadata.apply(whole["metadata"])
	reduced["apiVersion"], reduced["kind"] = kind.ToAPIVersionAndKind()
	return json.Marshal(reduced)
}

// rule says what is kept of a JSON value. It returns nil to keep nothing.
type rule interface {
	apply(value any) any
}

// fields keeps the named fields of an object, or of each object in a list. A field with a nil rule is kept whole.
// An empty fields keeps only that the object is there.
type fields map[string]rule

func (f fields) apply(value any) any {
	switch value := value.(type) {
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = f.apply(item)
		}
		return kept
	case map[string]any:
		kept := map[string]any{}
		for name, field := range value {
			inner, named := f[name]
			if inner != nil {
				field = inner.apply(field)
			}
			if named && field != nil {
				kept[name] = field
			}
		}
		return kept
	}
	return nil
}

// only names fields that are kept whole.
func only(names ...string) fields { return fields{}.with(nil, names...) }

// with returns the fields, and more of them under one rule.
func (f fields) with(inner rule, names ...string) fields {
	more := maps.Clone(f)
	for _, name := range names {
		more[name] = inner
	}
	return more
}

// eachValue applies a rule to each value of a map whose keys are names.
type eachValue struct{ rule }

func (e eachValue) apply(value any) any {
	entries, _ := value.(map[string]any)
	return fields{}.with(e.rule, slices.Collect(maps.Keys(entries))...).apply(value)
}

// text rewrites a string that is not empty.
type text func(string) string

func (t text) apply(value any) any {
	if original, _ := value.(string); original != "" {
		return cmp.Or(t(original), withheld)
	}
	return value
}

// freeText gives the rule of each field of a shape that can hold another program's words.
var freeText = fields{"reason": text(message.Code)}.with(text(message.Keep), "message", "failureReason", "errMessage")

// fieldsOf returns the rule that keeps what a shape decodes.
func fieldsOf(shape reflect.Type) rule {
	switch {
	case shape == reflect.TypeFor[metav1.ObjectMeta]():
		return only("name", "namespace").with(only(annotationHostNetwork, annotationShardsApart), "annotations")
	case shape == reflect.TypeFor[corev1.Container]():
		return containerFields
	case shape == reflect.TypeFor[corev1.PodSpec]():
		return podSpecFields
	case shape == reflect.TypeFor[progress]():
		return only("objectKey", "status", "group", "actionName").with(text(reduceProgress), "message").
			with(fieldsOf(reflect.TypeFor[actionTask]()), "actionTasks")
	case shape.Kind() == reflect.Pointer || shape.Kind() == reflect.Slice:
		return fieldsOf(shape.Elem())
	case shape.Kind() == reflect.Map && fieldsOf(shape.Elem()) != nil:
		return eachValue{fieldsOf(shape.Elem())}
	case shape.Kind() != reflect.Struct || strings.HasPrefix(shape.PkgPath(), "k8s.io/"):
		// What is left of Kubernetes's own types are scheduling rules, claim specs, amounts and times.
		return nil
	}
	kept := fields{}
	for _, field := range reflect.VisibleFields(shape) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); freeText[name] != nil {
			kept[name] = freeText[name]
		} else if name != "" {
			kept[name] = fieldsOf(field.Type)
		}
	}
	return kept
}

// knownProgress returns the part of a progress message that applyTo reads.
func knownProgress(text string) string {
	for prefix := range inPlaceMessages {
		if strings.HasPrefix(text, prefix) {
			return prefix
		}
	}
	return scaleOutMessage.FindString(text)
}
