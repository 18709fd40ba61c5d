// Package request is the machine for an OpsRequest of any type: a scaling, an expansion, a restart, an upgrade, a switchover.
// It only explains. While a pod or a Job holds the request up, that one's machine speaks for it.
package request

import (
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: "request", Kinds: []store.Kind{store.KindRequest}, Opens: opens, Observe: observe,
	Initial: model.Requested,
	Rows: []machine.Row[observation]{
		{From: model.Requested, Event: "request blocked", To: model.Blocked, When: blocked},
		{From: model.Requested, Event: "pods running", To: model.Done, When: succeededWithPodsRunning},
		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns:  machine.ExplainingReturns(model.Requested),
	Handlers: map[model.State]machine.StateHandler[observation]{model.Blocked: explain},
}

func blocked(o observation) bool { return o.obstacle != none }

func succeededWithPodsRunning(o observation) bool {
	return o.request.Phase == kubeblocks.Succeed && len(o.pods) > 0 && lists.Every(o.pods, kubeblocks.HasRun)
}

func ended(o observation) bool { return o.request.Ended() && !blocked(o) }
