// Package machine runs a transition table over looplab/fsm: observe, advance, handle.
package machine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Any, as the source of a row, stands for each state that is not final.
const Any model.State = "*"

// The events that a handler raises by the plan that it returns. Their rows have no guard.
const (
	NoSafeRepair = "no safe repair"
	RepairBegun  = "repair begun"
	RewriteBegun = "rewrite begun"
)

// The events that every machine has.
const (
	// Found leads into the initial state.
	Found = "found"
	// Ended leads from any state to Closed.
	Ended = "ended"
	// InternalError leads from any state to Refused.
	InternalError = "internal error"
)

// Row is one step forward: from a state, on an event, to a state, when the guard sees that in the observation.
type Row[O Observation] struct {
	From  model.State
	Event string
	To    model.State
	When  func(O) bool
}

// Return is an arrow out of states that no longer hold. It has no guard of its own: the rows say which states hold
// now, and of a state's returns the machine takes the one to the furthest of those.
type Return struct {
	From  []model.State
	Event string
	To    model.State
}

// StateHandler is what berth does in one state.
type StateHandler[O Observation] func(*view.View, O) model.Plan

// Table defines a machine.
type Table[O Observation] struct {
	Name model.Machine
	// Kinds are those of the objects that its operations hang on.
	Kinds []store.Kind
	// Opens names the operations that a fact may belong to. It may err towards too many: one that turns out to be
	// nothing is forgotten at its first evaluation, without a word.
	Opens   func(*store.Snapshot, store.Fact) []model.ID
	Observe func(*view.View) O

	Initial model.State
	// Of the Rows from one state, the first whose guard holds is taken. They must not form a cycle.
	Rows    []Row[O]
	Returns []Return
	// Handlers make each diagnosis and each write. In a state that has none, berth only watches.
	Handlers map[model.State]StateHandler[O]
}

// Arrow is one edge of a machine's diagram. From is empty for the edge into the initial state.
type Arrow struct {
	From  model.State
	Event string
	To    model.State
}

func (r Row[O]) leaves(state model.State) bool {
	return r.From == state || r.From == Any && !model.Final(state)
}

func (t Table[O]) states() []model.State {
	states := []model.State{t.Initial}
	for _, r := range t.Rows {
		if !slices.Contains(states, r.To) {
			states = append(states, r.To)
		}
	}
	return states
}

// Arrows lists every edge, with Any as the source of those that leave every state.
func (t Table[O]) Arrows() []Arrow {
	arrows := []Arrow{{Event: Found, To: t.Initial}}
	for _, r := range t.Rows {
		arrows = append(arrows, Arrow{r.From, r.Event, r.To})
	}
	for _, r := range t.Returns {
		for _, from := range r.From {
			arrows = append(arrows, Arrow{from, r.Event, r.To})
		}
	}
	return append(arrows, Arrow{Any, InternalError, model.Refused})
}

// Diagram draws arrows in Mermaid.
func Diagram(arrows []Arrow) string {
	var b strings.Builder
	b.WriteString("stateDiagram-v2\n    state \"any state\" as Any\n")
	for _, a := range arrows {
		from := string(a.From)
		switch a.From {
		case "":
			from = "[*]"
		case Any:
			from = "Any"
		}
		fmt.Fprintf(&b, "    %s --> %s: %s\n", from, a.To, a.Event)
	}
	return b.String()
}
