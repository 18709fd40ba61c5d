package standin

import (
	"cmp"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
)

func (m *Manager) syncComponent(component *kb.Component) {
	cluster := m.clusters.Get(component.Namespace, component.Labels[kb.LabelInstance])
	definition := m.definitions.Get("", component.Spec.CompDef)
	if cluster == nil || definition == nil || !metav1.IsControlledBy(component, cluster) {
		return
	}
	source, restoring := restoreSources(cluster)[restoreKey(component.Labels)]
	source.Namespace = cmp.Or(source.Namespace, cluster.Namespace)
	if restoring && component.Annotations[kb.AnnotationRestore] != "" {
		// Until the data is there, there is no InstanceSet and no status.
		if !m.restoreData(cluster, component, source) || m.finishRestore(cluster, component, source) {
			return
		}
	} else if restoring {
		m.dropRestoreKey(cluster, restoreKey(component.Labels))
	}

	wanted := newInstanceSet(component, definition)
	set := m.sets.Ensure(wanted)
	if set == nil {
		return
	}
	if !equality.Semantic.DeepEqual(set.Spec, wanted.Spec) {
		m.sets.Edit(set, func(s *kb.InstanceSet) { s.Spec = wanted.Spec })
		return
	}
	status := kb.Status{Phase: unsettled(component.Status.Phase), ObservedGeneration: component.Generation}
	if m.isUp(set) {
		status.Phase = kb.Running
	}
	if status != component.Status {
		m.components.EditStatus(component, func(c *kb.Component) { c.Status = status })
	}
}

func restoreSources(cluster *kb.Cluster) map[string]kb.RestoreSource {
	var sources map[string]kb.RestoreSource
	_ = json.Unmarshal([]byte(cluster.Annotations[kb.AnnotationRestore]), &sources) // Absent or unreadable: none.
	return sources
}

// restoreData keeps one Restore for each instance template, and reports whether all are complete.
// An existing Restore is never compared with the Component, so it keeps a rule that has since been mended.
func (m *Manager) restoreData(cluster *kb.Cluster, component *kb.Component, source kb.RestoreSource) bool {
	if m.backups.Get(source.Namespace, source.Name) == nil {
		return false
	}
	complete := true
	for _, template := range withDefault(component.Spec.Instances, component.Spec.Replicas) {
		claims := &kb.RestoreClaims{Replicas: template.Replicas}
		for _, claim := range component.Spec.VolumeClaimTemplates {
			labels := merged(component.Labels, map[string]string{kb.LabelClaimTemplate: claim.Name})
			if template.Name != "" {
				labels[kb.LabelInstanceTemplate] = template.Name
			}
			claims.Templates = append(claims.Templates, kb.RestoreClaim{
				Metadata:        metav1.ObjectMeta{Name: joined(claim.Name, component.Name, template.Name), Labels: labels},
				VolumeClaimSpec: claim.Spec,
				VolumeSource:    claim.Name,
			})
		}
		restore := newRestore(cluster, component, source, joined("preparedata", template.Name))
		restore.Spec.PrepareDataConfig = &kb.PrepareDataConfig{
			SchedulingSpec:           *cmp.Or(template.SchedulingPolicy, component.Spec.SchedulingPolicy, &kb.SchedulingPolicy{}),
			VolumeClaimRestorePolicy: cmp.Or(source.VolumeRestorePolicy, kb.Parallel),
			VolumeClaimsTemplate:     claims,
		}
		complete = completed(m.restores.Ensure(restore)) && complete
		if !complete && source.VolumeRestorePolicy == kb.Serial {
			break
		}
	}
	return complete
}

func completed(restore *kb.Restore) bool {
	return restore != nil && restore.Status.Phase == kb.Completed
}

// finishRestore runs the postReady stage of a Running component, and reports whether it edited the Component.
func (m *Manager) finishRestore(cluster *kb.Cluster, component *kb.Component, source kb.RestoreSource) bool {
	if component.Status.Phase != kb.Running {
		return false
	}
	restore := newRestore(cluster, component, source, "postready")
	restore.Spec.ReadyConfig = &struct{}{}
	return completed(m.restores.Ensure(restore)) && m.components.Edit(component, func(c *kb.Component) {
		c.Annotations[kb.AnnotationRestoreDone] = "true"
		delete(c.Annotations, kb.AnnotationRestore)
	})
}

// dropRestoreKey waits for every Component under the key: a sharding has several.
func (m *Manager) dropRestoreKey(cluster *kb.Cluster, key string) {
	if slices.ContainsFunc(m.components.OwnedBy(cluster), func(c *kb.Component) bool {
		return restoreKey(c.Labels) == key && c.Annotations[kb.AnnotationRestoreDone] == ""
	}) {
		return
	}
	sources := restoreSources(cluster)
	delete(sources, key)
	m.clusters.Edit(cluster, func(c *kb.Cluster) { setJSONAnnotation(&c.ObjectMeta, kb.AnnotationRestore, sources) })
}

// setJSONAnnotation removes the annotation when there are no entries.
func setJSONAnnotation[V any](meta *metav1.ObjectMeta, key string, entries map[string]V) {
	if len(entries) == 0 {
		delete(meta.Annotations, key)
		return
	}
	value, _ := json.Marshal(entries)
	metav1.SetMetaDataAnnotation(meta, key, string(value))
}

func newRestore(cluster *kb.Cluster, component *kb.Component, source kb.RestoreSource, suffix string) *kb.Restore {
	return &kb.Restore{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       cluster.Namespace,
			Name:            joined(component.Name, shortUID(cluster), suffix),
			Labels:          componentLabels(cluster.Name, component.Labels[kb.LabelComponent]),
			OwnerReferences: kb.Components.Owner(component),
		},
		Spec: kb.RestoreSpec{Backup: kb.BackupRef{Namespace: source.Namespace, Name: source.Name}},
	}
}

func newInstanceSet(component *kb.Component, definition *kb.ComponentDefinition) *kb.InstanceSet {
	labels := componentLabels(component.Labels[kb.LabelInstance], component.Labels[kb.LabelComponent])
	pod := *definition.Spec.Runtime.DeepCopy()
	pod.Containers[0].Resources = component.Spec.Resources
	component.Spec.SchedulingPolicy.ApplyTo(&pod)
	set := &kb.InstanceSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: component.Namespace, Name: component.Name,
			Labels:          merged(labels),
			Annotations:     map[string]string{kb.AnnotationAPIVersion: kb.InstanceSets.Resource.GroupVersion().String()},
			OwnerReferences: kb.Components.Owner(component),
		},
		Spec: kb.InstanceSetSpec{
			Replicas:            component.Spec.Replicas,
			Selector:            &metav1.LabelSelector{MatchLabels: labels},
			Template:            corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: component.Labels}, Spec: pod},
			Instances:           component.Spec.Instances,
			OfflineInstances:    component.Spec.OfflineInstances,
			PodManagementPolicy: cmp.Or(definition.Spec.PodManagementPolicy, appsv1.ParallelPodManagement),
			Availability:        definition.Spec.Availability,
		},
	}
	if sharding := component.Labels[kb.LabelSharding]; sharding != "" {
		set.Labels[kb.LabelSharding] = sharding
	}
	for _, claim := range component.Spec.VolumeClaimTemplates {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: claim.Name, Labels: map[string]string{kb.LabelClaimTemplate: claim.Name}},
			Spec:       claim.Spec,
		})
	}
	return set
}

func (m *Manager) isUp(set *kb.InstanceSet) bool {
	status, want := set.Status, set.Spec.Replicas
	current := status.ObservedGeneration == set.Generation && status.Replicas == want && status.UpdatedReplicas == want
	return current && status.AvailableReplicas == want && m.allAvailable(set)
}
