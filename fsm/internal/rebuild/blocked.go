package rebuild

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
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
	return repair.OrAbort(v, p.Refuse(model.RequestDeleted, model.Textf("The request has been deleted, so berth makes no repair. "+
		"KubeBlocks keeps running it all the same, until you abort it.")), o.Rebuild)
}

func planFor(v *view.View, o observation) model.Plan {
	switch o.obstacle {
	case pinsMalformed, pinRejected:
		return explainPinObstacle(v, o)
	case pinMisnamed:
		return explainMisnamed(v, o)
	case helperFailed:
		return model.Blocking(model.HelperFailed,
			model.Textf("The helper pod %s has failed, and KubeBlocks waits for it to succeed.", o.Helper.Name)).
			Explain(model.NotScheduling, model.Textf("Its status says why. Delete it, and KubeBlocks makes another.")).Run(kubectl.Delete(o.Helper))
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
	p := model.Blocking(model.PinMisnamed, model.Textf("KubeBlocks waits for a new pod named %s, but %s belongs to the instance template %s, "+
		"so its replacement gets another name.", o.Item.NewPod, o.Old.Name, kubeblocks.TemplateOf(o.Old))).
		Explain(model.NeedsPerson, model.Textf("Before 1.2, a rebuild by scale-out gets that name wrong, and berth does not guess. "+
			"Abort the request, and check the Cluster's replicas. A rebuild in place does not have this fault."))
	return repair.OrAbort(v, p, o.Rebuild)
}

func unblockHelper(v *view.View, o observation) model.Plan {
	u := diagnose.Examine(v, o.Helper)
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	if o.Old == nil {
		return u.Cause().Explain(model.Undecided, model.Textf("berth cannot prove a repair safe without pod %s.", o.Item.Instance))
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
		return model.Blocking(model.FactsMissing,
			model.Textf("The rebuild of %s is to go to %s, and berth sees no nodes.", o.Item.Instance, o.Item.Target)).
			Explain(model.Undecided, model.Textf("berth cannot tell more without the nodes and volumes."))
	}
	p := u.Cause().Because(model.TargetUnfit, model.Textf("The rebuilt %s cannot run on its target, because node %s %s.",
		o.Item.Instance, o.Item.Target, diagnose.Objection(o.Request.Namespace, fit)))
	if slices.ContainsFunc(fit.Blockers, view.Everywhere) {
		return p.Explain(model.Undecided, model.Textf("No other node would help. KubeBlocks may still be swapping the claims."))
	}
	p = p.Explain(model.NeedsPerson, model.Textf("It would fit no other node either."))
	if others := u.Fits.Fitting(); len(others) > 0 {
		p = p.Explain(model.NeedsPerson, model.Textf("It would fit %s.", others.Names()))
	}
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
	return repair.OrAbort(v, p.Also(model.Textf("A request cannot be edited, so to use another node, abort it and make a new one.")),
		o.Rebuild)
}

// explainStall covers a rebuild whose placement is not at fault.
func explainStall(v *view.View, o observation) model.Plan {
	switch pod := o.Replacement; o.obstacle {
	case oldPodOnDeadNode:
		return model.Blocking(model.HandOverStalled, model.Textf("The old pod %s cannot finish terminating, because its node %s is not Ready, "+
			"so KubeBlocks makes no new one.", o.Old.Name, o.Old.Node)).
			Explain(model.NotScheduling,
				model.Textf("Bring the node back. Or, once you are sure that it is switched off, force the pod's deletion.")).
			Run(kubectl.ForceDelete(o.Old))
	case volumeLost:
		p := model.Blocking(model.HandOverStalled, model.Textf("Pod %s has a node, but its claim %s was made again without the rebuilt volume.",
			pod.Name, unboundClaim(v, pod).Name)).
			Explain(model.NotScheduling, model.Textf("Two of KubeBlocks's controllers both made that claim, and berth does not touch claims. "+
				"Abort the request and make another."))
		return repair.OrAbort(v, p, o.Rebuild)
	case oldPodRemains:
		return model.Blocking(model.OldPodRemains, model.Textf("Pod %s is ready on %s, and the rebuild waits for KubeBlocks to remove %s.",
			pod.Name, pod.Node, o.Old.Name)).
			Explain(model.NotScheduling, model.Textf("The placement is fine, and berth never deletes a running pod. "+
				"See why the InstanceSet does not take the old pod offline."))
	}
	p := model.Blocking(model.HandOverStalled,
		model.Textf("KubeBlocks has given %s its new volumes, but has made no new pod.", o.Item.Instance)).
		Explain(model.NotScheduling, model.Textf("See whether the old pod is still terminating, and what the InstanceSet's Events say."))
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
	p := model.Blocking(model.PinUnsupported,
		model.Textf("InstanceSet %s has enableInstanceAPI, so KubeBlocks rejects the pin that a rebuild "+
			"onto a target writes, and stops working on that InstanceSet.", o.Workload.Name)).
		Explain(model.NeedsPerson, model.Textf("berth never writes a pin here. Removing it gets the workload going again, on any node.")).
		About(o.Pod, store.KeyOf(o.Workload))
	if _, pinned := o.Workload.Pins[pod]; pinned {
		return p.Run(kubectl.Unpin(o.Workload, pod))
	}
	return p
}
