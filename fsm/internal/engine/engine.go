// Package engine takes one step: it wakes the operations that a change affects, runs the machine of each, applies the
// user's controls, and starts at most one action for each. It knows the machines only as a list.
package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Engine owns the store and steps the machines. It is for one goroutine.
type Engine struct {
	settings model.Settings
	store    *store.Store
	machines []machine.Runner
	worlds   placement.Cache

	mode       model.Mode
	operations map[model.ID]*tracked
	// due, timed and holding are the operations to evaluate, those with a timer, and those that have reserved a node.
	due, timed, holding operationSet
	// queued are those that wait for another's Binding to their node.
	queued   operationSet
	readers  map[store.Topic]operationSet
	inFlight map[uint64]*tracked
	// stirred holds the broad topics that have changed since they were last passed on; quietUntil is the next time.
	stirred    map[store.Topic]struct{}
	quietUntil time.Time
	nodes      int
	backlog    backlog

	serial uint64
	// started holds the times of the attempts of the last minute.
	started []time.Time
}

// tracked is an operation with all that the engine keeps for it.
type tracked struct {
	model.Operation
	memory memory
	reads  map[store.Topic]struct{}
	wake   time.Time
	// dormant marks one that is nothing to show at present, but would be if what it read changed.
	dormant     bool
	shortOfRoom bool
}

type operationSet map[*tracked]struct{}

func (s operationSet) set(op *tracked, member bool) {
	if member {
		s[op] = struct{}{}
	} else {
		delete(s, op)
	}
}

func (s operationSet) sorted() []*tracked { return slices.SortedFunc(maps.Keys(s), byID) }

func byID(a, b *tracked) int {
	return cmp.Or(cmp.Compare(a.ID.Namespace, b.ID.Namespace), cmp.Compare(a.ID.Kind, b.ID.Kind),
		cmp.Compare(a.ID.Name, b.ID.Name), cmp.Compare(a.ID.Part, b.ID.Part))
}

// New returns an engine that knows nothing yet.
func New(settings model.Settings, machines []machine.Runner) *Engine {
	return &Engine{
		settings: settings, store: store.New(), mode: model.Syncing,
		machines: machines, operations: map[model.ID]*tracked{},
		due: operationSet{}, timed: operationSet{}, holding: operationSet{}, queued: operationSet{},
		readers: map[store.Topic]operationSet{}, inFlight: map[uint64]*tracked{}, stirred: map[store.Topic]struct{}{},
		backlog: backlog{members: operationSet{}},
	}
}

// Step takes in what has happened, and returns what follows from it.
func (e *Engine) Step(in model.Input) []model.Decision {
	e.learn(in.Changes)
	var decisions []model.Decision
	for _, result := range in.Results {
		decisions = append(decisions, e.conclude(result, in.Now)...)
	}
	for _, order := range in.Orders {
		e.take(order)
	}
	if in.Mode != e.mode {
		e.mode = in.Mode
		e.wakeAll()
	}
	if e.mode != model.Standby && e.mode != model.Acting {
		return decisions
	}
	e.wakeByTime(in.Now)
	e.callNext()
	e.passOnBroadChanges(in.Now)
	e.takeTurn(in.Now)
	if len(e.due) == 0 {
		return decisions
	}
	due, snap := e.due.sorted(), e.store.Snapshot()
	e.due = operationSet{}
	for _, op := range due {
		delete(e.queued, op)
		e.backlog.remove(op)
		decisions = append(decisions, e.evaluate(op, snap, in.Now)...)
	}
	e.callNext()
	return decisions
}

// learn stores changes, opens the operations that they show and wakes those that read them.
func (e *Engine) learn(changes []store.Change) {
	if len(changes) == 0 {
		return
	}
	edits := e.store.Apply(changes)
	snap := e.store.Snapshot()
	var topics []store.Topic
	for _, edit := range edits {
		e.worlds.Forget(edit)
		e.nodes += count[*store.Node](edit.After) - count[*store.Node](edit.Before)
		for _, m := range e.machines {
			for _, id := range m.Opens(snap, shownBy(snap, edit)) {
				e.due.set(e.track(id), true)
			}
		}
		if len(e.readers) == 0 {
			continue
		}
		topics = edit.Topics(topics[:0])
		for _, topic := range topics {
			if readers := e.readers[topic]; len(readers) > 0 && topic.Broad() {
				e.stirred[topic] = struct{}{}
			} else {
				maps.Copy(e.due, readers)
			}
		}
	}
}

// shownBy returns the fact that can open an operation. A pod that has gone shows its InstanceSet, which may now lack one.
func shownBy(snap *store.Snapshot, edit store.Delta) store.Fact {
	if pod, isPod := edit.Before.(*store.Pod); isPod && edit.After == nil && kubeblocks.IsDatabasePod(pod) {
		return snap.Get(store.Key{Kind: store.KindWorkload, Namespace: pod.Namespace, Name: pod.Owner.Name})
	}
	if node, isNode := edit.Before.(*store.Node); isNode && edit.After == nil {
		return node // its pods outlast it
	}
	return edit.After
}

func count[F store.Fact](f store.Fact) int {
	if _, is := f.(F); is {
		return 1
	}
	return 0
}

func (e *Engine) track(id model.ID) *tracked {
	op := e.operations[id]
	if op == nil {
		op = &tracked{Operation: model.Operation{ID: id}, dormant: true}
		e.operations[id] = op
	}
	return op
}

func (e *Engine) forget(op *tracked) {
	e.subscribe(op, nil)
	e.backlog.remove(op)
	for _, set := range []operationSet{e.due, e.timed, e.holding} {
		delete(set, op)
	}
	delete(e.operations, op.ID)
}

func (e *Engine) subscribe(op *tracked, reads map[store.Topic]struct{}) {
	for topic := range op.reads {
		if _, still := reads[topic]; still {
			continue
		}
		if delete(e.readers[topic], op); len(e.readers[topic]) == 0 {
			delete(e.readers, topic)
		}
	}
	for topic := range reads {
		if _, already := op.reads[topic]; already {
			continue
		}
		readers := e.readers[topic]
		if readers == nil {
			readers = operationSet{}
			e.readers[topic] = readers
		}
		readers.set(op, true)
	}
	op.reads = reads
}

func (e *Engine) wakeAll() {
	for _, op := range e.operations {
		e.due.set(op, true)
	}
	clear(e.stirred)
	e.quietUntil, e.backlog = time.Time{}, backlog{members: operationSet{}}
}

func (e *Engine) wakeByTime(now time.Time) {
	for op := range e.timed {
		if !op.wake.After(now) {
			e.due.set(op, true)
		}
	}
}

// NextWake returns when the engine wants a tick, which may be in the past, or zero if only a change can wake it.
func (e *Engine) NextWake() time.Time {
	var next time.Time
	if e.mode != model.Standby && e.mode != model.Acting {
		return next
	}
	if len(e.due) > 0 {
		return time.Unix(0, 0)
	}
	if len(e.stirred) > 0 {
		next = e.quietUntil
	}
	if len(e.backlog.queue) > 0 {
		next = earlier(next, later(e.backlog.turnAt, time.Unix(0, 0)))
	}
	for op := range e.timed {
		next = earlier(next, op.wake)
	}
	return next
}

// earlier returns the earlier of two times, of which zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Operations returns the open operations, and the finished ones that still have a diagnosis, in a fixed order.
func (e *Engine) Operations() []model.Operation {
	var operations []model.Operation
	for _, op := range slices.SortedFunc(maps.Values(e.operations), byID) {
		if !op.dormant {
			operations = append(operations, op.Operation)
		}
	}
	return operations
}

// Snapshot returns the facts as they stand.
func (e *Engine) Snapshot() *store.Snapshot { return e.store.Snapshot() }

// Reads returns, in no order, what the last evaluation of an operation depended on.
func (e *Engine) Reads(id model.ID) []store.Topic {
	if op := e.operations[id]; op != nil {
		return slices.Collect(maps.Keys(op.reads))
	}
	return nil
}
