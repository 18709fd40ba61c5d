// Package follow keeps a read-only engine up to date with a cluster, for the commands that watch one.
package follow

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// maxFirstFailures is how often the first list of a kind may fail. Later failures are waited out.
const maxFirstFailures = 3

// Follower runs the daemon's loop as a standby, which decides and never writes.
type Follower struct {
	loop *loop.Loop

	mu          sync.Mutex
	failures    map[store.Kind]int
	lastFailure time.Time
	begun       bool
	giveUp      context.CancelCauseFunc
}

// New returns a Follower. Its WatchFailed must be the watchers' OnWatchError.
func New(settings model.Settings) *Follower {
	return &Follower{loop: loop.New(fsm.New(settings)), failures: map[store.Kind]int{}}
}

// Run calls onStep after each step on a whole store. It returns nil when ctx ends, and otherwise the error of onStep,
// or one that names a kind that could never be listed.
func (f *Follower) Run(ctx context.Context, cluster *watchers.Watchers, onStep func(*fsm.Engine, model.Input, []model.Decision) error,
) error {
	var running sync.WaitGroup
	defer running.Wait()
	following, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	f.giveUp, f.loop.Synced = giveUp, cluster.Synced
	f.loop.OnStep = func(in model.Input, decisions []model.Decision) {
		if in.Mode == model.Syncing || following.Err() != nil {
			return
		}
		f.mu.Lock()
		f.begun = true
		f.mu.Unlock()
		if err := onStep(f.loop.Engine, in, decisions); err != nil {
			giveUp(err)
		}
	}
	running.Go(func() { _ = cluster.Run(following, f.loop.Change) }) // it fails only if it is run twice
	f.loop.Run(following, cluster.SyncChanged())
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(following)
}

// WatchFailed notes a failed list or watch. It may be called from any goroutine.
func (f *Follower) WatchFailed(kind store.Kind) {
	if kind.Spec().Optional {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastFailure = time.Now()
	if f.failures[kind]++; !f.begun && f.failures[kind] == maxFirstFailures {
		f.giveUp(fmt.Errorf("cannot list and watch every %s; without --watch, status makes do with what it may read", kind))
	}
}

// Sound reports whether the watches have begun, and none has failed since a time.
func (f *Follower) Sound(since time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.begun && f.lastFailure.Before(since)
}
