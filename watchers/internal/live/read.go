package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// concurrentLists bounds the load of ReadAll on the server.
const concurrentLists = 4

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
	return w.listFacts(ctx, resource, namespace, options, func(err error) error { return err })
}

// ReadAll lists every kept kind once. A kind that it may not list is in unread, with the server's refusal; Events, which
// are optional, never are.
// A malformed object is logged and left out, as by Run.
func (w *Watchers) ReadAll(ctx context.Context) (facts []store.Fact, unread map[store.Kind]error, err error) {
	served, err := w.discover(ctx)
	if err != nil {
		return nil, nil, err
	}
	lists, refusals := make([][]store.Fact, len(keptKinds)), make([]error, len(keptKinds))
	group, listing := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for i, kept := range keptKinds {
		resource := served[kept.Kind]
		if !kept.Custom {
			resource = candidates(kept)[0]
		}
		if resource.Empty() || kept.Kind == store.KindEvent {
			continue
		}
		group.Go(func() (err error) {
			lists[i], err = w.listFacts(listing, resource, "", metav1.ListOptions{}, func(err error) error {
				w.logger.Warn("ignoring an object", "kind", kept.Kind, "error", err.Error())
				return nil
			})
			if apierrors.IsForbidden(err) {
				refusals[i], err = err, nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, refusal := range refusals {
		if refusal != nil {
			if unread == nil {
				unread = map[store.Kind]error{}
			}
			unread[keptKinds[i].Kind] = refusal
		}
	}
	facts = slices.Concat(lists...)
	return append(facts, w.readEvents(ctx, facts)...), unread, nil
}

// readEvents returns the Events that Run would keep beside some facts, or none if it cannot list them.
func (w *Watchers) readEvents(ctx context.Context, facts []store.Fact) []store.Fact {
	byKey := make(map[store.Key]store.Fact, len(facts))
	for _, f := range facts {
		byKey[store.KeyOf(f)] = f
	}
	set := newEventSet(func(key store.Key) store.Fact { return byKey[key] })
	resource, _ := w.Resource(store.KindEvent)
	if _, err := w.listEvents(ctx, w.clients.at(resource, ""), set); err != nil && !apierrors.IsForbidden(err) {
		w.logger.Warn("going on without Events", "error", err.Error())
	}
	var events []store.Fact
	for _, event := range set.ranked() {
		events = append(events, event)
	}
	return events
}

func (w *Watchers) listFacts(ctx context.Context, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions,
	onMalformed func(error) error,
) ([]store.Fact, error) {
	var facts []store.Fact
	_, err := w.clients.eachItem(ctx, w.clients.at(resource, namespace), options, func(obj runtime.Object) error {
		fact, err := w.converter.Convert(obj)
		if err != nil {
			return onMalformed(err)
		}
		if fact != nil {
			facts = append(facts, fact)
		}
		return nil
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
