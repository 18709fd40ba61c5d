package move

import (
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ownBudget returns the budget that berth keeps for the component of a drain's move, or nil.
func (o observation) ownBudget(v *view.View) *store.Budget {
	if o.record.For != store.ForDrain {
		return nil
	}
	if budget := store.Get[*store.Budget](v.Snap, v.ID.Namespace, store.BudgetPrefix+o.record.Component); budget != nil && budget.Hold != nil {
		return budget
	}
	return nil
}

// timeRelease notes whether the budget has left the replacement's name out for long enough that a drainer has tried it.
func (o *observation) timeRelease(v *view.View) {
	course, budget := &o.course, o.ownBudget(v)
	lasted := !course.Released.IsZero() && v.Passed(course.Released.Add(relocate.DrainerRetry))
	course.ReleaseLasted = o.volumesGone && (course.ReleaseLasted || lasted)
	switch {
	case budget == nil || !o.volumesGone || slices.Contains(budget.Hold.Pods, o.record.Pod):
		course.Released = time.Time{}
	case course.Released.IsZero():
		course.Released = v.Now
		v.Passed(v.Now.Add(relocate.DrainerRetry))
	}
}

// letDrainerFinish makes up for a release of the new pod that was late or short, as when berth was down just then.
// By now that pod has data and may have been promoted, so it is released only on the engine's word.
func (m *mover) letDrainerFinish() step {
	r, v := m.record, m.view
	waiting := wording.MoveAwaits{Step: wording.ToBeSeenGone, Pod: r.Pod}
	switch {
	case r.For != store.ForDrain:
		return step{}
	case r.EvictableAt == 0 && !v.Elapsed(m.replacement.Created, relocate.DrainerRetry+model.ShortPatience):
		return idle(waiting)
	case r.DrainerHadTurn || m.ownBudget(v) == nil:
		return step{}
	}
	switch needed, open := relocate.StopUnproven(m.standing, m.replacement) != nil, r.EvictableAt != 0; {
	case m.course.ReleaseLasted, v.Passed(m.course.MarkedAt.Add(relocate.LateRelease)), needed && open, m.standing.Of(r.Pod).Primary:
		return m.note(model.NoteMove, func(r *store.Move) { r.DrainerHadTurn, r.EvictableAt = true, 0 })
	case needed:
		return wait(waiting)
	case open:
		return wait(waiting).whileBarring(r.Pod)
	}
	s := m.note(model.NoteMove, func(r *store.Move) { r.EvictableAt = store.Seconds(v.Now.Unix()) })
	m.standing.Proves(s.write).RestsOn(m.replacement)
	return s.whileBarring(r.Pod)
}
