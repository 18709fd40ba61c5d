package machine

import (
	"context"
	"fmt"
	"slices"

	looplab "github.com/looplab/fsm"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Runner is a table that is ready to run. It is for one goroutine, and serves all operations of its kind.
type Runner interface {
	Name() model.Machine
	Follows(store.Kind) bool
	Opens(*store.Snapshot, store.Fact) []model.ID
	Arrows() []Arrow
	// Step observes the operation of a view, advances and handles. from is its last state, if it had one.
	Step(v *view.View, from model.State, controls Controls) StepEnd
}

// Controls may withdraw the repair that a handler has planned.
type Controls func(Scope, model.Plan) model.Plan

// StepEnd is the end of a step. Unless the operation is followed, only the scope is set.
type StepEnd struct {
	Scope
	State model.State
	// Taken is the arrows from the last state to this one.
	Taken []Arrow
	Plan  model.Plan
}

type runner[O Observation] struct {
	table Table[O]
	fsm   *looplab.FSM
}

// New builds the machine of a table.
func New[O Observation](t Table[O]) Runner {
	var events looplab.Events
	unfinished := lists.Filter(t.states(), func(state model.State) bool { return !model.Final(state) })
	anyState := lists.Map(unfinished, func(state model.State) string { return string(state) })
	for _, row := range t.Rows {
		sources := []string{string(row.From)}
		if row.From == Any {
			sources = anyState
		}
		events = append(events, looplab.EventDesc{Name: row.Event, Src: sources, Dst: string(row.To)})
	}
	return &runner[O]{table: t, fsm: looplab.NewFSM(string(t.Initial), events, nil)}
}

func (r *runner[O]) Name() model.Machine { return r.table.Name }

func (r *runner[O]) Follows(kind store.Kind) bool { return slices.Contains(r.table.Kinds, kind) }

func (r *runner[O]) Opens(snap *store.Snapshot, f store.Fact) []model.ID {
	return r.table.Opens(snap, f)
}

func (r *runner[O]) Arrows() []Arrow { return r.table.Arrows() }

// Step always starts from the initial state. Informers skip states, so the result must depend on the facts alone;
// that also makes it the same after a restart.
func (r *runner[O]) Step(v *view.View, from model.State, controls Controls) StepEnd {
	seen := r.table.Observe(v)
	result := StepEnd{Scope: seen.scope()}
	if result.Interest != Followed {
		return result
	}
	path := r.advance(seen)
	if handle := r.table.Handlers[r.state()]; handle != nil {
		result.Plan = handle(v, seen)
	}
	result.Scope = result.Narrowed(result.Plan)
	result.Plan = controls(result.Scope, result.Plan)
	if event := raisedBy(result.Plan, result.Attempts(v)); r.isRow(event) {
		path = append(path, r.fire(event))
	}
	result.State = r.state()
	result.Taken = r.route(from, path)
	return result
}

func (r *runner[O]) state() model.State { return model.State(r.fsm.Current()) }

// advance follows the guards as far as they lead.
func (r *runner[O]) advance(seen O) []Arrow {
	r.fsm.SetState(string(r.table.Initial))
	path := []Arrow{{Event: Found, To: r.table.Initial}}
	for {
		state := r.state()
		at := slices.IndexFunc(r.table.Rows, func(row Row[O]) bool { return row.leaves(state) && row.When != nil && row.When(seen) })
		if at < 0 {
			return path
		}
		path = append(path, r.fire(r.table.Rows[at].Event))
	}
}

func raisedBy(p model.Plan, attempts int) string {
	switch {
	case p.LeftToPerson():
		return NoSafeRepair
	case !p.Repairs() || attempts == 0:
		return ""
	case slices.Contains(p.Needs, model.Rewrite):
		return RewriteBegun
	}
	return RepairBegun
}

func (r *runner[O]) isRow(event string) bool {
	return slices.ContainsFunc(r.table.Rows, func(row Row[O]) bool { return row.Event == event && row.leaves(r.state()) })
}

func (r *runner[O]) fire(event string) Arrow {
	from := r.state()
	// A cancelled context would leave looplab in transition for good, so it gets one that cannot be cancelled.
	if err := r.fsm.Event(context.Background(), event); err != nil {
		panic(fmt.Errorf("the table of %s is inconsistent: %w", r.table.Name, err))
	}
	return Arrow{from, event, r.state()}
}

// route returns the arrows from the last state to the end of a path: along the path if the state lies on it, and
// otherwise by the arrow that joins the path furthest on.
func (r *runner[O]) route(from model.State, path []Arrow) []Arrow {
	if at := slices.IndexFunc(path, func(a Arrow) bool { return a.To == from }); at >= 0 {
		return path[at+1:]
	}
	if last := path[len(path)-1]; last.To == model.Closed && from != "" {
		return []Arrow{{from, last.Event, last.To}}
	}
	for at, step := range slices.Backward(path) {
		for _, back := range r.table.Returns {
			if back.To == step.To && slices.Contains(back.From, from) {
				return slices.Concat([]Arrow{{from, back.Event, back.To}}, path[at+1:])
			}
		}
	}
	return path
}
