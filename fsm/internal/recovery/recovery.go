// Package recovery is the machine for a replica whose volume was the own disk of a node that has been deleted.
// It alone starts an operation unasked, so it runs only where both the daemon and the Cluster have opted in.
package recovery

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine. From Requested on, the machines of the move and of its rebuild see it through.
var Table = machine.Table[observation]{
	Name: "recovery", Kinds: []store.Kind{store.KindCluster}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "move begun", To: model.Requested, When: moveBegun},
		{From: model.Requested, Event: "pod on target", To: model.OnTarget, When: replacementOnTarget},
		{From: model.OnTarget, Event: "pod running", To: model.Done, When: finished},

		{From: model.Waiting, Event: "node gone", To: model.Blocked, When: nodeGone},
		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},

		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns: []machine.Return{
		{From: []model.State{model.Blocked, model.Refused}, Event: "move begun", To: model.Requested},
		{From: []model.State{model.Blocked, model.Refused}, Event: "no longer blocked", To: model.Waiting},
		{From: []model.State{model.Refused}, Event: "verdict changed", To: model.Blocked},
		{From: []model.State{model.OnTarget}, Event: "new pod gone", To: model.Requested},
		{From: []model.State{model.Requested, model.OnTarget}, Event: "request over", To: model.Waiting},
	},
	Handlers: map[model.State]machine.StateHandler[observation]{model.Blocked: beginMove},
}

func moveBegun(o observation) bool { return o.moving || o.rebuild.Request != nil }

func replacementOnTarget(o observation) bool { return o.rebuild.OnTarget() }

func finished(o observation) bool {
	return !o.moving && o.rebuild.Request.Ended() && o.rebuild.Replacement.Phase == corev1.PodRunning
}

func nodeGone(o observation) bool { return o.loss.Volume != nil }

func ended(o observation) bool {
	return !nodeGone(o) && !o.moving && (!moveBegun(o) || o.rebuild.Request.Ended())
}
