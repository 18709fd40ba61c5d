package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// helperPrefix begins the names of a request's helper pods, Restores and temporary claims.
func (r *rebuild) helperPrefix() string {
	uid := string(r.request.UID)
	return "rebuild-" + uid[:min(len(uid), 8)] + "-"
}

// findHelper returns the pod that fills this instance's new volumes: a bare one, or that of a Restore's Job.
// Only its name ties it to the instance: it ends in the component and the instance's position in the request.
func (r *rebuild) findHelper() *store.Pod {
	if !r.item.InPlace {
		return nil
	}
	position := slices.Index(filter(r.request.Rebuilds, func(item store.Rebuild) bool { return item.Part == r.item.Part }), r.item)
	component := r.item.Part
	if r.workload != nil {
		component = cmp.Or(r.workload.Labels.Get(store.LabelComponent), component) // a shard's own name
	}
	suffix := fmt.Sprintf("-%s-%d", component, position)
	// The helper of a component "proxy-db" ends like that of "db".
	ours := func(name string) bool {
		return strings.HasSuffix(name, suffix) && !slices.ContainsFunc(r.request.Rebuilds, func(other store.Rebuild) bool {
			return len(other.Part) > len(component) && strings.HasSuffix(name, fmt.Sprintf("-%s-%d", other.Part, position))
		})
	}
	for _, pod := range store.OwnedBy[*store.Pod](r.snap, r.request.UID) {
		if ours(pod.Name) {
			r.pod = pod
			return pod
		}
	}
	for _, restore := range store.OwnedBy[*store.Restore](r.snap, r.request.UID) {
		if !restore.PreparesData || !ours(restore.Name) {
			continue
		}
		r.link(store.KindRestore, restore.Namespace, restore.Name)
		if r.pod = currentPod(gatherRun(r.snap, restore).pods); r.pod != nil {
			r.link(store.KindJob, restore.Namespace, r.pod.Owner.Name)
		} else if restore.Progressed {
			// A Restore that has finished deletes its Job.
			return &store.Pod{Phase: corev1.PodSucceeded}
		}
	}
	return r.pod
}

// planHelper decides about an unschedulable helper.
func (r *rebuild) planHelper(k stuck) plan {
	if p, beyond := k.beyondBerth(); beyond {
		return p
	}
	if r.old == nil {
		return explain(k.diagnosis(), Undecided, "No repair can be proven without pod %s.", r.item.Instance)
	}
	if selects := k.pod.Spec.NodeSelector[corev1.LabelHostname]; r.target != nil && r.target.Hostname() != "" && selects == r.item.Target && selects != r.target.Hostname() {
		return r.planMislabelledHelper(k)
	}
	nodes := freedBy(r.world(), k.pod, k.fits, r.old)
	if len(nodes) == 0 {
		return k.plainly()
	}
	d := k.diagnosis().because(RepelledByOldPod, "The helper %s is kept off %s by %s, the very pod that it is to replace.", k.pod.Name, list(nodes.names()), r.old.Name)
	d.Origin = fmt.Sprintf("KubeBlocks copies the rules of %s into the helper.", r.old.Name)
	choices := k.choices(nodes.roomiestFirst())
	if len(choices) == 0 {
		return provisioningFailed(d, nodes)
	}
	return r.unblock(k.place(d, choices[0]), k.pod, choices[0].Node)
}

// planMislabelledHelper decides about a helper that selects the target's name where it needs its hostname label.
// A pod's selector cannot be changed, and the kubelet would refuse it if it were bound anyway.
func (r *rebuild) planMislabelledHelper(k stuck) plan {
	hostname := r.target.Hostname()
	d := k.diagnosis().because(HostnameMismatch, "The helper %s selects the hostname %s, which is the target's name, but that node's hostname label is %s.", k.pod.Name, r.item.Target, hostname)
	d.Origin = "KubeBlocks copies targetNodeName into a hostname selector as it is."
	if len(r.nodesLabelled(hostname)) > 1 {
		return explain(d, NeedsPerson, "Several nodes have that label, so no selector can single out the target.")
	}
	if !k.pod.Owner.Is(r.request) {
		return r.orAbort(explain(d, NeedsPerson, "The selector is fixed in a Restore, which berth does not replace. Abort the request, and make another with targetNodeName %s.", hostname))
	}
	corrected := pinned(k.pod, hostname)
	fits := survey{r.check(r.world(), corrected, r.target.Name)}
	needs := []Repair{Replace, Repin}
	switch {
	case fits[0].OK():
	case len(freedBy(r.world(), corrected, fits, r.old)) > 0:
		needs = append(needs, Place)
	default:
		return explain(d, NeedsPerson, "The right selector would not help: the target %s.", objection(k.pod.Namespace, fits[0]))
	}
	next := newAction(ReplaceHelper, k.pod)
	next.Node = hostname
	return r.unblock(repair(d, next, needs, "replace the helper with one that selects the label"), k.pod, r.target)
}

// unblock passes a plan that lets the helper run on a node, if that is safe. Once it has run, KubeBlocks deletes the
// instance's volumes, and there is no way back.
func (r *rebuild) unblock(p plan, helper *store.Pod, node *store.Node) plan {
	d := p.Diagnosis
	const stakes = "Once the helper has run, KubeBlocks deletes the instance's volumes"
	switch {
	case r.item.Target != "" && (r.item.Unpinned || r.workload == nil):
		return refuse(d, PinUnsupported, "%s, and releases up to 0.9.0 do not pin the new pod, so berth cannot prove where it goes. Upgrade, or choose a node with no pod of the component.", stakes)
	case r.mayBePrimary(r.old):
		return refuse(d, HoldsPrimaryRole, "%s, and %s holds the role %s. Switch over first.", stakes, r.old.Name, r.old.Labels.Get(store.LabelRole))
	case r.old.Ready && !r.request.Force:
		return r.orAbort(refuse(d, InstanceHealthy, "%s, and %s is Ready again while the request is not forced. Abort the request if it is no longer needed.", stakes, r.old.Name))
	}
	successor, world := r.successor(helper)
	for _, name := range successor.Claims {
		if claim := world.Claim(successor.Namespace, name); claim != nil && !claim.Bound {
			world = world.Provisioned(claim, node)
		}
	}
	fit := r.check(world, successor, node.Name)
	if r.target != nil {
		fit = r.checkTarget(world, successor)
	}
	if !fit.OK() {
		return refuse(d, DatabaseWouldNotFit, "%s, and its successor could not run on %s, which %s.", stakes, node.Name, objection(r.request.Namespace, fit))
	}
	if refusal := r.awaitApproval(d, stakes); refusal.Diagnosis != nil {
		return refusal
	}
	if p.next != nil {
		p.next.restsOn(r.old, r.request).needsRoomFor(successor, fit, r.old, helper)
	}
	d.Advice += fmt.Sprintf(" KubeBlocks then deletes the volumes of %s; its successor is proven to fit there.", r.old.Name)
	return p
}

// awaitApproval refuses a request so old that whoever made it may no longer expect it to go on.
func (r *rebuild) awaitApproval(d *Diagnosis, stakes string) plan {
	if r.request.Approved || !r.olderThan(&r.request.Meta, r.settings.StaleAfter) {
		return plan{}
	}
	return refuse(d, NeedsApproval, "%s, and the request is more than %s old. Approve it if it is still wanted, and berth repairs it.", stakes, r.settings.StaleAfter).
		running(annotate(store.KeyOf(r.request), store.AnnotationApprove+"=true"))
}

// mayBePrimary goes by the workload's roles, and also by the names that KubeBlocks's own addons use.
func (r *rebuild) mayBePrimary(pod *store.Pod) bool {
	role := strings.ToLower(pod.Labels.Get(store.LabelRole))
	if r.workload != nil && slices.ContainsFunc(r.workload.PrimaryRoles, func(primary string) bool { return strings.EqualFold(primary, role) }) {
		return true
	}
	return slices.Contains([]string{"primary", "leader", "master"}, role)
}
