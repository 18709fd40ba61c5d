package move

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// addSpare finds no step once the spare runs, or if the move needs none.
func (m *mover) addSpare() step {
	r := m.record
	switch {
	case r.SpareNode == "" || r.SpareAdded && runs(m.spare):
		return step{}
	case r.SpareAdded && m.spare != nil && m.spare.Stuck() && !r.SpareLed && m.view.Elapsed(m.spare.Created, model.LongPatience):
		return do(m.restOnSpare(m.note(model.RemoveSpare, func(r *store.Move) { r.SpareAdded, r.Setbacks = false, r.Setbacks+1 }).write))
	case r.SpareAdded:
		return m.awaitStart(r.Spare, m.spare)
	case r.Copies == 1 && r.Found.Replicas == 1 && m.cluster.SyncedBy != "" && !r.Kept:
		return failing(wording.MoveFails{How: wording.SyncCouldTakeSpare, Name: m.cluster.SyncedBy})
	case m.standing.Shortfall(r.Pod) != nil:
		// A new replica may start as a primary while the others have none, and one that votes needs them all.
		return wait(wording.MoveAwaits{Step: wording.ToHaveCopies, Why: m.standing.Shortfall(r.Pod)})
	}
	if s := m.awaitSpareGone(); s.found() {
		return s
	}
	switch node := m.planner().SpareNodeFor(m.cluster, m.group); {
	case node == nil:
		return wait(wording.NodeForSpare)
	case node.Name != r.SpareNode:
		return m.note(model.NoteMove, func(r *store.Move) { r.SpareNode = node.Name })
	default:
		return firstOf(func() step { return m.pin(r.Spare, node) }, func() step {
			return m.proven(m.note(model.AddSpare, func(r *store.Move) { r.SpareAdded = true }), node, m.group.Workload)
		})
	}
}

func (m *mover) awaitStart(name string, pod *store.Pod) step {
	s := idle(wording.MoveAwaits{Step: wording.ToGetPod, Pod: name})
	if pod != nil {
		s = idle(cmp.Or[model.Phrase](kubeblocks.WaitOf(pod).For, wording.PodAwaited{Pod: name, Step: wording.ToStart}))
		if pod.Node != "" {
			s.patience = startFor
		}
	}
	return s
}

func (m *mover) spareClaims() []*store.Claim {
	return kubeblocks.ClaimsOfInstance(m.view, m.cluster.Namespace, m.cluster.Name, m.record.Spare)
}

// spareLingers reports whether the spare has a pod, or a claim that has yet to finish going.
func (m *mover) spareLingers() bool {
	return m.spare != nil || slices.ContainsFunc(m.spareClaims(), func(claim *store.Claim) bool { return claim.Deleting })
}

func (m *mover) awaitSpareGone() step {
	if slices.Contains(namesOf(m.group, m.part()), m.record.Spare) || !m.spareLingers() {
		return step{}
	}
	return idle(wording.MoveAwaits{Step: wording.ToLoseSpare, Pod: m.record.Spare})
}

// guardSpare keeps the volumes of a spare that may be the only copy from being deleted with their claims.
func (m *mover) guardSpare() *model.Write {
	switch {
	case !m.record.SpareAdded || m.record.SpareTaken:
		return nil
	case !m.record.SpareLed && m.standing.Of(m.record.Spare).Primary:
		return m.note(model.NoteMove, func(r *store.Move) { r.SpareLed = true }).write
	case !m.record.SpareLed:
		return nil
	}
	for _, claim := range m.spareClaims() {
		switch volume := store.Get[*store.Volume](m.view.Snap, "", claim.Volume); {
		case volume == nil:
		case !slices.Contains(m.record.SpareVolumes, volume.Name):
			return m.note(model.NoteMove, func(r *store.Move) {
				if r.SpareVolumes = append(r.SpareVolumes, volume.Name); !volume.Retained {
					r.Retained = append(r.Retained, volume.Name)
				}
			}).write
		case !volume.Retained:
			return reclaim(volume, corev1.PersistentVolumeReclaimRetain)
		}
	}
	return nil
}

// awaitSpareRetained goes by the claims that the pod mounts, since guardSpare passes over what an informer has yet to show.
func (m *mover) awaitSpareRetained() step {
	if !m.record.SpareLed || m.spare == nil {
		return step{}
	}
	for _, name := range m.spare.Claims {
		claim := cmp.Or(store.Get[*store.Claim](m.view.Snap, m.cluster.Namespace, name), new(store.Claim))
		volume := store.Get[*store.Volume](m.view.Snap, "", claim.Volume)
		if kubeblocks.OwnsClaim(m.spare, name) && (volume == nil || !volume.Retained) {
			return wait(wording.MoveAwaits{Step: wording.ToRetainVolume, Name: name})
		}
	}
	return step{}
}

func reclaim(volume *store.Volume, policy corev1.PersistentVolumeReclaimPolicy) *model.Write {
	w := model.NewWrite(model.SetReclaimPolicy, volume).InSlot(volume.Name + string(policy)).AsStep()
	w.Policy = policy
	return w
}

// removeSpare finds no step once the spec is rid of the spare. It goes only when the others hold all that it does.
func (m *mover) removeSpare() step {
	r := m.record
	if !r.SpareAdded {
		return step{}
	}
	spare := m.standing.Of(r.Spare)
	removal := m.note(model.RemoveSpare, func(r *store.Move) { r.SpareAdded, r.SpareLed, r.SpareVolumes = false, false, nil })
	m.restOnSpare(removal.write)
	if !r.SpareLed && !m.volumesGone && (m.spare == nil || m.spare.Node == "") {
		return removal
	}
	// A server that starts just as its pod is deleted can no longer be barred, and runs on for the grace period.
	if m.spare != nil && m.spare.Phase == corev1.PodPending && !m.view.Elapsed(m.spare.Created, usualStart) {
		return m.awaitStart(r.Spare, m.spare)
	}
	needed := min(2, int(r.Found.Replicas))
	// One that has been a copy, or that only lags, may be none just for a moment, and then the others may be none either.
	// So may one that runs, since its first copy can end before the write lands, unless that copy has come to a stand.
	if !spare.Copy && (m.group.Stopped(m.spare) ||
		!spare.Following && !slices.Contains(r.Filled, m.spare.UID) && m.view.Passed(m.lastProgress().Add(usualStart))) {
		needed = 1
	}
	if len(m.standing.CopiesBeside(r.Spare)) < needed {
		return wait(wording.CopiesAwaited{Needed: needed, Beside: r.Spare, Spare: true, Why: m.standing.Shortfall(r.Spare)})
	}
	return firstOf(m.unsettled, func() step { return m.passRoleFrom(r.Spare) }, func() step {
		// The spare may be the only one that could take over, until the others are free to.
		if left := lists.Filter(m.barsLeft(), func(name string) bool { return name != r.Spare }); len(left) > 0 {
			return wait(wording.BarsLifted(left))
		}
		if !m.standing.CannotBePromoted(spare) {
			return wait(wording.MoveAwaits{Step: wording.ToSeeBar, Pod: r.Spare}).whileBarring(r.Spare)
		}
		return m.proven(removal).whileBarring(r.Spare)
	})
}

// restOnSpare has a write read the spare live. One that an informer shows as absent or unbound may be running by now.
func (m *mover) restOnSpare(w *model.Write) *model.Write {
	if m.spare != nil {
		return w.RestsOn(m.spare)
	}
	key := store.KeyOf(m.named(m.record.Spare))
	return w.Rechecking(func(live *store.Snapshot) error {
		if live.Get(key) != nil {
			return fmt.Errorf("%s has been made", key)
		}
		return nil
	}, model.Read{Key: key})
}

// releaseVolumes gives the volumes of a spare that has gone their reclaim policy back, by which they go too.
func (m *mover) releaseVolumes() step {
	for _, name := range m.record.Retained {
		if volume := store.Get[*store.Volume](m.view.Snap, "", name); volume != nil && volume.Retained {
			return do(reclaim(volume, corev1.PersistentVolumeReclaimDelete))
		}
	}
	return step{}
}
