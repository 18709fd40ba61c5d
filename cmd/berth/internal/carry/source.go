package carry

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// Watching is the Source for credentials that may watch every kind.
type Watching struct{ *watchers.Watchers }

// Run implements Source.
func (w Watching) Run(ctx context.Context, change func(store.Change), wake func()) {
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { _ = w.Watchers.Run(ctx, change) }) // it fails only if it is run twice
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.SyncChanged():
			wake()
		}
	}
}

const listEvery = time.Second

// Listing is the Source for other credentials. It lists what they may, again and again.
type Listing struct {
	List   func(context.Context) ([]store.Fact, error)
	synced atomic.Bool
}

// Synced implements Source.
func (l *Listing) Synced() bool { return l.synced.Load() }

// Run implements Source.
func (l *Listing) Run(ctx context.Context, change func(store.Change), wake func()) {
	known := map[store.Key]store.Fact{}
	for ctx.Err() == nil {
		facts, err := l.List(ctx)
		l.synced.Store(false)
		if err == nil {
			known = passOnChanges(known, facts, change)
			l.synced.Store(true)
		}
		wake()
		select {
		case <-ctx.Done():
		case <-time.After(listEvery):
		}
	}
}

func passOnChanges(known map[store.Key]store.Fact, facts []store.Fact, change func(store.Change)) map[store.Key]store.Fact {
	listed := make(map[store.Key]store.Fact, len(facts))
	for _, f := range facts {
		key := store.KeyOf(f)
		if listed[key] = f; !reflect.DeepEqual(known[key], f) {
			change(store.Put(f))
		}
	}
	for key := range known {
		if listed[key] == nil {
			change(store.Change{Key: key})
		}
	}
	return listed
}
