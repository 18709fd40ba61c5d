package live

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/store"
)

const (
	onlyWarnings = "type=" + corev1.EventTypeWarning
	// eventPatience is how long a slow list of Events may hold up the start. berth can work without them.
	eventPatience = 10 * time.Second
	// A list of Events is dear, and a role changes seldom.
	pauseAfterFailure = 10 * time.Second
	pauseAfterRefusal = 2 * time.Minute
)

// eventWatch follows Warning Events. An informer would cache every one, so this is a bare reflector over an eventSet.
type eventWatch struct {
	*Watchers
	from endpoint
	emit func(store.Change)
	set  *eventSet
	// tried is called after each attempt to list.
	tried            func()
	refused, failing bool
}

// watchEvents blocks until ctx has ended.
func (w *Watchers) watchEvents(ctx context.Context, find func(store.Key) store.Fact, emit func(store.Change)) {
	resource, _ := w.Resource(store.KindEvent)
	e := &eventWatch{Watchers: w, from: w.clients.at(resource, ""), emit: emit, set: newEventSet(find)}
	e.tried = func() { w.setSynced(store.KindEvent, true) }
	defer time.AfterFunc(eventPatience, e.tried).Stop()

	logger := logr.FromSlogHandler(w.logger.Handler()).V(libraryVerbosity)
	source := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: e.list, WatchFuncWithContext: e.watch}, e)
	reflector := cache.NewReflectorWithOptions(source, &corev1.Event{}, e, cache.ReflectorOptions{Logger: &logger})
	for ctx.Err() == nil {
		pause := e.ended(ctx, reflector.ListAndWatchWithContext(logr.NewContext(ctx, logger)))
		e.tried()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// ended reports why a watch ended, and returns how long to pause before the next.
func (e *eventWatch) ended(ctx context.Context, err error) time.Duration {
	switch {
	case err == nil || ctx.Err() != nil || apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
	case apierrors.IsForbidden(err):
		if !e.refused {
			e.logger.Warn("may not list and watch Events; berth works without them, but explains some stalls less exactly")
		}
		e.refused = true
		return pauseAfterRefusal
	default:
		if e.onWatchError != nil {
			e.onWatchError(store.KindEvent)
		}
		if !e.failing {
			e.logger.Warn("cannot watch; retrying", "kind", store.KindEvent, "error", err.Error())
		}
		e.failing = true
	}
	return pauseAfterFailure
}

// IsWatchListSemanticsUnSupported keeps the reflector from streaming the list, all of which it would hold at once.
func (e *eventWatch) IsWatchListSemanticsUnSupported() bool { return true }

// list delivers the Events itself, and gives the reflector only the version to watch from.
func (e *eventWatch) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	listed := newEventSet(e.set.find)
	version, err := e.clients.eachItem(ctx, e.from, metav1.ListOptions{FieldSelector: onlyWarnings}, func(obj runtime.Object) error {
		fact, err := e.converter.Convert(obj)
		if event, explains := fact.(*store.Event); explains {
			listed.put(event)
		}
		return err
	})
	// Once the right has been withdrawn, what is held would never expire.
	if err == nil || apierrors.IsForbidden(err) {
		e.apply(e.set.replace(listed))
	}
	if err != nil {
		return nil, err
	}
	e.tried()
	return &corev1.EventList{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
}

func (e *eventWatch) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.FieldSelector = onlyWarnings
	stream, err := e.from.watch(ctx, options)
	if err == nil && (e.refused || e.failing) {
		e.refused, e.failing = false, false
		e.logger.Info("watching again", "kind", store.KindEvent)
	}
	return stream, err
}

func (e *eventWatch) apply(changes []store.Change) {
	for _, change := range changes {
		e.emit(change)
	}
}

// Add implements cache.ReflectorStore, as do the methods below.
func (e *eventWatch) Add(obj any) error {
	fact, err := e.converter.Convert(obj.(*corev1.Event))
	event, explains := fact.(*store.Event)
	if err != nil || !explains {
		return e.Delete(obj)
	}
	e.apply(e.set.put(event))
	return nil
}

func (e *eventWatch) Update(obj any) error { return e.Add(obj) }

func (e *eventWatch) Delete(obj any) error {
	event := obj.(*corev1.Event)
	e.apply(e.set.remove(store.Key{Kind: store.KindEvent, Namespace: event.Namespace, Name: event.Name}))
	return nil
}

func (e *eventWatch) Replace([]any, string) error { return nil }
func (e *eventWatch) Resync() error               { return nil }
