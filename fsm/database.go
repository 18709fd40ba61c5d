package fsm

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// managerGrace is how long KubeBlocks gets to replace an outdated Pending pod itself, as releases from 0.9.4 mostly do.
const managerGrace = 10 * time.Second

// followDatabasePod plans for a database pod. It reports false if a restore, a rebuild or a pin speaks for it.
func (h *helper) followDatabasePod() bool {
	pod := h.pod
	if pod.Started && h.memory.State == "" && h.memory.WroteSince.IsZero() {
		return true
	}
	workload := store.Get[*store.Workload](h.snap, pod.Namespace, pod.Owner.Name)
	if h.rebuildOf(pod.Cluster(), pod.Name) != nil || waitsOnPin(pod, workload) || pod.Stuck() && h.restoreSpeaksFor(pod) {
		return false
	}
	h.link(store.KindCluster, pod.Namespace, pod.Cluster())
	h.link(store.KindComponent, pod.Namespace, pod.Owner.Name)
	h.link(pod.Owner.Kind, pod.Namespace, pod.Owner.Name)
	if workload != nil {
		// Each correction of the template is another request.
		h.ledgerOn, h.entry.Request = workload, workload.UID+types.UID("/"+workload.Revisions[pod.Name])
	}
	switch snapshot := h.localSnapshot(pod); {
	case snapshot != nil && h.olderThan(&pod.Meta, time.Minute):
		h.plan = planSnapshot(pod, snapshot)
	case pod.Stuck():
		h.plan = h.planDatabasePod(h.examine(pod), workload)
	case pod.Node != "" && !pod.Started && !pod.Deleting && h.olderThan(&pod.Meta, time.Minute):
		h.plan = h.planUnattached()
	}
	return true
}

func (h *helper) planDatabasePod(k stuck, workload *store.Workload) plan {
	if p, waits := h.populatorDeadlock(k); waits {
		return p
	}
	if p, beyond := k.beyondBerth(); beyond {
		return p
	}
	if p, outdated := h.planOutdated(k, workload); outdated {
		return p
	}
	p := k.plainly()
	cluster := store.Get[*store.Cluster](h.snap, k.pod.Namespace, k.pod.Cluster())
	component := store.Get[*store.Component](h.snap, k.pod.Namespace, k.pod.Owner.Name)
	if cluster == nil || component == nil {
		return p
	}
	template := templateOf(k.pod)
	source := policyTakenBy(cluster, component, template)
	if source != nil && is(placement.NodeSelector, placement.PodAffinity, placement.PodAntiAffinity, placement.TopologySpread)(k.nearest()) {
		p.Origin = fmt.Sprintf("The rule is in Cluster %s, at %s.", cluster.Name, source.Path)
	}
	switch b := k.nearest(); {
	case source != nil && !reflect.DeepEqual(source.Policy.NodeSelector, policyOf(component.Policy, component.Templates, template).NodeSelector):
		p.because(PolicyNotApplied, "Pod %s is unschedulable under a node selector that Cluster %s no longer has: the edit has not reached Component %s.",
			k.pod.Name, cluster.Name, component.Name)
		return explain(p.Diagnosis, NeedsPerson, "KubeBlocks 0.9.1 does not pass on an edited schedulingPolicy; 0.9.2 does. On a later release, see the Cluster's conditions.").after(longPatience)
	case b.Reason == placement.Taint && k.sets[0].fits[0].Node.Ready:
		p.Advice += " KubeBlocks does not pass a toleration on to a Pending pod: after the patch, berth replaces the pod, or you delete it."
		return p.running(tolerationPatch(cluster, component, source, exactly(b.Taint))...)
	case b.Reason == placement.PodAntiAffinity:
		h.countDomains(k, p, component, source)
	}
	return h.blameScaling(k, p, cluster, component)
}

// planOutdated replaces an unbound pod whose template has been corrected, where KubeBlocks leaves it Pending.
func (h *helper) planOutdated(k stuck, workload *store.Workload) (plan, bool) {
	pod := k.pod
	if workload == nil || !workload.Settled || !outdated(pod, workload) {
		return plan{}, false
	}
	fitting := h.survey(h.world(), remade(pod, workload)).fitting()
	if len(fitting) == 0 {
		return plan{}, false
	}
	d := k.diagnosis().because(OutdatedPod, "Pod %s is unschedulable as it was made from an earlier template; the present one fits.", pod.Name)
	if p, held := updateHeld(d, pod, workload); held {
		return p, true
	}
	p := repair(d, deleteUnbound(pod, workload), []Repair{Replace}, "delete the pod, which never ran, unless KubeBlocks does so first").after(managerGrace).
		running(kubectl("delete", store.KeyOf(pod)))
	p.awaits = "the workload's other pods to be placed"
	// One at a time, so that each proof sees where the last pod went.
	pods := store.OwnedBy[*store.Pod](h.snap, workload.UID)
	if slices.ContainsFunc(pods, func(other *store.Pod) bool {
		return other.Node == "" && (!other.Stuck() || other.Name < pod.Name && outdated(other, workload) && len(h.survey(h.world(), remade(other, workload)).fitting()) > 0)
	}) || h.awaitsReplacement(workload, pods) {
		p.next = nil
	}
	return p, true
}

// awaitsReplacement holds while a pod that berth has lately deleted from a workload has yet to come back.
func (h *helper) awaitsReplacement(workload *store.Workload, pods []*store.Pod) bool {
	for name := range workload.Revisions {
		entry, repaired := workload.Ledger.Operations[string(store.KindPod)+"/"+name]
		if repaired && !slices.ContainsFunc(pods, func(p *store.Pod) bool { return p.Name == name }) && !h.passed(entry.At.Time().Add(managerGrace)) {
			return true
		}
	}
	return false
}

func outdated(pod *store.Pod, workload *store.Workload) bool {
	if wanted, has := workload.Revisions[pod.Name], pod.Labels.Get(store.LabelRevision); wanted != "" && has != "" && wanted != has {
		return true
	}
	// KubeBlocks leaves tolerations and requests out of the revision.
	template := remade(pod, workload).Spec
	lacks := func(t corev1.Toleration) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&t) })
	}
	// Larger requests may also be admission's doing, which shows when a pod made since berth's try still has them.
	tried, again := workload.Ledger.Operations[string(store.KindPod)+"/"+pod.Name]
	larger := pod.Spec.Requests.CPU > template.Requests.CPU || pod.Spec.Requests.Memory > template.Requests.Memory
	return slices.ContainsFunc(template.Tolerations, lacks) || larger && (!again || pod.Created < tried.At)
}

func updateHeld(d *Diagnosis, pod *store.Pod, workload *store.Workload) (plan, bool) {
	if !workload.Held && !workload.Paused {
		return plan{}, false
	}
	return refuse(d, UpdateHeld, "InstanceSet %s is paused, or its update strategy leaves the replacing of pods to you.", workload.Name).
		running(kubectl("delete", store.KeyOf(pod))), true
}

func deleteUnbound(pod *store.Pod, workload *store.Workload) *Action {
	return newAction(DeletePod, pod).restsOn(workload)
}

// remade returns the pod that a workload would make in the place of one of its pods.
func remade(pod *store.Pod, workload *store.Workload) *store.Pod {
	name := templateOf(pod)
	return withSpec(pod, func(spec *store.PodSpec) {
		*spec = *workload.Pod
		spec.Policy = policyOf(workload.Pod.Policy, workload.Templates, name)
		if t := templateNamed(workload.Templates, name); t.Requests != nil {
			spec.Requests = *t.Requests
		}
	})
}

// templateOf names a database pod's instance template. Before 1.2 only its name says so: "<workload>-<template>-<ordinal>".
func templateOf(pod *store.Pod) string {
	if template, labelled := pod.Labels.Lookup(store.LabelTemplate); labelled || pod.Owner == nil {
		return template
	}
	rest, _ := strings.CutPrefix(pod.Name, pod.Owner.Name+"-")
	return rest[:max(0, strings.LastIndex(rest, "-"))]
}

func templateNamed(templates []store.InstanceTemplate, name string) store.InstanceTemplate {
	return find(templates, func(t store.InstanceTemplate) bool { return t.Name == name })
}

// policyOf returns an instance template's policy, which replaces the component's whole.
func policyOf(common store.Policy, templates []store.InstanceTemplate, name string) store.Policy {
	if t := templateNamed(templates, name); t.Policy != nil {
		return *t.Policy
	}
	return common
}

// policyTakenBy returns the policy in a Cluster that the pods of a component's template take, or nil.
func policyTakenBy(cluster *store.Cluster, component *store.Component, template string) *store.PlacedPolicy {
	part, shard := component.Part(), component.Labels.Get(store.LabelShardTemplate)
	places := []store.Place{{Part: part, ShardTemplate: shard}, {Part: part}, {}}
	if templateNamed(component.Templates, template).Policy != nil {
		places = []store.Place{{Part: part, ShardTemplate: shard, Template: template}, {Part: part, Template: template}}
	}
	for _, place := range places {
		if at := slices.IndexFunc(cluster.Policies, func(p store.PlacedPolicy) bool { return p.Place == place }); at >= 0 {
			return &cluster.Policies[at]
		}
	}
	return nil
}

func partOf(cluster *store.Cluster, component *store.Component) store.Part {
	return find(cluster.Parts, func(p store.Part) bool { return p.Name == component.Part() })
}

func tolerationPatch(cluster *store.Cluster, component *store.Component, source *store.PlacedPolicy, toleration corev1.Toleration) []Command {
	more := []corev1.Toleration{toleration}
	if source != nil {
		return []Command{patch(store.KeyOf(cluster), setAll(source.Path+"/tolerations", source.Policy.Tolerations, more))}
	}
	switch part := partOf(cluster, component); {
	case part.Path == "":
		return nil
	case component.MergesPolicies:
		// Before 1.0, a new schedulingPolicy would silence the older fields affinity and tolerations.
		return []Command{patch(store.KeyOf(cluster), setAll(part.Path+"/tolerations", component.Policy.Tolerations, more))}
	default:
		return []Command{patch(store.KeyOf(cluster), patchStep{"add", part.Path + "/schedulingPolicy", store.Policy{Tolerations: more}})}
	}
}

// countDomains says so when a cluster's own anti-affinity wants more domains than there are.
func (h *helper) countDomains(k stuck, p plan, component *store.Component, source *store.PlacedPolicy) {
	term := k.nearest().Term
	if !h.world().Selects(k.pod, term, k.pod) {
		return
	}
	pods := filter(store.OfCluster[*store.Pod](h.snap, k.pod.Namespace, k.pod.Cluster()), func(other *store.Pod) bool {
		return isDatabasePod(other) && h.world().Selects(k.pod, term, other)
	})
	domains := map[string]bool{}
	for _, fit := range k.fits.blockedOnlyBy(interPod) {
		domains[fit.Node.Labels[term.TopologyKey]] = true
	}
	if len(pods) <= len(domains) {
		return
	}
	p.Advice = fmt.Sprintf("The rule wants %d pods apart, and they have %d domains of %s. Add nodes, or relax it.", len(pods), len(domains), term.TopologyKey)
	acrossShards := component.Labels.Has(store.LabelSharding) && slices.ContainsFunc(pods, func(other *store.Pod) bool { return other.Owner.Name != component.Name })
	if !acrossShards || source == nil {
		return
	}
	for _, r := range rulesOf(&source.Policy) {
		if r.kind == requiredRepulsion && r.topologyKey == term.TopologyKey && r.selector != nil && len(r.selector.MatchLabels) > 0 {
			p.Advice += " To keep only each shard's own pods apart, select an empty " + store.LabelComponent + ", which KubeBlocks 1.0.2 and later fill in for each shard; the edit rolls the pods."
			path := source.Path + r.path + "/labelSelector/matchLabels/" + pointer(store.LabelComponent)
			p.Commands = []Command{patch(h.chain[0], patchStep{"add", path, new("")})}
			return
		}
	}
}

// blameScaling names the ended request whose change to the spec outlived it, and gives the way back.
func (h *helper) blameScaling(k stuck, p plan, cluster *store.Cluster, component *store.Component) plan {
	var last *store.Request
	part := partOf(cluster, component)
	for _, request := range store.OfCluster[*store.Request](h.snap, cluster.Namespace, cluster.Name) {
		if _, scaled := request.Previous[part.Name]; scaled && len(request.Rebuilds) == 0 && (last == nil || request.Created > last.Created) {
			last = request
		}
	}
	if last == nil || last.Phase == "Succeed" || k.pod.Created < last.Created {
		return p
	}
	var steps []patchStep
	was := last.Previous[part.Name]
	// Going back must not scale in a pod that has a node.
	bound := filter(store.OwnedBy[*store.Pod](h.snap, k.pod.Owner.UID), func(p *store.Pod) bool { return p.Node != "" })
	if was.Replicas != nil && *was.Replicas < part.Replicas && len(bound) <= int(*was.Replicas) && part.Shards == 0 {
		steps = append(steps, patchStep{"test", part.Path + "/replicas", part.Replicas}, patchStep{"replace", part.Path + "/replicas", was.Replicas})
	}
	if was.Requests != nil && k.nearest().Reason == placement.Insufficient && !reflect.DeepEqual(*was.Requests, component.Requests) {
		steps = append(steps, patchStep{"add", part.Path + "/resources/requests", corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(was.Requests.CPU, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(was.Requests.Memory, resource.BinarySI),
		}})
	}
	if len(steps) == 0 {
		return p
	}
	p.Origin = fmt.Sprintf("OpsRequest %s (%s) asked for this pod.", last.Name, last.Phase)
	if !last.Ended() {
		return p
	}
	p.Advice += fmt.Sprintf(" OpsRequest %s has ended, but its change to the Cluster remains; or revert that.", last.Name)
	return p.running(patch(store.KeyOf(cluster), steps...))
}

// populatorDeadlock finds a pod that waits for its claim while the populator waits for the pod to release it.
func (h *helper) populatorDeadlock(k stuck) (plan, bool) {
	for _, claim := range h.claimsOf(k.pod) {
		temporary := store.Get[*store.Claim](h.snap, claim.Namespace, populatePrefix+string(claim.UID))
		if claim.Volume != "" && !claim.Bound && temporary != nil {
			d := k.diagnosis().because(PopulatorDeadlock, "Pod %s waits for the claim %s, whose filled volume %s the populator's claim %s holds until the pod is ready.",
				k.pod.Name, claim.Name, claim.Volume, temporary.Name)
			return explain(d, NotScheduling, "The wait is circular, and no node would help. Leave the volume's binding and the finalizers alone, and upgrade KubeBlocks.").after(longPatience), true
		}
	}
	return plan{}, false
}

// planUnattached explains a bound pod that cannot start because a pod on another node holds its disk.
func (h *helper) planUnattached() plan {
	b := find(h.check(h.world(), h.pod, h.pod.Node).Blockers, is(placement.AttachedElsewhere))
	if len(b.Pods) == 0 {
		return plan{}
	}
	holder := b.Pods[0]
	d := blocked(Reason(b.Reason), "Pod %s is on %s and cannot attach the claim %s, which pod %s holds on %s.", h.pod.Name, h.pod.Node, b.Object.Name, holder.Name, holder.Node)
	return explain(d, NeedsPerson, "Stop that pod to free the disk. berth does not: if it is a continuous backup, stopping it interrupts log archiving.").
		running(kubectl("delete", store.KeyOf(holder)))
}

// localSnapshot returns a claim of an unbound pod that waits to be made from the snapshot of a node-local volume.
func (s *scene) localSnapshot(pod *store.Pod) *store.Claim {
	if pod.Node != "" || pod.Deleting {
		return nil
	}
	return find(s.claimsOf(pod), func(claim *store.Claim) bool {
		if claim.Bound || claim.Source == nil || claim.Source.Kind != "VolumeSnapshot" {
			return false
		}
		reach := s.world().Reach(claim.Class)
		return reach.Reach == placement.NodeLocal && reach.Evidence.Name != ""
	})
}

func planSnapshot(pod *store.Pod, claim *store.Claim) plan {
	d := blocked(SnapshotElsewhere, "Pod %s waits for the claim %s, which is to be made from the snapshot %s in the node-local StorageClass %s.",
		pod.Name, claim.Name, claim.Source.Name, claim.Class)
	return explain(d, NeedsPerson, "Such a snapshot can be restored only on the node where it was taken, and the scheduler does not know that. Allow the pod that node alone, or restore from a file-based backup.")
}
