package standin

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

func (m *Manager) syncDefinition(definition *kb.ComponentDefinition) {
	if definition.Status.Phase == "" {
		m.definitions.EditStatus(definition, func(d *kb.ComponentDefinition) { d.Status.Phase = kb.Available })
	}
}

func (m *Manager) syncClusterDefinition(definition *kb.ClusterDefinition) {
	if definition.Status.Phase == "" {
		m.topologies.EditStatus(definition, func(d *kb.ClusterDefinition) { d.Status.Phase = kb.Available })
	}
}

// mustWait reports whether a Component is yet to be made, and the one before it in the topology is not Running.
func (m *Manager) mustWait(cluster *kb.Cluster, component *kb.Component) bool {
	definition := m.topologies.Get("", cluster.Spec.ClusterDef)
	if definition == nil || m.components.Get(component.Namespace, component.Name) != nil {
		return false
	}
	for _, topology := range definition.Spec.Topologies {
		order := topology.Orders.Provision
		position := slices.Index(order, component.Labels[kb.LabelComponent])
		if topology.Name == cluster.Spec.Topology && position > 0 {
			before := m.components.Get(cluster.Namespace, joined(cluster.Name, order[position-1]))
			return before == nil || before.Status.Phase != kb.Running
		}
	}
	return false
}

func (m *Manager) syncCluster(cluster *kb.Cluster) {
	if cluster.DeletionTimestamp != nil {
		return
	}
	var phases []string
	for _, wanted := range componentsOf(cluster) {
		if m.mustWait(cluster, wanted) {
			phases = append(phases, kb.Creating)
			continue
		}
		component := m.components.Ensure(wanted)
		switch {
		case component == nil:
			return
		case !equality.Semantic.DeepEqual(component.Spec, wanted.Spec):
			m.components.Edit(component, func(c *kb.Component) { c.Spec = wanted.Spec })
			phases = append(phases, kb.Updating)
		case component.Status.ObservedGeneration != component.Generation:
			phases = append(phases, kb.Updating)
		default:
			phases = append(phases, component.Status.Phase)
		}
	}
	status := kb.Status{Phase: kb.Running, ObservedGeneration: cluster.Generation}
	if slices.ContainsFunc(phases, func(phase string) bool { return phase != kb.Running }) {
		status.Phase = unsettled(cluster.Status.Phase)
	}
	if status != cluster.Status {
		m.clusters.EditStatus(cluster, func(c *kb.Cluster) { c.Status = status })
	}
}

// unsettled is the phase of something that is not Running.
func unsettled(phase string) string {
	if phase == "" || phase == kb.Creating {
		return kb.Creating
	}
	return kb.Updating
}

func componentsOf(cluster *kb.Cluster) []*kb.Component {
	var components []*kb.Component
	for _, spec := range cluster.Spec.ComponentSpecs {
		components = append(components, newComponent(cluster, spec.Name, spec))
	}
	for _, sharding := range cluster.Spec.Shardings {
		for i := range sharding.Shards {
			id := sha256.Sum256(fmt.Append(nil, cluster.UID, sharding.Name))
			name := fmt.Sprintf("%s-%x%c", sharding.Name, id[:1], 'a'+i%26)
			shard := newComponent(cluster, name, *kube.Clone(&sharding.Template))
			shard.Labels[kb.LabelSharding] = sharding.Name
			fillShardPlaceholder(shard.Spec.SchedulingPolicy, name)
			components = append(components, shard)
		}
	}
	return components
}

// fillShardPlaceholder makes an empty component name stand for the shard itself.
func fillShardPlaceholder(policy *kb.SchedulingPolicy, shard string) {
	for _, selector := range policy.Selectors() {
		if value, has := selector.MatchLabels[kb.LabelComponent]; has && value == "" {
			selector.MatchLabels[kb.LabelComponent] = shard
		}
	}
}

func newComponent(cluster *kb.Cluster, name string, spec kb.ClusterComponent) *kb.Component {
	if policy := cmp.Or(spec.SchedulingPolicy, cluster.Spec.SchedulingPolicy); policy != nil {
		spec.SchedulingPolicy = kube.Clone(policy)
	}
	component := &kb.Component{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       cluster.Namespace,
			Name:            cluster.Name + "-" + name,
			Labels:          merged(componentLabels(cluster.Name, name), map[string]string{kb.LabelAppComponent: spec.ComponentDef}),
			Annotations:     map[string]string{"apps.kubeblocks.io/cluster-uid": string(cluster.UID)},
			OwnerReferences: kb.Clusters.Owner(cluster),
		},
		Spec: kb.ComponentSpec{CompDef: spec.ComponentDef, Workload: spec.Workload},
	}
	if sources := cluster.Annotations[kb.AnnotationRestore]; sources != "" {
		component.Annotations[kb.AnnotationRestore] = sources
	}
	return component
}

func componentLabels(cluster, component string) map[string]string {
	return map[string]string{kb.LabelInstance: cluster, kb.LabelComponent: component, kb.LabelManagedBy: managedByApps}
}
