// Package move is the machine that carries out one plan of relocate. All that it has changed is in the record on the
// Cluster, so any process can take it up at any step. Before each step it asks the database engine.
package move

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	recorded     model.State = "Recorded"
	spareRunning model.State = "SpareRunning"
	undoing      model.State = "Undoing"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: "move", Kinds: []store.Kind{store.KindCluster}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "order failed", To: model.Refused, When: orderFailed},
		{From: model.Waiting, Event: "move given up", To: undoing, When: givenUp},
		{From: model.Waiting, Event: "move recorded", To: recorded, When: isRecorded},
		{From: model.Waiting, Event: "pod in place", To: model.Done, When: arrived},
		{From: recorded, Event: "spare running", To: spareRunning, When: spareRuns},
		{From: recorded, Event: "replacement requested", To: model.Requested, When: requested},
		{From: spareRunning, Event: "replacement requested", To: model.Requested, When: requested},
		{From: model.Requested, Event: "old pod gone", To: model.OldPodGone, When: oldPodGone},
		{From: model.OldPodGone, Event: "new pod bound", To: model.Scheduled, When: replacementBound},
		{From: model.Scheduled, Event: "new pod running", To: model.Running, When: replacementRuns},

		{From: machine.Any, Event: machine.Ended, To: model.Closed},
	},
	Returns: []machine.Return{
		{From: underWay, Event: "record removed", To: model.Waiting},
		{From: []model.State{undoing}, Event: "record removed", To: model.Waiting},
		{From: []model.State{model.Refused}, Event: "new order", To: model.Waiting},
		{From: underWay[1:], Event: "step begun again", To: recorded},
		{From: []model.State{model.Scheduled, model.Running}, Event: "new pod gone", To: model.OldPodGone},
		{From: []model.State{model.Running}, Event: "new pod stopped", To: model.Scheduled},
	},
	Handlers: map[model.State]machine.StateHandler[observation]{
		model.Waiting: begin, model.Refused: tellFailure,
		recorded: stepping((*mover).prepare), spareRunning: stepping((*mover).prepare),
		model.Requested: stepping((*mover).awaitRemoval), model.OldPodGone: stepping((*mover).bringBack),
		model.Scheduled: stepping((*mover).awaitCopy), model.Running: stepping((*mover).awaitCopy),
		undoing: stepping((*mover).undo),
	},
}

var underWay = []model.State{recorded, spareRunning, model.Requested, model.OldPodGone, model.Scheduled, model.Running}

func orderFailed(o observation) bool { return o.course.Failure != nil }

func isRecorded(o observation) bool { return o.record != nil }

func givenUp(o observation) bool { return isRecorded(o) && o.record.GivenUp != "" }

func arrived(o observation) bool { return o.course.Proven && runs(o.Pod) }

func spareRuns(o observation) bool { return o.record.SpareAdded && runs(o.spare) }

// requested holds from the moment that KubeBlocks may delete the old volumes.
func requested(o observation) bool { return o.record.TakenOffline || o.rebuilding() || o.volumesGone }

func oldPodGone(o observation) bool {
	return o.volumesGone && (o.Pod == nil || o.Pod.UID != o.record.PodUID)
}

func replacementBound(o observation) bool { return o.replacement != nil && o.replacement.Node != "" }

func replacementRuns(o observation) bool { return runs(o.replacement) }

func runs(pod *store.Pod) bool {
	return pod != nil && !pod.Deleting && pod.Node != "" && pod.Phase == corev1.PodRunning
}

func tellFailure(_ *view.View, o observation) model.Plan {
	return model.Blocking(o.course.Failure.Reason, model.Verbatim(o.course.Failure.Cause)).Explain(model.NeedsPerson, nil)
}
