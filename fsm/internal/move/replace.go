package move

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// awaitRemoval handles Requested. The replica counts as gone, and stays barred for as long as it runs.
func (m *mover) awaitRemoval() step {
	return firstOf(m.recall, m.rebuildAgain, func() step {
		if m.rebuilding() {
			s := wait(wording.MoveAwaits{Step: wording.ToRenewVolumes, Name: m.request.Name, Pod: m.record.Pod})
			if s.patience = startFor; m.record.Backup != "" {
				s.patience = backupFor
			}
			return s
		}
		s := wait(wording.MoveAwaits{Step: wording.ToRemovePod, Pod: m.record.Pod})
		s.idle = m.volumesGone // until then, an answer may recall the request
		return s
	}).whileBarring(m.record.Pod)
}

// recall takes back the request for a replacement, as far as that can be done, when what it rested on has gone.
func (m *mover) recall() step {
	if m.volumesGone || m.record.WithoutCopy {
		return step{}
	}
	lastCopy := m.standing.Of(m.record.Pod).Primary || !m.record.Lost && m.record.Copies == 1 && m.standing.Doubt != nil
	switch {
	case m.record.TakenOffline && (lastCopy || m.Pod == nil && m.view.Passed(m.course.MarkedAt.Add(model.LongPatience))):
		// KubeBlocks deletes the claims only with their pod, so those of one that had gone already would stay.
		return m.note(model.BringOnline, func(r *store.Move) { r.TakenOffline, r.Setbacks = false, r.Setbacks+1 })
	case m.record.TakenOffline:
	case lastCopy:
		return failing(wording.MoveFails{How: wording.MayBeOnlyCopy, Pod: m.record.Pod, Name: m.request.Name})
	case m.record.To == "":
		return m.endRequest()
	case m.isUnfit(m.record.To) && m.record.Chosen:
		return failing(wording.MoveFails{How: wording.ChosenNodeUnfit, Node: m.record.To, Pod: m.record.Pod})
	case m.isUnfit(m.record.To):
		return m.note(model.NoteMove, func(r *store.Move) { r.To = "" })
	}
	return step{}
}

func (m *mover) isUnfit(name string) bool {
	node := m.view.Node(name)
	return node == nil || !node.Ready || m.view.Leaving(node) != nil
}

// endRequest finds no step once the move's rebuild has ended.
func (m *mover) endRequest() step {
	switch {
	case !m.rebuilding():
		return step{}
	case m.view.History.LastVerb == model.EndRequest && m.view.History.Failures == 0 &&
		!m.view.Passed(m.view.History.LastEnded.Add(model.LongPatience)):
		// KubeBlocks looks at the timeout only after a step that succeeds.
		return wait(wording.MoveAwaits{Step: wording.ToHeedTimeout, Name: m.request.Name}).whileBarring(m.record.Pod)
	}
	return do(model.NewWrite(model.EndRequest, m.request)).whileBarring(m.record.Pod)
}

// bringBack handles OldPodGone: it sees the replacement to a node.
func (m *mover) bringBack() step {
	if m.record.TakenOffline {
		return firstOf(m.awaitClaimsGone, func() step { return m.expel(m.record.Pod) }, m.bringOnline)
	}
	if pod := m.replacement; pod != nil && pod.Stuck() && m.view.Elapsed(pod.Created, 5*time.Second) {
		if target := m.planner().TargetFor(m.cluster, m.group); target != nil && target.Name != m.record.To {
			return firstOf(m.endRequest, func() step { return m.beginAgain(target) })
		}
	}
	return m.awaitStart(m.record.Pod, m.Pod)
}

func (m *mover) awaitClaimsGone() step {
	if left := m.view.Claims(m.cluster.Namespace, slices.Sorted(maps.Keys(m.record.Claims))); len(left) > 0 {
		return idle(wording.MoveAwaits{Step: wording.ToLoseClaim, Name: left[0].Name})
	}
	return step{}
}

func (m *mover) bringOnline() step {
	if doubt := m.standing.Doubt; doubt != nil && !m.record.WithoutCopy {
		return wait(wording.MoveAwaits{Step: wording.ToFindPrimary, Why: doubt})
	}
	// The old volumes are gone, so any node that takes the replica is better than none.
	target := m.planner().TargetFor(m.cluster, m.group)
	if target != nil && target.Name != m.record.To {
		return m.note(model.NoteMove, func(r *store.Move) { r.To = target.Name })
	}
	if target != nil {
		if s := m.pin(m.record.Pod, target); s.found() {
			return s
		}
	}
	s := m.note(model.BringOnline, func(r *store.Move) { r.TakenOffline = false })
	m.standing.Proves(s.write).RestsOn(m.group.Workload)
	return s
}

// beginAgain treats a replacement that cannot run on its target as the replica to be moved.
func (m *mover) beginAgain(target *store.Node) step {
	return m.note(model.NoteMove, func(r *store.Move) {
		r.To, r.Chosen, r.Enrolled, r.PodUID, r.Setbacks = target.Name, false, false, m.Pod.UID, r.Setbacks+1
		r.Claims, r.DrainerHadTurn, r.EvictableAt = map[string]types.UID{}, false, 0
		for name := range m.record.Claims {
			r.Claims[name] = store.Get[*store.Claim](m.view.Snap, m.cluster.Namespace, name).UID
		}
		if r.Way == store.RebuildInPlace {
			r.Lost, r.Request = true, relocate.RequestName("move", m.Pod, m.view.Now)
		}
	})
}

// awaitCopy handles Scheduled and Running. It waits for as long as the engine shows progress, and then clears up.
func (m *mover) awaitCopy() step {
	name, own := m.record.Pod, m.standing.Of(m.record.Pod)
	switch {
	case !runs(m.replacement):
		return m.awaitStart(name, m.replacement)
	case m.rebuilding():
		return wait(wording.MoveAwaits{Step: wording.ToEndRebuild, Name: m.request.Name, Pod: name})
	case !own.Copy && !m.record.WithoutCopy:
		return wait(wording.MoveAwaits{Step: wording.ToBeCopy, Pod: name, Why: own.Why})
	case !kubeblocks.ReplicasOf(m.view, m.replacement).Available(m.replacement):
		return wait(wording.MoveAwaits{Step: wording.ToBeAvailable, Pod: name})
	}
	return firstOf(m.letDrainerFinish, m.removeSpare, m.tidy)
}

// undo handles Undoing. If a request that berth has ended takes the old volumes all the same, the move goes on.
func (m *mover) undo() step {
	if m.volumesGone && !m.record.SpareLed {
		return m.note(model.NoteMove, func(r *store.Move) { r.GivenUp = "" }).whileBarring(m.record.Pod)
	}
	return firstOf(m.endRequest, m.freeOldPod, m.removeSpare, m.tidy)
}

// tidy takes back the last of what the move has changed, and removes the record.
func (m *mover) tidy() step {
	return firstOf(m.awaitSpareGone, m.releaseVolumes, func() step { return m.expel(m.record.Spare) },
		func() step { return m.unpin(m.record.Pod) }, func() step { return m.unpin(m.record.Spare) },
		func() step {
			if left := m.barsLeft(); len(left) > 0 && !m.record.SpareLed {
				return wait(wording.BarsLifted(left))
			}
			return step{}
		}, m.forgetSpare, m.awaitDownReplica, m.end)
}

// forgetSpare waits only so long in an undo, which has to end even if the engine's silence is why the move was given up.
func (m *mover) forgetSpare() step {
	switch next, done := m.standing.Forget(); {
	case next != nil:
		return do(next)
	case m.standing.WatchersAskedBefore(m.lastProgress()):
		return wait(wording.ReplicasKnown) // one may have found the spare just before its pod went
	case done:
	case m.record.GivenUp == "", m.standing.Forgetting(m.record.Spare) && !m.view.Passed(m.course.MarkedAt.Add(forgetFor)):
		return wait(wording.ReplicasKnown)
	}
	return step{}
}

// end rests on all that tidy has found clean, since no later run would know of a pin or a volume that an informer had yet to show.
func (m *mover) end() step {
	w := m.unlessRebuilding(model.NewWrite(model.EndMove, m.cluster)).RestsOn(m.group.Workload)
	for _, name := range m.record.Retained {
		if volume := store.Get[*store.Volume](m.view.Snap, "", name); volume != nil {
			w.RestsOn(volume)
		}
	}
	return do(w)
}

// awaitDownReplica gives a replica time to return, since the engine cannot forget the spare without forgetting that one too.
// If it stays down, the move ends all the same. The spare is then listed as down, until a later move clears it.
func (m *mover) awaitDownReplica() step {
	down := lists.Find(m.standing.Replicas, func(r copies.Replica) bool { return !r.Copy && m.view.Node(r.Pod.Node) != nil })
	if down.Pod == nil || m.record.GivenUp != "" || !m.standing.Remembers(m.record.Spare) || m.view.Passed(m.course.MarkedAt.Add(returnFor)) {
		return step{}
	}
	return wait(wording.MoveAwaits{Step: wording.ToReturn, Pod: down.Pod.Name})
}
