package live

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// Get reads one object from the server. The fact is nil if the object is absent or its kind is not served.
// A malformed object is an error: a proof must not take it for an absent one.
func (w *Watchers) Get(ctx context.Context, key store.Key) (fact store.Fact, resourceVersion string, err error) {
	resource, err := w.resolve(ctx, key.Kind)
	if err != nil || resource.Empty() {
		return nil, "", err
	}
	ctx, cancel := w.clients.bounded(ctx)
	defer cancel()
	obj, err := w.clients.at(resource, key.Namespace).get(ctx, key.Name)
	if isAbsent(err, key.Name) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", fmt.Errorf("read %s: %w", key, err)
	}
	object, err := meta.Accessor(obj)
	if err != nil {
		return nil, "", fmt.Errorf("read %s: %w", key, err)
	}
	if fact, err = w.converter.Convert(obj); err != nil {
		return nil, "", err
	}
	return fact, object.GetResourceVersion(), nil
}

// isAbsent tells the server's word that an object does not exist from the bare 404 of a version that has just
// stopped being served, or of a proxy. Those say nothing about the object.
func isAbsent(err error, name string) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.Status().Details != nil && status.Status().Details.Name == name
}

// List reads the present objects of a kind from the server, in one namespace or in all for "". Only the selectors
// of the options count. A kind that is not served has no objects; a malformed object is an error, as for Get.
func (w *Watchers) List(ctx context.Context, kind store.Kind, namespace string, options metav1.ListOptions) ([]store.Fact, error) {
	resource, err := w.resolve(ctx, kind)
	if err != nil || resource.Empty() {
		return nil, err
	}
	var facts []store.Fact
	_, err = w.clients.eachItem(ctx, w.clients.at(resource, namespace), options, func(obj runtime.Object) error {
		fact, err := w.converter.Convert(obj)
		if fact != nil {
			facts = append(facts, fact)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", resource.GroupResource(), err)
	}
	return facts, nil
}

// resolve returns the resource that serves a kind, or the zero resource. Before it says that there is none it asks
// the server, so that a live read is live in that too.
func (w *Watchers) resolve(ctx context.Context, kind store.Kind) (schema.GroupVersionResource, error) {
	if resource, known := w.Resource(kind); known {
		return resource, nil
	}
	if kind.Spec().Resource == "" {
		return schema.GroupVersionResource{}, fmt.Errorf("berth keeps no objects of the kind %q", kind)
	}
	served, err := w.discover(ctx)
	return served[kind], err
}
