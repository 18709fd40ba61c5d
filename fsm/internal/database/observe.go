package database

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

type observation struct {
	machine.Scope
	// workload is nil on KubeBlocks 0.8.
	workload *store.Workload
	stall    diagnose.Stall
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	if pod, isPod := f.(*store.Pod); isPod && kubeblocks.IsDatabasePod(pod) && !pod.Started {
		return []model.ID{{Key: store.KeyOf(pod)}}
	}
	return nil
}

func observe(v *view.View) observation {
	pod := store.Get[*store.Pod](v.Snap, v.ID.Namespace, v.ID.Name)
	shown := v.History.Shown || v.History.Repairing
	switch {
	case pod == nil && v.History.Repairing && !v.Passed(v.History.LastEnded.Add(model.StallAfter)):
		return dormant() // berth has deleted it, and its successor will bear the same name
	case pod == nil || !kubeblocks.IsDatabasePod(pod) || pod.Started && !shown:
		return observation{}
	}
	o := observation{Scope: machine.Scope{Interest: machine.Followed, Pod: pod}, workload: kubeblocks.WorkloadOf(v.Snap, pod)}
	if followedElsewhere(v, pod, o.workload) {
		return dormant()
	}
	o.stall = diagnose.StallOf(v, pod)
	if !shown && !pod.Stuck() && !o.stall.Found() {
		return dormant()
	}
	o.Link(store.KindCluster, pod.Namespace, pod.Cluster())
	o.Link(store.KindComponent, pod.Namespace, pod.Owner.Name)
	o.Link(pod.Owner.Kind, pod.Namespace, pod.Owner.Name)
	if o.workload != nil {
		// Each correction of the template is another request.
		o.LedgerOn, o.Entry.Request = o.workload, o.workload.UID+types.UID("/"+o.workload.Revisions[pod.Name])
	}
	return o
}

func dormant() observation { return observation{Scope: machine.Scope{Interest: machine.Dormant}} }

// followedElsewhere holds for a pod that a rebuild, a pin or a restore speaks for.
func followedElsewhere(v *view.View, pod *store.Pod, workload *store.Workload) bool {
	if kubeblocks.RebuildOf(v.Snap, pod.Namespace, pod.Cluster(), pod.Name) != nil || kubeblocks.WaitsOnPin(pod, workload) {
		return true
	}
	if !pod.Stuck() {
		return false
	}
	restored := kubeblocks.GatherRestore(v.Snap, pod.Namespace, pod.Cluster())
	if restored == nil || restored.GroupOf(pod) == nil {
		return false
	}
	return restored.BlockedBySource(v, restored.GroupOf(pod).Lineage, pod)
}
