package kb

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status is the part of a status that most kinds share.
type Status struct {
	Phase              string `json:"phase,omitempty"`
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
}

type SchedulingPolicy struct {
	SchedulerName             string                            `json:"schedulerName,omitempty"`
	NodeSelector              map[string]string                 `json:"nodeSelector,omitempty"`
	Affinity                  *corev1.Affinity                  `json:"affinity,omitempty"`
	Tolerations               []corev1.Toleration               `json:"tolerations,omitempty"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
}

// ApplyTo replaces a pod's scheduling rules. A nil policy leaves them.
func (p *SchedulingPolicy) ApplyTo(spec *corev1.PodSpec) {
	if p == nil {
		return
	}
	spec.SchedulerName, spec.NodeSelector, spec.Affinity = p.SchedulerName, p.NodeSelector, p.Affinity
	spec.Tolerations, spec.TopologySpreadConstraints = p.Tolerations, p.TopologySpreadConstraints
}

// Selectors lists the label selectors of the inter-pod rules.
func (p *SchedulingPolicy) Selectors() []*metav1.LabelSelector {
	if p == nil {
		return nil
	}
	var selectors []*metav1.LabelSelector
	add := func(selector *metav1.LabelSelector) {
		if selector != nil {
			selectors = append(selectors, selector)
		}
	}
	addTerms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, term := range required {
			add(term.LabelSelector)
		}
		for _, term := range preferred {
			add(term.PodAffinityTerm.LabelSelector)
		}
	}
	for _, spread := range p.TopologySpreadConstraints {
		add(spread.LabelSelector)
	}
	if p.Affinity == nil {
		return selectors
	}
	if a := p.Affinity.PodAffinity; a != nil {
		addTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := p.Affinity.PodAntiAffinity; a != nil {
		addTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return selectors
}

type ComponentDefinition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ServiceVersion      string                         `json:"serviceVersion,omitempty"`
		Runtime             corev1.PodSpec                 `json:"runtime"`
		PodManagementPolicy appsv1.PodManagementPolicyType `json:"podManagementPolicy,omitempty"`
		LifecycleActions    struct {
			Switchover *struct{} `json:"switchover,omitempty"`
		} `json:"lifecycleActions,omitzero"`
		Availability `json:",inline"`
	} `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Availability is what a definition asks of a replica besides being Ready. Its InstanceSet repeats it.
type Availability struct {
	Roles           []Role `json:"roles,omitempty"`
	MinReadySeconds int32  `json:"minReadySeconds,omitempty"`
}

// Role is a value of LabelRole. The role that is updated last is the primary's.
type Role struct {
	Name           string `json:"name"`
	UpdatePriority int    `json:"updatePriority"`
}

type ClusterDefinition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Topologies []Topology `json:"topologies"`
	} `json:"spec"`
	Status Status `json:"status,omitzero"`
}

type Topology struct {
	Name   string `json:"name"`
	Orders struct {
		// Provision lists components. Each is made only once the one before it is Running.
		Provision []string `json:"provision,omitempty"`
	} `json:"orders"`
}

type Cluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              ClusterSpec `json:"spec"`
	Status            Status      `json:"status,omitzero"`
}

type ClusterSpec struct {
	ClusterDef        string             `json:"clusterDef,omitempty"`
	Topology          string             `json:"topology,omitempty"`
	TerminationPolicy string             `json:"terminationPolicy,omitempty"`
	SchedulingPolicy  *SchedulingPolicy  `json:"schedulingPolicy,omitempty"`
	ComponentSpecs    []ClusterComponent `json:"componentSpecs,omitempty"`
	Shardings         []Sharding         `json:"shardings,omitempty"`
	// Restore takes the place of the restore annotation in 1.2.
	Restore *ClusterRestore `json:"restore,omitempty"`
}

// UnmarshalJSON also reads shardings under the name that they had before 1.0.
func (s *ClusterSpec) UnmarshalJSON(data []byte) error {
	type plain ClusterSpec
	return json.Unmarshal(data, &struct {
		*plain
		ShardingSpecs *[]Sharding `json:"shardingSpecs"`
	}{(*plain)(s), &s.Shardings})
}

type ClusterRestore struct {
	Source corev1.TypedObjectReference `json:"source"`
}

type Sharding struct {
	Name     string           `json:"name"`
	Shards   int32            `json:"shards"`
	Template ClusterComponent `json:"template"`
}

type ClusterComponent struct {
	Name         string `json:"name,omitempty"`
	ComponentDef string `json:"componentDef,omitempty"`
	Workload     `json:",inline"`
}

// Workload is what a Cluster hands down to a Component unchanged.
type Workload struct {
	ServiceVersion       string                      `json:"serviceVersion,omitempty"`
	Replicas             int32                       `json:"replicas"`
	Resources            corev1.ResourceRequirements `json:"resources,omitzero"`
	SchedulingPolicy     *SchedulingPolicy           `json:"schedulingPolicy,omitempty"`
	VolumeClaimTemplates []ClaimTemplate             `json:"volumeClaimTemplates,omitempty"`
	Instances            []InstanceTemplate          `json:"instances,omitempty"`
	OfflineInstances     []string                    `json:"offlineInstances,omitempty"`
	// EnableInstanceAPI is new in 1.1.
	EnableInstanceAPI bool `json:"enableInstanceAPI,omitempty"`
}

type ClaimTemplate struct {
	Name string                           `json:"name"`
	Spec corev1.PersistentVolumeClaimSpec `json:"spec"`
}

type InstanceTemplate struct {
	Name             string            `json:"name"`
	Replicas         int32             `json:"replicas"`
	SchedulingPolicy *SchedulingPolicy `json:"schedulingPolicy,omitempty"`
}

type Component struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              ComponentSpec `json:"spec"`
	Status            Status        `json:"status,omitzero"`
}

type ComponentSpec struct {
	CompDef  string `json:"compDef"`
	Workload `json:",inline"`
}

type InstanceSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              InstanceSetSpec   `json:"spec"`
	Status            InstanceSetStatus `json:"status,omitzero"`
}

type InstanceSetSpec struct {
	Replicas             int32                          `json:"replicas"`
	Selector             *metav1.LabelSelector          `json:"selector,omitempty"`
	Template             corev1.PodTemplateSpec         `json:"template"`
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates,omitempty"`
	Instances            []InstanceTemplate             `json:"instances,omitempty"`
	OfflineInstances     []string                       `json:"offlineInstances,omitempty"`
	PodManagementPolicy  appsv1.PodManagementPolicyType `json:"podManagementPolicy,omitempty"`
	EnableInstanceAPI    bool                           `json:"enableInstanceAPI,omitempty"`
	Availability         `json:",inline"`
}

type InstanceSetStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	Replicas           int32 `json:"replicas"`
	ReadyReplicas      int32 `json:"readyReplicas,omitempty"`
	AvailableReplicas  int32 `json:"availableReplicas,omitempty"`
	UpdatedReplicas    int32 `json:"updatedReplicas,omitempty"`
	// UpdateRevisions maps each wanted pod to its revision.
	UpdateRevisions map[string]string `json:"updateRevisions,omitempty"`
}
