package standin

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// labelRoles gives each pod the role that it last reported. A new primary does not clear the label of the old one.
func (m *Manager) labelRoles() {
	reports := m.events.Where(func(event *corev1.Event) bool { return kb.ReportedRole(event) != "" })
	slices.SortFunc(reports, func(a, b *corev1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	roles := map[types.UID]string{}
	for _, report := range reports {
		roles[report.InvolvedObject.UID] = kb.ReportedRole(report)
	}
	for _, pod := range m.pods.All() {
		if role, reported := roles[pod.UID]; reported && pod.Labels[kb.LabelRole] != role {
			m.pods.Edit(pod, func(p *corev1.Pod) { p.Labels[kb.LabelRole] = role })
		}
	}
}

// readyLongEnough reports whether a pod, which may be nil, has been Ready for its InstanceSet's minReadySeconds.
func (m *Manager) readyLongEnough(set *kb.InstanceSet, pod *corev1.Pod) bool {
	period := time.Duration(set.Spec.MinReadySeconds) * time.Second
	return kube.Ready(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && m.loop.Elapsed(c.LastTransitionTime.Time, period)
	})
}

// available also wants a role, if the engine has any. The pod may be nil.
func (m *Manager) available(pod *corev1.Pod) bool {
	if pod == nil {
		return false
	}
	set := m.sets.Get(pod.Namespace, pod.Labels[kb.LabelWorkload])
	return set != nil && m.readyLongEnough(set, pod) && (len(set.Spec.Roles) == 0 || pod.Labels[kb.LabelRole] != "")
}

func (m *Manager) allAvailable(set *kb.InstanceSet) bool {
	return !slices.ContainsFunc(m.pods.OwnedBy(set), func(pod *corev1.Pod) bool { return !m.available(pod) })
}
