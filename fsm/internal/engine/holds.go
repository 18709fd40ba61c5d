package engine

import (
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// reserve keeps the node that a plan has chosen for its pod.
func (e *Engine) reserve(op *tracked, hold *model.Hold) {
	if hold == nil {
		return
	}
	op.memory.Hold = hold
	e.holding.set(op, true)
}

// noteSelections records the claims of a held pod that are seen with a node, so that one which loses it is known to have failed.
func (look evaluation) noteSelections() {
	pod := unbound(look.Snap, look.Plan.Hold)
	if pod == nil {
		return
	}
	for _, claim := range look.ClaimsOf(pod) {
		if claim.SelectedNode != "" && !claim.Bound {
			look.memory.noteSelection(model.Selection(claim.Name, claim.SelectedNode), model.SelectionFailed)
		}
	}
}

// heldByOthers returns, as bound pods, the placements that other operations have chosen and not yet observed.
func (e *Engine) heldByOthers(op *tracked, snap *store.Snapshot) []*store.Pod {
	var held []*store.Pod
	for _, other := range e.holding.sorted() {
		if pod := unbound(snap, other.memory.Hold); pod != nil && other != op {
			held = append(held, view.On(pod, other.memory.Hold.Node))
		}
	}
	return held
}

// unbound returns the pod of a hold if it still wants its node.
func unbound(snap *store.Snapshot, hold *model.Hold) *store.Pod {
	if hold == nil {
		return nil
	}
	if pod := store.Get[*store.Pod](snap, hold.Pod.Namespace, hold.Pod.Name); pod != nil && pod.UID == hold.Pod.UID && pod.Node == "" {
		return pod
	}
	return nil
}

// release gives up an operation's hold. If its pod never came, that frees room which no fact will announce.
func (e *Engine) release(op *tracked, snap *store.Snapshot) {
	held := op.memory.Hold
	if held == nil {
		return
	}
	op.memory.Hold = nil
	delete(e.holding, op)
	if pod := store.Get[*store.Pod](snap, held.Pod.Namespace, held.Pod.Name); pod != nil && pod.Node == held.Node {
		return
	}
	waiting := operationSet{}
	for _, other := range e.operations {
		waiting.set(other, other.shortOfRoom && other != op)
	}
	e.wakeInTurn(waiting)
}

// binding reports whether a Binding to a node is under way. They go one at a time, so that the live check of each
// sees the pod of the last.
func (e *Engine) binding(node string) bool {
	for _, op := range e.inFlight {
		if op.memory.Flight.Binds == node {
			return true
		}
	}
	return false
}

// callNext wakes, for each node that has come free, the first operation that waits to bind to it.
func (e *Engine) callNext() {
	if len(e.queued) == 0 {
		return
	}
	called := map[string]bool{}
	for _, op := range e.queued.sorted() {
		if node := op.memory.Hold.Node; !called[node] {
			called[node] = true
			if !e.binding(node) {
				e.due.set(op, true)
			}
		}
	}
}
