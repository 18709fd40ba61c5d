package store

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// Pod is a pod.
//
// Most pods are bystanders: bound, and nothing to do with KubeBlocks. Of those only what can block another pod is
// kept: Labels, Node, Phase, Claims, and in Spec the requests, host ports and required anti-affinity.
// The daemon treats such a pod as a bystander while it is unbound too, and then keeps only Phase and Claims.
type Pod struct {
	Meta
	Labels Labels          `json:"labels,omitempty"`
	Node   string          `json:"node,omitempty"`
	Phase  corev1.PodPhase `json:"phase,omitempty"`
	// Spec is never nil, and may be shared between pods.
	Spec *PodSpec `json:"spec"`
	// Claims names the claims that the pod mounts, generic ephemeral ones included.
	Claims []string `json:"claims,omitempty"`

	Owner *Owner `json:"owner,omitempty"`
	// Nominated is the node that the scheduler is clearing for an unbound pod.
	Nominated string `json:"nominated,omitempty"`
	// Unschedulable is the scheduler's verdict on an unbound pod: PodScheduled=False for that reason.
	Unschedulable bool `json:"unschedulable,omitempty"`
	// Started is whether any container, init containers included, was ever reported running or terminated.
	Started bool `json:"started,omitempty"`
	Ready   bool `json:"ready,omitempty"`
	// ReadySince is when it last became Ready; zero while it is not, or if that is unknown.
	ReadySince Seconds `json:"readySince,omitempty"`
	// DeletedAt is when its deletion was asked for.
	DeletedAt Seconds `json:"deletedAt,omitempty"`
	// StartsBackups marks the pod of a backup schedule's CronJob, which bears no label of KubeBlocks.
	StartsBackups bool `json:"startsBackups,omitempty"`
	// Controller marks one of KubeBlocks's own controller pods.
	Controller bool `json:"controller,omitempty"`
	// HeldOpen marks a restore pod with the sidecar that keeps it running until all its siblings have finished.
	HeldOpen bool `json:"heldOpen,omitempty"`
	// Status is nil for a bystander, and in a log of format 1.
	Status *PodStatus `json:"status,omitempty"`
}

// Kind implements Fact.
func (*Pod) Kind() Kind { return KindPod }

// Finished reports whether the pod has ended, so that the scheduler no longer counts it.
func (p *Pod) Finished() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Occupies reports whether the pod takes up room on a node. A terminating pod still does.
func (p *Pod) Occupies() bool { return p.Node != "" && !p.Finished() }

// Stuck reports whether the pod wants a node and the scheduler has found none.
func (p *Pod) Stuck() bool { return p.Node == "" && p.Unschedulable && !p.Deleting && !p.Finished() }

// Cluster names the KubeBlocks cluster that the pod is labelled with, if KubeBlocks manages it.
func (p *Pod) Cluster() string {
	if p.Labels.ManagedByKubeBlocks() {
		return p.Labels.Get(LabelCluster)
	}
	return ""
}

// PodStatus is what shows why a pod does not run.
type PodStatus struct {
	// Scheduled is when the condition PodScheduled last changed, to True or to False.
	Scheduled Seconds `json:"scheduled,omitempty"`
	// NotReadySince is when the condition Ready last changed, unless it is True.
	NotReadySince Seconds `json:"notReadySince,omitempty"`
	// Reason is status.reason, such as Evicted.
	Reason string `json:"reason,omitempty"`
	// Containers has the init containers first. It is empty while the pod is Ready.
	Containers []ContainerStatus `json:"containers,omitempty"`
}

// ContainerStatus is the state of one container. Its messages are not kept: they can quote its command and its output.
type ContainerStatus struct {
	Name  string         `json:"name"`
	Image string         `json:"image,omitempty"`
	Init  bool           `json:"init,omitempty"`
	State ContainerState `json:"state,omitempty"`
	// Reason is Kubernetes's code for the state, such as ImagePullBackOff.
	Reason   string `json:"reason,omitempty"`
	ExitCode int32  `json:"exitCode,omitempty"`
	Restarts int32  `json:"restarts,omitempty"`
	Ready    bool   `json:"ready,omitempty"`
	// Since is when it started, if it is running, or finished, if it has terminated.
	Since Seconds `json:"since,omitempty"`
	// LastReason and LastExitCode say how its previous run ended.
	LastReason   string `json:"lastReason,omitempty"`
	LastExitCode int32  `json:"lastExitCode,omitempty"`
}

// ContainerState is one of the three states of a container.
type ContainerState string

// The states of a container.
const (
	ContainerWaiting    ContainerState = "Waiting"
	ContainerRunning    ContainerState = "Running"
	ContainerTerminated ContainerState = "Terminated"
)

// PodSpec is the part of a pod's spec that decides where it may run.
type PodSpec struct {
	Policy
	// Requests are the effective requests, with init containers, sidecars and overhead counted as the scheduler does.
	Requests  Resources  `json:"requests,omitzero"`
	HostPorts []HostPort `json:"hostPorts,omitempty"`
	// Containers holds the requests of each container and native sidecar of a database pod or of its template.
	Containers map[string]Resources `json:"containers,omitempty"`
	// Unmodelled names each constraint of the pod that berth cannot check, such as "resourceClaims".
	Unmodelled []string `json:"unmodelled,omitempty"`
}

// Policy is a set of scheduling rules, in the shape of KubeBlocks's schedulingPolicy.
type Policy struct {
	SchedulerName string                            `json:"schedulerName,omitempty"`
	NodeName      string                            `json:"nodeName,omitempty"`
	NodeSelector  map[string]string                 `json:"nodeSelector,omitempty"`
	Affinity      *corev1.Affinity                  `json:"affinity,omitempty"`
	Tolerations   []corev1.Toleration               `json:"tolerations,omitempty"`
	Spread        []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
}

// Attractions returns the required pod affinity terms.
func (p *Policy) Attractions() []corev1.PodAffinityTerm {
	if p.Affinity == nil || p.Affinity.PodAffinity == nil {
		return nil
	}
	return p.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// Repulsions returns the required pod anti-affinity terms.
func (p *Policy) Repulsions() []corev1.PodAffinityTerm {
	if p.Affinity == nil || p.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return p.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// HostPort is a port that a pod takes on its node. An empty IP means every address.
type HostPort struct {
	IP       string          `json:"ip,omitempty"`
	Protocol corev1.Protocol `json:"protocol,omitempty"`
	Port     int32           `json:"port"`
}

// AllocatedPorts is no real port. It stands for those that KubeBlocks has yet to allocate to the Component that Protocol names.
const AllocatedPorts = 1 << 16

// Resources is an amount of each resource: CPU in thousandths of a core, the others in whole units.
type Resources struct {
	CPU     int64                         `json:"cpu,omitempty"`
	Memory  int64                         `json:"memory,omitempty"`
	Storage int64                         `json:"ephemeralStorage,omitempty"`
	Other   map[corev1.ResourceName]int64 `json:"other,omitempty"`
}

// ResourcesOf converts a resource list. It leaves out the pod count, which a Node keeps apart.
func ResourcesOf(list corev1.ResourceList) Resources {
	var r Resources
	for name, amount := range list {
		switch {
		case name == corev1.ResourceCPU:
			r.CPU = amount.MilliValue()
		case name == corev1.ResourceMemory:
			r.Memory = amount.Value()
		case name == corev1.ResourceEphemeralStorage:
			r.Storage = amount.Value()
		case name != corev1.ResourcePods && !amount.IsZero():
			if r.Other == nil {
				r.Other = map[corev1.ResourceName]int64{}
			}
			r.Other[name] = amount.Value()
		}
	}
	return r
}

// Plus returns r with times copies of more added; a negative count takes them away.
func (r Resources) Plus(more Resources, times int64) Resources {
	r.CPU += times * more.CPU
	r.Memory += times * more.Memory
	r.Storage += times * more.Storage
	if len(more.Other) > 0 {
		other := make(map[corev1.ResourceName]int64, len(r.Other)+len(more.Other))
		maps.Copy(other, r.Other)
		for name, amount := range more.Other {
			other[name] += times * amount
		}
		r.Other = other
	}
	return r
}
