package repair

import (
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// stakes is why a rebuild needs more guards than any other operation.
const stakes = "If the rebuild goes on, KubeBlocks deletes the volumes of %s."

// UnblockHelper passes a plan that lets an in-place rebuild's helper pod run on a node, if that is safe.
func UnblockHelper(v *view.View, p model.Plan, r kubeblocks.Rebuild, node *store.Node) model.Plan {
	old, replicas := r.Old, kubeblocks.ReplicasOf(v, r.Old)
	switch {
	case r.Item.Target != "" && (r.Item.Unpinned || r.Workload == nil):
		return p.Refuse(model.PinUnsupported,
			model.Textf(stakes+" Releases up to 0.9.0 do not tie the new pod to the target, so berth cannot prove "+
				"where it would go. Upgrade KubeBlocks, or choose a node with no pod of this component.", old.Name))
	case replicas.IsPrimary():
		return refusePrimary(v, p, r, replicas)
	case old.Ready && !r.Request.Force:
		return OrAbort(v, p.Refuse(model.InstanceHealthy, model.Textf(stakes+" That pod is Ready again, and the request is not forced. "+
			"Abort the request if it is no longer needed.", old.Name)), r)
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
		return p.Refuse(model.DatabaseWouldNotFit, model.Textf(stakes+" Its replacement could not run on %s, which %s.",
			old.Name, node.Name, diagnose.Objection(old.Namespace, fit)))
	}
	if refusal := AwaitApproval(v, p, r.Request, fmt.Sprintf(stakes, old.Name)); refusal.Found() {
		return refusal
	}
	if p.Next != nil {
		needsRoomFor(p.Next.RestsOn(old), successor, fit, old, r.Helper)
	}
	return p.Also(model.Textf("KubeBlocks then deletes the volumes of %s. Its replacement is proven to fit that node.", old.Name))
}

func refusePrimary(v *view.View, p model.Plan, r kubeblocks.Rebuild, replicas kubeblocks.Replicas) model.Plan {
	p = p.Refuse(model.HoldsPrimaryRole, model.Textf(stakes+" That pod holds the role %s.", r.Old.Name, kubeblocks.Role(r.Old)))
	if slices.ContainsFunc(replicas.Peers, replicas.Available) {
		return p.Also(model.Textf("Switch over to another replica first."))
	}
	return OrAbort(v, p.Also(model.Textf("%s To keep that data, abort the request.", diagnose.OnlyCopy(v, replicas))), r)
}

// AwaitApproval refuses a request so old that whoever made it may no longer expect it to go on. Otherwise the plan is empty.
func AwaitApproval(v *view.View, p model.Plan, request *store.Request, consequence string) model.Plan {
	if request.Approved || !v.Elapsed(request.Created, v.Settings.StaleAfter) {
		return model.Plan{}
	}
	return p.Refuse(model.NeedsApproval,
		model.Textf("%s The request is more than %s old, so it may no longer be wanted. If it is, approve it, "+
			"and berth repairs it. An approved rebuild goes on even if the other replicas fail meanwhile.",
			consequence, model.Span(v.Settings.StaleAfter))).
		Run(kubectl.Annotate(request, store.AnnotationApprove+"=true"))
}

// OrAbort adds, to advice that ends in aborting a rebuild, the way to do that.
func OrAbort(v *view.View, p model.Plan, r kubeblocks.Rebuild) model.Plan {
	switch {
	case r.Request.Phase != kubeblocks.Running:
	case r.Workload == nil:
		return p.Also(model.Textf("KubeBlocks 0.8 has no way to abort a running request, though."))
	case !r.Item.InPlace:
		p = p.Also(model.Textf("An aborted scale-out leaves the Cluster with one more replica."))
	}
	return Stop(v, p, r.Request)
}

// ReplaceHelper decides about a helper pod that selects the target's name where it needs its hostname label.
// A pod's selector cannot be changed, and the kubelet would refuse it if it were bound anyway.
func ReplaceHelper(v *view.View, u diagnose.Unschedulable, r kubeblocks.Rebuild) model.Plan {
	helper, hostname := u.Pod, r.Target.Hostname()
	p := u.Cause().
		Because(model.HostnameMismatch,
			model.Textf("The helper pod %s selects the hostname %s, which is the target's name, but that node's hostname label is %s.",
				helper.Name, r.Item.Target, hostname)).
		From(model.Textf("KubeBlocks copies targetNodeName into a hostname selector as it is."))
	if len(v.NodesLabelled(hostname)) > 1 {
		return p.Explain(model.NeedsPerson, model.Textf("Several nodes have that label, so no selector can single out the target."))
	}
	corrected := view.Pinned(helper, hostname)
	fits := view.Fits{v.Check(v.World(), corrected, r.Target.Name)}
	needs := []model.Repair{model.Replace, model.Repin}
	switch {
	case fits[0].OK():
	case len(fits.FreedBy(v.World(), corrected, r.Old)) > 0:
		needs = append(needs, model.Place)
	default:
		return p.Explain(model.NeedsPerson, model.Textf("The right selector would not help, because the target %s.",
			diagnose.Objection(helper.Namespace, fits[0])))
	}
	if !helper.Owner.Is(r.Request) {
		p = p.Explain(model.NeedsPerson, model.Textf("The selector is fixed in a Restore, which berth does not replace. "+
			"Abort the request, and make another with targetNodeName %s.", hostname))
		return GuardCopy(v, OrAbort(v, p, r), r)
	}
	next := model.NewWrite(model.ReplaceHelper, helper)
	next.Node = hostname
	return UnblockHelper(v, p.Repair(next, needs, model.Textf("replace the helper pod with one that selects the label")), r, r.Target)
}

// PlaceHelper puts a helper pod on a node from which only the pod that it is to replace repels it.
func PlaceHelper(v *view.View, u diagnose.Unschedulable, r kubeblocks.Rebuild, nodes []placement.Fit) model.Plan {
	p := u.Cause().
		Because(model.RepelledByOldPod,
			model.Textf("The helper pod %s cannot run on %s, because its anti-affinity avoids %s, the pod that it is to replace.",
				u.Pod.Name, view.Fits(nodes).Names(), r.Old.Name)).
		From(model.Textf("KubeBlocks copies the rules of %s into the helper pod, which prepares the new volumes.", r.Old.Name))
	choices := Choices(v, u.Pod, view.Fits(nodes).BestFirst(u.Pod))
	if len(choices) == 0 {
		return ProvisioningFailed(p, nodes)
	}
	return UnblockHelper(v, Place(v, p, u.Pod, choices[0]), r, choices[0].Node)
}
