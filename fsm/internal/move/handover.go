package move

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// passRoleFrom finds no step once a replica is not the primary, and is not labelled so either. KubeBlocks goes by the
// label when it removes a pod, and would ask for a switchover of its own, which can lose writes.
func (m *mover) passRoleFrom(name string) step {
	from := m.standing.Of(name)
	switch {
	case from.Pod == nil || m.record.WithoutCopy:
		return step{}
	case !from.Primary && from.Pod.Ready && kubeblocks.ReplicasOf(m.view, from.Pod).HoldsTopRole(from.Pod):
		return wait(wording.MoveAwaits{Step: wording.ToUnlabel, Name: kubeblocks.Role(from.Pod), Pod: name})
	case !from.Primary:
		return step{}
	case m.record.Lost && name == m.record.Pod:
		return failing(wording.MoveFails{How: wording.BecamePrimary, Pod: name})
	}
	to := m.successorOf(from)
	if to.Pod == nil {
		return wait(wording.MoveAwaits{Step: wording.ToFindSuccessor, Pod: name})
	}
	if to.Pod == m.spare && m.record.SpareAdded && !m.record.SpareLed {
		return m.note(model.NoteMove, func(r *store.Move) { r.SpareLed = true })
	}
	if m.record.For == store.ForDrain && !m.record.HandsOver {
		return m.note(model.NoteMove, func(r *store.Move) { r.HandsOver = true })
	}
	var rivals []string
	if m.group.Engine.PicksSuccessor {
		rivals = lists.Filter(copies.Names(m.standing.Replicas), func(other string) bool { return other != name && other != to.Pod.Name })
	}
	return m.handOver(from, to, rivals).whileBarring(rivals...)
}

// successorOf prefers a replica that stays: not the spare, and not on a node that is being cleared.
func (m *mover) successorOf(from copies.Replica) copies.Replica {
	labelled, avoid := kubeblocks.ReplicasOf(m.view, from.Pod), cmp.Or(m.course.Order, new(model.Order)).Avoid
	able := lists.Filter(m.standing.CopiesBeside(from.Pod.Name), func(r copies.Replica) bool {
		_, ours := m.record.Bars[r.Pod.Name]
		return (!r.Barred || ours) && labelled.HasSuccessorsRole(r.Pod)
	})
	rank := func(r copies.Replica) int {
		switch {
		case r.Pod == m.spare && m.record.SpareAdded:
			return 2
		case r.Pod.Node == m.record.From || slices.Contains(avoid, r.Pod.Node) || m.view.Leaving(m.view.Node(r.Pod.Node)) != nil:
			return 1
		}
		return 0
	}
	if m.record.Way == store.HandOver {
		able = lists.Filter(able, func(r copies.Replica) bool { return r.Pod.Node != m.record.From })
	}
	if len(able) == 0 {
		return copies.Replica{}
	}
	return slices.MinFunc(able, func(a, b copies.Replica) int { return rank(a) - rank(b) })
}

func (m *mover) handOver(from, to copies.Replica, rivals []string) step {
	// Clients find the primary through a Service, which leads only to a Ready pod.
	if !m.standing.CanBePromoted(to) || !kubeblocks.ReplicasOf(m.view, to.Pod).Available(to.Pod) {
		return wait(wording.MoveAwaits{Step: wording.ToReadySuccessor, Name: to.Pod.Name, Pod: from.Pod.Name})
	}
	for _, rival := range rivals {
		if !m.standing.CannotBePromoted(m.standing.Of(rival)) {
			return wait(wording.MoveAwaits{Step: wording.ToSeeBar, Pod: rival})
		}
	}
	if m.group.Engine.PicksSuccessor && m.standing.HasStray() {
		return wait(wording.StraySeenDown)
	}
	if w := m.group.HandOver(from, to); w != nil {
		return m.proven(do(w))
	}
	return m.requestSwitchover(from, to)
}

// requestSwitchover is for an engine whose switchover berth leaves to KubeBlocks.
func (m *mover) requestSwitchover(from, to copies.Replica) step {
	name := relocate.RequestName("switchover", from.Pod, m.record.Began.Time().Add(time.Duration(m.record.Setbacks)*time.Second))
	switch made := store.Get[*store.Request](m.view.Snap, m.cluster.Namespace, name); {
	case made != nil && made.Phase != kubeblocks.Succeed:
		return failing(wording.MoveRequestEnded{Request: made, Word: diagnose.LastWord(made, made.LastWord)})
	case made != nil && m.view.Elapsed(made.Completed, time.Minute):
		return m.note(model.NoteMove, func(r *store.Move) { r.Setbacks++ }) // the role has come back, or never left
	case made != nil:
		return wait(wording.MoveAwaits{Step: wording.ToGiveUpRole, Pod: from.Pod.Name})
	case m.cluster.Phase != kubeblocks.Running || m.cluster.Unobserved:
		return wait(wording.MoveAwaits{Step: wording.ToAllowSwitchover, Name: m.cluster.Name})
	}
	w := m.create(from.Pod, kubeblocks.SwitchoverManifest(name, m.group.Component, from.Pod, to.Pod.Name, kubeblocks.MarksOf(m.record)))
	w.Pod = to.Pod.Name
	return m.proven(do(w))
}
