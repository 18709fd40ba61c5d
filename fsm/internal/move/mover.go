package move

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	renewEvery = 5 * time.Second
	// A step is given up after maxFailures without progress, and a move after maxSetbacks.
	maxFailures = 5
	maxSetbacks = 5
	// idleFor is how long the engine goes unasked while the move waits for Kubernetes.
	idleFor = 10 * time.Second
	// returnFor is the patience with a replica that has gone down as the move ends. It outlasts the reboot of a node.
	returnFor = 3 * time.Minute
	// forgetFor is how long an undo waits for the engine to forget the spare. Each Sentinel's turn takes up to ten seconds.
	forgetFor = 3 * time.Minute
	// usualStart is the time within which a pod starts if nothing holds it up.
	usualStart = time.Minute
	// startFor is the patience with a pod that has yet to run, whose image may be large.
	startFor = 15 * time.Minute
)

// mover is one look at a recorded move by the holder of its lease.
type mover struct {
	observation
	view     *view.View
	group    copies.Group
	standing *copies.Standing
}

// step is what a mover does next: a write, or else a wait.
type step struct {
	write *model.Write
	// waits completes "Waiting for". barring names the replicas that must not be promoted meanwhile.
	waits   model.Phrase
	barring []string
	// patience replaces the usual time that a wait may go without progress.
	patience time.Duration
	// idle marks a wait that no answer of the engine could end.
	idle bool
	// fails says why the move cannot go on.
	fails model.Phrase
}

func wait(what model.Phrase) step { return step{waits: what} }

func idle(what model.Phrase) step { return step{waits: what, idle: true} }

func failing(why model.Phrase) step { return step{fails: why} }

func do(write *model.Write) step { return step{write: write.AsStep()} }

func (s step) found() bool { return s.write != nil || s.waits != nil || s.fails != nil }

func (s step) whileBarring(names ...string) step {
	s.barring = append(s.barring, names...)
	return s
}

// stepping makes the handler of a state. Whatever the state, the lease comes first, then the spec, and then the engine.
func stepping(inState func(*mover) step) machine.StateHandler[observation] {
	return func(v *view.View, o observation) model.Plan {
		m := &mover{observation: o, view: v, group: copies.GroupOf(v, v.ID.Namespace, o.record.Component)}
		if plan, decided := m.holdLease(); decided {
			return plan
		}
		if s := m.followSpec(); s.found() {
			return m.planOf(s)
		}
		if refusal := m.group.Engine.Refusal; refusal != nil && !m.record.WithoutCopy || m.group.Workload == nil {
			return m.leave(refusal)
		}
		next := inState
		switch {
		case m.cluster.Deleting:
			next = (*mover).leaveDeleted
		case m.record.SpareTaken:
			next = (*mover).reinstateSpare
		}
		standing, ask := m.group.Consult()
		if ask != nil {
			return m.planOf(m.idleOr(next, do(ask)))
		}
		m.standing = standing
		s := next(m)
		if tending := m.tend(s); tending != nil && s.fails == nil {
			s = do(tending)
		}
		return m.planOf(s)
	}
}

// tend returns the write, if any, that comes before a step. These also go on while the move is stalled.
func (m *mover) tend(s step) *model.Write {
	others := cmp.Or(m.tendBars(s.barring), m.admitNewcomers())
	// A guard that keeps failing makes way for other writes, and is tried again whenever there is none.
	if m.view.History.Failures >= maxFailures && cmp.Or(others, s.write) != nil {
		return others
	}
	return cmp.Or(m.guardSpare(), others)
}

// idleOr spares the database some questions while the move waits for Kubernetes, whatever the engine would say.
func (m *mover) idleOr(next func(*mover) step, ask step) step {
	if m.standing = m.group.Lately(idleFor); m.standing != nil {
		if s := next(m); s.idle {
			return s
		}
	}
	m.standing = nil
	return ask
}

// holdLease reports true, with the plan, unless this process holds the lease and need not renew it yet.
func (m *mover) holdLease() (model.Plan, bool) {
	v, record, order := m.view, m.record, m.course.Order
	if order != nil && !order.Undoes && relocate.MayInterrupt(v, m.cluster, store.Get[*store.Pod](v.Snap, v.ID.Namespace, order.Pod)) {
		return m.start(v), true
	}
	renewed := func(r *store.Move) { r.Holder, r.Renewed = v.Settings.Mover, store.Seconds(v.Now.Unix()) }
	switch {
	case m.isHolder() && v.Elapsed(record.Renewed, renewEvery):
		return m.planOf(m.note(model.RenewMove, renewed)), true
	case m.isHolder():
		return model.Plan{}, false
	case order != nil && order.Stop != "":
		return m.fail(v, model.MoveInterrupted,
			wording.MoveFails{How: wording.StoppedUnfinished, Why: model.Verbatim(order.Stop), Pod: record.Pod}), true
	case !v.Passed(record.LeaseEnds()):
		m.course.Waits, m.course.Mark = wording.MoveAwaits{Step: wording.ToEndOthersMove, Pod: record.Pod, Name: record.Holder}.String(), "lease"
		return model.Plan{Course: &m.course}, true
	case order != nil && v.History.Failures >= maxFailures:
		return m.fail(v, model.MoveInterrupted, model.Verbatim(v.History.Failure)), true
	case order != nil || m.daemonTakesUp():
		return m.planOf(m.note(model.TakeUpMove, renewed)), true
	}
	interrupted := wording.MoveLeftOff{Move: record}
	return model.Blocking(model.MoveInterrupted, interrupted).Dated(cmp.Or(record.Renewed, record.Began)).
		Explain(model.NeedsPerson, interrupted.Advice()).Run(m.command()), true
}

func (m *mover) isHolder() bool {
	return m.record.Holder != "" && m.record.Holder == m.view.Settings.Mover
}

// daemonTakesUp holds where the daemon has been given the rights to move replicas, and the Cluster has opted in.
func (m *mover) daemonTakesUp() bool {
	settings, namespace := m.view.Settings, store.Get[*store.Namespace](m.view.Snap, "", m.cluster.Namespace)
	optedIn := settings.RecoverAfter > 0 && m.cluster.Recover || settings.OnDrain != store.DrainOff && settings.Mover != ""
	return optedIn && !settings.DryRun && !m.cluster.Ignored && (namespace == nil || !namespace.Ignored)
}

func (m *mover) command() model.Command {
	return relocate.Command(&store.Pod{Meta: store.Meta{Namespace: m.cluster.Namespace, Name: m.record.Pod}}, "")
}

// note returns the step that changes the record, and the spec with it if the record then calls for another size.
func (m *mover) note(verb model.Verb, change func(*store.Move)) step {
	changed := m.record.Clone()
	change(changed)
	w := model.NewWrite(verb, m.cluster).InSlot(markOf(changed))
	w.Move = changed
	if part := m.part(); verb != model.NoteMove && !changed.Size().Equal(m.record.Size()) {
		w.Part = &model.PartSize{Path: part.Path, Size: part.Size()}
	}
	return do(w)
}

func (m *mover) part() store.Part { return kubeblocks.PartNamed(m.cluster, m.record.Part) }

// markOf is equal for records that differ only in their lease.
func markOf(record *store.Move) string {
	bare := *record
	bare.Holder, bare.Renewed = "", 0
	sum := fnv.New64a()
	sum.Write([]byte(bare.Annotation()))
	return fmt.Sprintf("%x", sum.Sum64())
}

// planOf turns a step into a plan, unless the move has failed too often or has stopped making progress.
func (m *mover) planOf(s step) model.Plan {
	v := m.view
	recurs := s.write != nil && s.write.Verb.Recurs()
	if !recurs {
		m.noteProgress()
		m.course.Stalled = ""
	}
	patience := cmp.Or(s.patience, model.StallAfter)
	switch stop := cmp.Or(m.course.Order, new(model.Order)).Stop; {
	case m.course.Stalled != "":
		stalled := m.leave(model.Verbatim(m.course.Stalled))
		stalled.Next = s.write.RestsOn(m.cluster)
		return stalled
	case recurs || !m.isHolder():
	case s.fails != nil:
		return m.giveUp(s.fails)
	case stop != "" && m.record.GivenUp == "" && (!m.volumesGone && !m.record.TakenOffline || replacementBound(m.observation)):
		return m.giveUp(model.Verbatim(stop))
	case m.record.Setbacks > maxSetbacks && m.canUndo():
		return m.giveUp(wording.TooManySetbacks)
	case s.write != nil && m.outOfTries(s.write):
		// The last try may have been made. An informer that shows a later renewal would show that too.
		if int64(m.record.Renewed) <= v.History.LastEnded.Unix() {
			return model.Plan{Course: &m.course}
		}
		return m.giveUp(model.Verbatim(v.History.Failure))
	case v.Passed(m.course.MarkedAt.Add(patience)):
		if s.write != nil {
			s.waits = wording.MoveAwaits{Step: wording.ToWrite, Why: model.Verbatim(s.write.Describe())}
		}
		stalled := m.giveUp(wording.MoveMadeNoProgress{Patience: patience, For: s.waits})
		if stalled.Found() && s.write != nil {
			stalled.Next = s.write.RestsOn(m.cluster)
		}
		return stalled
	}
	if s.write == nil {
		m.course.Waits = model.Say(s.waits)
		return model.Plan{Course: &m.course}
	}
	// The record names the holder, so no write is made by one that has lost the lease.
	return model.Plan{Next: s.write.RestsOn(m.cluster), Course: &m.course}
}

// outOfTries reports whether a command gives up on a write. The daemon sits out an outage.
func (m *mover) outOfTries(w *model.Write) bool {
	history := m.view.History
	return m.course.Order != nil && history.Failures >= maxFailures && m.mark() == history.Course.Mark && !m.guardsRows(w)
}

// guardsRows holds for a write without which an empty replica could be promoted, or the only rows be left on a volume that
// no pod mounts. That includes the record, since a bar and a taken spare go on it first.
func (m *mover) guardsRows(w *model.Write) bool {
	hasNewReplica := m.volumesGone || m.record.SpareAdded
	return m.record.SpareTaken || hasNewReplica && (w.Verb == model.Bar || w.Verb == model.NoteMove)
}

// mark changes with the record, and with a pod that gets further or goes.
func (m *mover) mark() string {
	mark := markOf(m.record)
	for _, pod := range []*store.Pod{m.Pod, m.spare} {
		if pod != nil {
			mark += fmt.Sprint(" ", pod.UID, pod.Node, pod.Phase)
		}
	}
	return mark
}

func (m *mover) lastProgress() time.Time {
	if m.mark() != m.course.Mark {
		return m.view.Now
	}
	return m.course.MarkedAt
}

// noteProgress counts a new mark, and a replica that comes closer to being a copy.
func (m *mover) noteProgress() {
	if mark := m.mark(); mark != m.course.Mark {
		m.course.Mark, m.course.Headway, m.course.MarkedAt = mark, nil, m.view.Now
	}
	if m.standing == nil {
		return
	}
	var gained bool
	if m.course.Headway, gained = m.standing.Headway(m.course.Headway); gained {
		m.course.MarkedAt = m.view.Now
	}
}

func (m *mover) canUndo() bool {
	return m.record.GivenUp == "" && !m.volumesGone && !m.record.TakenOffline && !m.record.SpareTaken
}

// giveUp undoes the move while the old volumes are there. After that it can only go forward.
func (m *mover) giveUp(why model.Phrase) model.Plan {
	if m.canUndo() {
		noted := m.note(model.NoteMove, func(r *store.Move) { r.GivenUp = model.Say(why) })
		if m.view.History.Failures < 2*maxFailures || m.course.Order == nil {
			return model.Plan{Next: noted.write, Course: &m.course}
		}
	}
	return m.leave(why)
}

// leave ends an order and keeps the record. The daemon stays with its move, and tells of it.
func (m *mover) leave(why model.Phrase) model.Plan {
	if m.course.Order != nil {
		return m.fail(m.view, model.MoveStalled, wording.OrderUnfinished{Move: m.record, Why: why, Command: m.command()})
	}
	stuck := wording.MoveStuck{Move: m.record, Why: why}
	p := model.Blocking(model.MoveStalled, stuck).Explain(model.NeedsPerson, stuck.Advice())
	if node := m.view.Node(m.record.From); node != nil && m.record.For == store.ForDrain {
		p.Concerns = []*store.Node{node}
	}
	m.course.Stalled, p.Course = model.Say(why), &m.course
	return p
}
