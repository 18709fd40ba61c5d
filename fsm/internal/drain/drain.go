// Package drain is the machine for one component, under --on-drain. It keeps a budget that holds the eviction of each
// replica from before any drain begins. When a replica's node is leaving, it has the replica moved or lets it go.
// It plans nothing: relocate says what may be done, and the move machine does it.
package drain

import (
	"slices"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	held     model.State = "Held"
	moving   model.State = "Moving"
	released model.State = "Released"
)

// Table is the machine. Its operation hangs on the budget, whether or not that exists yet.
var Table = machine.Table[observation]{
	Name: model.Drain, Kinds: []store.Kind{store.KindBudget}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "pod on a leaving node", To: held, When: podLeaving},
		{From: held, Event: "move recorded", To: moving, When: moveRecorded},
		{From: held, Event: "pod released", To: released, When: podReleased},
		{From: held, Event: machine.NoSafeRepair, To: model.Refused},

		{From: machine.Any, Event: machine.Ended, To: model.Closed},
	},
	Returns: []machine.Return{
		{From: []model.State{held, moving, released, model.Refused}, Event: "no pod on a leaving node", To: model.Waiting},
		{From: []model.State{moving, released}, Event: "pod held again", To: held},
		{From: []model.State{model.Refused}, Event: "verdict changed", To: held},
	},
	Handlers: map[model.State]machine.StateHandler[observation]{
		model.Waiting: keepBudget, held: clearNode, released: clearNode, moving: awaitMove,
	},
}

func podLeaving(o observation) bool { return len(o.leaving) > 0 }

func moveRecorded(o observation) bool { return o.cluster.Move != nil }

func podReleased(o observation) bool { return slices.ContainsFunc(o.leaving, o.isReleased) }
