// Package live reads a cluster: through informers, and one request at a time.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

// ErrNoKubeBlocks means that the server answers, but serves none of KubeBlocks's kinds.
var ErrNoKubeBlocks = errors.New("KubeBlocks is not installed")

// Options configures Watchers.
type Options struct {
	// Controllers selects KubeBlocks's own controller pods.
	Controllers labels.Selector
	// Logger may be nil.
	Logger *slog.Logger
	// OnWatchError, if set, is called from any goroutine for each failed attempt to list or watch a kind.
	OnWatchError func(store.Kind)
	// NoDrains, if set, is asked once by Run whether to leave out the kinds that only drains need.
	NoDrains func() bool
	// ForDaemon keeps next to nothing of an unrelated pod that has no node. A command may be asked to explain one.
	ForDaemon bool
}

// Watchers reads one cluster. It is safe for concurrent use.
type Watchers struct {
	host         string
	clients      *clients
	converter    *convert.Converter
	noDrains     func() bool
	logger       *slog.Logger
	onWatchError func(store.Kind)
	syncChanged  chan struct{}

	mu      sync.Mutex
	running bool
	// unsynced holds the kinds whose initial list has yet to be delivered.
	unsynced map[store.Kind]bool
	// lapsed holds the informers that have lost their watch, and have yet to deliver a new list.
	lapsed map[*informer]bool
	// served holds the resource of each KubeBlocks kind, or the zero value.
	served map[store.Kind]schema.GroupVersionResource
	// allowed holds each kind, with its namespace if any, that the server has once let a whole read list.
	allowed map[store.Key]bool
}

// New returns Watchers for a cluster. It makes no request.
func New(config *rest.Config, options Options) (*Watchers, error) {
	clients, err := newClients(config)
	if err != nil {
		return nil, fmt.Errorf("configure the client for %s: %w", config.Host, err)
	}
	w := &Watchers{
		host:         config.Host,
		clients:      clients,
		converter:    convert.New(options.Controllers),
		logger:       cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		noDrains:     options.NoDrains,
		onWatchError: options.OnWatchError,
		syncChanged:  make(chan struct{}, 1),
		unsynced:     map[store.Kind]bool{},
		lapsed:       map[*informer]bool{},
		allowed:      map[store.Key]bool{},
		served:       map[store.Kind]schema.GroupVersionResource{},
	}
	w.converter.ForDaemon = options.ForDaemon
	return w, nil
}

// Run emits every object of every kept kind, and then each change to what is kept of one, until ctx ends. Changes to
// one kind come in order, from one goroutine at a time; different kinds come concurrently. Run outlasts any failure of
// the server, and emits nothing after it has returned.
func (w *Watchers) Run(ctx context.Context, emit func(store.Change)) error {
	if !w.begin() {
		return errors.New("the watchers are already running")
	}
	defer w.end()
	var group, listed sync.WaitGroup
	builtIn, noDrains := map[store.Kind]*informer{}, w.noDrains != nil && w.noDrains()
	for _, kept := range keptKinds {
		switch {
		case kept.ForDrains && noDrains:
			w.setSynced(kept.Kind, true)
		case kept.Custom:
			group.Go(func() { w.followCustom(ctx, kept, emit) })
		case kept.Kind != store.KindEvent:
			informer := w.newInformer(kept.Kind, w.clients.at(candidates(kept)[0], ""), "", emit)
			builtIn[kept.Kind] = informer
			listed.Add(1)
			done := sync.OnceFunc(listed.Done)
			if informer.refused = w.doWithout(kept); kept.Optional {
				done()
			}
			group.Go(func() {
				defer done()
				informer.run(ctx, func() {
					w.setSynced(kept.Kind, true)
					done()
				})
			})
		}
	}
	// Which Events are worth keeping depends on the objects that they are about.
	listed.Wait()
	w.watchEvents(ctx, func(key store.Key) store.Fact { return builtIn[key.Kind].held.get(key.Namespace, key.Name) }, emit)
	group.Wait()
	return nil
}

// Synced reports whether Run has delivered the initial list of every kind. It turns false again before the first
// change that comes of a KubeBlocks kind appearing, vanishing or changing version, until the last has been emitted.
// It is also false while any kind is being listed again: the kinds come back one by one, so what one names may be
// absent from another without having been deleted.
func (w *Watchers) Synced() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.running && w.whole()
}

// SyncChanged signals one receiver that Synced may have changed. Signals that it has not yet taken are merged.
func (w *Watchers) SyncChanged() <-chan struct{} { return w.syncChanged }

func (w *Watchers) begin() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running {
		return false
	}
	w.running = true
	for _, kept := range keptKinds {
		w.unsynced[kept.Kind] = true
	}
	return true
}

func (w *Watchers) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = false
	signal(w.syncChanged)
}

func (w *Watchers) whole() bool { return len(w.unsynced)+len(w.lapsed) == 0 }

func (w *Watchers) setSynced(kind store.Kind, synced bool) { markBehind(w, w.unsynced, kind, !synced) }

func (w *Watchers) setLapsed(i *informer, lapsed bool) { markBehind(w, w.lapsed, i, lapsed) }

func markBehind[K comparable](w *Watchers, behind map[K]bool, key K, isBehind bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.whole()
	if isBehind {
		behind[key] = true
	} else {
		delete(behind, key)
	}
	if before != w.whole() {
		signal(w.syncChanged)
	}
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// Resource returns the resource in use for a kind. It makes no request: a KubeBlocks kind is known only once Run,
// Check or a read has found it served.
func (w *Watchers) Resource(kind store.Kind) (schema.GroupVersionResource, bool) {
	if kept := kind.Spec(); kept.Resource != "" && !kept.Custom {
		return candidates(kept)[0], true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	resource := w.served[kind]
	return resource, !resource.Empty()
}

func (w *Watchers) setServed(kind store.Kind, resource schema.GroupVersionResource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.served[kind] = resource
}

// Check returns an error if the server cannot be used, or one that wraps ErrNoKubeBlocks.
func (w *Watchers) Check(ctx context.Context) error {
	served, err := w.discover(ctx)
	if err != nil {
		return err
	}
	for kind := range served {
		if !kind.Spec().Optional { // definitions alone give berth nothing to follow
			return nil
		}
	}
	return fmt.Errorf("%w: %s serves none of the custom resources that berth follows", ErrNoKubeBlocks, w.host)
}

func (w *Watchers) unusable(err error) error {
	if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
		return fmt.Errorf("the API server at %s does not accept these credentials: %w", w.host, err)
	}
	return fmt.Errorf("cannot reach the API server at %s: %w", w.host, err)
}
