package kubeblocks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// Remade returns the pod that a workload would make in the place of one of its pods, with no pin.
// It has whatever admission added to the present one, such as a sidecar.
func Remade(pod *store.Pod, workload *store.Workload) *store.Pod {
	template := TemplateOf(pod)
	spec := *workload.Pod
	spec.Policy = PolicyOf(workload.Pod.Policy, workload.Templates, template)
	spec.Requests = templateRequests(workload, template)
	if len(pod.Spec.Containers) > 0 && len(spec.Containers) > 0 {
		admitted := pod.Spec.Requests.Plus(excess(pod, workload), -1)
		spec.Requests.CPU = max(spec.Requests.CPU, admitted.CPU)
		spec.Requests.Memory = max(spec.Requests.Memory, admitted.Memory)
	}
	remade := view.On(pod, "")
	remade.Spec = &spec
	return remade
}

func templateRequests(workload *store.Workload, template string) store.Resources {
	if t := TemplateNamed(workload.Templates, template); t.Requests != nil {
		return *t.Requests
	}
	return workload.Pod.Requests
}

// excess is how much more a pod asks for than its template now does. Like KubeBlocks, it compares the template's
// containers by name. It leaves out a resource that the template does not ask for, which a LimitRange may have set.
func excess(pod *store.Pod, workload *store.Workload) store.Resources {
	wanted := templateRequests(workload, TemplateOf(pod))
	if len(pod.Spec.Containers) == 0 || len(workload.Pod.Containers) == 0 {
		return pod.Spec.Requests.Plus(wanted, -1) // a log of format 1 has only the sums
	}
	more := workload.Pod.Requests.Plus(wanted, -1)
	for name, asked := range workload.Pod.Containers {
		has := pod.Spec.Containers[name]
		if asked.CPU > 0 {
			more.CPU += has.CPU - asked.CPU
		}
		if asked.Memory > 0 {
			more.Memory += has.Memory - asked.Memory
		}
	}
	return more
}

// Outdated reports whether a pod was made from an earlier template than its workload's.
func Outdated(pod *store.Pod, workload *store.Workload) bool {
	wanted, has := workload.Revisions[pod.Name], pod.Labels.Get(store.LabelRevision)
	if wanted != "" && has != "" && wanted != has {
		return true
	}
	// KubeBlocks leaves tolerations and requests out of the revision.
	lacks := func(t corev1.Toleration) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&t) })
	}
	if slices.ContainsFunc(Remade(pod, workload).Spec.Tolerations, lacks) {
		return true
	}
	// Admission may also raise a container's requests, which shows when a pod made since berth's try still has them.
	tried, again := LastReplaced(workload, pod.Name)
	more := excess(pod, workload)
	return (more.CPU > 0 || more.Memory > 0) && (!again || pod.Created < tried)
}

// LastReplaced returns when berth last set out to replace an outdated pod of a name, if it has.
func LastReplaced(workload *store.Workload, pod string) (store.Seconds, bool) {
	entry, replaced := workload.Ledger.Operations[string(store.KindPod)+"/"+pod]
	return entry.At, replaced
}

// TemplateOf names a database pod's instance template. Before 1.2 only its name says so: "<workload>-<template>-<ordinal>".
func TemplateOf(pod *store.Pod) string {
	if template, labelled := pod.Labels.Lookup(store.LabelTemplate); labelled || pod.Owner == nil {
		return template
	}
	rest, _ := strings.CutPrefix(pod.Name, pod.Owner.Name+"-")
	return rest[:max(0, strings.LastIndex(rest, "-"))]
}

func TemplateNamed(templates []store.InstanceTemplate, name string) store.InstanceTemplate {
	return lists.Find(templates, func(t store.InstanceTemplate) bool { return t.Name == name })
}

// PolicyOf returns an instance template's policy, which replaces the component's whole.
func PolicyOf(common store.Policy, templates []store.InstanceTemplate, name string) store.Policy {
	if t := TemplateNamed(templates, name); t.Policy != nil {
		return *t.Policy
	}
	return common
}

// PolicyTakenBy returns the policy in a Cluster that the pods of a component's template take, or nil.
func PolicyTakenBy(cluster *store.Cluster, component *store.Component, template string) *store.PlacedPolicy {
	part, shard := component.Part(), component.Labels.Get(store.LabelShardTemplate)
	places := []store.Place{{Part: part, ShardTemplate: shard}, {Part: part}, {}}
	if TemplateNamed(component.Templates, template).Policy != nil {
		places = []store.Place{{Part: part, ShardTemplate: shard, Template: template}, {Part: part, Template: template}}
	}
	for _, place := range places {
		if at := slices.IndexFunc(cluster.Policies, func(p store.PlacedPolicy) bool { return p.Place == place }); at >= 0 {
			return &cluster.Policies[at]
		}
	}
	return nil
}

// PartNamed returns an entry of a Cluster's spec, or the zero Part.
func PartNamed(cluster *store.Cluster, name string) store.Part {
	return lists.Find(cluster.Parts, func(p store.Part) bool { return p.Name == name })
}

// Before1 reports whether a Cluster is in the API of the releases before 1.0.
func Before1(cluster *store.Cluster) bool {
	return slices.ContainsFunc(cluster.Parts, func(p store.Part) bool { return p.Spec != nil && p.Spec.MergesPolicies })
}

// PlannedComponent returns the Component that KubeBlocks will make of a part, or nil for a sharding, whose
// Components get generated names.
func PlannedComponent(cluster *store.Cluster, part store.Part) *store.Component {
	if part.Shards > 0 || part.Spec == nil {
		return nil
	}
	return componentNamed(cluster, part, part.Name)
}

// componentNamed returns a part's Component, or that of its shard of a name.
func componentNamed(cluster *store.Cluster, part store.Part, name string) *store.Component {
	component := &store.Component{
		Meta: store.Meta{Namespace: cluster.Namespace, Name: cluster.Name + "-" + name},
		Labels: store.LabelsOf(map[string]string{
			store.LabelCluster: cluster.Name, store.LabelComponent: name, store.LabelManagedBy: "kubeblocks",
		}),
		Replicas: part.Replicas, PodLabels: part.Spec.PodLabels, Requests: part.Spec.Requests,
		Templates: part.Spec.Templates, Claims: part.Spec.Claims, Runtime: part.Spec.Runtime, MergesPolicies: part.Spec.MergesPolicies,
	}
	if part.Shards > 0 {
		component.Labels = component.Labels.With(store.LabelSharding, part.Name)
	}
	if source := PolicyTakenBy(cluster, component, ""); source != nil {
		component.Policy = source.Policy
	}
	return component
}

// PodLabels returns the labels that a component gives its pod of a name.
func PodLabels(component *store.Component, template, pod string) store.Labels {
	labels := component.PodLabels.Map()
	for key, value := range component.Labels.All() {
		labels[key] = value
	}
	labels[store.LabelPodName], labels[store.LabelWorkload] = pod, component.Name
	labels["workloads.kubeblocks.io/managed-by"] = string(store.KindWorkload)
	if template != "" {
		labels[store.LabelTemplate] = template
	}
	return store.LabelsOf(labels)
}

// PlannedClaim returns the claim that a template makes for a pod.
func PlannedClaim(snap *store.Snapshot, template store.ClaimTemplate, namespace, pod string) *store.Claim {
	claim := &store.Claim{Meta: store.Meta{Namespace: namespace, Name: template.Name + "-" + pod}, ClaimSpec: template.ClaimSpec}
	if claim.Class != "" {
		return claim
	}
	// Of several default classes, the API server takes the newest.
	var newest store.Seconds
	for class := range store.All[*store.StorageClass](snap) {
		if class.Default && (claim.Class == "" || class.Created > newest) {
			claim.Class, newest = class.Name, class.Created
		}
	}
	return claim
}

// OwnsClaim reports whether a claim is a database pod's own, made from a volumeClaimTemplate.
func OwnsClaim(pod *store.Pod, claim string) bool { return strings.HasSuffix(claim, "-"+pod.Name) }

// PinOf returns the hostname that a pin, and not its template, has tied a pod to.
func PinOf(pod *store.Pod, workload *store.Workload) string {
	hostname := pod.Spec.NodeSelector[corev1.LabelHostname]
	if workload == nil || hostname == "" || hostname == Remade(pod, workload).Spec.NodeSelector[corev1.LabelHostname] {
		return ""
	}
	return hostname
}

// WaitsOnPin holds for an unschedulable pod that was pinned, unless another pin has since been written for its name.
func WaitsOnPin(pod *store.Pod, workload *store.Workload) bool {
	hostname := PinOf(pod, workload)
	return pod.Stuck() && hostname != "" && cmp.Or(workload.Pins[pod.Name], hostname) == hostname
}

// Ordinal is the number that ends a database pod's name, or -1.
func Ordinal(pod string) int {
	ordinal, err := strconv.Atoi(pod[strings.LastIndex(pod, "-")+1:])
	if err != nil {
		return -1
	}
	return ordinal
}
