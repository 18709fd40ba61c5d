package lab

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kube"
)

// Objects reads and writes one kind, live, as an administrator.
type Objects[T any] struct {
	lab       *Lab
	client    kube.Client[T]
	namespace string
}

// Of gives access to any kind. namespace is the default one, or "" for a cluster-scoped kind.
func Of[T any](l *Lab, kind kube.Kind[T], namespace string) Objects[T] {
	kind.Resource = l.Line.Served(kind.Resource)
	return Objects[T]{l, kube.Client[T]{Kind: kind, Dynamic: l.Dynamic, Translate: l.Line.Translate}, namespace}
}

// track is Of for a kind that belongs in a dump.
func track[T any](l *Lab, kind kube.Kind[T], namespace string) Objects[T] {
	objects := Of(l, kind, namespace)
	l.kinds = append(l.kinds, objects.client.Kind.Resource)
	return objects
}

// Meta is the metadata of a new object called "name" or "namespace/name".
func Meta(key string) metav1.ObjectMeta {
	namespace, name := split(key, metav1.NamespaceDefault)
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Key names an object for any helper.
func Key(object metav1.Object) string {
	return strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}

func split(key, defaultNamespace string) (namespace, name string) {
	if namespace, name, found := strings.Cut(key, "/"); found {
		return namespace, name
	}
	return defaultNamespace, key
}

// Find is nil if there is no such object.
func (o Objects[T]) Find(key string) *T {
	o.lab.t.Helper()
	namespace, name := split(key, o.namespace)
	object, err := o.client.Get(o.lab.ctx(), namespace, name)
	if apierrors.IsNotFound(err) {
		return nil
	}
	o.lab.must(err)
	return object
}

func (o Objects[T]) Get(key string) *T {
	o.lab.t.Helper()
	object := o.Find(key)
	if object == nil {
		o.lab.t.Fatalf("there is no %s %s", o.client.Kind.Name, key)
	}
	return object
}

// List looks in all namespaces. The label selector may be empty.
func (o Objects[T]) List(selector string) []*T {
	o.lab.t.Helper()
	objects, err := o.client.List(o.lab.ctx(), "", o.lab.Line.selector(selector))
	o.lab.must(err)
	return objects
}

func (o Objects[T]) Create(object *T) *T {
	o.lab.t.Helper()
	created, err := o.client.Create(o.lab.ctx(), object)
	o.lab.must(err)
	return created
}

// Edit patches what change does, and tries again after a conflict.
func (o Objects[T]) Edit(key string, change func(*T), subresource ...string) *T {
	o.lab.t.Helper()
	for {
		edited, err := o.client.Edit(o.lab.ctx(), o.Get(key), change, subresource...)
		if !apierrors.IsConflict(err) {
			o.lab.must(err)
			return edited
		}
	}
}

func (o Objects[T]) Annotate(key, annotation, value string) {
	o.lab.t.Helper()
	o.Edit(key, func(object *T) {
		meta := metav1.ObjectMeta{Annotations: kube.Meta(object).GetAnnotations()}
		metav1.SetMetaDataAnnotation(&meta, annotation, value)
		kube.Meta(object).SetAnnotations(meta.Annotations)
	})
}

// Delete does not wait for the object to go.
func (o Objects[T]) Delete(key string) {
	o.lab.t.Helper()
	o.lab.must(o.client.Delete(o.lab.ctx(), o.Get(key), nil))
}

// Phase is status.phase, or "" if there is no such object.
func (o Objects[T]) Phase(key string) string {
	o.lab.t.Helper()
	return o.phaseOf(o.Find(key))
}

func (o Objects[T]) phaseOf(object *T) string {
	if object == nil {
		return ""
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	o.lab.must(err)
	phase, _, _ := unstructured.NestedString(fields, "status", "phase")
	return phase
}

// Wait returns the object once it exists and meets a condition, described as in "is bound".
func (o Objects[T]) Wait(key, described string, holds func(*T) bool) (object *T) {
	o.lab.t.Helper()
	o.lab.Eventually(fmt.Sprintf("%s %s %s", o.client.Kind.Name, key, described), func() bool {
		object = o.Find(key)
		return object != nil && holds(object)
	})
	return object
}

func (o Objects[T]) WaitPhase(key, phase string) *T {
	o.lab.t.Helper()
	return o.Wait(key, "is "+phase, func(object *T) bool { return o.phaseOf(object) == phase })
}

func (o Objects[T]) WaitGone(key string) {
	o.lab.t.Helper()
	o.lab.Eventually(fmt.Sprintf("%s %s is gone", o.client.Kind.Name, key), func() bool { return o.Find(key) == nil })
}

// WaitAny returns an object that matches a label selector and meets a condition.
func (o Objects[T]) WaitAny(selector, described string, holds func(*T) bool) (object *T) {
	o.lab.t.Helper()
	o.lab.Eventually(fmt.Sprintf("a %s with %s %s", o.client.Kind.Name, selector, described), func() bool {
		objects := o.List(selector)
		if i := slices.IndexFunc(objects, holds); i >= 0 {
			object = objects[i]
		}
		return object != nil
	})
	return object
}

// Apply creates the objects of a YAML stream as they are written. Namespaced ones must name their namespace.
func (l *Lab) Apply(manifest string) {
	l.t.Helper()
	objects, err := controlplane.Decode([]byte(manifest))
	l.must(err)
	for _, object := range objects {
		l.create(object)
	}
}

func (l *Lab) create(object *unstructured.Unstructured) {
	l.t.Helper()
	_, err := l.Dynamic.Resource(l.resourceOf(object.GroupVersionKind())).Namespace(object.GetNamespace()).
		Create(l.ctx(), object, metav1.CreateOptions{})
	l.must(err)
}

func (l *Lab) resourceOf(kind schema.GroupVersionKind) (resource schema.GroupVersionResource) {
	l.t.Helper()
	// Discovery lags a little behind a new CRD.
	l.Eventually(kind.String()+" is served", func() bool {
		list, err := l.Client.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
		if err != nil {
			return false
		}
		i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool {
			return r.Kind == kind.Kind && !strings.Contains(r.Name, "/")
		})
		if i >= 0 {
			resource = kind.GroupVersion().WithResource(list.APIResources[i].Name)
		}
		return i >= 0
	})
	return resource
}
