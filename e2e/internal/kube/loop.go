package kube

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const (
	// passGap gathers a burst of changes into one pass.
	passGap    = 10 * time.Millisecond
	retryDelay = 100 * time.Millisecond
)

// Loop calls one function, on one goroutine, whenever any of its tables changes.
type Loop struct {
	ctx     context.Context
	cancel  context.CancelFunc
	config  *rest.Config
	log     *slog.Logger
	wake    chan struct{}
	synced  []cache.InformerSynced
	running sync.WaitGroup
}

// NewLoop makes a loop that lives until Stop.
func NewLoop(config *rest.Config, log *slog.Logger) *Loop {
	ctx, cancel := context.WithCancel(context.Background())
	return &Loop{ctx: ctx, cancel: cancel, config: config, log: log, wake: make(chan struct{}, 1)}
}

// Start calls pass from the moment that every table is filled.
func (l *Loop) Start(pass func()) {
	l.running.Go(func() {
		if !cache.WaitForCacheSync(l.ctx.Done(), l.synced...) {
			return
		}
		for {
			pass()
			time.Sleep(passGap)
			select {
			case <-l.wake:
			case <-l.ctx.Done():
				return
			}
		}
	})
}

// Stop returns once the loop is idle for good.
func (l *Loop) Stop() {
	l.cancel()
	l.running.Wait()
}

// Wake asks for another pass.
func (l *Loop) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Elapsed reports whether a period since start is over. If not, a pass follows when it is.
func (l *Loop) Elapsed(start time.Time, period time.Duration) bool {
	left := period - time.Since(start)
	if left > 0 {
		time.AfterFunc(left, l.Wake)
	}
	return left <= 0
}

// Table is a cached view of one kind. Its objects must not be changed. A write returns
// once the cache shows it; a failed write is logged, reports false and brings another pass.
type Table[T any] struct {
	loop   *Loop
	client Client[T]
	store  cache.Store
	seen   atomic.Int64
}

// Watch adds a table to a loop that has not started.
func Watch[T any](l *Loop, kind Kind[T]) *Table[T] {
	informer := kind.informer(l.config)
	t := &Table[T]{loop: l, client: Client[T]{Kind: kind, Dynamic: dynamic.NewForConfigOrDie(l.config)}, store: informer.GetStore()}
	// Both calls fail only on an informer that has started.
	_ = informer.SetTransform(t.convert)
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    t.changed,
		UpdateFunc: func(_, object any) { t.changed(object) },
		DeleteFunc: t.changed,
	})
	l.synced = append(l.synced, handler.HasSynced)
	go informer.RunWithContext(l.ctx)
	return t
}

func (t *Table[T]) convert(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	raw, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil
	}
	converted, err := typed[T](raw, nil)
	if err != nil {
		t.loop.log.Warn("partly unreadable", "kind", t.client.Kind.Name, "name", raw.GetName(), "error", err)
	}
	return converted, nil
}

func (t *Table[T]) changed(object any) {
	if meta, ok := object.(metav1.Object); ok {
		t.seen.Store(max(t.seen.Load(), revision(meta)))
	}
	t.loop.Wake()
}

func revision(meta metav1.Object) int64 {
	n, _ := strconv.ParseInt(meta.GetResourceVersion(), 10, 64)
	return n
}

// Get is nil if there is no such object.
func (t *Table[T]) Get(namespace, name string) *T {
	item, _, _ := t.store.GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(*T)
	return object
}

// Where lists the objects that match, by name.
func (t *Table[T]) Where(match func(*T) bool) []*T {
	var objects []*T
	for _, item := range t.store.List() {
		if object := item.(*T); match(object) {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, func(a, b *T) int { return cmp.Compare(Meta(a).GetName(), Meta(b).GetName()) })
	return objects
}

// All lists every object, by name.
func (t *Table[T]) All() []*T { return t.Where(func(*T) bool { return true }) }

// OwnedBy lists the objects that owner controls.
func (t *Table[T]) OwnedBy(owner metav1.Object) []*T {
	return t.Where(func(object *T) bool { return metav1.IsControlledBy(Meta(object), owner) })
}

// Ensure returns the object of that name, which it creates if need be; nil if that failed.
func (t *Table[T]) Ensure(object *T) *T {
	if existing := t.Get(Meta(object).GetNamespace(), Meta(object).GetName()); existing != nil {
		return existing
	}
	created, _ := t.Create(object) // It has logged the error.
	return created
}

// Create is for a caller that cares why an object was refused.
func (t *Table[T]) Create(object *T) (*T, error) {
	created, err := t.client.Create(t.loop.ctx, object)
	if !t.settle("create", object, created, err) {
		return nil, err
	}
	return created, nil
}

// Edit patches an object, unless it has changed since it was read.
func (t *Table[T]) Edit(object *T, change func(*T)) bool {
	edited, err := t.client.Edit(t.loop.ctx, object, change)
	return t.settle("edit", object, edited, err)
}

// EditStatus is Edit for the status subresource.
func (t *Table[T]) EditStatus(object *T, change func(*T)) bool {
	edited, err := t.client.Edit(t.loop.ctx, object, change, "status")
	return t.settle("edit status", object, edited, err)
}

// Delete starts an object's deletion.
func (t *Table[T]) Delete(object *T) bool {
	return Meta(object).GetDeletionTimestamp() != nil || t.delete(object, nil)
}

// DeleteNow deletes with no grace period.
func (t *Table[T]) DeleteNow(object *T) bool { return t.delete(object, new(int64(0))) }

// Purge strips the finalizers of an object that is being deleted, and waits until it is gone.
func (t *Table[T]) Purge(object *T) {
	if t.Edit(object, func(o *T) { Meta(o).SetFinalizers(nil) }) {
		t.await(func() bool { return t.current(object) == nil })
	}
}

// current is the cached state of this very object, or nil.
func (t *Table[T]) current(object *T) *T {
	meta := Meta(object)
	if now := t.Get(meta.GetNamespace(), meta.GetName()); now != nil && Meta(now).GetUID() == meta.GetUID() {
		return now
	}
	return nil
}

func (t *Table[T]) delete(object *T, grace *int64) bool {
	if err := t.client.Delete(t.loop.ctx, object, grace); err != nil && !apierrors.IsNotFound(err) {
		return t.failed("delete", object, err)
	}
	t.await(func() bool {
		now := t.current(object)
		return now == nil || Meta(now).GetDeletionTimestamp() != nil
	})
	return true
}

func (t *Table[T]) settle(verb string, object, written *T, err error) bool {
	if err != nil {
		return t.failed(verb, object, err)
	}
	t.await(func() bool { return t.seen.Load() >= revision(Meta(written)) })
	return true
}

func (t *Table[T]) failed(verb string, object *T, err error) bool {
	t.loop.log.Info(verb+" failed", "kind", t.client.Kind.Name, "name", Meta(object).GetName(), "error", err)
	time.AfterFunc(retryDelay, t.loop.Wake)
	return false
}

// await gives up in the end: after a broken watch, the cache may never show this very write.
func (t *Table[T]) await(shown func() bool) {
	_ = wait.PollUntilContextTimeout(t.loop.ctx, 2*time.Millisecond, 10*time.Second, true,
		func(context.Context) (bool, error) { return shown(), nil })
}
