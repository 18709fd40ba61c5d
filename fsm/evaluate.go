package fsm

import (
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// evaluate looks at one operation afresh: it gathers and plans, applies the controls, moves the machine, and acts.
func (e *Engine) evaluate(op *tracked, snap *store.Snapshot, now time.Time) []Decision {
	reads := map[store.Topic]struct{}{}
	s := &scene{id: op.ID, snap: snap.Noting(reads), now: now, settings: e.settings, memory: &op.memory}
	s.world = sync.OnceValue(func() placement.World { return placement.On(s.snap).With(e.heldByOthers(op, snap)...) })

	from := op.memory.State
	o := e.follow(s)

	var decisions []Decision
	// What is over by the time it is found is not news.
	silent := from == "" && o.state.final() && s.plan.Diagnosis == nil
	if o.state != "" && !silent {
		e.show(op, s, o)
		if o.state != from {
			decisions = append(decisions, op.decision(Decision{Transition: &Transition{From: from, To: o.state, Pod: op.Pod, Node: op.Node}}))
		}
		if e.mode == Acting {
			decisions = append(decisions, e.act(op, s, o)...)
		}
	}

	over := o.interest == gone || o.interest == followed && o.state.final() && s.plan.Diagnosis == nil
	op.dormant = over || o.interest == dormant
	if op.dormant {
		op.memory.State, op.memory.BlockedSince, op.memory.Finding = "", time.Time{}, ""
	}
	if op.memory.Flight == nil && (op.dormant || s.plan.hold == nil) {
		e.release(op, snap)
	}
	if over && op.memory.Flight == nil {
		e.forget(op)
		return decisions
	}
	if op.shortOfRoom = s.shortOfRoom; s.shortOfRoom {
		s.snap.AwaitRoom()
	}
	e.subscribe(op, reads)
	op.wake = s.wake
	e.timed.set(op, !op.wake.IsZero())
	return decisions
}

// outcome is where a machine came to rest. The state is empty for an operation that has never been shown.
type outcome struct {
	interest interest
	state    State
	mayWrite bool
}

// follow runs the machine of an operation. A fact so odd that planning panics must not stop the other operations:
// this one is refused, and looked at again when what it had read changes.
func (e *Engine) follow(s *scene) (o outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			d := blocked(InternalError, "berth failed to work out %s: %v.", s.id, cause)
			s.plan, s.ledgerOn = explain(d, Undecided, "It makes no repair here. That is a bug in berth; the event log reproduces it."), nil
			o = outcome{interest: followed, state: Refused}
		}
	}()
	switch {
	case !e.settings.follows(s.id.Namespace):
		return outcome{}
	case s.id.Kind == store.KindCluster:
		return run(e.restores, s, followRestore)
	case s.id.Kind == store.KindRequest:
		return run(e.rebuilds, s, followRebuild)
	case s.id.Kind == store.KindWorkload:
		return run(e.rebuilds, s, followPin)
	}
	return run(e.helpers, s, followHelper)
}

func machineOf(id ID) Machine {
	switch id.Kind {
	case store.KindCluster:
		return Restore
	case store.KindRequest, store.KindWorkload:
		return Rebuild
	}
	return AddonInstall
}

func run[S any](m *machine[S], s *scene, follow func(*scene) (S, interest)) outcome {
	situation, interest := follow(s)
	o := outcome{interest: interest}
	switch {
	case interest == followed:
		s.syncAttempts()
		s.restrain()
		o.state = m.settle(s.memory.State, situation)
		o.mayWrite = slices.Contains(m.writesIn, o.state)
		if o.state == Closed {
			s.plan = plan{}
		}
	case s.memory.State != "":
		o.state, s.plan = Closed, plan{}
	}
	return o
}

// show brings the public face of an operation up to date.
func (e *Engine) show(op *tracked, s *scene, o outcome) {
	op.memory.State = o.state
	switch {
	case !s.blocked():
		op.memory.BlockedSince = time.Time{}
	case op.memory.BlockedSince.IsZero():
		op.memory.BlockedSince = s.now
	}
	op.Operation = Operation{
		ID: op.ID, Machine: machineOf(op.ID), Subject: s.subject(), State: o.state,
		BlockedSince: op.memory.BlockedSince, Attempts: s.attempts(), Diagnosis: s.plan.Diagnosis,
	}
	if anchor := s.snap.Get(op.ID.Key); anchor != nil && anchor.Metadata().Created != 0 {
		op.Started = anchor.Metadata().Created.Time()
	}
	if s.pod != nil {
		op.Pod, op.Node = s.pod.Name, s.pod.Node
	}
	if op.Diagnosis != nil {
		op.Diagnosis.Chain = s.wholeChain()
	}
}

func (op *tracked) decision(d Decision) Decision {
	d.Operation, d.Machine, d.Subject = op.ID, machineOf(op.ID), op.Subject
	return d
}

// heldByOthers returns, as bound pods, the placements that other operations have chosen and not yet observed.
func (e *Engine) heldByOthers(op *tracked, snap *store.Snapshot) []*store.Pod {
	var held []*store.Pod
	for _, other := range e.holding.sorted() {
		if pod := other.memory.Hold.unbound(snap); pod != nil && other != op {
			held = append(held, on(pod, other.memory.Hold.Node))
		}
	}
	return held
}

// unbound returns the held pod if it still wants its node.
func (h *hold) unbound(snap *store.Snapshot) *store.Pod {
	if pod := store.Get[*store.Pod](snap, h.Pod.Namespace, h.Pod.Name); pod != nil && pod.UID == h.Pod.UID && pod.Node == "" {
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
	for _, other := range e.operations {
		if other.shortOfRoom && other != op {
			e.due.set(other, true)
		}
	}
}

// on returns a copy of a pod that is bound to a node, or to none.
func on(pod *store.Pod, node string) *store.Pod {
	placed := *pod
	placed.Node, placed.Nominated = node, ""
	return &placed
}
