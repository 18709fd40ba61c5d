package database

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type observation struct {
	machine.Scope
	// workload is nil on KubeBlocks 0.8.
	workload *store.Workload
	stall    diagnose.Stall
}

func opens(snap *store.Snapshot, f store.Fact) []model.ID {
	var pods []*store.Pod
	switch f := f.(type) {
	case *store.Pod:
		if kubeblocks.IsDatabasePod(f) && worthALook(snap, f) {
			pods = append(pods, f)
		}
	case *store.Node:
		if !f.Ready || snap.Get(store.KeyOf(f)) == nil {
			pods = lists.Filter(slices.Collect(snap.PodsHolding(f.Name)), kubeblocks.IsDatabasePod)
		}
	}
	return lists.Map(pods, func(pod *store.Pod) model.ID { return model.ID{Key: store.KeyOf(pod)} })
}

// worthALook also holds for a pod that still calls itself Ready on a node that has stopped answering, or is not to be seen.
func worthALook(snap *store.Snapshot, pod *store.Pod) bool {
	node := store.Get[*store.Node](snap, "", pod.Node)
	return !pod.Started || kubeblocks.Unsettled(pod) || node == nil || !node.Ready
}

func observe(v *view.View) observation {
	pod := store.Get[*store.Pod](v.Snap, v.ID.Namespace, v.ID.Name)
	shown := v.History.Shown || v.History.Repairing
	switch {
	case pod == nil && v.History.Repairing && !v.Passed(v.History.LastEnded.Add(model.StallAfter)):
		return dormant() // berth has deleted it, and its successor will bear the same name
	case pod == nil || !kubeblocks.IsDatabasePod(pod) || !shown && !worthALook(v.Snap, pod):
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
	if diagnose.NodeDeleted(v, pod.Node) {
		o.Wait = model.WaitFor(0, wording.Awaited{Name: pod.Name, Step: wording.ToBeReplaced}) // Nothing dates the deletion of a node.
	}
	if request := kubeblocks.RequestHeldBy(v.Snap, pod.Namespace, pod.Cluster(), kubeblocks.PartOf(pod.Labels)); request != nil {
		o.Link(store.KindRequest, pod.Namespace, request.Name)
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

// followedElsewhere holds for a pod that a rebuild, a pin, a recovery or a restore speaks for.
func followedElsewhere(v *view.View, pod *store.Pod, workload *store.Workload) bool {
	rebuild := kubeblocks.RebuildOf(v.Snap, pod.Namespace, pod.Cluster(), pod.Name)
	if rebuild != nil || kubeblocks.WaitsOnPin(pod, workload) || diagnose.LossToRecover(v, pod).Volume != nil {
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
