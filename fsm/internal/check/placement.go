package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// maxPlaces bounds how many kinds of pod a forecast shows.
const maxPlaces = 8

func anyCompletion(*forecast.Completion) bool { return true }

// placement says whether every replica of a question gets a node. It has one finding at most.
func (c *Checker) placement(cluster *store.Cluster, q forecast.Question) []Finding {
	for _, r := range q.Replicas {
		if !diagnose.KnowsScheduler(r.Database.Spec.SchedulerName) {
			return []Finding{otherScheduler(r.Database)}
		}
	}
	switch answer := forecast.Ask(c.view, q); {
	case answer.Undecided:
		return []Finding{tooLarge(q)}
	case answer.Failure != nil:
		return []Finding{c.failure(q, answer.Failure)}
	case answer.NeedsPlace:
		deadlock := finding(Sticks, model.SiblingDeadlock, wording.RestorePodsDeadlock)
		deadlock.ByChance = c.mayEnd(q, false)
		deadlock = c.ifRepaired(deadlock, cluster, wording.PlaceSideBySide, model.Place)
		if forecast.Ask(c.view, forecast.Serially(q)) == (forecast.Prospect{}) {
			deadlock = deadlock.also(wording.SerialNeedsNoDaemon)
		}
		return []Finding{deadlock}
	}
	return nil
}

func otherScheduler(pod *store.Pod) Finding {
	return finding(CannotTell, model.OtherScheduler, wording.UsesOtherScheduler{Pod: pod})
}

// unmodelled covers a pod that some node has nothing against but what berth cannot check.
func unmodelled(pod, namespace string, fits view.Fits) (Finding, bool) {
	unproven := fits.BlockedOnlyBy(view.Is(placement.Unmodelled, placement.StaticVolume))
	if len(unproven) == 0 {
		return Finding{}, false
	}
	return finding(CannotTell, model.Reason(unproven[0].Blockers[0].Reason),
		wording.NodeNotProven{Pod: pod, Obstacles: diagnose.NearestObstacle(namespace, unproven)}), true
}

func withNewNode(found Finding, u diagnose.Unschedulable) Finding {
	node := u.NewNode()
	if node == nil {
		return found
	}
	found.NewNodeHelps = true
	return found.also(wording.AutoscalerMightHelp{NewNode: node})
}

func tooLarge(q forecast.Question) Finding {
	return finding(CannotTell, model.ProofTooLarge, wording.TooManyPlacements{Replicas: len(q.Replicas)})
}

// mayEnd holds unless no choice of the scheduler gives every replica a node.
func (c *Checker) mayEnd(q forecast.Question, withDaemon bool) bool {
	found, decided := forecast.Find(c.view, q, withDaemon, anyCompletion)
	return found != nil || !decided
}

// failure tells how a placement can end badly.
func (c *Checker) failure(q forecast.Question, failed *forecast.DeadEnd) Finding {
	u := diagnose.ExamineIn(c.view, failed.World, failed.Pod)
	if doubt, doubted := c.doubt(q, failed, u); doubted {
		return doubt
	}
	found := Finding{Ending: Sticks, Reason: model.Reason(u.Nearest().Reason)}
	// The search stops at a node that is a bad choice, and so says nothing of the others.
	if failed.Node.Node != nil {
		found = found.byChance(append(slices.Clip(failed.Bindings), view.On(failed.Pod, failed.Node.Node.Name)))
	} else if c.mayEnd(q, true) {
		found = found.byChance(failed.Bindings)
	}
	found.Cause = failureCause(failed, u, found.ByChance).String()
	if failed.Node.Node != nil {
		found.Reason = model.Reason(failed.Node.Blockers[0].Reason)
	} else {
		found = withNewNode(found, u)
	}
	if slices.ContainsFunc(q.Replicas, func(r forecast.FutureReplica) bool { return r.Restore != "" }) {
		if working := forecast.Alternatives(c.view, q); len(working) > 0 {
			found = found.also(wording.AllFitWith{Ways: working})
		}
	}
	return found
}

func failureCause(failed *forecast.DeadEnd, u diagnose.Unschedulable, byChance bool) model.Phrase {
	namespace, database := failed.Pod.Namespace, failed.Replica.Database.Name
	switch {
	case failed.Kind == forecast.RestorePodCannotAttach:
		return wording.RestorePodCouldStray{Node: failed.Node.Node, Objection: diagnose.Objection(namespace, failed.Node)}
	case failed.Kind == forecast.PopulatorCannotRun:
		return wording.FilledOnUnfitNode{Pod: database, Node: failed.Node.Node, Objection: diagnose.Objection(namespace, failed.Node)}
	case failed.Kind == forecast.RestorePodUnschedulable:
		return wording.LeftWithNoNode{Pod: database, Filler: true, ByChance: byChance, Obstacles: u.Obstacles()}
	case failed.Tied != nil:
		return wording.VolumesWouldStrand{
			Pod: database, Reach: failed.World.Reach(failed.Tied.Class).Reach, Nodes: failed.VolumeNodes, ByChance: byChance,
			Obstacles: diagnose.NearestObstacle(namespace, u.Fits),
		}
	}
	return wording.LeftWithNoNode{Pod: database, ByChance: byChance, Obstacles: u.Obstacles()}
}

// doubt covers a failure that rests on what berth assumes or cannot see.
func (c *Checker) doubt(q forecast.Question, failed *forecast.DeadEnd, u diagnose.Unschedulable) (Finding, bool) {
	if found, doubted := unmodelled(failed.Pod.Name, failed.Pod.Namespace, u.Fits); doubted {
		return found, true
	}
	absent := map[placement.Reason][]store.Kind{
		placement.ClaimMissing: {store.KindClaim, store.KindVolume},
		placement.ClassMissing: {store.KindStorageClass}, placement.ClaimUnbound: {store.KindStorageClass},
	}
	if kinds := lists.Filter(absent[u.Nearest().Reason], c.unlisted); len(kinds) > 0 {
		return outOfView(kinds...), true
	}
	if tied := failed.Tied; tied != nil && q.World.Reach(tied.Class).Evidence.Name == "" &&
		forecast.Ask(c.view, forecast.WithNetworkVolumes(q)).Proven() {
		return finding(CannotTell, model.FactsMissing, wording.ClassUntried{Class: tied.Class, Pod: failed.Pod}), true
	}
	return Finding{}, false
}

// showPlaces adds each node's verdict on each kind of pod.
func (c *Checker) showPlaces(f *Forecast, q forecast.Question) {
	start := forecast.Start(c.view, q)
	hasVolume := func(claim *store.Claim) bool { return claim.UID != "" }
	for rest := q.Replicas; len(rest) > 0 && len(f.Pods) < maxPlaces; {
		first, count := rest[0], 1
		for count < len(rest) && rest[count].Database.Spec == first.Database.Spec &&
			!slices.ContainsFunc(slices.Concat(first.Claims, rest[count].Claims), hasVolume) {
			count++
		}
		names := lists.Map(rest[:count], func(r forecast.FutureReplica) string { return r.Database.Name })
		for _, pod := range []*store.Pod{first.RestorePod, first.Database} {
			if pod != nil {
				nodes := diagnose.NodeGroups(pod.Namespace, c.view.Fits(start, pod))
				f.Pods = append(f.Pods, Places{Names: names, Helper: pod == first.RestorePod, Nodes: nodes})
			}
		}
		for _, claim := range first.Claims {
			reach := start.Reach(claim.Class)
			if first.RestorePod != nil && reach.Reach != placement.Free && reach.Evidence.Name != "" && !reach.DiffersByNode {
				f.note(wording.PodFollowsFiller{Class: claim.Class, Reach: reach.Reach})
			}
		}
		rest = rest[count:]
	}
}
