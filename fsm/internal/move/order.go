package move

import (
	"cmp"
	"time"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// doubtFor is how long the engine gets to answer well before a move is refused. The Sentinels learn of a change that late.
	doubtFor = 15 * time.Second
	// settleFor is how long a Cluster gets to come to rest after the move that an order has waited for.
	settleFor = 2 * time.Minute
)

// begin handles Waiting: an order that has no record, because it has yet to begin or because its move has ended.
func begin(v *view.View, o observation) model.Plan {
	order := o.course.Order
	if order == nil {
		return model.Blocking(model.MoveUnreadable, wording.MoveRecordUnreadable{Cluster: o.cluster}).
			Explain(model.NeedsPerson, wording.FinishWithItsRelease)
	}
	_, renewed := relocate.ClaimsSince(v, order.Claims)
	switch seen := o.course.Seen; {
	case seen != nil && seen.GivenUp != "":
		return o.fail(v, model.MoveUndone, model.Verbatim(seen.GivenUp))
	case o.cluster == nil:
		return o.fail(v, model.InstanceMissing, wording.MoveFails{How: wording.MovedClusterDeleted, Name: v.ID.Name})
	case o.Pod == nil && seen == nil:
		return o.doubt(v, model.InstanceMissing, wording.MoveFails{How: wording.NoPodToMove, Pod: order.Pod})
	case seen != nil || renewed > 0 && (!order.Chosen || o.Pod.Node == order.To):
		return o.confirm(v)
	case order.Stop != "":
		return o.failToBegin(v, order.Stop)
	}
	return o.start(v)
}

// start plans the order's move and asks the engine. Nothing is written unless both allow it.
func (o observation) start(v *view.View) model.Plan {
	order, pod := o.course.Order, store.Get[*store.Pod](v.Snap, v.ID.Namespace, o.course.Order.Pod)
	if v.History.Failures >= maxFailures {
		return o.failToBegin(v, v.History.Failure)
	}
	from := pod.Node
	if from == "" {
		from = diagnose.Examine(v, pod).NodeOfOwnDisk()
	}
	plan, refusal := relocate.New(v, order.Avoid...).Plan(relocate.Wish{
		Pod: pod, From: from, To: order.To, Chosen: order.Chosen, Follows: order.Way == store.HandOver, WithoutCopy: order.WithoutCopy,
	})
	if refusal != nil {
		return o.doubt(v, refusal.Reason, diagnose.WhyItStays(v, pod, refusal))
	}
	standing, ask := plan.Group.Consult()
	if ask != nil {
		return model.Plan{Next: ask, Course: &o.course}
	}
	if why := plan.Unproven(standing); why != nil {
		return o.doubt(v, model.NotProven, wording.MoveFails{How: wording.MoveUnproven, Pod: pod.Name, Why: why})
	}
	record := plan.Record(store.ForMove, v.Now)
	record.Holder, record.Renewed = v.Settings.Mover, store.Seconds(v.Now.Unix())
	return model.Plan{Next: plan.Begin(standing, record).AsStep(), Course: &o.course}
}

// confirm has the engine show that the replica is where it should be, and a copy. Another process may have moved it.
func (o observation) confirm(v *view.View) model.Plan {
	order, seen := o.course.Order, cmp.Or(o.course.Seen, new(store.Move))
	if !runs(o.Pod) {
		return o.doubt(v, model.NotProven, wording.MoveFails{How: wording.EndedNotRunning, Pod: order.Pod})
	}
	standing, ask := copies.GroupOf(v, v.ID.Namespace, o.Pod.Owner.Name).Consult()
	if ask != nil {
		return model.Plan{Next: ask, Course: &o.course}
	}
	own, handOver := standing.Of(o.Pod.Name), cmp.Or(seen.Way, order.Way) == store.HandOver
	switch kept, _ := relocate.ClaimsSince(v, order.Claims); {
	case handOver && own.Primary:
		return o.doubt(v, model.NotProven, wording.MoveFails{How: wording.StillPrimary, Pod: o.Pod.Name})
	case !handOver && (kept > 0 && seen.Pod == "" || o.Pod.Node == seen.From):
		return o.fail(v, model.WrongNode, wording.MoveFails{How: wording.EndedInPlace, Pod: o.Pod.Name, Node: o.Pod.Node})
	case !own.Copy && !order.WithoutCopy && !seen.WithoutCopy:
		return o.doubt(v, model.NotProven, wording.MoveFails{How: wording.EndedNoCopy, Pod: o.Pod.Name, Why: own.Why})
	case !handOver && order.Chosen && o.Pod.Node != order.To:
		return o.fail(v, model.WrongNode, wording.MoveFails{How: wording.EndedElsewhere, Pod: o.Pod.Name, Node: o.Pod.Node, Name: order.To})
	case !kubeblocks.ReplicasOf(v, o.Pod).Available(o.Pod):
		return o.doubt(v, model.NotProven, wording.MoveFails{How: wording.EndedUnavailable, Pod: o.Pod.Name})
	}
	o.course.Proven, o.course.Waits = true, ""
	return again(v, o.course)
}

// doubt refuses an order once the same kind of obstacle has lasted. After another move, the Cluster gets time to settle.
func (o observation) doubt(v *view.View, reason model.Reason, why model.Phrase) model.Plan {
	const mark = "doubt"
	if o.course.Mark != mark {
		o.course.MarkedAt = v.Now.Add(doubtFor)
		if o.course.Mark != "" {
			o.course.MarkedAt = v.Now.Add(settleFor)
		}
		o.course.Mark = mark
	}
	if v.Passed(o.course.MarkedAt) || o.course.Order.Stop != "" {
		return o.fail(v, reason, why)
	}
	o.course.Waits = wording.MoveAwaits{Step: wording.ToChange, Why: why}.String()
	return model.Plan{Course: &o.course}
}

// failToBegin ends an order whose record has never been seen.
func (o observation) failToBegin(v *view.View, why string) model.Plan {
	reason, how := model.MoveUndone, wording.StoppedUnwritten
	if o.course.MayHaveBegun {
		reason, how = model.MoveInterrupted, wording.StoppedUnfinished
	}
	return o.fail(v, reason, wording.MoveFails{How: how, Why: model.Verbatim(why), Pod: o.course.Order.Pod})
}

// fail ends an order.
func (o observation) fail(v *view.View, reason model.Reason, cause model.Phrase) model.Plan {
	failure := model.Blocking(reason, cause).Explain(model.NeedsPerson, nil)
	o.course.Failure, o.course.Waits = new(failure.Diagnosis()), ""
	return again(v, o.course)
}

// again has the machine look once more, now that its course has changed.
func again(v *view.View, course model.Course) model.Plan {
	v.Passed(v.Now.Add(time.Millisecond))
	return model.Plan{Course: &course}
}
