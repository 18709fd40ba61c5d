package move

import (
	"slices"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// tendBars returns the next write, if any, toward this: the named replicas are barred from promotion, a new one is until
// it is a copy, and berth has barred no other. Bars go up before any comes down.
func (m *mover) tendBars(barring []string) *model.Write {
	// A copy that is not yet on record would be barred if the primary died, perhaps beside the only other standby.
	for _, r := range m.standing.Replicas {
		if r.Answered() && m.isNew(r.Pod) && r.Copy && !slices.Contains(m.record.Filled, r.Pod.UID) {
			return m.note(model.NoteMove, func(record *store.Move) { record.Filled = append(record.Filled, r.Pod.UID) }).write
		}
	}
	var lift *model.Write
	for _, r := range m.standing.Replicas {
		name := r.Pod.Name
		priority, ours := m.record.Bars[name]
		wanted := (slices.Contains(barring, name) || m.isUnproven(r) || m.isDismissed(r.Pod)) && !r.Primary && m.group.Bars()
		switch {
		case !r.Answered():
		case wanted && !r.Barred && !ours:
			return m.note(model.NoteMove, func(record *store.Move) { record.Bars = with(record.Bars, name, r.Priority) }).write
		case wanted && !r.Barred:
			return m.group.Bar(r)
		case !wanted && r.Barred && ours:
			lift = m.group.LiftBar(r, priority).RestsOn(model.Facts(m.view.ClaimsOf(r.Pod))...)
			if r.Pod == m.Pod && !r.Primary {
				m.unlessRebuilding(lift)
			}
		}
	}
	return lift
}

func with(entries map[string]string, key, value string) map[string]string {
	if entries == nil {
		entries = map[string]string{}
	}
	entries[key] = value
	return entries
}

// isNew reports whether a pod began empty in this move.
func (m *mover) isNew(pod *store.Pod) bool {
	return pod == m.spare && m.record.SpareAdded || pod == m.Pod && m.volumesGone && pod.UID != m.record.PodUID
}

// isUnproven leaves alone a new replica that has been a copy and then lost its primary: it may be the one to take over.
func (m *mover) isUnproven(r copies.Replica) bool {
	return m.isNew(r.Pod) && !r.Copy && (r.Filling || !slices.Contains(m.record.Filled, r.Pod.UID))
}

// isDismissed holds for a spare that has been taken out of the spec, and still runs.
func (m *mover) isDismissed(pod *store.Pod) bool {
	return pod == m.spare && !slices.Contains(namesOf(m.group, m.part()), pod.Name)
}

// barsLeft names the replicas that berth has barred, and that have yet to be shown free of it.
func (m *mover) barsLeft() []string {
	return copies.Names(lists.Filter(m.standing.Replicas, func(r copies.Replica) bool {
		_, ours := m.record.Bars[r.Pod.Name]
		return ours && (r.Barred || !r.Answered() && !m.group.Stopped(r.Pod) || r.Copy && !r.Primary && !m.standing.CanBePromoted(r))
	}))
}
