package move

import (
	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// admitNewcomers returns the next write, if any, that a new replica needs to become a member of its engine.
func (m *mover) admitNewcomers() *model.Write {
	for _, r := range m.standing.Replicas {
		if !m.isNew(r.Pod) || !runs(r.Pod) {
			continue
		}
		if redirect := m.standing.Redirect(r); redirect != nil {
			return redirect
		}
		if r.Copy {
			continue
		}
		rebuilt := r.Pod == m.replacement && m.record.Way == store.RebuildInPlace
		next, enrolled := m.standing.Admit(copies.Newcomer{Replica: r, Rebuilt: rebuilt, Enrolled: rebuilt && m.record.Enrolled})
		if enrolled && !m.record.Enrolled {
			return m.note(model.NoteMove, func(record *store.Move) { record.Enrolled = true }).write
		}
		if next != nil {
			return next
		}
	}
	return nil
}

// expel finds no step once the engine no longer counts a replica that has been scaled in.
func (m *mover) expel(pod string) step {
	if w := m.standing.Expel(pod); w != nil {
		return do(w)
	}
	return step{}
}
