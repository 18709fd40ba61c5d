package drain

import (
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// retryAfter is the rest after a move that had to be undone.
	retryAfter = 5 * time.Minute
	// headStart is how much sooner than any other a last copy takes a free turn to move.
	headStart = 5 * time.Second
	// reaskAfter is how often the engine is asked while a pod is released.
	reaskAfter = 10 * time.Second
	// turn is how long one of several pods is released, since a cordon does not say which node is drained next.
	turn = 45 * time.Second
)

// awaitMove handles Moving.
func awaitMove(v *view.View, o observation) model.Plan {
	return o.holding(v, o.waiting(v, o.leaving[0], wording.GoOnAfterMove{Pod: o.cluster.Move.Pod}), o.renewedPod(v))
}

// clearNode handles Held and Released. A move or a handover comes before a release, which may wait long for its drain.
func clearNode(v *view.View, o observation) model.Plan {
	planner := relocate.New(v)
	var stoppable []departure
	var refused model.Plan
	for _, d := range o.byUrgency(v) {
		wish := relocate.Wish{Pod: d.pod, From: d.node.Name, Follows: o.mode == store.DrainProtect || !relocate.OnOwnDisk(v, d.pod)}
		plan, refusal := planner.ForDrain(wish)
		switch {
		case plan != nil:
			return o.holding(v, o.beginMove(v, d, plan), "")
		case refusal == nil:
			stoppable = append(stoppable, d)
		case !refused.Found():
			refused = o.blocked(v, d, refusal.Reason, diagnose.WhyItStays(v, d.pod, refusal))
		}
	}
	if len(stoppable) == 0 {
		return o.holding(v, refused, "")
	}
	p, release := o.release(v, stoppable)
	if refused.Found() {
		refused.Next, p = p.Next, refused
	}
	if p.Next != nil && p.Next.Verb == model.ReleasePod {
		p.Concerns = o.nodes()
		return p
	}
	return o.holding(v, p, release)
}

// byUrgency puts the replicas that are down first, since the others wait for them, and the primary last.
func (o observation) byUrgency(v *view.View) []departure {
	rank := func(d departure) int {
		switch {
		case !d.pod.Ready:
			return 0
		case kubeblocks.ReplicasOf(v, d.pod).IsPrimary():
			return 2
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(o.leaving), func(a, b departure) int { return rank(a) - rank(b) })
}

// beginMove records a move once it has its turn and the engine allows it. The move machine takes it from there.
func (o observation) beginMove(v *view.View, d departure, plan *relocate.MovePlan) model.Plan {
	course := o.course
	if seen := course.Seen; seen != nil && seen.GivenUp != "" && seen.GivenUp != model.NodeStays &&
		!v.Passed(course.MarkedAt.Add(retryAfter)) {
		return o.blocked(v, d, model.MoveUndone, wording.LastMoveUndone{Move: seen, Rest: retryAfter})
	}
	capped := plan.Way != store.HandOver
	if capped && movesAtOnce(v.Snap) >= v.Settings.MaxMoves {
		p := o.waiting(v, d, wording.MoveInTurn{MaxMoves: v.Settings.MaxMoves})
		p.Course = &model.Course{}
		return p
	}
	p := o.waiting(v, d, wording.MoveOnceProven{HandOver: plan.Way == store.HandOver, Target: plan.Target}).Also(plan.Risk)
	if course.Mark == "" {
		course = model.Course{Mark: "turn", MarkedAt: v.Now}
	}
	if p.Course = &course; capped && plan.Group.Component.Replicas > 1 && !v.Passed(course.MarkedAt.Add(headStart)) {
		return p
	}
	standing, ask, why := plan.Group.ConsultFor(plan.Unproven)
	if why != nil {
		p = o.blocked(v, d, model.NotProven, wording.DrainUnproven{Why: why})
	}
	if p.Next = ask; standing == nil || why != nil {
		return p
	}
	record := plan.Record(store.ForDrain, v.Now)
	record.Holder, record.Renewed = v.Settings.Mover, store.Seconds(v.Now.Unix())
	if p.Next = plan.Begin(standing, record).RestsOn(d.node).AsStep(); capped {
		most := v.Settings.MaxMoves
		p.Next.Rechecking(func(live *store.Snapshot) error {
			if movesAtOnce(live) >= most {
				return errors.New("another move has taken the turn")
			}
			return nil
		}, model.Read{Key: store.Key{Kind: store.KindCluster}})
	}
	return p
}

// movesAtOnce leaves out the handovers, which copy nothing.
func movesAtOnce(snap *store.Snapshot) (count int) {
	for cluster := range store.All[*store.Cluster](snap) {
		if cluster.Move != nil && cluster.Move.Way != store.HandOver {
			count++
		}
	}
	return count
}

// release lets one pod go while the engine shows that the others can do without it. It returns the pod that is to be released.
// Between two, every pod is held and the engine is asked again, so that two are never let go on one answer.
func (o observation) release(v *view.View, stoppable []departure) (model.Plan, string) {
	turns := v.Now.Unix() / int64(turn.Seconds())
	d, current := stoppable[turns%int64(len(stoppable))], ""
	if len(stoppable) > 1 {
		v.Passed(time.Unix((turns+1)*int64(turn.Seconds()), 0))
	}
	p := o.waiting(v, d, wording.ReleaseWhileProven)
	if o.isReleased(d) {
		current = d.pod.Name
	}
	others := lists.Filter(o.leaving, func(other departure) bool { return other != d })
	last := v.History.Survey
	switch {
	case o.theirs != nil, slices.ContainsFunc(others, o.isReleased):
		return p, ""
	case current != "" && last != nil && v.Passed(last.At.Add(copies.FreshFor)) && !v.Passed(last.At.Add(reaskAfter)):
		return p, current
	}
	standing, ask, why := o.group.ConsultFor(func(s *copies.Standing) model.Phrase { return relocate.StopUnproven(s, d.pod) })
	switch {
	case why != nil:
		p = o.blocked(v, d, model.NotProven, wording.DrainUnproven{Why: why, ToStop: true})
		p.Next = ask
		return p, ""
	case standing == nil:
		p.Next = ask
		return p, current
	}
	if w := o.budgetWrite(v, d.pod.Name); w != nil && w.Verb == model.ReleasePod {
		p.Next = standing.Proves(w).RestsOn(d.pod)
	}
	return p, current
}
