// Package convert turns Kubernetes objects into facts.
package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/store"
)

// Converter turns objects into facts. It is safe for concurrent use.
type Converter struct {
	// ForDaemon says that nobody will ask why an unrelated pod has no node, so that it can be a bystander too.
	ForDaemon bool

	controllers  labels.Selector
	names, texts interner[string]
	specs        interner[*store.PodSpec]
	owners       interner[*store.Owner]
	statuses     interner[*store.PodStatus]
}

// New returns a Converter that marks the pods which match a selector as KubeBlocks's controllers.
// A nil or empty selector marks none.
func New(controllers labels.Selector) *Converter {
	if controllers == nil || controllers.Empty() {
		controllers = labels.Nothing()
	}
	return &Converter{controllers: controllers}
}

// Convert returns what berth keeps of a typed built-in object or an unstructured one, or nil.
func (c *Converter) Convert(obj runtime.Object) (store.Fact, error) {
	object, isUnstructured := obj.(*unstructured.Unstructured)
	if !isUnstructured {
		return c.fromTyped(obj)
	}
	spec, kept := SpecOf(object.GroupVersionKind().GroupKind())
	if !kept {
		return nil, nil
	}
	fact, err := c.fromUnstructured(conversions[spec.Kind], object)
	if err != nil {
		key := store.Key{Kind: spec.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
		return nil, fmt.Errorf("%q is malformed: %w", key, err)
	}
	return fact, nil
}

// fromTyped goes by the Go type, which has the name of its kind: a decoded object has lost its TypeMeta.
func (c *Converter) fromTyped(obj runtime.Object) (store.Fact, error) {
	pointer := reflect.TypeOf(obj)
	if obj == nil || pointer.Kind() != reflect.Pointer {
		return nil, nil
	}
	if conversion := conversions[store.Kind(pointer.Elem().Name())]; conversion.shape == pointer.Elem() {
		return conversion.fact(c, obj)
	}
	return nil, nil
}

func (c *Converter) fromUnstructured(conversion conversion, object *unstructured.Unstructured) (store.Fact, error) {
	if object.GetName() == "" {
		return nil, errors.New("it has no metadata.name")
	}
	text, err := json.Marshal(object.Object)
	if err != nil {
		return nil, errors.New("it has a key that is not a string, or a number that is not finite")
	}
	decoded := reflect.New(conversion.shape).Interface()
	if err := decode(text, decoded); err != nil {
		return nil, err
	}
	return conversion.fact(c, decoded)
}

// decode words its own errors, because the decoder's can quote a value.
func decode(text []byte, into any) error {
	var err error
	if spoilt := spoilVastExponents(text); spoilt != nil {
		err = kjson.Unmarshal(spoilt, reflect.New(reflect.TypeOf(into).Elem()).Interface())
	}
	if err == nil {
		err = kjson.Unmarshal(text, into)
	}
	if err == nil {
		return nil
	}
	if wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); isWrongType {
		return fmt.Errorf("the field %s holds a value of the wrong type", wrong.Field)
	}
	return errors.New("it has a quantity or a time that cannot be read")
}

// detached copies a value into a blank one by way of JSON. The copy keeps no part of a decoded object alive, and its
// empty maps and slices are those that a replay of the event log would give.
func detached[T any](value, blank T) T {
	text, err := json.Marshal(value)
	utilruntime.Must(err) // facts hold only strings, numbers and booleans
	utilruntime.Must(json.Unmarshal(text, &blank))
	return blank
}

func metaOf(object *metav1.ObjectMeta) store.Meta {
	meta := store.Meta{Namespace: object.Namespace, Name: object.Name, UID: object.UID, Deleting: object.DeletionTimestamp != nil}
	meta.Created = secondsOf(object.CreationTimestamp)
	if value, set := object.Annotations[store.AnnotationIgnore]; set {
		meta.Ignored = value != "false"
	}
	return meta
}

func secondsOf(at metav1.Time) store.Seconds {
	if at.IsZero() {
		return 0
	}
	return store.Seconds(at.Unix())
}

func ownerOf(object *metav1.ObjectMeta) *store.Owner {
	if len(object.OwnerReferences) == 0 {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		owner = &object.OwnerReferences[0]
	}
	return &store.Owner{Kind: store.Kind(owner.Kind), Name: owner.Name, UID: owner.UID}
}

func ledgerOf(object *metav1.ObjectMeta) store.Ledger {
	return store.ParseLedger(object.Annotations[store.AnnotationLedger])
}
