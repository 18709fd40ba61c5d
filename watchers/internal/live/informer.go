package live

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/store"
)

// libraryVerbosity turns client-go's own remarks on a watch into debug messages.
const libraryVerbosity = 4

// malformed holds the place of an object that has no fact.
type malformed struct {
	store.Meta
	kind   store.Kind
	reason string
}

func (m *malformed) Kind() store.Kind { return m.kind }

// informer is a shared informer on one resource that emits facts.
type informer struct {
	*Watchers
	kind   store.Kind
	from   endpoint
	fields string
	emit   func(store.Change)
	shared cache.SharedIndexInformer
	// failing is whether a failure has been logged since the last watch that began.
	failing atomic.Bool
	// refused, if set, takes the server's refusals, which are then no failures.
	refused func()
}

func (w *Watchers) newInformer(kind store.Kind, from endpoint, fieldSelector string, emit func(store.Change)) *informer {
	i := &informer{Watchers: w, kind: kind, from: from, fields: fieldSelector, emit: emit}
	i.shared = cache.NewSharedIndexInformerWithOptions(
		&cache.ListWatch{ListWithContextFunc: i.list, WatchFuncWithContext: i.watch},
		nil, cache.SharedIndexInformerOptions{ObjectDescription: string(kind)})
	// These fail only on an informer that has started.
	utilruntime.Must(i.shared.SetTransform(func(obj any) (any, error) { return i.trim(obj) }))
	utilruntime.Must(i.shared.SetWatchErrorHandlerWithContext(func(ctx context.Context, _ *cache.Reflector, err error) { i.failed(ctx, err) }))
	return i
}

// run blocks until ctx has ended and the last change has been emitted. It calls synced once the initial list has been.
func (i *informer) run(ctx context.Context, synced func()) {
	logger := logr.FromSlogHandler(i.logger.Handler()).V(libraryVerbosity)
	handler, err := i.shared.AddEventHandlerWithOptions(i, cache.HandlerOptions{Logger: &logger})
	utilruntime.Must(err) // it fails only on an informer that has stopped
	var group sync.WaitGroup
	group.Go(func() { i.shared.RunWithContext(logr.NewContext(ctx, logger)) })
	select {
	case <-handler.HasSyncedChecker().Done():
		synced()
	case <-ctx.Done():
	}
	group.Wait()
}

// list trims page by page. The informer's own pager would hold every whole object until the last page.
func (i *informer) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	list := new(metainternal.List)
	version, err := i.clients.eachItem(ctx, i.from, metav1.ListOptions{FieldSelector: i.fields}, func(obj runtime.Object) error {
		trimmed, err := i.trim(obj)
		list.Items = append(list.Items, trimmed)
		return err
	})
	if err != nil {
		return nil, err
	}
	list.ResourceVersion = version
	return list, nil
}

func (i *informer) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.FieldSelector = i.fields
	stream, err := i.from.watch(ctx, options)
	switch {
	case err == nil:
		if i.failing.Swap(false) {
			i.logger.Info("watching again", "kind", i.kind)
		}
	case utilnet.IsConnectionRefused(err):
		// The informer retries this one without telling its error handler.
		i.failed(ctx, err)
	}
	return stream, err
}

func (i *informer) failed(ctx context.Context, err error) {
	if ctx.Err() != nil || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return
	}
	if i.refused != nil && apierrors.IsForbidden(err) {
		i.refused()
		return
	}
	if i.onWatchError != nil {
		i.onWatchError(i.kind)
	}
	if !i.failing.Swap(true) {
		i.logger.Warn("cannot watch; retrying", "kind", i.kind, "error", err.Error())
	}
}

// trim is idempotent. Where nothing kept has changed it reuses the cached fact, so that a relist builds no second
// copy of the cluster, and the cache and the store go on sharing one.
func (i *informer) trim(obj any) (*entry, error) {
	if trimmed, done := obj.(*entry); done {
		return trimmed, nil
	}
	object, err := meta.Accessor(obj)
	if err != nil {
		return nil, err
	}
	cached, found := i.cached(object.GetNamespace(), object.GetName())
	if found {
		i.converter.Recall(cached.fact())
	}
	trimmed := newEntry(i.factOf(obj.(runtime.Object), object), object.GetResourceVersion())
	if found && reflect.DeepEqual(cached.fact(), trimmed.fact()) {
		if cached.version == trimmed.version {
			return cached, nil
		}
		trimmed.share(cached.fact())
	}
	return trimmed, nil
}

func (i *informer) factOf(obj runtime.Object, object metav1.Object) store.Fact {
	if crd, isDefinition := obj.(*definitionObject); isDefinition {
		return crd.fact()
	}
	fact, err := i.converter.Convert(obj)
	if fact != nil {
		return fact
	}
	reason := "it is of another kind"
	if err != nil {
		reason = err.Error()
	}
	identity := store.Meta{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	return &malformed{Meta: identity, kind: i.kind, reason: reason}
}

func (i *informer) cached(namespace, name string) (*entry, bool) {
	item, _, _ := i.shared.GetStore().GetByKey(cache.NewObjectName(namespace, name).String()) // a lookup in memory cannot fail
	cached, found := item.(*entry)
	return cached, found
}

// OnAdd implements cache.ResourceEventHandler.
func (i *informer) OnAdd(obj any, _ bool) { i.put(obj.(*entry).fact()) }

// OnUpdate implements cache.ResourceEventHandler. An object that was deleted and made again can arrive as one update;
// it is emitted as the two changes that it was.
func (i *informer) OnUpdate(oldObj, newObj any) {
	before, after := oldObj.(*entry).fact(), newObj.(*entry).fact()
	if reflect.DeepEqual(before, after) {
		// In a burst, the earlier version was not yet cached when trim looked for it.
		newObj.(*entry).share(before)
		return
	}
	if before.Metadata().UID != after.Metadata().UID {
		i.emit(store.Change{Key: store.KeyOf(before)})
	}
	i.put(after)
}

// OnDelete implements cache.ResourceEventHandler. It relies on the key, since a tombstone may hold no object.
func (i *informer) OnDelete(obj any) {
	if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
		i.emit(store.Change{Key: store.Key{Kind: i.kind, Namespace: name.Namespace, Name: name.Name}})
	}
}

func (i *informer) put(fact store.Fact) {
	if bad, isMalformed := fact.(*malformed); isMalformed {
		i.logger.Warn("ignoring an object", "kind", i.kind, "error", bad.reason)
		i.emit(store.Change{Key: store.KeyOf(bad)})
		return
	}
	i.emit(store.Put(fact))
}
