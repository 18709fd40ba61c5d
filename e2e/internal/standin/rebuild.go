package standin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const scalingOut = "Scaling out a new pod: "

func (m *Manager) canRebuild(ops *kb.OpsRequest) bool {
	for _, from := range ops.Spec.RebuildFrom {
		for _, instance := range from.Instances {
			pod := m.pods.Get(ops.Namespace, instance.Name)
			if pod == nil || m.available(pod) && !ops.Spec.Force {
				return false
			}
			if !from.InPlace && (pod.Labels[kb.LabelSharding] != "" || !m.hasSurvivor(pod, from)) {
				return false
			}
		}
	}
	return true
}

// hasSurvivor looks for an available peer that the request leaves alone, for a new pod to copy from.
func (m *Manager) hasSurvivor(pod *corev1.Pod, from kb.RebuildFrom) bool {
	return slices.ContainsFunc(m.pods.All(), func(peer *corev1.Pod) bool {
		return peer.Namespace == pod.Namespace && peer.Labels[kb.LabelWorkload] == pod.Labels[kb.LabelWorkload] && m.available(peer) &&
			!slices.ContainsFunc(from.Instances, func(in kb.Instance) bool { return in.Name == peer.Name })
	})
}

func (m *Manager) rebuild(ops *kb.OpsRequest, cluster *kb.Cluster) {
	components := map[string]kb.ComponentProgress{}
	var outcomes []string
	for _, from := range ops.Spec.RebuildFrom {
		details := slices.Clone(ops.Status.Components[from.ComponentName].ProgressDetails)
		if from.InPlace {
			details = m.rebuildInPlace(ops, from, details)
		} else {
			details = m.rebuildByScaleOut(cluster, from, details)
		}
		if len(details) == 0 {
			return
		}
		components[from.ComponentName] = kb.ComponentProgress{ProgressDetails: details}
		for _, detail := range details {
			outcomes = append(outcomes, detail.Status)
		}
	}
	switch {
	case !equality.Semantic.DeepEqual(components, ops.Status.Components):
		m.reportProgress(ops, components, outcomes)
	case slices.Contains(outcomes, kb.Processing):
	case slices.Contains(outcomes, kb.Failed):
		m.setRequestPhase(ops, kb.Failed)
	default:
		// Where the pods went is never checked.
		m.setRequestPhase(ops, kb.Succeed)
		for _, helper := range m.pods.OwnedBy(ops) {
			m.pods.Delete(helper)
		}
	}
}

// reportProgress must not be lost to a conflict: the messages are the only memory of what has been done.
func (m *Manager) reportProgress(ops *kb.OpsRequest, components map[string]kb.ComponentProgress, outcomes []string) {
	total := len(outcomes)
	ended := len(slices.DeleteFunc(outcomes, func(status string) bool { return status == kb.Processing }))
	unguarded := kube.Clone(ops)
	unguarded.ResourceVersion = ""
	m.requests.EditStatus(unguarded, func(o *kb.OpsRequest) {
		o.Status.Components, o.Status.Progress = components, fmt.Sprintf("%d/%d", ended, total)
	})
}

func newProgress(instance kb.Instance, message string) kb.Progress {
	return kb.Progress{ObjectKey: "Pod/" + instance.Name, Status: kb.Processing, Message: message, StartTime: metav1.Now()}
}

// pin holds node names, which the InstanceSet then uses as hostname labels.
func (m *Manager) pin(namespace, name string, add map[string]string) bool {
	set := m.sets.Get(namespace, name)
	if set == nil {
		return false
	}
	pins, err := readPins(set)
	maps.Copy(pins, add)
	maps.DeleteFunc(pins, func(_, node string) bool { return node == "" })
	return err == nil && m.sets.Edit(set, func(s *kb.InstanceSet) { setJSONAnnotation(&s.ObjectMeta, kb.AnnotationPins, pins) })
}

func (m *Manager) rebuildByScaleOut(cluster *kb.Cluster, from kb.RebuildFrom, details []kb.Progress) []kb.Progress {
	index := slices.IndexFunc(cluster.Spec.ComponentSpecs, func(c kb.ClusterComponent) bool { return c.Name == from.ComponentName })
	if index < 0 {
		return nil
	}
	if len(details) == 0 {
		return m.scaleOut(cluster, index, from)
	}
	var retired []string
	for i, instance := range from.Instances {
		added, _, _ := strings.Cut(strings.TrimPrefix(details[i].Message, scalingOut), ",")
		switch {
		case !m.available(m.pods.Get(cluster.Namespace, added)):
		case !slices.Contains(cluster.Spec.ComponentSpecs[index].OfflineInstances, instance.Name):
			retired = append(retired, instance.Name)
		default:
			details[i].Message = scalingOut + added + ", status: Available"
			if m.pods.Get(cluster.Namespace, instance.Name) == nil {
				details[i].Status = kb.Succeed
			}
		}
	}
	m.clusters.Edit(cluster, func(c *kb.Cluster) {
		spec := &c.Spec.ComponentSpecs[index]
		for _, name := range retired {
			spec.OfflineInstances = append(spec.OfflineInstances, name)
			resize(c.Name, spec, name, -1)
		}
	})
	return details
}

func (m *Manager) scaleOut(cluster *kb.Cluster, index int, from kb.RebuildFrom) []kb.Progress {
	spec := kube.Clone(&cluster.Spec.ComponentSpecs[index])
	set := cluster.Name + "-" + spec.Name
	pins := map[string]string{}
	var details []kb.Progress
	for _, instance := range from.Instances {
		// The name is predicted as if there were no templates, which is wrong for a templated instance.
		peers := resize(cluster.Name, spec, instance.Name, +1)
		predicted := instancesOf(set, []kb.InstanceTemplate{{Replicas: peers}}, spec.OfflineInstances)
		added := predicted[len(predicted)-1].name
		pins[added] = instance.TargetNodeName
		details = append(details, newProgress(instance, scalingOut+added+", status: Processing"))
	}
	if !m.pin(cluster.Namespace, set, pins) || !m.clusters.Edit(cluster, func(c *kb.Cluster) { c.Spec.ComponentSpecs[index] = *spec }) {
		return nil
	}
	return details
}

// resize changes the replicas of a component and of a pod's template, and returns the template's new count.
func resize(cluster string, spec *kb.ClusterComponent, pod string, by int32) int32 {
	spec.Replicas += by
	rest := spec.Replicas
	for i, template := range spec.Instances {
		if strings.HasPrefix(pod, joined(cluster, spec.Name, template.Name)+"-") {
			spec.Instances[i].Replicas += by
			return spec.Instances[i].Replicas
		}
		rest -= template.Replicas
	}
	return rest
}
