package repair

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// UnblockHelper passes a plan that lets an in-place rebuild's helper pod run on a node, if that is safe.
func UnblockHelper(v *view.View, p model.Plan, r kubeblocks.Rebuild, node *store.Node) model.Plan {
	old, replicas := r.Old, kubeblocks.ReplicasOf(v, r.Old)
	stakes := wording.VolumesAtStake{Old: old}
	switch {
	case r.Item.Target != "" && (r.Item.Unpinned || r.Workload == nil):
		return p.Refuse(model.PinUnsupported, stakes).Also(wording.ReleaseDoesNotPin)
	case replicas.IsPrimary():
		return refusePrimary(v, p, r, replicas)
	case old.Ready && !r.Request.Force:
		return OrAbort(v, p.Refuse(model.InstanceHealthy, stakes).Also(wording.InstanceReadyAgain), r)
	}
	if p = GuardCopy(v, p, r); !p.Repairs() {
		return p
	}
	successor, world := r.Successor(v)
	for _, name := range successor.Claims {
		if claim := world.Claim(successor.Namespace, name); claim != nil && !claim.Bound {
			world = world.Provisioned(claim, node)
		}
	}
	fit := v.Check(world, successor, node.Name)
	if r.Target != nil {
		fit = r.CheckTarget(v, world, successor)
	}
	if !fit.OK() {
		return p.Refuse(model.DatabaseWouldNotFit, stakes).
			Also(wording.ReplacementUnfit{Node: node, Objection: diagnose.Objection(old.Namespace, fit)})
	}
	if refusal := AwaitApproval(v, p, r.Request, stakes); refusal.Found() {
		return refusal
	}
	if p.Next != nil {
		needsRoomFor(p.Next.RestsOn(old), successor, fit, old, r.Helper)
	}
	return p.Also(wording.ReplacementFits{Old: old})
}

func refusePrimary(v *view.View, p model.Plan, r kubeblocks.Rebuild, replicas kubeblocks.Replicas) model.Plan {
	p = p.Refuse(model.HoldsPrimaryRole, wording.VolumesAtStake{Old: r.Old}).Also(wording.HoldsRole{Role: kubeblocks.Role(r.Old)})
	if slices.ContainsFunc(replicas.Peers, replicas.Available) {
		return p.Also(wording.SwitchOverFirst)
	}
	return OrAbort(v, p.Also(diagnose.OnlyCopy(v, replicas)).Also(wording.AbortToKeepData), r)
}

// AwaitApproval refuses a request so old that whoever made it may no longer expect it to go on. Otherwise the plan is empty.
func AwaitApproval(v *view.View, p model.Plan, request *store.Request, consequence model.Phrase) model.Plan {
	if request.Approved || !v.Elapsed(request.Created, v.Settings.StaleAfter) {
		return model.Plan{}
	}
	return p.Refuse(model.NeedsApproval, consequence).Also(wording.NeedsApproval{OlderThan: v.Settings.StaleAfter}).
		Run(kubectl.Annotate(request, store.AnnotationApprove+"=true"))
}

// OrAbort adds, to advice that ends in aborting a rebuild, the way to do that.
func OrAbort(v *view.View, p model.Plan, r kubeblocks.Rebuild) model.Plan {
	switch {
	case r.Request.Phase != kubeblocks.Running:
	case r.Workload == nil:
		return p.Also(wording.CannotAbort)
	case !r.Item.InPlace:
		p = p.Also(wording.AbortLeavesReplica)
	}
	return Stop(v, p, r.Request)
}

// ReplaceHelper decides about a helper pod that selects the target's name where it needs its hostname label.
// A pod's selector cannot be changed, and the kubelet would refuse it if it were bound anyway.
func ReplaceHelper(v *view.View, u diagnose.Unschedulable, r kubeblocks.Rebuild) model.Plan {
	helper, hostname := u.Pod, r.Target.Hostname()
	p := u.Cause().Because(model.HostnameMismatch, wording.HelperSelectsName{Helper: helper, Target: r.Item.Target, Hostname: hostname}).
		From(wording.TargetNameCopied)
	if len(v.NodesLabelled(hostname)) > 1 {
		return p.Explain(model.NeedsPerson, wording.HostnameShared)
	}
	corrected := view.Pinned(helper, hostname)
	fits := view.Fits{v.Check(v.World(), corrected, r.Target.Name)}
	needs := []model.Repair{model.Replace, model.Repin}
	switch {
	case fits[0].OK():
	case len(fits.FreedBy(v.World(), corrected, r.Old)) > 0:
		needs = append(needs, model.Place)
	default:
		return p.Explain(model.NeedsPerson, wording.SelectorIsNoHelp{Objection: diagnose.Objection(helper.Namespace, fits[0])})
	}
	if !helper.Owner.Is(r.Request) {
		p = p.Explain(model.NeedsPerson, wording.SelectorInRestore{Hostname: hostname})
		return GuardCopy(v, OrAbort(v, p, r), r)
	}
	next := model.NewWrite(model.ReplaceHelper, helper)
	next.Node = hostname
	return UnblockHelper(v, p.Repair(next, needs, wording.ReplaceHelper), r, r.Target)
}

// PlaceHelper puts a helper pod on a node from which only the pod that it is to replace repels it.
func PlaceHelper(v *view.View, u diagnose.Unschedulable, r kubeblocks.Rebuild, nodes []placement.Fit) model.Plan {
	p := u.Cause().Because(model.RepelledByOldPod, wording.HelperAvoidsOld{Helper: u.Pod, Old: r.Old, Nodes: view.Fits(nodes).NodeNames()}).
		From(wording.HelperRulesCopied{Old: r.Old})
	choices := Choices(v, u.Pod, view.Fits(nodes).BestFirst(u.Pod))
	if len(choices) == 0 {
		return ProvisioningFailed(p, nodes)
	}
	return UnblockHelper(v, Place(v, p, u.Pod, choices[0]), r, choices[0].Node)
}
