// Package job is the machine for any other Job of KubeBlocks, such as a backup, a repository's pre-check or a lifecycle
// action, and for a pod of KubeBlocks that nothing else speaks for.
package job

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: "job", Kinds: []store.Kind{store.KindJob, store.KindPod}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "pod unschedulable", To: model.Blocked, When: podUnschedulable},
		{From: model.Waiting, Event: "pod bound", To: model.Scheduled, When: podBound},
		{From: model.Waiting, Event: "no pod is scheduled", To: model.Blocked, When: stalled},
		{From: model.Scheduled, Event: "pod stalled", To: model.Blocked, When: stalled},
		{From: model.Scheduled, Event: "pod running", To: model.Running, When: podRunning},
		{From: model.Running, Event: "pod done", To: model.Done, When: podDone},

		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: model.Blocked, Event: machine.RepairBegun, To: model.Placing},

		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns:  machine.PodReturns(model.Placing),
	Handlers: map[model.State]machine.StateHandler[observation]{model.Blocked: unblock},
}

func podUnschedulable(o observation) bool { return !o.ended && o.Pod != nil && o.Pod.Stuck() }

func stalled(o observation) bool { return !o.ended && o.stall.Found() }

func podBound(o observation) bool { return o.Pod != nil && o.Pod.Node != "" }

func podRunning(o observation) bool { return kubeblocks.HasRun(o.Pod) }

// podDone holds for a Job's pod that has succeeded; any other pod is there to keep running.
func podDone(o observation) bool { return o.job == nil || o.Pod.Phase == corev1.PodSucceeded }

func ended(o observation) bool { return o.ended }
