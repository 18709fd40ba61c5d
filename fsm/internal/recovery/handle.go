package recovery

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// Nodes that go together point to a mistake or an outage, from which they may all return. More than one is too many,
	// unless they are at most one in lostShare.
	lostShare = 10
	// requestShowsIn is the time for a move to appear after its attempt has been counted.
	requestShowsIn = 30 * time.Second
)

// guard refuses a recovery, or returns an empty plan.
type guard func(*view.View, observation, model.Plan) model.Plan

// guards are those that recovery has beside the planner's.
var guards = []guard{anotherCopy, firstTry, fewNodesGone}

func beginMove(v *view.View, o observation) model.Plan {
	p := o.loss.Cause()
	for _, check := range guards {
		if refusal := check(v, o, p); refusal.Found() {
			return refusal
		}
	}
	plan, refusal := relocate.New(v).Plan(relocate.Wish{Pod: o.Pod, From: o.loss.Node})
	if refusal != nil {
		return p.Refuse(refusal.Reason, wording.RecoveryRefused{Why: diagnose.WhyItStays(v, o.Pod, refusal)})
	}
	promise := p.Repair(nil, nil, wording.RecoverLater{After: v.Settings.RecoverAfter, Target: plan.Target}).Also(wording.UnlessNodeReturns)
	switch {
	case !v.Passed(o.Notes.NodeGone.Add(v.Settings.RecoverAfter)):
		promise.Deliberate = true
		return promise
	case o.attempted(v):
		promise.Deliberate, promise.Hold = true, v.History.Hold
		return promise
	case !kubeblocks.TakesUnforcedRebuild(o.cluster, plan.Group.Component):
		promise.Awaits = wording.CalledUnhealthy
		return promise
	}
	// A refusal may lapse for a moment, as when another lost node's pod is being made again.
	return askAndBegin(v, o, promise.After(min(v.Settings.RecoverAfter, model.LongPatience)), plan)
}

// askAndBegin records the move once the engine shows a primary. The move machine takes it from there.
func askAndBegin(v *view.View, o observation, promise model.Plan, plan *relocate.MovePlan) model.Plan {
	standing, ask, why := plan.Group.ConsultFor(plan.Unproven)
	if why != nil {
		refusal := promise.Refuse(model.NotProven, wording.RecoveryUnproven{Why: why})
		refusal.Next = ask
		return refusal
	}
	if promise.Next, promise.Deliberate = ask, true; ask != nil {
		return promise
	}
	record := plan.Record(store.ForRecovery, v.Now)
	record.Request = kubeblocks.RecoveryName(o.Pod, o.loss.Volume)
	promise.Next = whileStillLost(v, o, plan.Begin(standing, record).RestsOn(plan.Target))
	promise.Hold = &model.Hold{Pod: store.RefOf(o.Pod), Node: plan.Target.Name}
	return promise
}

func anotherCopy(v *view.View, o observation, _ model.Plan) model.Plan {
	if !relocate.MayHaveCopy(v, o.Pod) {
		return o.loss.Explain()
	}
	return model.Plan{}
}

// attempted reports whether the move may have begun. An outage can keep an attempt on the ledger that never got so far.
func (o observation) attempted(v *view.View) bool {
	return o.Attempts(v) > 0 && (!v.History.Unspent || v.History.Writing)
}

// firstTry allows one request for each loss. The ledger remembers it after the request has been deleted.
func firstTry(v *view.View, o observation, p model.Plan) model.Plan {
	attempted := max(o.Recorded(v.ID).At, store.Seconds(v.History.LastEnded.Unix()))
	switch {
	case o.cluster.Deleting:
		return model.Plan{} // the planner says so
	case o.spent != nil:
		p = p.Refuse(model.RecoveryFailed, wording.RecoverySpent{Request: o.spent}).Also(diagnose.LastWord(o.spent, o.spent.LastWord)).
			Also(wording.MoveItYourself)
	case o.attempted(v) && !v.History.Writing && v.Elapsed(attempted, requestShowsIn):
		p = p.Refuse(model.RecoveryFailed, wording.RecoveryTried)
	default:
		return model.Plan{}
	}
	return diagnose.AdviseMove(v, p, o.Pod, o.loss.Node)
}

func fewNodesGone(v *view.View, o observation, p model.Plan) model.Plan {
	gone, present := diagnose.LostNodes(v)
	if len(gone) <= max(1, (len(gone)+present)/lostShare) {
		return model.Plan{}
	}
	p = p.Refuse(model.TooManyNodesGone, wording.ManyNodesGone{Nodes: gone})
	return diagnose.AdviseMove(v, p, o.Pod, o.loss.Node)
}

// whileStillLost has a write check live that the node has not returned, and that no other has gone.
func whileStillLost(v *view.View, o observation, w *model.Write) *model.Write {
	nodes := slices.Collect(store.All[*store.Node](v.Snap))
	return w.RestsOn(model.Facts(v.ClaimsOf(o.Pod))...).Rechecking(func(live *store.Snapshot) error {
		switch {
		case !diagnose.NodeGone(live, o.loss.Volume, o.loss.Node):
			return fmt.Errorf("node %s has returned", o.loss.Node)
		case slices.ContainsFunc(nodes, func(node *store.Node) bool { return live.Get(store.KeyOf(node)) == nil }):
			return errors.New("another node has gone")
		}
		return nil
	}, model.Read{Key: store.Key{Kind: store.KindNode}})
}
