// Package loop drives an engine. The daemon runs it on the wall clock, the simulation on a clock of its own, and a
// replay on the inputs of an event log.
package loop

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// publishPause paces OnOperations between decisions: a busy cluster takes hundreds of steps a second.
const publishPause = time.Second

// Recorder steps an engine, and writes the step to an event log.
type Recorder interface {
	Step(*fsm.Engine, model.Input) []model.Decision
}

// Loop owns an engine. Change, Result, Order and Wake may be called from any goroutine, and the rest from one.
// Set its fields before the first step; all but Engine may be nil.
type Loop struct {
	Engine   *fsm.Engine
	Recorder Recorder
	// Synced reports whether every informer has delivered its list, and Leading whether this process may write.
	Synced, Leading func() bool
	// OnStep is called after each step.
	OnStep func(model.Input, []model.Decision)
	// OnOperations gets the open operations after a step that decides something, and within a second of any other:
	// an operation can end, or cease to be blocked, with no decision.
	OnOperations func([]model.Operation)

	mode model.Mode
	// publishAt is when OnOperations is next due; zero while it is up to date.
	publishAt time.Time

	latest atomic.Pointer[Moment]

	mu sync.Mutex
	// reviewed is what admission has decided since the last turn.
	reviewed []Reviewed
	// inbox is what has arrived since the last turn began.
	inbox   model.Input
	arrived chan struct{}
}

// New returns a loop around an engine.
func New(engine *fsm.Engine) *Loop { return &Loop{Engine: engine, arrived: make(chan struct{}, 1)} }

// Change queues a change for the next turn.
func (l *Loop) Change(change store.Change) {
	l.mu.Lock()
	l.inbox.Changes = append(l.inbox.Changes, change)
	l.mu.Unlock()
	l.Wake()
}

// Result queues the result of an action for the next turn.
func (l *Loop) Result(result model.Result) {
	l.mu.Lock()
	l.inbox.Results = append(l.inbox.Results, result)
	l.mu.Unlock()
	l.Wake()
}

// Order queues an order for the next turn.
func (l *Loop) Order(order model.Order) {
	l.mu.Lock()
	l.inbox.Orders = append(l.inbox.Orders, order)
	l.mu.Unlock()
	l.Wake()
}

// Wake has Run take a turn.
func (l *Loop) Wake() {
	select {
	case l.arrived <- struct{}{}:
	default:
	}
}

// Run takes a turn whenever something arrives, syncChanged fires or the engine's time comes, until ctx ends.
func (l *Loop) Run(ctx context.Context, syncChanged <-chan struct{}) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.arrived:
		case <-syncChanged:
		case <-timer.C:
		}
		if next := l.Turn(time.Now()); next.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(next))
		}
	}
}

// Turn hands the engine all that has arrived. It returns when the next turn is due, or zero if only an arrival calls for one.
func (l *Loop) Turn(now time.Time) (next time.Time) {
	l.FlushReviews()
	if in := l.takeInput(now); l.Due(in) {
		l.Step(in)
	}
	if reached(l.publishAt, now) {
		l.publishAt = time.Time{}
		l.OnOperations(l.Engine.Operations())
	}
	next = l.Engine.NextWake()
	if next.IsZero() || reached(l.publishAt, next) {
		return l.publishAt
	}
	return next
}

func (l *Loop) takeInput(now time.Time) model.Input {
	// Synced before the inbox is emptied means that it held every list; synced after, that no new list has begun.
	syncedBefore := holds(l.Synced)
	l.mu.Lock()
	in := l.inbox
	l.inbox = model.Input{}
	l.mu.Unlock()
	synced, leading := syncedBefore && holds(l.Synced), holds(l.Leading)

	in.Now = now
	switch {
	case synced && leading:
		in.Mode = model.Acting
	case synced:
		in.Mode = model.Standby
	default:
		in.Mode = model.Syncing
	}
	return in
}

// Due reports whether an input holds anything for the engine.
func (l *Loop) Due(in model.Input) bool {
	return len(in.Changes)+len(in.Results)+len(in.Orders) > 0 || in.Mode != l.mode || reached(l.Engine.NextWake(), in.Now)
}

// Step takes one step on an input that is already whole, as a log's is.
func (l *Loop) Step(in model.Input) (decisions []model.Decision) {
	l.mode = in.Mode
	if l.Recorder != nil {
		decisions = l.Recorder.Step(l.Engine, in)
	} else {
		decisions = l.Engine.Step(in)
	}
	l.advanceMoment(in)
	if l.OnStep != nil {
		l.OnStep(in, decisions)
	}
	switch {
	case l.OnOperations == nil:
	case len(decisions) > 0:
		l.publishAt = in.Now
	case l.publishAt.IsZero():
		l.publishAt = in.Now.Add(publishPause)
	}
	return decisions
}

func holds(condition func() bool) bool { return condition != nil && condition() }

// reached is false for a zero time, which stands for never.
func reached(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }
