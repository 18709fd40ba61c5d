package rebuild

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// step makes the write of one state, once the guards have passed.
type step func(*view.View, kubeblocks.Rebuild) *model.Write

// setPinRight handles Misplaced. The pin must come back through the informer before the pod may go.
func setPinRight(v *view.View, o observation) model.Plan {
	if o.leftPin != nil {
		return freeOfPin(v, o, repair.ReleasePin(o.Workload, v.ID.Part))
	}
	return unlessDeleted(v, move(v, o, repair.WritePin), o)
}

// removeMisplaced handles Repinned.
func removeMisplaced(v *view.View, o observation) model.Plan {
	if o.leftPin != nil {
		return freeOfPin(v, o, repair.DeleteUnbound(o.Pod, o.Workload))
	}
	p := move(v, o, func(v *view.View, r kubeblocks.Rebuild) *model.Write {
		return oncePeersLeave(repair.RemoveMisplaced(v, r), o.peers)
	})
	if p.Repairs() && p.Next == nil {
		p.Awaits = wording.UntilPeersRepaired{Pods: o.peerPods()}
	}
	return unlessDeleted(v, p, o)
}

// releaseSpentPin handles OnTarget.
func releaseSpentPin(_ *view.View, o observation) model.Plan {
	if !o.pinSpent {
		return model.Plan{}
	}
	pod := o.Replacement
	return model.Warning(model.PinLeftBehind, wording.PinSpent{Pod: pod}).
		Repair(repair.ReleasePin(o.Workload, pod.Name).RestsOn(pod, o.Request), repair.Repin, wording.ReleasePin)
}

func move(v *view.View, o observation, next step) model.Plan {
	if pod := o.Replacement; pod.Node != "" && pod.Started {
		return moveStarted(v, o, next)
	}
	p := pinLost(v, o)
	if refusal := repair.RefuseRepin(v, p, o.Rebuild); refusal.Found() {
		return refusal
	}
	p = p.Repair(next(v, o.Rebuild), repair.Repin, wording.RepinAndDelete)
	// A rebuild whose pod has a node, or can get one, goes on without berth.
	if !o.Replacement.Stuck() {
		return guardLeaving(v, p, o, o.Replacement)
	}
	return guardStuckReplacement(v, p, o)
}

// guardStuckReplacement applies safety rule 9 to a plan that gets a replacement a node, which it would not have otherwise.
// A scale-out removes the old replica once the new one runs.
func guardStuckReplacement(v *view.View, p model.Plan, o observation) model.Plan {
	if o.oldVolumesAtStake() {
		p = repair.GuardCopy(v, p, o.Rebuild)
	}
	return guardGoingOn(v, p, o)
}

func pinLost(v *view.View, o observation) model.Plan {
	pod, target := o.Replacement, o.Target
	if selects := pod.Spec.NodeSelector[corev1.LabelHostname]; selects == target.Name && selects != target.Hostname() {
		return diagnose.Examine(v, pod).Cause().Because(model.HostnameMismatch, wording.PinnedToNodeName{Pod: pod, Node: target}).
			From(wording.TargetNameOfRequest{Request: o.Request})
	}
	return model.Blocking(model.PinLost, wording.PinLost{Pod: pod, Node: target}).From(wording.PinClearedEarly)
}

// moveStarted reports a replacement that runs on the wrong node, and moves it only if the user has asked for that.
func moveStarted(v *view.View, o observation, next step) model.Plan {
	pod := o.Replacement
	p := model.Blocking(model.WrongNode, wording.StartedOffTarget{Pod: pod, Target: o.Item.Target}).From(wording.TargetNeverChecked)
	replicas := kubeblocks.ReplicasOf(v, pod)
	if refusal := refuseMove(v, p, o, replicas); refusal.Found() {
		return orAccept(refusal, o)
	}
	if !v.Settings.MoveStarted {
		p = p.Explain(model.NeedsPerson, wording.PinThenDelete)
		if replicas.Sole() {
			p = p.Also(wording.DownWhileMoved)
		}
		p = orAccept(p, o).Run(kubectl.Pin(o.Workload, pod.Name, o.Target.Hostname()), kubectl.Delete(pod))
		return guardLeaving(v, p, o, pod)
	}
	if o.Workload.Replicas < 2 {
		return orAccept(p.Refuse(model.HoldsPrimaryRole, wording.SoleReplicaNeverMoved), o)
	}
	if refusal := repair.AwaitApproval(v, p, o.Request, wording.MovingRestarts); refusal.Found() {
		return refusal
	}
	write := repair.WhileOthersAvailable(v, next(v, o.Rebuild), replicas)
	p = guardLeaving(v, p.Repair(write, repair.Repin, wording.RepinAndEvict), o, pod)
	if !p.Repairs() {
		return p
	}
	return onEnginesWord(v, p, o)
}

// onEnginesWord lets a running replica be stopped only if the engine shows that it is not the primary, and that all others are copies.
func onEnginesWord(v *view.View, p model.Plan, o observation) model.Plan {
	pod := o.Replacement
	group := copies.GroupOf(v, pod.Namespace, pod.Owner.Name)
	if refusal := group.Engine.Refusal; refusal != nil {
		return orAccept(p.Refuse(model.EngineUnknown, wording.NotRestarted).Also(refusal), o)
	}
	standing, ask, why := group.ConsultFor(func(s *copies.Standing) model.Phrase {
		if s.Of(pod.Name).Primary {
			return wording.ItIsPrimary
		}
		return s.Shortfall(pod.Name)
	})
	switch {
	case why != nil:
		p = p.Refuse(model.NotProven, wording.NotRestartedYet{Why: why})
		p.Next = ask
	case ask != nil:
		p.Next = ask
	default:
		standing.Proves(p.Next)
	}
	return p
}

// refuseMove holds the guards that apply to berth and to a person alike. If all pass, the plan is empty.
func refuseMove(v *view.View, p model.Plan, o observation, replicas kubeblocks.Replicas) model.Plan {
	if fit := o.onTarget.fit; !fit.OK() {
		return p.Explain(model.NeedsPerson, wording.NotMovableToUnfit{Objection: diagnose.Objection(o.Request.Namespace, fit)})
	}
	if refusal := repair.RefuseRepin(v, p, o.Rebuild); refusal.Found() {
		return refusal
	}
	if refusal := repair.RefuseRestart(p, replicas); refusal.Found() {
		return refusal
	}
	switch {
	case !kubeblocks.Unfinished(o.Request, o.Item):
		return model.Plan{}
	case v.Settings.MoveStarted:
		return p.Explain(model.Undecided, wording.MoveAwaitsLoad)
	}
	return p.Explain(model.NeedsPerson, wording.LeaveWhileLoading)
}

func orAccept(p model.Plan, o observation) model.Plan {
	if o.Request.Ended() && p.Verdict == model.NeedsPerson {
		return p.Also(wording.DeleteRequestToAccept)
	}
	return p
}
