package move

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// firstOf returns the first step that one of some stages finds. A stage finds none once its work is done.
func firstOf(stages ...func() step) step {
	for _, stage := range stages {
		if s := stage(); s.found() {
			return s
		}
	}
	return step{}
}

// prepare handles Recorded and SpareRunning: all that comes before the old volumes are given up.
func (m *mover) prepare() step {
	if m.record.Way == store.HandOver {
		return firstOf(m.stillLeaving, m.unsettled, m.awaitCopies, func() step { return m.passRoleFrom(m.record.Pod) }, m.tidy)
	}
	return firstOf(m.requestHeld, m.stillLost, m.stillLeaving, m.freeOldPod, m.unsettled, m.checkTarget, m.addSpare, m.awaitCopies,
		m.awaitBackup,
		func() step { return m.passRoleFrom(m.record.Pod) }, m.awaitSuccessors, m.awaitSpareRetained,
		func() step { return m.giveUpVolumes().whileBarring(m.record.Pod) })
}

// requestHeld fails a move whose rebuild has ended, or has been deleted, with the old volumes still there.
func (m *mover) requestHeld() step {
	switch {
	case m.record.Way != store.RebuildInPlace:
	case m.request == nil && m.course.Requested == m.record.Request:
		return failing(wording.MoveFails{How: wording.MoveRequestDeleted, Name: m.record.Request})
	case m.request == nil && m.course.Made != "" && m.course.Made == m.record.Request:
		return wait(wording.MoveAwaits{Step: wording.ToShowRequest, Name: m.record.Request}).whileBarring(m.record.Pod)
	case m.request != nil && m.request.Phase == kubeblocks.Succeed:
		return wait(wording.MoveAwaits{Step: wording.ToShowClaims, Name: m.request.Name}).whileBarring(m.record.Pod)
	case m.request != nil && m.request.Phase == kubeblocks.Aborted && m.record.To == "":
		return m.note(model.NoteMove, func(r *store.Move) { r.Request = relocate.RequestName("move", m.named(r.Pod), m.view.Now) })
	case m.request != nil:
		return failing(wording.MoveRequestEnded{Request: m.request, Word: diagnose.LastWord(m.request, m.request.LastWord)})
	}
	return step{}
}

func (m *mover) named(name string) *store.Pod {
	return &store.Pod{Meta: store.Meta{Namespace: m.cluster.Namespace, Name: name}}
}

func (m *mover) stillLost() step {
	switch {
	case m.record.Lost && m.Pod != nil && m.Pod.Ready:
		return failing(wording.MoveFails{How: wording.LostPodReturned, Pod: m.record.Pod})
	case m.record.For == store.ForRecovery && m.course.Order == nil && !m.daemonTakesUp():
		return failing(wording.MoveFails{How: wording.RecoverySwitchedOff, Name: m.cluster.Name})
	case m.record.For == store.ForRecovery && diagnose.NodeExists(m.view.Snap, m.record.From) && m.record.Setbacks == 0:
		return failing(wording.MoveFails{How: wording.LostNodeReturned, Node: m.record.From, Pod: m.record.Pod})
	}
	return step{}
}

// stillLeaving ends the move for a drain that has been called off, unless a handover or a replacement has been asked for.
func (m *mover) stillLeaving() step {
	r, node := m.record, m.view.Node(m.record.From)
	if r.For == store.ForDrain && !r.HandsOver && m.request == nil && node != nil && m.view.Leaving(node) == nil &&
		m.Pod != nil && m.Pod.Ready {
		return failing(wording.DrainCalledOff)
	}
	return step{}
}

// freeOldPod covers a pod that KubeBlocks made again on its old volumes, and so with a pin that they contradict.
func (m *mover) freeOldPod() step {
	if m.Pod == nil || !m.Pod.Stuck() || m.Pod.UID == m.record.PodUID && m.record.GivenUp == "" ||
		kubeblocks.PinOf(m.Pod, m.group.Workload) == "" {
		return step{}
	}
	if s := m.unpin(m.record.Pod); s.found() {
		return m.onOldVolumes(s)
	}
	return m.onOldVolumes(do(repair.DeleteUnbound(m.Pod, m.group.Workload)))
}

// onOldVolumes makes a step rest on the pod's claims. The replacement looks like the old pod made again, for as long as the
// informer of claims has yet to show that they are new.
func (m *mover) onOldVolumes(s step) step {
	s.write.RestsOn(model.Facts(m.view.ClaimsOf(m.Pod))...)
	return s
}

func (m *mover) planner() *relocate.Planner {
	return relocate.New(m.view, cmp.Or(m.course.Order, new(model.Order)).Avoid...)
}

// checkTarget proves the target again, and takes another if it must and may.
func (m *mover) checkTarget() step {
	switch target := m.planner().TargetFor(m.cluster, m.group); {
	case target != nil && target.Name == m.record.To:
		return step{}
	case m.record.Chosen:
		return failing(wording.MoveFails{How: wording.ChosenNodeUnfit, Node: m.record.To, Pod: m.record.Pod})
	case target == nil:
		return wait(wording.MoveAwaits{Step: wording.ToFindTarget, Pod: m.record.Pod})
	default:
		return m.note(model.NoteMove, func(r *store.Move) { r.To, r.Setbacks = target.Name, r.Setbacks+1 })
	}
}

// awaitCopies is safety rule 9: the engine shows a primary, and enough copies beside the replica that is to go.
func (m *mover) awaitCopies() step {
	if m.record.WithoutCopy {
		return m.awaitWord()
	}
	needed := m.record.Copies
	switch m.record.Way {
	case store.Replace:
		needed = max(needed, m.standing.Majority(1))
	case store.RebuildInPlace:
		needed = max(needed, m.standing.Majority(0))
	case store.HandOver:
	}
	if len(m.standing.CopiesBeside(m.record.Pod)) < needed || m.standing.Doubt != nil {
		return wait(wording.CopiesAwaited{Needed: needed, Beside: m.record.Pod, Why: m.standing.Shortfall(m.record.Pod)})
	}
	return step{}
}

// awaitWord keeps a person's word from covering a primary, or the last replica that runs.
func (m *mover) awaitWord() step {
	if m.Pod == nil {
		return wait(wording.MoveAwaits{Step: wording.ToRemakePod, Pod: m.record.Pod})
	}
	if replicas := kubeblocks.ReplicasOf(m.view, m.Pod); replicas.IsPrimary() || replicas.Survivor() == nil {
		return failing(wording.MoveFails{How: wording.BecamePrimaryOrLast, Pod: m.record.Pod})
	}
	return step{}
}

// awaitSuccessors holds the move until clients find the primary by its label, and a failover would find each standby
// that berth had barred.
func (m *mover) awaitSuccessors() step {
	if primary := m.standing.Of(m.standing.Primary).Pod; primary != nil && !kubeblocks.ReplicasOf(m.view, primary).HoldsTopRole(primary) {
		return wait(wording.MoveAwaits{Step: wording.ToLabelPrimary, Pod: primary.Name})
	}
	for _, r := range m.standing.CopiesBeside(m.record.Pod) {
		if _, ours := m.record.Bars[r.Pod.Name]; ours && !r.Primary && !m.standing.CanBePromoted(r) {
			return wait(wording.BarsLifted{r.Pod.Name})
		}
	}
	return step{}
}

// giveUpVolumes asks KubeBlocks to replace the replica, once that cannot become the primary.
func (m *mover) giveUpVolumes() step {
	if m.Pod == nil || m.Pod.Deleting {
		return wait(wording.MoveAwaits{Step: wording.ToRemakePod, Pod: m.record.Pod})
	}
	if !m.standing.CannotBePromoted(m.standing.Of(m.record.Pod)) {
		return wait(wording.MoveAwaits{Step: wording.ToSeeBar, Pod: m.record.Pod})
	}
	if m.Pod.UID != m.record.PodUID {
		return m.onOldVolumes(m.note(model.NoteMove, func(r *store.Move) { r.PodUID = m.Pod.UID }))
	}
	target := m.view.Node(m.record.To)
	if m.record.Way == store.RebuildInPlace {
		return m.requestRebuild(target)
	}
	// The pin comes first, so that the replica also goes to its target if a sync from Git brings it online.
	if s := m.pin(m.record.Pod, target); s.found() {
		return s
	}
	return m.proven(m.note(model.TakeOffline, func(r *store.Move) { r.TakenOffline = true }), m.Pod, target, m.group.Workload)
}

func (m *mover) requestRebuild(target *store.Node) step {
	if m.record.Lost && !kubeblocks.TakesUnforcedRebuild(m.cluster, m.group.Component) {
		return wait(wording.CalledUnhealthy)
	}
	w := m.create(m.Pod, relocate.RebuildRequest(m.record, m.group, m.Pod, target))
	w.Node = target.Name
	if cluster, name := m.cluster, m.group.Component.Name; m.record.Lost {
		w.Rechecking(func(live *store.Snapshot) error {
			if !kubeblocks.TakesUnforcedRebuild(cluster, store.Get[*store.Component](live, cluster.Namespace, name)) {
				return errors.New("the component is well again")
			}
			return nil
		})
	}
	if m.record.For == store.ForRecovery && !diagnose.NodeExists(m.view.Snap, m.record.From) {
		from := m.record.From
		w.Rechecking(func(live *store.Snapshot) error {
			if diagnose.NodeExists(live, from) {
				return fmt.Errorf("node %s has returned", from)
			}
			return nil
		}, model.Read{Key: store.Key{Kind: store.KindNode}})
	}
	return m.proven(do(w), target, m.group.Component, m.group.Workload)
}

func (m *mover) create(pod *store.Pod, request kubeblocks.Manifest) *model.Write {
	w := model.NewWrite(model.CreateRequest, pod)
	w.Request, w.Manifest = request.Name, request.JSON
	return w
}

// proven makes a step that stops a replica, or passes its role on, rest on the survey and on there being no other request.
func (m *mover) proven(s step, facts ...store.Fact) step {
	cluster, name := m.cluster, s.write.Request
	m.standing.Proves(s.write).RestsOn(facts...).Rechecking(func(live *store.Snapshot) error {
		if relocate.UnfinishedRequest(live, cluster) != nil || store.Get[*store.Request](live, cluster.Namespace, name) != nil {
			return errors.New("another request has been made")
		}
		return nil
	}, model.Read{Key: store.Key{Kind: store.KindRequest, Namespace: cluster.Namespace}})
	return s
}

func (m *mover) pin(pod string, node *store.Node) step {
	if m.group.Workload.Pins[pod] == node.Hostname() {
		return step{}
	}
	return do(repair.Pin(m.group.Workload, pod, node))
}

func (m *mover) unpin(pod string) step {
	if _, pinned := m.group.Workload.Pins[pod]; !pinned {
		return step{}
	}
	return do(repair.ReleasePin(m.group.Workload, pod))
}
