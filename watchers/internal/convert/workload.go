package convert

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
)

// compressedRevisions is the only key of updateRevisions once KubeBlocks has compressed the map.
const compressedRevisions = "zstd"

type workloadObject struct {
	APIVersion string            `json:"apiVersion"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       struct {
		Replicas *int32 `json:"replicas"`
		Template struct {
			Spec corev1.PodSpec `json:"spec"`
		} `json:"template"`
		Instances       []instanceTemplate `json:"instances"`
		Roles           []role             `json:"roles"`
		MinReadySeconds int32              `json:"minReadySeconds"`
		PodManagement   string             `json:"podManagementPolicy"`
		InstanceAPI     bool               `json:"enableInstanceAPI"`
		Paused          bool               `json:"paused"`
		Stop            bool               `json:"stop"`
		Strategy        updateStrategy     `json:"instanceUpdateStrategy"`
		// OldStrategy is the name of Strategy in v1alpha1.
		OldStrategy updateStrategy `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64             `json:"observedGeneration"`
		UpdateRevisions    map[string]string `json:"updateRevisions"`
		Conditions         []condition       `json:"conditions"`
	} `json:"status"`
}

func (o *workloadObject) fact() (store.Fact, error) {
	spec, replicas := &o.Spec, ptr.Deref(o.Spec.Replicas, 1)
	pod := templateSpec(&spec.Template.Spec, resources{})
	fact := &store.Workload{
		Meta:     metaOf(&o.Metadata),
		Labels:   store.LabelsOf(o.Metadata.Labels),
		Replicas: replicas,
		Pod:      pod,
		Templates: templatesOf(o.APIVersion, spec.Instances, pod.Policy, func(override resources) store.Resources {
			return templateSpec(&spec.Template.Spec, override).Requests
		}),
		InstanceAPI:     spec.InstanceAPI,
		Settled:         o.Status.ObservedGeneration > 0 && o.Status.ObservedGeneration == o.Metadata.Generation,
		Held:            spec.Strategy.holds(replicas) || spec.OldStrategy.holds(replicas),
		Paused:          spec.Paused || spec.Stop,
		MinReadySeconds: spec.MinReadySeconds,
		Ordered:         spec.PodManagement != "Parallel",
		LastWord:        lastWordOf(o.Status.Conditions),
		Newcomers:       newcomersOf(&o.Metadata),
		PrimaryRoles:    primaryRoles(spec.Roles),
		MinorRoles:      minorRoles(spec.Roles),
		Ledger:          ledgerOf(&o.Metadata),
	}
	for _, role := range spec.Roles {
		fact.Roles = append(fact.Roles, role.Name)
		if role.InQuorum {
			fact.VotingRoles = append(fact.VotingRoles, role.Name)
		}
	}
	if text, set := o.Metadata.Annotations[store.AnnotationPins]; set {
		pins, err := store.ParsePins(text)
		fact.Pins, fact.PinsUnreadable = pins, err != nil
		if len(pins) > 0 && text != pins.Annotation() {
			fact.PinsAsTyped = text
		}
	}
	if _, compressed := o.Status.UpdateRevisions[compressedRevisions]; !compressed {
		fact.Revisions = o.Status.UpdateRevisions
	}
	return fact, nil
}

// templateSpec returns the spec of a pod made from a template, with an instance template's resources on its first
// container. A template has not been through the API server's defaults and admission, as a pod has.
func templateSpec(template *corev1.PodSpec, override resources) *store.PodSpec {
	pod := &corev1.Pod{Spec: *template}
	pod.Spec.InitContainers = withDefaultRequests(template.InitContainers, resources{})
	pod.Spec.Containers = withDefaultRequests(template.Containers, override)
	spec := specOf(pod)
	spec.Containers = containerRequestsOf(&pod.Spec)
	spec.NodeName = template.NodeName
	if ptr.Deref(template.RuntimeClassName, "") != "" {
		// Admission adds the class's node selector and overhead.
		spec.Unmodelled = append(spec.Unmodelled, "runtimeClassName")
	}
	return spec
}

func withDefaultRequests(containers []corev1.Container, first resources) []corev1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		asked := resources{Requests: containers[i].Resources.Requests, Limits: containers[i].Resources.Limits}
		if i == 0 {
			asked = asked.with(first)
		}
		containers[i].Resources.Requests = asked.effective()
	}
	return containers
}

// updateStrategy has the fields of every version. Partition and Replicas both count the pods that may be updated.
type updateStrategy struct {
	Type          string              `json:"type"`
	Partition     *intstr.IntOrString `json:"partition"`
	RollingUpdate struct {
		Partition *intstr.IntOrString `json:"partition"`
		Replicas  *intstr.IntOrString `json:"replicas"`
	} `json:"rollingUpdate"`
}

func (s updateStrategy) holds(replicas int32) bool {
	partial := func(quota *intstr.IntOrString) bool {
		if quota == nil {
			return false
		}
		updated, err := intstr.GetScaledValueFromIntOrPercent(quota, int(replicas), false)
		return err != nil || updated < int(replicas)
	}
	return s.Type == "OnDelete" || partial(s.Partition) || partial(s.RollingUpdate.Partition) || partial(s.RollingUpdate.Replicas)
}

type role struct {
	Name string `json:"name"`
	// IsLeader, CanVote and AccessMode are v1alpha1's; the others are v1's.
	CanVote        bool   `json:"canVote"`
	IsLeader       bool   `json:"isLeader"`
	AccessMode     string `json:"accessMode"`
	UpdatePriority int64  `json:"updatePriority"`
	IsExclusive    bool   `json:"isExclusive"`
	InQuorum       bool   `json:"participatesInQuorum"`
}

var primaryNames = []string{"primary", "leader", "master"}

// primaryRoles errs towards more roles, since a primary is never disturbed. Version v1 marks no leader: KubeBlocks
// itself takes the role that is updated last. Where all rank alike, as MinIO's do, only a role's name can mark it.
func primaryRoles(roles []role) []string {
	highest, ranked := int64(math.MinInt64), true
	for _, role := range roles {
		highest = max(highest, role.UpdatePriority)
		ranked = ranked && !role.IsLeader && role.AccessMode == ""
	}
	alike := !slices.ContainsFunc(roles, func(r role) bool { return r.UpdatePriority != highest })
	var names []string
	for _, role := range roles {
		marked := role.IsLeader || role.AccessMode == "ReadWrite" || role.IsExclusive
		first := role.UpdatePriority == highest && (!alike || slices.Contains(primaryNames, role.Name))
		if marked || (ranked && first) {
			names = append(names, role.Name)
		}
	}
	return names
}

func minorRoles(roles []role) []string {
	primary := primaryRoles(roles)
	others := slices.DeleteFunc(slices.Clone(roles), func(r role) bool { return slices.Contains(primary, r.Name) })
	var names []string
	for _, r := range others {
		outranks := func(other role) bool { return other.UpdatePriority > r.UpdatePriority || other.CanVote && !r.CanVote }
		if slices.ContainsFunc(others, outranks) {
			names = append(names, r.Name)
		}
	}
	return names
}
