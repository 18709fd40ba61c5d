// Package rebuild is the machine for one instance of a rebuild request, and for a pin that has outlived its request.
// A pin is KubeBlocks's note, on an InstanceSet, of the node that the next pod of a name is to run on.
package rebuild

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Table is the machine.
var Table = machine.Table[observation]{
	Name: model.Rebuild, Kinds: []store.Kind{store.KindRequest, store.KindWorkload}, Opens: opens, Observe: observe,
	Initial: model.Requested,
	Rows: []machine.Row[observation]{
		{From: model.Requested, Event: "old pod gone", To: model.OldPodGone, When: oldPodGone},
		{From: model.Requested, Event: "new pod added", To: model.Recreated, When: replacementExists},
		{From: model.OldPodGone, Event: "new pod made", To: model.Recreated, When: replacementExists},
		{From: model.Recreated, Event: "pod on target", To: model.OnTarget, When: replacementOnTarget},
		{From: model.OnTarget, Event: "pod running", To: model.Done, When: finished},

		{From: model.Requested, Event: "request blocked", To: model.Blocked, When: blocked},
		{From: model.OldPodGone, Event: "no new pod comes", To: model.Blocked, When: blocked},
		{From: model.Recreated, Event: "new pod blocked", To: model.Blocked, When: blocked},
		{From: model.OnTarget, Event: "rebuild stalled", To: model.Blocked, When: blocked},
		{From: model.Blocked, Event: machine.NoSafeRepair, To: model.Refused},
		{From: model.Blocked, Event: machine.RepairBegun, To: model.Placing},

		{From: model.Recreated, Event: "pod off target", To: model.Misplaced, When: replacementOffTarget},
		{From: model.Misplaced, Event: "pin set right", To: model.Repinned, When: pinRight},
		{From: model.Misplaced, Event: machine.NoSafeRepair, To: model.Refused},
		{From: model.Repinned, Event: machine.NoSafeRepair, To: model.Refused},

		{From: machine.Any, Event: machine.Ended, To: model.Closed, When: ended},
	},
	Returns: returns,
	Handlers: map[model.State]machine.StateHandler[observation]{
		model.Requested: releaseUnusedPin, model.Blocked: unblock, model.Misplaced: setPinRight, model.Repinned: removeMisplaced,
		model.OnTarget: releaseSpentPin,
	},
}

var (
	offTarget = []model.State{model.Misplaced, model.Repinned}
	stopped   = []model.State{model.Blocked, model.Placing, model.Refused}
)

var returns = []machine.Return{
	{From: stopped, Event: "no longer blocked", To: model.Requested},
	{From: stopped, Event: "old pod gone", To: model.OldPodGone},
	{From: stopped, Event: "new pod not blocked", To: model.Recreated},
	{From: stopped[1:], Event: "verdict changed", To: model.Blocked},
	{From: []model.State{model.Placing}, Event: machine.NoSafeRepair, To: model.Refused},
	{From: []model.State{model.Refused}, Event: "pod off target", To: model.Misplaced},
	{From: offTarget, Event: "misplaced pod is terminating", To: model.Requested},
	{From: offTarget, Event: "misplaced pod gone", To: model.OldPodGone},
	{From: offTarget, Event: "pod no longer misplaced", To: model.Recreated},
	{From: []model.State{model.Repinned}, Event: "pin lost again", To: model.Misplaced},
	{From: []model.State{model.OldPodGone, model.Recreated, model.OnTarget}, Event: "a pod is terminating", To: model.Requested},
	{From: []model.State{model.Recreated, model.OnTarget}, Event: "new pod gone", To: model.OldPodGone},
	{From: []model.State{model.OnTarget}, Event: "new pod replaced", To: model.Recreated},
}

func oldPodGone(o observation) bool { return o.Item.InPlace && o.HandedOver() && o.Old == nil }

func replacementExists(o observation) bool { return o.Replacement != nil }

func replacementOnTarget(o observation) bool { return o.OnTarget() }

func replacementOffTarget(o observation) bool { return o.misplaced }

func pinRight(o observation) bool { return o.pinRight }

func blocked(o observation) bool { return o.obstacle != none }

func finished(o observation) bool {
	over := o.ended || o.Item.Stage == store.StageSucceeded
	return o.Replacement.Phase == corev1.PodRunning && over && !needsAttention(o)
}

func ended(o observation) bool { return o.ended && !needsAttention(o) }

func needsAttention(o observation) bool {
	return blocked(o) || o.misplaced || o.pinSpent || o.leftPin != nil
}
