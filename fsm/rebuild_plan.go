package fsm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// decide returns the plan for an unfinished rebuild.
func (r *rebuild) decide() plan {
	if r.workload != nil && r.workload.PinsUnreadable {
		return pinsMalformed(r.workload)
	}
	if p := r.unsupported(); p.Diagnosis != nil {
		return p
	}
	switch {
	case r.replacement != nil:
		r.linkWorkload()
		r.memory.HandedOver = time.Time{}
		return r.planReplacement()
	case r.item.InPlace && r.handedOver():
		return r.planHandOver()
	}
	helper := r.findHelper()
	if helper != nil && helper.Phase == corev1.PodFailed && helper.Owner.Is(r.request) {
		d := blocked(HelperFailed, "The helper %s has failed, and KubeBlocks waits for it to succeed.", helper.Name)
		return explain(d, NotScheduling, "Its status says why. Delete it, and KubeBlocks makes another.").running(kubectl("delete", store.KeyOf(helper)))
	}
	if p := r.planTarget(helper); p.Diagnosis != nil {
		return p
	}
	if helper != nil && helper.Stuck() {
		return r.planHelper(r.examine(helper))
	}
	return plan{}
}

func (r *rebuild) linkWorkload() {
	if r.workload != nil {
		r.link(store.KindWorkload, r.workload.Namespace, r.workload.Name)
	}
}

// unsupported explains a target that this release or workload cannot honour. berth never writes a pin there.
func (r *rebuild) unsupported() plan {
	if r.item.Target == "" || r.replacement != nil && r.replacementOnTarget() && (r.workload == nil || r.workload.Pins[r.replacement.Name] == "") {
		return plan{}
	}
	if r.workload != nil && r.workload.InstanceAPI {
		r.linkWorkload()
		return pinRejected(r.workload, replacementName(r.item))
	}
	template := ""
	if r.old != nil {
		template = templateOf(r.old)
	}
	if r.item.NewPod != "" && template != "" && !strings.Contains(r.item.NewPod, "-"+template+"-") {
		d := blocked(PinMisnamed, "KubeBlocks pinned and awaits pod %s, but %s is of the instance template %s, so its successor has another name.", r.item.NewPod, r.old.Name, template)
		return r.orAbort(explain(d, NeedsPerson, "Before 1.2, a rebuild by scale-out gets that name wrong, and berth does not guess. Abort the request, check the Cluster's replicas, and rebuild in place."))
	}
	return plan{}
}

func pinsMalformed(workload *store.Workload) plan {
	d := blocked(PinMalformed, "The annotation %s on InstanceSet %s is not a JSON map from pod to node, and KubeBlocks stops reconciling on it.", store.AnnotationPins, workload.Name)
	return explain(d, NeedsPerson, "berth does not overwrite what it cannot read. Correct it, or remove it and lose its pins.").
		running(annotate(store.KeyOf(workload), store.AnnotationPins+"-"))
}

func pinRejected(workload *store.Workload, pod string) plan {
	d := blocked(PinUnsupported, "InstanceSet %s has enableInstanceAPI, under which KubeBlocks rejects the pin that a rebuild onto a target writes, and stops reconciling.", workload.Name)
	p := explain(d, NeedsPerson, "berth never writes the pin here. Removing it gets the workload going again, and gives up the target; rebuild without one.")
	if _, pinned := workload.Pins[pod]; pinned {
		p.Commands = []Command{unpin(workload, pod)}
	}
	return p
}

// pinned returns a copy of a pod that selects a hostname, or none.
func pinned(pod *store.Pod, hostname string) *store.Pod {
	return withSpec(pod, func(spec *store.PodSpec) {
		spec.NodeSelector = map[string]string{}
		maps.Copy(spec.NodeSelector, pod.Spec.NodeSelector)
		if spec.NodeSelector[corev1.LabelHostname] = hostname; hostname == "" {
			delete(spec.NodeSelector, corev1.LabelHostname)
		}
	})
}

// pinOf returns the hostname that a pin, and not its template, has tied a pod to.
func pinOf(pod *store.Pod, workload *store.Workload) string {
	hostname := pod.Spec.NodeSelector[corev1.LabelHostname]
	if workload == nil || hostname == "" || hostname == remade(pod, workload).Spec.NodeSelector[corev1.LabelHostname] {
		return ""
	}
	return hostname
}

// successor foresees the pod that will take the old one's place, on new volumes, and the world that it will meet.
// It has no pin.
func (r *rebuild) successor(helper *store.Pod) (*store.Pod, placement.World) {
	pod, world := pinned(r.old, ""), r.world().With(r.otherSuccessors()...)
	if r.workload != nil {
		// The old pod shows what admission adds to the template, such as a sidecar.
		pod = withSpec(remade(r.old, r.workload), func(spec *store.PodSpec) {
			spec.Requests.CPU, spec.Requests.Memory = max(spec.Requests.CPU, r.old.Spec.Requests.CPU), max(spec.Requests.Memory, r.old.Spec.Requests.Memory)
		})
	}
	pod.UID, pod.Deleting, pod.Phase, pod.Claims = "", false, corev1.PodPending, nil
	if r.item.InPlace {
		world = world.Without(r.old)
	} else {
		pod.Name = "the successor of " + r.old.Name
	}
	var filled []*store.Claim
	if helper != nil {
		world = world.Without(helper)
		filled = filter(r.claimsOf(helper), func(c *store.Claim) bool { return strings.HasPrefix(c.Name, r.helperPrefix()) })
	}
	for _, claim := range r.claimsOf(r.old) {
		switch {
		case !strings.HasSuffix(claim.Name, "-"+r.old.Name):
			pod.Claims = append(pod.Claims, claim.Name)
		case len(filled) == 0:
			// Its class may make volumes at once; only the limits on where count here.
			if class := store.Get[*store.StorageClass](r.snap, "", claim.Class); class != nil && class.WaitsForPod {
				empty := fresh(claim, "to replace "+claim.Name)
				pod.Claims, world = append(pod.Claims, empty.Name), world.WithClaim(empty)
			}
		}
	}
	for _, claim := range filled {
		pod.Claims = append(pod.Claims, claim.Name)
	}
	return pod, world
}

// otherSuccessors returns, on their targets, the successors that the request's other instances are yet to get.
func (r *rebuild) otherSuccessors() []*store.Pod {
	var pods []*store.Pod
	for _, item := range r.request.Rebuilds {
		old, target := store.Get[*store.Pod](r.snap, r.request.Namespace, item.Instance), r.resolve(item.Target)
		added := store.Get[*store.Pod](r.snap, r.request.Namespace, item.NewPod)
		if item.Instance == r.item.Instance || !unfinished(r.request, item) || old == nil || target == nil ||
			item.InPlace && old.Node == target.Name || added != nil && added.Node != "" {
			continue
		}
		pod := on(old, target.Name)
		pod.Name, pod.Claims, pod.Deleting = "the successor of "+old.Name, nil, false
		pods = append(pods, pod)
	}
	return pods
}

// planTarget warns at once of a target that the successor could not run on.
func (r *rebuild) planTarget(helper *store.Pod) plan {
	// Once the helper has run, KubeBlocks is swapping the claims, and they prove nothing until the new pod exists.
	if r.item.Target == "" || r.old == nil || helper != nil && helper.Finished() {
		return plan{}
	}
	pod, world := r.successor(helper)
	fit := r.checkTarget(world, pod)
	if fit.Blockers = filter(fit.Blockers, func(b placement.Blocker) bool { return !everywhere(b) }); fit.OK() {
		return plan{}
	}
	return r.targetUnfit(world, pod, fit)
}

func (r *rebuild) checkTarget(world placement.World, pod *store.Pod) placement.Fit {
	if r.target == nil {
		return r.check(world, pod, r.item.Target)
	}
	return r.check(world, pinned(pod, r.target.Hostname()), r.target.Name)
}

func (r *rebuild) targetUnfit(world placement.World, unpinned *store.Pod, fit placement.Fit) plan {
	fits := r.survey(world, unpinned)
	if len(fits) == 0 {
		d := blocked(FactsMissing, "The rebuild of %s is to go to %s, and no node is known.", r.item.Instance, r.item.Target)
		return explain(d, Undecided, "Nothing can be proven without the nodes and volumes.")
	}
	d := blocked(TargetUnfit, "The rebuilt %s cannot run on its target: node %s %s.", r.item.Instance, r.item.Target, objection(r.request.Namespace, fit))
	d.Nodes = groupsOf(r.request.Namespace, fits.sets())
	advice := "No other node would fit it either."
	if others := fits.fitting(); len(others) > 0 {
		advice = fmt.Sprintf("It would fit %s.", list(others.names()))
	}
	if short := find(fit.Blockers, is(placement.Insufficient)).Short; short != "" {
		advice = fmt.Sprintf("There, %s. %s", short, advice)
	}
	p := r.orAbort(explain(d, NeedsPerson, "%s A request cannot be edited: clear the obstacle, or abort the request and make another.", advice))
	if r.replacement == nil {
		p = p.after(briefPatience)
	}
	if len(fit.Blockers) == 1 && fit.Blockers[0].Reason == placement.NodeCordoned {
		p.Commands = []Command{uncordon(fit.Node.Name)}
	}
	return p
}

// planReplacement decides about the new pod of an unfinished rebuild.
func (r *rebuild) planReplacement() plan {
	pod := r.replacement
	switch {
	case r.replacementOnTarget():
		return r.planOnTarget()
	case r.item.Target != "":
		return r.planOffTarget()
	case !pod.Stuck():
		return plan{}
	}
	k := r.examine(pod)
	if p, beyond := k.beyondBerth(); beyond {
		return p
	}
	return k.plainly()
}

func (r *rebuild) planOnTarget() plan {
	pod := r.replacement
	// KubeBlocks clears an entry by the node's name, so one that holds another hostname label stays for good.
	if r.target != nil && r.workload != nil && r.target.Hostname() != pod.Node && r.workload.Pins[pod.Name] == r.target.Hostname() && r.target.Hostname() != "" {
		d := &Diagnosis{Reason: PinLeftBehind, Cause: fmt.Sprintf("Pod %s is on its target, %s, but KubeBlocks will never clear its pin, since that node's hostname label differs from its name.", pod.Name, pod.Node)}
		return repair(d, pinAction(ReleasePin, r.workload, pod.Name, "").restsOn(pod, r.request), []Repair{Repin}, "release the pin")
	}
	claim := find(r.claimsOf(pod), func(c *store.Claim) bool { return !c.Bound })
	switch {
	case r.item.InPlace && !pod.Started && claim != nil && r.olderThan(&pod.Meta, stallAfter):
		d := blocked(HandOverStalled, "Pod %s has a node, but its claim %s was made again without the rebuilt volume.", pod.Name, claim.Name)
		return r.orAbort(explain(d, NotScheduling, "Two of KubeBlocks's controllers raced to recreate the claim, and berth will not be a third. Abort the request and make another."))
	case !r.item.InPlace && pod.Ready && r.old != nil && r.olderThan(&pod.Meta, stallAfter):
		d := blocked(OldPodRemains, "Pod %s is ready on %s, and the rebuild waits for KubeBlocks to remove %s.", pod.Name, pod.Node, r.old.Name)
		return explain(d, NotScheduling, "The placement is fine, and berth never deletes a running pod. See why the InstanceSet does not take it offline.")
	}
	return plan{}
}

// reportedDone holds for a rebuild that KubeBlocks calls a success, while its pod is the one that it made.
func (r *rebuild) reportedDone() bool {
	succeeded := r.request.Phase == "Succeed" || r.item.Stage == store.StageSucceeded
	if !succeeded || r.request.Deleting || r.replacement == nil || !r.madeFor(r.request, r.replacement) {
		return false
	}
	return !slices.ContainsFunc(store.OfCluster[*store.Request](r.snap, r.request.Namespace, r.request.Cluster), func(later *store.Request) bool {
		return later != r.request && later.Created >= r.request.Created && (later.Completed == 0 || later.Completed >= r.request.Completed) &&
			slices.ContainsFunc(later.Rebuilds, func(item store.Rebuild) bool { return item.Instance == r.replacement.Name })
	})
}

// madeFor reports whether a pod is from before the end of a request, or from berth's own move after it.
// A later one is none of the request's business.
func (r *rebuild) madeFor(request *store.Request, pod *store.Pod) bool {
	return request.Completed == 0 || pod.Created <= request.Completed || pod.Created.Time().Before(r.moveEnds(request, pod.Name))
}

// moveEnds returns until when berth follows up on moving a request's pod; zero if it has begun no move.
func (r *rebuild) moveEnds(request *store.Request, pod string) time.Time {
	var ends time.Time
	if r.settings.MoveStarted && r.workload != nil && request.Phase == "Succeed" {
		for name, entry := range r.workload.Ledger.Operations {
			if entry.Request == request.UID && entry.Pod == pod && strings.HasPrefix(name, string(store.KindRequest)) {
				ends = entry.At.Time().Add(stallAfter)
			}
		}
	}
	return ends
}

// decideAfterwards checks what KubeBlocks never does: that a rebuild which succeeded went to its target.
func (r *rebuild) decideAfterwards() plan {
	if r.replacementOnTarget() || !r.replacement.Started && r.passed(r.moveEnds(r.request, r.replacement.Name)) {
		return plan{}
	}
	r.linkWorkload()
	return r.planOffTarget()
}

// orAbort adds, to advice that ends in aborting the request, the way to do that. Deleting a Running request does not:
// KubeBlocks holds it by a finalizer and carries on. Its timeout can be changed, though.
func (r *rebuild) orAbort(p plan) plan {
	key := store.KeyOf(r.request)
	switch {
	case r.request.Phase != "Running":
		return p.running(kubectl("delete", key))
	case r.workload == nil:
		p.Advice += " KubeBlocks 0.8 has no way to abort one, though."
		return p
	case !r.item.InPlace:
		p.Advice += " An aborted scale-out leaves the Cluster with one more replica."
	}
	return p.running(kubectl("patch", key, "--type=merge", `--patch={"spec":{"timeoutSeconds":1}}`))
}

// planHandOver explains a hand-over after which no new pod comes.
func (r *rebuild) planHandOver() plan {
	if r.memory.HandedOver.IsZero() {
		r.memory.HandedOver = r.now
	}
	if r.pod = r.old; r.old != nil && r.old.Deleting {
		if node := r.node(r.old.Node); r.old.Node != "" && (node == nil || !node.Ready) {
			d := blocked(HandOverStalled, "The old pod %s cannot finish terminating, since its node %s is not Ready, so no new one is made.", r.old.Name, r.old.Node)
			return explain(d, NotScheduling, "Once you are sure that the node is down for good, force the pod's deletion.").
				running(kubectl("delete", store.KeyOf(r.old), "--force", "--grace-period=0"))
		}
	}
	if !r.passed(r.memory.HandedOver.Add(stallAfter)) {
		return plan{}
	}
	r.linkWorkload()
	d := blocked(HandOverStalled, "The volumes of %s have been handed over, but KubeBlocks has made no new pod.", r.item.Instance)
	return explain(d, NotScheduling, "See whether the old pod is still terminating, and what the InstanceSet's Events say.")
}
