package move

import (
	"slices"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// reinstateSpare comes before all else once something has removed a spare that may have been the primary.
// Unless another replica holds the data and takes over, the spare is brought back on its retained volumes.
func (m *mover) reinstateSpare() step {
	r := m.record
	if r.SpareAdded {
		return m.awaitSparesReturn()
	}
	if m.spareLingers() {
		s := wait(wording.MoveAwaits{Step: wording.ToLoseTakenSpare, Pod: r.Spare})
		if m.standing.Of(r.Pod).Barred { // KubeBlocks may be about to wipe it
			return s.whileBarring(r.Pod)
		}
		return s
	}
	holdsData := func(other copies.Replica) bool { return other.Answered() && !m.isUnproven(other) }
	switch heir := lists.Find(m.standing.Replicas, holdsData); {
	case slices.ContainsFunc(m.standing.Replicas, func(other copies.Replica) bool { return other.Primary }), len(r.SpareVolumes) == 0:
		return m.note(model.NoteMove, abandonSpare)
	case heir.Pod != nil:
		return wait(wording.MoveAwaits{Step: wording.ToSucceedTakenSpare, Name: heir.Pod.Name, Pod: r.Spare})
	}
	return firstOf(m.unsettled, m.awaitEmptyBarred, m.reserveSpareVolumes, func() step {
		return m.proven(m.note(model.AddSpare, func(r *store.Move) { r.SpareAdded = true }), m.group.Workload)
	})
}

// awaitEmptyBarred keeps the spare from returning under an empty primary, which would have it throw its rows away.
func (m *mover) awaitEmptyBarred() step {
	if !m.volumesGone || m.replacement != nil && slices.Contains(m.record.Filled, m.replacement.UID) {
		return step{}
	}
	if !runs(m.replacement) {
		return m.awaitStart(m.record.Pod, m.replacement)
	}
	if own := m.standing.Of(m.record.Pod); !own.Answered() || !m.standing.CannotBePromoted(own) {
		return wait(wording.MoveAwaits{Step: wording.ToSeeEmptyBarred, Pod: m.record.Pod})
	}
	return step{}
}

// reserveSpareVolumes finds no step once each volume awaits a new claim of the name that its old one had.
func (m *mover) reserveSpareVolumes() step {
	for _, name := range m.record.SpareVolumes {
		switch volume := store.Get[*store.Volume](m.view.Snap, "", name); {
		case volume == nil || !volume.Retained:
			return m.note(model.NoteMove, abandonSpare)
		case volume.ReleasedFrom != nil:
			return do(model.NewWrite(model.ReserveVolume, volume).InSlot(name))
		case volume.Offer == nil && !slices.ContainsFunc(m.spareClaims(), func(claim *store.Claim) bool { return claim.Volume == name }):
			return idle(wording.MoveAwaits{Step: wording.ToReleaseVolume, Name: name})
		}
	}
	return step{}
}

func (m *mover) awaitSparesReturn() step {
	isNew := func(claim *store.Claim) bool {
		return claim.Bound && !slices.Contains(m.record.SpareVolumes, claim.Volume)
	}
	switch {
	case slices.ContainsFunc(m.spareClaims(), isNew):
		return m.note(model.NoteMove, abandonSpare)
	case !runs(m.spare):
		return m.awaitStart(m.record.Spare, m.spare)
	case m.standing.Doubt != nil:
		return wait(wording.MoveAwaits{Step: wording.ToLeadAgain, Pod: m.record.Spare, Why: m.standing.Doubt})
	}
	return m.note(model.NoteMove, func(r *store.Move) { r.SpareTaken = false })
}

// abandonSpare gives the move up, and leaves the volumes of a spare that has been taken to a person.
func abandonSpare(r *store.Move) {
	r.GivenUp = wording.SpareAbandoned{Spare: r.Spare, Volumes: r.SpareVolumes}.String()
	r.SpareTaken, r.SpareVolumes, r.Retained = false, nil, nil
}
