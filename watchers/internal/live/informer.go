package live

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/berth/berth/store"
)

const (
	// libraryVerbosity turns client-go's own remarks on a watch into debug messages.
	libraryVerbosity = 4
	// pauseAfterRefusedKind paces the tries for an optional kind, which hold nothing up.
	pauseAfterRefusedKind = 30 * time.Second
)

// malformed holds the place of an object that has no fact.
type malformed struct {
	store.Meta
	kind   store.Kind
	reason string
}

func (m *malformed) Kind() store.Kind { return m.kind }

// informer follows one resource and emits facts. It is the store of a bare reflector: a shared informer queues its
// changes, and cannot say when a second list has been delivered.
type informer struct {
	*Watchers
	kind   store.Kind
	from   endpoint
	fields string
	emit   func(store.Change)
	held   held
	// listed is called after each list has been emitted.
	listed func()
	// failing is whether a failure has been logged since the last watch that began.
	failing bool
	// refused, if set, takes the server's refusals, which are then no failures.
	refused func()
}

func (w *Watchers) newInformer(kind store.Kind, from endpoint, fieldSelector string, emit func(store.Change)) *informer {
	return &informer{Watchers: w, kind: kind, from: from, fields: fieldSelector, emit: emit, held: newHeld()}
}

// run blocks until ctx has ended and the last change has been emitted. It calls synced once the initial list has been.
// From the end of a watch that cannot be resumed until the next list has been emitted, the Watchers are not synced.
func (i *informer) run(ctx context.Context, synced func()) {
	i.listed = sync.OnceFunc(synced)
	defer i.setLapsed(i, false)
	logger := logr.FromSlogHandler(i.logger.Handler()).V(libraryVerbosity)
	// The slowest kind holds up every decision, so the pauses stay shorter than client-go's.
	pauses := wait.Backoff{Duration: 800 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 4, Cap: 6 * time.Second}
	reflector := cache.NewReflectorWithOptions(&cache.ListWatch{ListWithContextFunc: i.list, WatchFuncWithContext: i.watch}, nil, i,
		cache.ReflectorOptions{Name: string(i.kind), TypeDescription: string(i.kind), Logger: &logger, Backoff: &pauses})
	nextPause := pauses.DelayWithReset(clock.RealClock{}, 2*time.Minute)
	for ctx.Err() == nil {
		err, pause := reflector.ListAndWatchWithContext(logr.NewContext(ctx, logger)), nextPause()
		doneWithout := i.refused != nil && apierrors.IsForbidden(err)
		i.setLapsed(i, !doneWithout)
		if doneWithout {
			i.refused()
			pause = pauseAfterRefusedKind
		} else {
			i.failed(ctx, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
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
	resuming := options.SendInitialEvents == nil
	if utilnet.IsConnectionRefused(err) || resuming && apierrors.IsTooManyRequests(err) {
		// The reflector would retry these in silence, and nothing would show when the watch had caught up.
		return nil, errors.New(err.Error())
	}
	if err == nil && i.failing {
		i.failing = false
		i.logger.Info("watching again", "kind", i.kind)
	}
	return stream, err
}

func (i *informer) failed(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
		return
	}
	if i.onWatchError != nil {
		i.onWatchError(i.kind)
	}
	if !i.failing {
		i.logger.Warn("cannot watch; retrying", "kind", i.kind, "error", err.Error())
	}
	i.failing = true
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
	cached := i.held.get(object.GetNamespace(), object.GetName())
	i.converter.Recall(cached)
	trimmed := &entry{i.factOf(obj.(runtime.Object), object), object.GetResourceVersion()}
	if reflect.DeepEqual(cached, trimmed.fact) {
		trimmed.fact = cached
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
