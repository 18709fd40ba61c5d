package live

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

// concurrentLists bounds the load of reading everything on the server.
const concurrentLists = 4

// ReadAll lists every kept kind once. A kind that it may not list is in unread, with the server's refusal; an optional
// kind never is. The refusal of a list that was allowed before is an error. A malformed object is logged and left out, as by Run.
func (w *Watchers) ReadAll(ctx context.Context) (facts []store.Fact, unread map[store.Kind]error, err error) {
	r := &reading{Watchers: w}
	if err := r.readAll(ctx); err != nil {
		return nil, nil, err
	}
	return r.facts(), r.unread, nil
}

// ReadAllowed is ReadAll for someone whose rights may end at one namespace: a kind that is in unread has been listed there,
// if that is allowed. It fails if it can list no pods, since it would then seem that nothing is blocked.
func (w *Watchers) ReadAllowed(ctx context.Context, namespace string) (facts []store.Fact, unread map[store.Kind]error, err error) {
	r := &reading{Watchers: w, namespace: namespace, needsPods: true}
	if err := r.readAll(ctx); err != nil {
		return nil, nil, err
	}
	return r.facts(), r.unread, nil
}

// ReadForDump returns the objects of which ReadAllowed returns the facts, each as convert.Reduce leaves it.
func ReadForDump(ctx context.Context, w *Watchers, namespace string) (objects [][]byte, unread map[store.Kind]error, err error) {
	r := &reading{Watchers: w, namespace: namespace, needsPods: true, forDump: true}
	if err := r.readAll(ctx); err != nil {
		return nil, nil, err
	}
	for _, object := range r.objects {
		objects = append(objects, object.reduced)
	}
	return objects, r.unread, nil
}

// reading is one pass over every kind.
type reading struct {
	*Watchers
	namespace          string
	needsPods, forDump bool

	objects []readObject
	unread  map[store.Kind]error
}

type readObject struct {
	fact store.Fact
	// reduced is set only for a dump.
	reduced []byte
}

func (r *reading) facts() []store.Fact {
	facts := make([]store.Fact, len(r.objects))
	for i, object := range r.objects {
		facts[i] = object.fact
	}
	return facts
}

func (r *reading) readAll(ctx context.Context) error {
	served, err := r.discover(ctx)
	if err != nil {
		return err
	}
	lists, refusals := make([][]readObject, len(keptKinds)), make([]error, len(keptKinds))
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
			refusals[i], err = r.readKind(listing, kept, resource, "", func(object readObject) { lists[i] = append(lists[i], object) })
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, refusal := range refusals {
		if refusal != nil && !keptKinds[i].Optional {
			if r.unread == nil {
				r.unread = map[store.Kind]error{}
			}
			r.unread[keptKinds[i].Kind] = refusal
		}
	}
	r.objects = slices.Concat(lists...)
	r.readEvents(ctx)
	return ctx.Err()
}

// readKind lists a kind in all namespaces or, if that is refused, in the reader's own.
func (r *reading) readKind(ctx context.Context, kept store.KindSpec, resource schema.GroupVersionResource, fieldSelector string,
	take func(readObject),
) (refusal, err error) {
	listIn := func(namespace string) error {
		options := metav1.ListOptions{FieldSelector: fieldSelector}
		_, err := r.clients.eachItem(ctx, r.clients.at(resource, namespace), options, func(obj runtime.Object) error {
			return r.visit(obj, resource.GroupVersion().WithKind(string(kept.Kind)), take)
		})
		if r.noteAllowed(store.Key{Kind: kept.Kind, Namespace: namespace}, err == nil) && apierrors.IsForbidden(err) {
			// A server that is starting refuses until it has loaded its roles. The objects must not seem to have gone.
			return fmt.Errorf("list %s, which was allowed before: %s", resource.GroupResource(), err.Error())
		}
		if err != nil {
			return fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
		return nil
	}
	if err = listIn(""); !apierrors.IsForbidden(err) {
		return nil, err
	}
	refusal = err
	if kept.Namespaced && r.namespace != "" {
		err = listIn(r.namespace)
	}
	if apierrors.IsForbidden(err) && (kept.Kind != store.KindPod || !r.needsPods) {
		err = nil
	}
	return refusal, err
}

// noteAllowed reports whether a list has ever been allowed.
func (w *Watchers) noteAllowed(list store.Key, allowedNow bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.allowed[list] = w.allowed[list] || allowedNow
	return w.allowed[list]
}

func (r *reading) visit(obj runtime.Object, kind schema.GroupVersionKind, take func(readObject)) error {
	fact, err := r.converter.Convert(obj)
	if err != nil {
		r.logger.Warn("ignoring an object", "kind", kind.Kind, "error", err.Error())
	}
	if fact == nil {
		return nil
	}
	object := readObject{fact: fact}
	if r.forDump {
		if object.reduced, err = convert.Reduce(obj, kind); err != nil {
			return err
		}
	}
	take(object)
	return nil
}

// readEvents adds the Events that Run would keep beside the objects, as far as it can list them.
func (r *reading) readEvents(ctx context.Context) {
	facts := make(map[store.Key]store.Fact, len(r.objects))
	for _, object := range r.objects {
		facts[store.KeyOf(object.fact)] = object.fact
	}
	set, kept := newEventSet(func(key store.Key) store.Fact { return facts[key] }), map[store.Key]readObject{}
	spec := store.KindEvent.Spec()
	_, err := r.readKind(ctx, spec, candidates(spec)[0], onlyWarnings, func(object readObject) {
		for _, change := range set.put(object.fact.(*store.Event)) {
			if change.Fact == nil {
				delete(kept, change.Key)
			} else {
				kept[change.Key] = object
			}
		}
	})
	if err != nil && ctx.Err() == nil {
		r.logger.Warn("going on without some Events", "error", err.Error())
	}
	for _, event := range set.ranked() {
		r.objects = append(r.objects, kept[store.KeyOf(event)])
	}
}
