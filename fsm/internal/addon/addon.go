// Package addon is the machine for an Addon: the Job that installs or uninstalls it, a pod of its Helm chart, or its failure.
package addon

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: model.AddonInstall, Kinds: []store.Kind{store.KindJob, store.KindPod, store.KindAddon}, Opens: opens, Observe: observe,
	Initial: model.Waiting,
	Rows: []machine.Row[observation]{
		{From: model.Waiting, Event: "pod unschedulable", To: model.Blocked, When: podUnschedulable},
		{From: model.Waiting, Event: "Addon failed", To: model.Blocked, When: addonFailed},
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

func addonFailed(o observation) bool { return o.failed }

func stalled(o observation) bool { return !o.ended && o.stall.Found() }

func podBound(o observation) bool { return o.Pod != nil && o.Pod.Node != "" }

func podRunning(o observation) bool {
	return o.Pod.Phase == corev1.PodRunning || o.Pod.Phase == corev1.PodSucceeded
}

// podDone holds for a Job's pod that has succeeded; a chart's pod is there to keep running.
func podDone(o observation) bool { return o.job == nil || o.Pod.Phase == corev1.PodSucceeded }

func ended(o observation) bool { return o.ended }
