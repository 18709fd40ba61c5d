package standin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// instance is a pod that an InstanceSet wants.
type instance struct {
	name     string
	template kb.InstanceTemplate
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "-")
}

func instanceName(set, template string, ordinal int) string {
	return joined(set, template, strconv.Itoa(ordinal))
}

func instanceLabels(set, pod string) map[string]string {
	return map[string]string{kb.LabelWorkload: set, kb.LabelWorkloadManager: kb.InstanceSets.Name, kb.LabelPodName: pod}
}

// withDefault adds a nameless template for the replicas that no template takes.
func withDefault(templates []kb.InstanceTemplate, replicas int32) []kb.InstanceTemplate {
	for _, template := range templates {
		replicas -= template.Replicas
	}
	if replicas <= 0 {
		return templates
	}
	return append(slices.Clone(templates), kb.InstanceTemplate{Replicas: replicas})
}

func instancesOf(set string, templates []kb.InstanceTemplate, offline []string) []instance {
	var instances []instance
	for _, template := range templates {
		for ordinal, left := 0, template.Replicas; left > 0; ordinal++ {
			if name := instanceName(set, template.Name, ordinal); !slices.Contains(offline, name) {
				instances = append(instances, instance{name, template})
				left--
			}
		}
	}
	return instances
}

func readPins(set *kb.InstanceSet) (map[string]string, error) {
	pins := map[string]string{}
	value, has := set.Annotations[kb.AnnotationPins]
	if !has {
		return pins, nil
	}
	return pins, json.Unmarshal([]byte(value), &pins)
}

func (m *Manager) syncInstanceSet(set *kb.InstanceSet) {
	pins, err := readPins(set)
	if err != nil || set.DeletionTimestamp != nil {
		return // A malformed annotation halts the InstanceSet.
	}
	if m.clearPins(set, pins) {
		return
	}
	wanted := instancesOf(set.Name, withDefault(set.Spec.Instances, set.Spec.Replicas), set.Spec.OfflineInstances)
	m.createInstances(set, wanted, pins)

	status := kb.InstanceSetStatus{ObservedGeneration: set.Generation, UpdateRevisions: map[string]string{}}
	for _, in := range wanted {
		status.UpdateRevisions[in.name] = revision(podSpec(set, in))
	}
	var outdated []*corev1.Pod
	for _, pod := range m.pods.OwnedBy(set) {
		status.Replicas++
		if kube.Ready(pod) {
			status.ReadyReplicas++
		}
		if m.readyLongEnough(set, pod) {
			status.AvailableReplicas++
		}
		switch status.UpdateRevisions[pod.Name] {
		case "":
			m.removeInstance(pod)
		case pod.Labels[appsv1.ControllerRevisionHashLabelKey]:
			status.UpdatedReplicas++
		default:
			outdated = append(outdated, pod)
		}
	}
	// With a pod missing nothing is updated, so an ordered set whose first pod is stuck stays stuck.
	if len(outdated) > 0 && int(status.Replicas) == len(wanted) {
		m.replaceOne(outdated, m.allAvailable(set))
	}
	if !equality.Semantic.DeepEqual(status, set.Status) {
		m.sets.EditStatus(set, func(s *kb.InstanceSet) { s.Status = status })
	}
}

// clearPins drops a pin once any pod of that name is on its node, even the pod
// that is about to be replaced: the fault. It reports whether it found one.
func (m *Manager) clearPins(set *kb.InstanceSet, pins map[string]string) bool {
	before := len(pins)
	for name, node := range pins {
		if pod := m.pods.Get(set.Namespace, name); pod != nil && pod.Spec.NodeName == node {
			delete(pins, name)
		}
	}
	if len(pins) == before {
		return false
	}
	m.sets.Edit(set, func(s *kb.InstanceSet) { setJSONAnnotation(&s.ObjectMeta, kb.AnnotationPins, pins) })
	return true
}

func (m *Manager) createInstances(set *kb.InstanceSet, wanted []instance, pins map[string]string) {
	for _, in := range wanted {
		for _, template := range set.Spec.VolumeClaimTemplates {
			meta := instanceObject(set, in, template.Name+"-"+in.name, template.Labels)
			// Before 1.2 an instance's claims name its template, and its pod does not.
			if in.template.Name != "" {
				meta.Labels[kb.LabelInstanceTemplate] = in.template.Name
			}
			m.claims.Ensure(&corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: template.Spec})
		}
		pod := m.pods.Get(set.Namespace, in.name)
		if pod == nil {
			spec := podSpec(set, in)
			meta := instanceObject(set, in, in.name, map[string]string{appsv1.ControllerRevisionHashLabelKey: revision(spec)})
			if node, pinned := pins[in.name]; pinned {
				spec.NodeSelector = merged(spec.NodeSelector, map[string]string{corev1.LabelHostname: node})
			}
			if _, err := m.pods.Create(&corev1.Pod{ObjectMeta: meta, Spec: spec}); apierrors.IsForbidden(err) {
				m.events.Ensure(failedReconcile(set, err))
			}
		}
		if set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && !m.readyLongEnough(set, pod) {
			return
		}
	}
}

func failedReconcile(set *kb.InstanceSet, err error) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name + "." + shortUID(set)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kb.InstanceSets.Resource.GroupVersion().String(), Kind: kb.InstanceSets.Name,
			Namespace: set.Namespace, Name: set.Name, UID: set.UID,
		},
		Type: corev1.EventTypeWarning, Reason: "FailedReconcile", Message: err.Error(),
		FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}
}

func instanceObject(set *kb.InstanceSet, in instance, name string, extra map[string]string) metav1.ObjectMeta {
	labels := merged(set.Spec.Template.Labels, instanceLabels(set.Name, in.name), extra)
	return metav1.ObjectMeta{Namespace: set.Namespace, Name: name, Labels: labels, OwnerReferences: kb.InstanceSets.Owner(set)}
}

func podSpec(set *kb.InstanceSet, in instance) corev1.PodSpec {
	spec := *set.Spec.Template.Spec.DeepCopy()
	in.template.SchedulingPolicy.ApplyTo(&spec)
	for _, template := range set.Spec.VolumeClaimTemplates {
		spec.Volumes = append(spec.Volumes, kube.ClaimVolume(template.Name, template.Name+"-"+in.name))
	}
	return spec
}

func revision(spec corev1.PodSpec) string {
	spec.Volumes = nil     // They name the instance, and a revision is shared.
	spec.Tolerations = nil // KubeBlocks never notices that they have changed.
	data, _ := json.Marshal(spec)
	return fmt.Sprintf("%.5x", sha256.Sum256(data))
}

// replaceOne deletes an outdated pod: a Pending one at once, else one at a time.
func (m *Manager) replaceOne(outdated []*corev1.Pod, allAvailable bool) {
	if i := slices.IndexFunc(outdated, func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodPending }); i >= 0 {
		m.pods.Delete(outdated[i])
	} else if allAvailable {
		m.pods.Delete(outdated[len(outdated)-1])
	}
}

func (m *Manager) removeInstance(pod *corev1.Pod) {
	for _, claim := range m.claims.Where(func(c *corev1.PersistentVolumeClaim) bool {
		return c.Namespace == pod.Namespace && c.Labels[kb.LabelPodName] == pod.Name
	}) {
		m.claims.Delete(claim)
	}
	m.pods.Delete(pod)
}
