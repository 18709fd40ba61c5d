package diagnose

import (
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Stall is a sign that a pod is not getting on, other than the scheduler's word. The zero Stall is none.
type Stall struct {
	pod *store.Pod
	// snapshot is a claim that waits to be made from a node-local snapshot.
	snapshot *store.Claim
	// held is a claim that a pod on another node has attached.
	held placement.Blocker
}

// StallOf looks for a sign that a pod is not getting on.
func StallOf(v *view.View, pod *store.Pod) Stall {
	if pod.Deleting || pod.Started {
		return Stall{}
	}
	if pod.Node == "" {
		if claim := LocalSnapshot(v, v.ClaimsOf(pod)); claim != nil && v.Elapsed(pod.Created, time.Minute) {
			return Stall{pod: pod, snapshot: claim}
		}
		return Stall{}
	}
	if !v.Elapsed(pod.Created, time.Minute) {
		return Stall{}
	}
	if held := lists.Find(v.Check(v.World(), pod, pod.Node).Blockers, view.Is(placement.AttachedElsewhere)); len(held.Pods) > 0 {
		return Stall{pod: pod, held: held}
	}
	return Stall{}
}

// Found reports whether there is a stall.
func (s Stall) Found() bool { return s.pod != nil }

// Explain gives the cause of a stall and the advice.
func (s Stall) Explain(*view.View) model.Plan {
	if s.snapshot != nil {
		return model.Blocking(model.SnapshotElsewhere,
			"Pod %s waits for the claim %s, which is to be made from the snapshot %s in the node-local StorageClass %s.",
			s.pod.Name, s.snapshot.Name, s.snapshot.Source.Name, s.snapshot.Class).
			Explain(model.NeedsPerson, LocalSnapshotAdvice)
	}
	holder := s.held.Pods[0]
	p := model.Blocking(model.Reason(s.held.Reason), "Pod %s is on %s and cannot attach the claim %s, which pod %s holds on %s.",
		s.pod.Name, s.pod.Node, s.held.Object.Name, holder.Name, holder.Node)
	if kubeblocks.IsDatabasePod(holder) {
		return p.Explain(model.NeedsPerson, "That pod is a database replica, so leave it running. This pod can start only on %s.", holder.Node)
	}
	return p.Explain(model.NeedsPerson, "Stop that pod to free the disk. berth does not, because if it is a continuous backup, "+
		"stopping it interrupts log archiving.").Run(kubectl.Delete(holder))
}
