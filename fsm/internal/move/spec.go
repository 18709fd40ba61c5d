package move

import (
	"slices"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// followSpec brings the record into line when someone else, such as a sync from Git, has changed the part's size.
func (m *mover) followSpec() step {
	part := m.part()
	switch {
	case part.Name == "" || m.cluster.Deleting && (len(m.record.Bars) == 0 || m.group.Workload == nil || m.group.Engine.Refusal != nil):
		return do(model.NewWrite(model.EndMove, m.cluster))
	case m.cluster.Deleting, part.Size().Equal(m.record.Size()):
		return step{}
	}
	return m.note(model.NoteMove, func(r *store.Move) {
		r.Setbacks++
		known := adoptKnownSize(r, part.Size())
		if !known {
			adoptOtherSize(r, part.Size(), m.volumesGone)
		}
		if !r.SpareLed || r.SpareAdded || slices.Contains(namesOf(m.group, part), r.Spare) {
			return
		}
		if r.SpareTaken = true; !known {
			abandonSpare(r)
		}
	})
}

// leaveDeleted ends the move of a Cluster that is being deleted, once no replica that answers is barred.
// A deletion can hang for good, as under DoNotTerminate, while the database goes on serving.
func (m *mover) leaveDeleted() step {
	left := lists.Filter(m.barsLeft(), func(name string) bool { return m.standing.Of(name).Barred })
	switch {
	case len(left) == 0:
		return do(model.NewWrite(model.EndMove, m.cluster))
	case m.rebuilding() && m.replacement == nil:
		return wait(wording.BarsLifted(left)).whileBarring(m.record.Pod)
	}
	return wait(wording.BarsLifted(left))
}

// adoptKnownSize covers a spec from which the spare, the offline name or both have been taken back.
func adoptKnownSize(r *store.Move, size store.Size) bool {
	for _, r.TakenOffline = range []bool{false, true} {
		for _, r.SpareAdded = range []bool{false, true} {
			if r.Size().Equal(size) && (r.TakenOffline || !r.SpareAdded || r.SpareNode != "") {
				return true
			}
		}
	}
	return false
}

// adoptOtherSize takes a size that somebody has set on purpose for the one to leave.
func adoptOtherSize(r *store.Move, size store.Size, volumesGone bool) {
	r.Found, r.SpareAdded, r.SpareNode = size, false, ""
	if r.TakenOffline = r.Way == store.Replace && slices.Contains(size.Offline, r.Pod); r.TakenOffline {
		r.Found.Replicas++
		r.Found.Offline = slices.DeleteFunc(slices.Clone(size.Offline), func(name string) bool { return name == r.Pod })
	}
	if !volumesGone && !r.TakenOffline {
		r.GivenUp = wording.ScaledDuringMove{Replicas: size.Replicas}.String()
	}
}

// namesOf returns the pods that a part's spec calls for.
func namesOf(group copies.Group, part store.Part) []string {
	if group.Component == nil {
		return nil
	}
	component := *group.Component
	component.Replicas, component.Offline = part.Replicas, part.Size().Offline
	return kubeblocks.InstanceNames(&component)
}

// unsettled waits until KubeBlocks has carried the last change of size down to the InstanceSet, and no pod is in excess.
func (m *mover) unsettled() step {
	if halted := kubeblocks.HaltedCluster(m.cluster, m.group.Workload); halted != nil {
		return idle(wording.MoveAwaits{Step: wording.ToRunAgain, Name: m.cluster.Name, Why: halted})
	}
	wanted := namesOf(m.group, m.part())
	extra := lists.Find(m.group.Pods, func(pod *store.Pod) bool { return !slices.Contains(wanted, pod.Name) })
	switch {
	case m.group.Workload.Replicas != m.part().Replicas:
		return idle(wording.ScalingAwaited{Workload: m.group.Workload, Replicas: m.part().Replicas})
	case extra != nil:
		return idle(wording.MoveAwaits{Step: wording.ToLosePod, Pod: extra.Name})
	}
	if busy := relocate.UnfinishedRequest(m.view.Snap, m.cluster); busy != nil {
		return wait(wording.MoveAwaits{Step: wording.ToEndRequest, Name: busy.Name})
	}
	return step{}
}
