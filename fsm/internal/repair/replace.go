package repair

import (
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ManagerGrace is how long KubeBlocks gets to replace an outdated Pending pod itself, as releases from 0.9.4 mostly do.
const ManagerGrace = 10 * time.Second

// Outdated replaces an unbound pod whose template has been corrected, where KubeBlocks leaves it Pending.
// For any other pod the plan is empty.
func Outdated(v *view.View, u diagnose.Unschedulable, workload *store.Workload) model.Plan {
	pod := u.Pod
	if workload == nil || !workload.Settled || !worthReplacing(v, pod, workload) {
		return model.Plan{}
	}
	p := u.Cause().Because(model.OutdatedPod, wording.OutdatedPod{Pod: pod})
	if held := UpdateHeld(p, pod, workload); held.Found() {
		return held
	}
	next := DeleteUnbound(pod, workload)
	if !hasTurn(v, pod, workload) {
		next = nil
	}
	p = p.Repair(next, []model.Repair{model.Replace}, wording.DeleteUnboundPod)
	p.Awaits = wording.OtherPodsAwaited
	return p.After(ManagerGrace).Run(kubectl.Delete(pod))
}

func worthReplacing(v *view.View, pod *store.Pod, workload *store.Workload) bool {
	return kubeblocks.Outdated(pod, workload) && v.Fits(v.World(), kubeblocks.Remade(pod, workload)).Any()
}

// hasTurn lets one pod go at a time, so that each proof sees where the last one went.
func hasTurn(v *view.View, pod *store.Pod, workload *store.Workload) bool {
	pods := store.OwnedBy[*store.Pod](v.Snap, workload.UID)
	for _, other := range pods {
		if other.Node == "" && (!other.Stuck() || other.Name < pod.Name && worthReplacing(v, other, workload)) {
			return false
		}
	}
	for name := range workload.Revisions {
		at, replaced := kubeblocks.LastReplaced(workload, name)
		back := slices.ContainsFunc(pods, func(p *store.Pod) bool { return p.Name == name })
		if replaced && !back && !v.Elapsed(at, ManagerGrace) {
			return false
		}
	}
	return true
}

// UpdateHeld refuses to replace a pod of a workload that has been told to keep its pods. Otherwise the plan is empty.
func UpdateHeld(p model.Plan, pod *store.Pod, workload *store.Workload) model.Plan {
	switch {
	case workload.Paused:
		return p.Refuse(model.UpdateHeld, wording.WorkloadPaused{Workload: workload})
	case workload.Held:
		return p.Refuse(model.UpdateHeld, wording.UpdatesAreManual{Workload: workload}).Run(kubectl.Delete(pod))
	}
	return model.Plan{}
}

// DeleteUnbound deletes a database pod that has no node, for its workload to make it again.
func DeleteUnbound(pod *store.Pod, workload *store.Workload) *model.Write {
	return model.NewWrite(model.DeletePod, pod).RestsOn(workload)
}
