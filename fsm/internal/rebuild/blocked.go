package rebuild

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// unblock handles Blocked.
func unblock(v *view.View, o observation) model.Plan {
	if o.Request == nil {
		return explainPinObstacle(v, o)
	}
	p := planFor(v, o)
	// While the old volumes are there, advice that clears the way costs them as surely as a repair does.
	if p.Refusal == "" && !p.Repairs() && o.oldVolumesAtStake() {
		p = repair.GuardCopy(v, p, o.Rebuild)
	}
	return unlessDeleted(v, guardGoingOn(v, p, o), o)
}

func (o observation) oldVolumesAtStake() bool {
	return o.Old != nil && !o.ended && (!o.Item.InPlace || !o.HandedOver())
}

// unlessDeleted withdraws any help from a request that has been deleted. KubeBlocks carries on with it regardless.
func unlessDeleted(v *view.View, p model.Plan, o observation) model.Plan {
	if o.ended || !o.Request.Deleting || !p.Blocked {
		return p
	}
	return repair.OrAbort(v, p.Refuse(model.RequestDeleted, wording.RunsThoughDeleted), o.Rebuild)
}

func planFor(v *view.View, o observation) model.Plan {
	switch o.obstacle {
	case pinsMalformed, pinRejected:
		return explainPinObstacle(v, o)
	case pinMisnamed:
		return explainMisnamed(v, o)
	case helperFailed:
		return model.Blocking(model.HelperFailed, wording.HelperFailed{Helper: o.Helper}).
			Explain(model.NotScheduling, wording.DeleteFailedHelper).Run(kubectl.Delete(o.Helper))
	case helperUnschedulable:
		return unblockHelper(v, o)
	case targetUnfit:
		return explainTargetUnfit(v, o)
	case peersInTheWay:
		return explainPeersInTheWay(o)
	case instanceMissing, backupMissing, podStalled, standingStill:
		return explainStandstill(v, o)
	case replacementUnschedulable:
		return diagnose.Examine(v, o.Replacement).Explain()
	}
	return explainStall(v, o)
}

func explainMisnamed(v *view.View, o observation) model.Plan {
	p := model.Blocking(model.PinMisnamed,
		wording.ReplacementMisnamed{Old: o.Old, Expected: o.Item.NewPod, Template: kubeblocks.TemplateOf(o.Old)}).
		Explain(model.NeedsPerson, wording.AbortMisnamed)
	return repair.OrAbort(v, p, o.Rebuild)
}

func unblockHelper(v *view.View, o observation) model.Plan {
	u := diagnose.Examine(v, o.Helper)
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	if o.Old == nil {
		return u.Cause().Explain(model.Undecided, wording.OldPodUnseen{Instance: o.Item.Instance})
	}
	selects := o.Helper.Spec.NodeSelector[corev1.LabelHostname]
	if o.Target != nil && o.Target.Hostname() != "" && selects == o.Item.Target && selects != o.Target.Hostname() {
		return repair.ReplaceHelper(v, u, o.Rebuild)
	}
	if nodes := u.Fits.FreedBy(v.World(), o.Helper, o.Old); len(nodes) > 0 {
		return repair.PlaceHelper(v, u, o.Rebuild, nodes)
	}
	return u.Explain()
}

func explainTargetUnfit(v *view.View, o observation) model.Plan {
	u, fit := diagnose.ExamineIn(v, o.onTarget.world, o.onTarget.pod), o.onTarget.fit
	if len(u.Fits) == 0 {
		return model.Blocking(model.FactsMissing, wording.TargetUnseen{Item: o.Item}).Explain(model.Undecided, wording.NeedsNodesAndVolumes)
	}
	p := u.Cause().Because(model.TargetUnfit,
		wording.TargetUnfit{Instance: o.Item.Instance, Target: o.Item.Target, Objection: diagnose.Objection(o.Request.Namespace, fit)})
	if slices.ContainsFunc(fit.Blockers, view.Everywhere) {
		if p = p.Explain(model.Undecided, wording.NoOtherNodeHelps); o.Item.InPlace {
			return p.Also(wording.ClaimsMayBeSwapping)
		}
		return p
	}
	p = p.Explain(model.NeedsPerson, wording.FitsElsewhere{Nodes: u.Fits.Fitting().NodeNames()})
	if o.Replacement == nil {
		p = p.After(model.BriefPatience)
	}
	remedy, works := u.RemedyOn(fit)
	if works {
		p = p.Also(remedy.Advice())
	}
	if works && len(remedy.Commands) == len(remedy.Steps) {
		return p.Run(remedy.Commands...)
	}
	return repair.OrAbort(v, p.Also(wording.AbortForOtherNode), o.Rebuild)
}

// explainStall covers a rebuild whose placement is not at fault.
func explainStall(v *view.View, o observation) model.Plan {
	switch pod := o.Replacement; o.obstacle {
	case oldPodOnDeadNode:
		return model.Blocking(model.HandOverStalled, wording.OldPodOnDeadNode{Old: o.Old}).
			Explain(model.NotScheduling, wording.BringBackOrForce).Run(kubectl.ForceDelete(o.Old))
	case volumeLost:
		p := model.Blocking(model.HandOverStalled, wording.RebuiltVolumeLost{Pod: pod, Claim: unboundClaim(v, pod)}).
			Explain(model.NotScheduling, wording.ClaimMadeTwice)
		return repair.OrAbort(v, p, o.Rebuild)
	case oldPodRemains:
		return model.Blocking(model.OldPodRemains, wording.OldPodRemains{Pod: pod, Old: o.Old}).
			Explain(model.NotScheduling, wording.SeeWhyOldPodStays)
	}
	p := model.Blocking(model.HandOverStalled, wording.NoNewPod{Instance: o.Item.Instance}).
		Explain(model.NotScheduling, wording.SeeWhyNoNewPod)
	if o.Workload != nil {
		p = p.Also(diagnose.Reported(v, o.Workload)).Run(kubectl.Describe(o.Workload))
	}
	return p
}

func explainPinObstacle(v *view.View, o observation) model.Plan {
	switch o.obstacle {
	case pinsMalformed:
		return repair.PinsMalformed(o.Workload).About(o.Pod, store.KeyOf(o.Workload))
	case pinUnclaimed:
		return explainUnclaimed(v, o)
	}
	pod := v.ID.Part
	if o.Request != nil {
		pod = kubeblocks.ReplacementName(o.Item)
	}
	p := model.Blocking(model.PinUnsupported, wording.PinRejected{Workload: o.Workload}).About(o.Pod, store.KeyOf(o.Workload))
	if _, pinned := o.Workload.Pins[pod]; pinned {
		return p.Explain(model.NeedsPerson, wording.RemoveRejectedPin).Run(kubectl.Unpin(o.Workload, pod))
	}
	return p.Explain(model.NeedsPerson, wording.NoRejectedPinNow)
}
