// Package database is the machine for one database pod that is stuck, and is no part of a restore or a rebuild.
package database

import (
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: "database-pod", Kinds: []store.Kind{store.KindPod}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "pod bound", To: model.Scheduled, When: podBound},
		{From: model.Waiting, Event: "pod gets no node", To: model.Blocked, When: getsNoNode},
		{From: model.Scheduled, Event: "pod stalled", To: model.Blocked, When: stalled},
		{From: model.Scheduled, Event: "pod running", To: model.Running, When: podRunning},
		{From: model.Running, Event: "pod Ready", To: model.Done, When: podReady},

		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: model.Blocked, Event: machine.RepairBegun, To: model.Replacing},

		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns:  machine.PodReturns(model.Replacing),
	Handlers: map[model.State]machine.StateHandler[observation]{model.Blocked: unblock},
}

func podBound(o observation) bool { return o.Pod.Node != "" }

func getsNoNode(o observation) bool { return o.Pod.Stuck() || o.stall.Found() }

func stalled(o observation) bool { return o.stall.Found() }

func podRunning(o observation) bool { return kubeblocks.HasRun(o.Pod) }

func podReady(o observation) bool { return o.Pod.Ready && !o.Pod.Deleting }

func ended(o observation) bool { return o.Pod.Finished() && !stalled(o) }
