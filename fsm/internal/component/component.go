// Package component is the machine for a component of a Cluster that is not as it should be, while no pod, restore or
// request shows why: KubeBlocks refuses it, a lifecycle action fails, it lacks pods or a primary, or it stands still.
// It only explains.
package component

import (
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: "component", Kinds: []store.Kind{store.KindComponent}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "held by KubeBlocks", To: model.Blocked, When: held},
		{From: model.Waiting, Event: "pods missing", To: model.Blocked, When: lacksPods},
		{From: model.Waiting, Event: "standing still", To: model.Blocked, When: standsStill},
		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: settled},
	},
	Returns:  machine.ExplainingReturns(model.Waiting),
	Handlers: map[model.State]machine.StateHandler[observation]{model.Blocked: explain},
}

func held(o observation) bool { return o.hold.Found() }

func lacksPods(o observation) bool { return o.missingPods.Found() }

func standsStill(o observation) bool { return o.standsStill }

func settled(o observation) bool { return o.settled }
