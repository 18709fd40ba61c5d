package live

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

// offer is the resource that serves a kind, and the incarnation of its definition. The zero offer is none.
type offer struct {
	resource   schema.GroupVersionResource
	definition types.UID
}

// follower keeps an informer on whichever resource serves one KubeBlocks kind.
type follower struct {
	*Watchers
	kept        store.KindSpec
	emit        func(store.Change)
	definitions []*informer
	// refused is nil unless the kind is optional. A role from before berth read the kind does not allow it.
	refused func()

	factsMu sync.Mutex
	// facts is what has been emitted. It outlives each informer, so a change of version emits only what differs.
	facts map[store.Key]store.Fact
}

// doWithout returns what takes the server's refusals of an optional kind, and nil for any other.
func (w *Watchers) doWithout(kept store.KindSpec) func() {
	if !kept.Optional {
		return nil
	}
	warn := sync.OnceFunc(func() { w.logger.Warn("may not list and watch a kind; berth works without it", "kind", kept.Kind) })
	return func() {
		if !kept.ForDrains {
			warn()
		}
		w.setSynced(kept.Kind, true)
	}
}

func (w *Watchers) followCustom(ctx context.Context, kept store.KindSpec, emit func(store.Change)) {
	f := &follower{Watchers: w, kept: kept, emit: emit, refused: w.doWithout(kept), facts: map[store.Key]store.Fact{}}
	var running sync.WaitGroup
	defer running.Wait()

	changed, listed := make(chan struct{}, 1), make(chan struct{}, len(kept.Groups))
	for _, group := range kept.Groups {
		byName := fields.OneTermEqualSelector("metadata.name", kept.Resource+"."+group).String()
		informer := w.newInformer(kindDefinition, w.clients.at(definitionResource, ""), byName, func(store.Change) { signal(changed) })
		informer.refused = f.refused
		f.definitions = append(f.definitions, informer)
		running.Go(func() { informer.run(ctx, func() { listed <- struct{}{} }) })
	}
	for range kept.Groups {
		select {
		case <-listed:
		case <-ctx.Done():
			return
		}
	}

	for ctx.Err() == nil {
		current := f.bestOffer()
		w.setServed(kept.Kind, current.resource)
		serving, stop := context.WithCancel(ctx)
		var served sync.WaitGroup
		served.Go(func() { f.serve(serving, current.resource) })
		for ctx.Err() == nil && f.bestOffer() == current {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		w.setSynced(kept.Kind, false)
		stop()
		served.Wait()
		w.setSynced(kept.Kind, false) // the informer may have delivered its list as it was stopped
	}
}

func (f *follower) bestOffer() offer {
	for _, resource := range candidates(f.kept) {
		for _, definitions := range f.definitions {
			crd, isDefinition := definitions.held.get("", resource.GroupResource().String()).(*definition)
			if isDefinition && slices.Contains(crd.served, resource.Version) {
				return offer{resource: resource, definition: crd.UID}
			}
		}
	}
	return offer{}
}

func (f *follower) serve(ctx context.Context, resource schema.GroupVersionResource) {
	if resource.Empty() {
		f.logger.Info("not served", "kind", f.kept.Kind)
		f.settle(func(store.Key) bool { return false })
		return
	}
	f.logger.Info("watching", "kind", f.kept.Kind, "apiVersion", resource.GroupVersion().String())
	informer := f.newInformer(f.kept.Kind, f.clients.at(resource, ""), "", f.forward)
	informer.refused = f.refused
	informer.run(ctx, func() {
		f.settle(func(key store.Key) bool { return informer.held.get(key.Namespace, key.Name) != nil })
	})
}

// forward emits a change unless it has been emitted already.
func (f *follower) forward(change store.Change) {
	f.factsMu.Lock()
	defer f.factsMu.Unlock()
	if reflect.DeepEqual(f.facts[change.Key], change.Fact) {
		return
	}
	if change.Fact == nil {
		delete(f.facts, change.Key)
	} else {
		f.facts[change.Key] = change.Fact
	}
	f.emit(change)
}

// settle deletes the facts that an earlier informer left and that no longer exist, and declares the kind synced.
func (f *follower) settle(exists func(store.Key) bool) {
	f.factsMu.Lock()
	defer f.factsMu.Unlock()
	for key := range f.facts {
		if !exists(key) {
			delete(f.facts, key)
			f.emit(store.Change{Key: key})
		}
	}
	f.setSynced(f.kept.Kind, true)
}
