package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/lists"
)

// A change to the cluster at large re-runs each proof that it can affect, and a proof is linear in nodes. So those
// changes are gathered for a time that grows with the cluster, and the proofs then take turns between other work.
const (
	minBroadPause     = 250 * time.Millisecond
	broadPausePerNode = 2 * time.Millisecond
	// turnPausePerNode is a few times what a proof takes for each node, so that the engine is mostly free.
	turnPausePerNode = 15 * time.Microsecond
)

// backlog holds, in their order, the operations that only the cluster at large has woken.
type backlog struct {
	queue   []*tracked
	members operationSet
	// turnAt is when the next of them may be evaluated; zero until a step has seen them.
	turnAt time.Time
}

func (b *backlog) add(operations operationSet) {
	for _, op := range operations.sorted() {
		if _, waits := b.members[op]; !waits {
			b.queue, b.members[op] = append(b.queue, op), struct{}{}
		}
	}
}

func (b *backlog) remove(op *tracked) {
	if _, waits := b.members[op]; waits {
		delete(b.members, op)
		b.queue = slices.DeleteFunc(b.queue, func(other *tracked) bool { return other == op })
	}
}

// passOnBroadChanges puts the readers of the broad topics that have changed in the backlog, unless it did so lately.
func (e *Engine) passOnBroadChanges(now time.Time) {
	if len(e.stirred) == 0 || now.Before(e.quietUntil) {
		return
	}
	readers := operationSet{}
	for topic := range e.stirred {
		maps.Copy(readers, e.readers[topic])
	}
	clear(e.stirred)
	e.quietUntil = now.Add(max(minBroadPause, time.Duration(e.nodes)*broadPausePerNode))
	e.wakeInTurn(readers)
}

// wakeInTurn wakes operations at once if one step can take them all.
func (e *Engine) wakeInTurn(operations operationSet) {
	if len(e.backlog.queue)+len(operations) <= e.turnSize() {
		maps.Copy(e.due, operations)
	} else {
		e.backlog.add(operations)
	}
}

// turnSize is how many operations of the backlog one step takes.
func (e *Engine) turnSize() int {
	if e.settings.NodesPerStep <= 0 {
		return len(e.operations)
	}
	return max(1, e.settings.NodesPerStep/max(1, e.nodes))
}

// takeTurn wakes the front of the backlog, if its time has come. It gives way to other work, though not for long.
func (e *Engine) takeTurn(now time.Time) {
	b := &e.backlog
	pause := time.Duration(e.turnSize()*e.nodes) * turnPausePerNode
	switch {
	case len(b.queue) == 0:
		b.turnAt = time.Time{}
	case b.turnAt.IsZero():
		b.turnAt = now.Add(pause)
	case !now.Before(b.turnAt) && (len(e.due) == 0 || !now.Before(b.turnAt.Add(minBroadPause))):
		for _, op := range lists.First(b.queue, e.turnSize()) {
			e.due.set(op, true)
		}
		b.turnAt = now.Add(pause)
	}
}
