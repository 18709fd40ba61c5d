// Package kube gives built-in and custom objects one small typed client, and a cached view to write controllers on.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Kind ties a resource to its Go type, which must embed metav1.ObjectMeta.
type Kind[T any] struct {
	Name     string
	Resource schema.GroupVersionResource
}

// NewKind describes a resource.
func NewKind[T any](version schema.GroupVersion, name, resource string) Kind[T] {
	return Kind[T]{Name: name, Resource: version.WithResource(resource)}
}

var (
	Namespaces     = NewKind[corev1.Namespace](corev1.SchemeGroupVersion, "Namespace", "namespaces")
	Nodes          = NewKind[corev1.Node](corev1.SchemeGroupVersion, "Node", "nodes")
	Pods           = NewKind[corev1.Pod](corev1.SchemeGroupVersion, "Pod", "pods")
	Claims         = NewKind[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, "PersistentVolumeClaim", "persistentvolumeclaims")
	Volumes        = NewKind[corev1.PersistentVolume](corev1.SchemeGroupVersion, "PersistentVolume", "persistentvolumes")
	Events         = NewKind[corev1.Event](corev1.SchemeGroupVersion, "Event", "events")
	Jobs           = NewKind[batchv1.Job](batchv1.SchemeGroupVersion, "Job", "jobs")
	StorageClasses = NewKind[storagev1.StorageClass](storagev1.SchemeGroupVersion, "StorageClass", "storageclasses")
)

// Owner is a controller reference to an object of this kind.
func (k Kind[T]) Owner(object *T) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(Meta(object), k.Resource.GroupVersion().WithKind(k.Name))}
}

// Meta is an object's metadata.
func Meta[T any](object *T) metav1.Object { return any(object).(metav1.Object) }

// Clone copies an object deeply.
func Clone[T any](object *T) *T {
	if builtIn, ok := any(object).(interface{ DeepCopy() *T }); ok {
		return builtIn.DeepCopy()
	}
	clone := new(T)
	data, err := json.Marshal(object)
	if err := errors.Join(err, json.Unmarshal(data, clone)); err != nil {
		panic(err) // API types always survive JSON.
	}
	return clone
}

// Client reads and writes one kind, live.
type Client[T any] struct {
	Kind    Kind[T]
	Dynamic dynamic.Interface
	// Translate, if set, adapts a new object to the API version that is served.
	Translate func(*unstructured.Unstructured)
}

func (c Client[T]) in(namespace string) dynamic.ResourceInterface {
	return c.Dynamic.Resource(c.Kind.Resource).Namespace(namespace)
}

func typed[T any](raw *unstructured.Unstructured, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	object := new(T)
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, object)
}

func (c Client[T]) Get(ctx context.Context, namespace, name string) (*T, error) {
	return typed[T](c.in(namespace).Get(ctx, name, metav1.GetOptions{}))
}

// List reads the objects that match a label selector, in one namespace or ("") in all.
func (c Client[T]) List(ctx context.Context, namespace, selector string) ([]*T, error) {
	list, err := c.in(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	objects := make([]*T, len(list.Items))
	for i := range list.Items {
		if objects[i], err = typed[T](&list.Items[i], nil); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (c Client[T]) Create(ctx context.Context, object *T) (*T, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	raw := &unstructured.Unstructured{Object: fields}
	raw.SetGroupVersionKind(c.Kind.Resource.GroupVersion().WithKind(c.Kind.Name))
	if c.Translate != nil {
		c.Translate(raw)
	}
	return typed[T](c.in(raw.GetNamespace()).Create(ctx, raw, metav1.CreateOptions{}))
}

// Edit sends what change does to a copy of object as a merge patch, so fields that T
// lacks survive. It conflicts if object is out of date, and sends nothing if nothing changed.
func (c Client[T]) Edit(ctx context.Context, object *T, change func(*T), subresource ...string) (*T, error) {
	edited := Clone(object)
	change(edited)
	// Most passes of a controller change nothing, and to make the patch costs more than all else that they do.
	if reflect.DeepEqual(object, edited) {
		return object, nil
	}
	original := Clone(object)
	Meta(original).SetResourceVersion("") // Makes the patch carry it.
	before, beforeErr := json.Marshal(original)
	after, afterErr := json.Marshal(edited)
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, err
	}
	meta := Meta(object)
	if string(patch) == `{"metadata":{"resourceVersion":"`+meta.GetResourceVersion()+`"}}` {
		return object, nil
	}
	return typed[T](c.in(meta.GetNamespace()).Patch(ctx, meta.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, subresource...))
}

// Delete deletes this very object, and its dependents in the background. A nil grace is the object's own.
func (c Client[T]) Delete(ctx context.Context, object *T, graceSeconds *int64) error {
	meta := Meta(object)
	return c.in(meta.GetNamespace()).Delete(ctx, meta.GetName(), metav1.DeleteOptions{
		Preconditions:      metav1.NewUIDPreconditions(string(meta.GetUID())),
		PropagationPolicy:  new(metav1.DeletePropagationBackground),
		GracePeriodSeconds: graceSeconds,
	})
}
