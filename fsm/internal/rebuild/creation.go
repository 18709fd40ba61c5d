package rebuild

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// PinAtCreation decides about a pod that is being created under the name of a rebuild's replacement. The view shows it
// as stored. The plan's write is never made: it holds the hostname to select, and what the proof rests on.
func PinAtCreation(v *view.View, request *store.Request, item store.RebuildItem, pod *store.Pod) (machine.Scope, model.Plan) {
	o := observation{Rebuild: kubeblocks.GatherRebuild(v, request, item)}
	if item.InPlace {
		// KubeBlocks deletes the old pod first and says so afterwards, so the stage cannot be waited for.
		o.Old = nil
	}
	o.Replacement = pod
	scope := scopeOf(v, o.Rebuild)
	if o.Target == nil || !lacksPin(o.Rebuild) || item.InPlace && !o.HandedOver() && onOldVolumes(v, o.Rebuild) {
		return scope, model.Plan{}
	}
	p := pinLost(v, o)
	if refusal := repair.RefusePin(v, p, o.Rebuild); refusal.Found() {
		return scope, refusal
	}
	if fit := targetsVerdict(v, o.Rebuild); !fit.OK() {
		return scope, p.Refuse(model.DatabaseWouldNotFit, wording.NotPinnedToUnfit{Objection: diagnose.Objection(pod.Namespace, fit)})
	}
	pin := model.NewWrite(model.WritePin, request)
	pin.Node = o.Target.Hostname()
	p = p.Repair(pin, repair.Repin, wording.PinToTarget)
	// A scale-out whose pod selects no node that exists would stop there, with the old replica's volumes intact.
	if p.Reason == model.HostnameMismatch {
		p = guardStuckReplacement(v, p, o)
	}
	return scope, unlessDeleted(v, p, o)
}

// lacksPin holds for a pod that selects no hostname, or whose pin has the target's name in place of its label.
func lacksPin(r kubeblocks.Rebuild) bool {
	if r.Replacement.Spec.NodeSelector[corev1.LabelHostname] == "" {
		return true
	}
	return kubeblocks.PinOf(r.Replacement, r.Workload) == r.Target.Name && r.Target.Name != r.Target.Hostname()
}

// onOldVolumes holds for an instance that is merely restarting while its new volumes are prepared.
func onOldVolumes(v *view.View, r kubeblocks.Rebuild) bool {
	own := lists.Filter(r.Replacement.Claims, func(name string) bool { return kubeblocks.OwnsClaim(r.Replacement, name) })
	claims := v.Claims(r.Request.Namespace, own)
	old := func(claim *store.Claim) bool { return !claim.Deleting && claim.Created < r.Request.Created }
	return len(own) > 0 && len(claims) == len(own) && lists.Every(claims, old)
}

// targetsVerdict looks past the helper, which has ended whatever the informer says, and past claims that are yet to be
// made or bound: they would hold the pod up on any node.
func targetsVerdict(v *view.View, r kubeblocks.Rebuild) placement.Fit {
	helpers := store.OwnedBy[*store.Pod](v.Snap, r.Request.UID)
	for _, restore := range store.OwnedBy[*store.Restore](v.Snap, r.Request.UID) {
		helpers = slices.Concat(helpers, kubeblocks.RunOf(v.Snap, restore).Pods)
	}
	fit := r.CheckTarget(v, withClaimsSettled(v, v.World(), r.Replacement).Without(helpers...), r.Replacement)
	fit.Blockers = slices.DeleteFunc(slices.Clone(fit.Blockers), view.Is(placement.ClaimMissing, placement.ClaimUnbound))
	return fit
}
