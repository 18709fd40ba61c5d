package machine

import "github.com/berth/berth/fsm/model"

// PodReturns are the returns of a machine that sees one pod from Waiting to Done, and whose repair has one state.
func PodReturns(repairing model.State) []Return {
	return []Return{
		{[]model.State{model.Blocked, repairing, model.Refused}, "pod bound", model.Scheduled},
		{[]model.State{model.Blocked, repairing, model.Refused}, "pod no longer blocked", model.Waiting},
		{[]model.State{repairing, model.Refused}, "verdict changed", model.Blocked},
		{[]model.State{model.Refused}, RepairBegun, repairing},
		{[]model.State{repairing}, NoSafeRepair, model.Refused},
		{[]model.State{model.Running}, "pod stalled", model.Blocked},
		{[]model.State{model.Running}, "pod no longer running", model.Scheduled},
		{[]model.State{model.Scheduled, model.Running}, "pod gone", model.Waiting},
	}
}

// ExplainingReturns are the returns of a machine that repairs nothing.
func ExplainingReturns(initial model.State) []Return {
	return []Return{
		{[]model.State{model.Blocked, model.Refused}, "no longer blocked", initial},
		{[]model.State{model.Refused}, "verdict changed", model.Blocked},
	}
}
