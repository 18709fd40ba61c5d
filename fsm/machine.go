package fsm

import (
	"context"
	"fmt"
	"slices"

	looplab "github.com/looplab/fsm"
)

// anyState, as the source of a row, stands for each state that is not final.
const anyState State = "*"

// factsChanged leads from any state back to the first. It is how a machine leaves a state that no longer holds.
const factsChanged = "facts changed"

// row is one transition: from a state, on an observation, to a state, when the guard sees it in the situation S.
type row[S any] struct {
	from  State
	event string
	to    State
	when  func(S) bool
}

// table defines a machine. Of the rows from one state, the first whose guard holds is taken.
type table[S any] struct {
	name  Machine
	first State
	rows  []row[S]
	// writesIn lists the only states in which the machine may return an action.
	writesIn []State
}

func (t table[S]) states() []State {
	states := []State{t.first}
	for _, r := range t.rows {
		if !slices.Contains(states, r.to) {
			states = append(states, r.to)
		}
	}
	return states
}

func (r row[S]) leaves(state State) bool {
	return r.from == state || r.from == anyState && !state.final()
}

// machine is a table with the looplab machine that executes it, which all operations of its kind share.
type machine[S any] struct {
	table[S]
	fsm *looplab.FSM
}

func newMachine[S any](t table[S]) *machine[S] {
	var events looplab.Events
	for _, state := range t.states() {
		for _, r := range t.rows {
			if r.leaves(state) {
				events = append(events, looplab.EventDesc{Name: r.event, Src: []string{string(state)}, Dst: string(r.to)})
			}
		}
		if state != t.first {
			events = append(events, looplab.EventDesc{Name: factsChanged, Src: []string{string(state)}, Dst: string(t.first)})
		}
	}
	return &machine[S]{table: t, fsm: looplab.NewFSM(string(t.first), events, nil)}
}

// settle moves a machine from a state to the one that the situation shows.
//
// Informers skip states, so the way is always found from the first state: the result depends on the facts alone, and
// is the same after a restart. A machine that stands on that way goes on along it; any other starts over.
func (m *machine[S]) settle(from State, situation S) State {
	way := m.way(situation)
	if at := slices.IndexFunc(way, func(r row[S]) bool { return r.to == from }); at >= 0 {
		m.fsm.SetState(string(from))
		way = way[at+1:]
	} else if from != m.first && slices.Contains(m.states(), from) {
		m.fsm.SetState(string(from))
		m.fire(factsChanged)
	} else {
		m.fsm.SetState(string(m.first))
	}
	for _, r := range way {
		m.fire(r.event)
	}
	return State(m.fsm.Current())
}

// way returns the rows that lead from the first state to the present one. Tables have no cycles.
func (m *machine[S]) way(situation S) []row[S] {
	var way []row[S]
	for state := m.first; ; {
		at := slices.IndexFunc(m.rows, func(r row[S]) bool { return r.leaves(state) && r.when(situation) })
		if at < 0 {
			return way
		}
		way, state = append(way, m.rows[at]), m.rows[at].to
	}
}

func (m *machine[S]) fire(event string) {
	// A cancelled context would leave looplab in transition for good, so it gets one that cannot be cancelled.
	if err := m.fsm.Event(context.Background(), event); err != nil {
		panic(fmt.Errorf("the table of %s is inconsistent: %w", m.name, err))
	}
}
