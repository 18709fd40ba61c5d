package standin

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/sim"
)

// switchOver has a named candidate promoted, and succeeds once that has the top role. Like KubeBlocks, it does not ask
// whether the candidate is fit. It takes one switchover to a request.
func (m *Manager) switchOver(ops *kb.OpsRequest, cluster *kb.Cluster) {
	asked := ops.Spec.Switchover[0]
	component := m.components.Get(ops.Namespace, joined(cluster.Name, asked.ComponentName))
	from, candidate := m.pods.Get(ops.Namespace, asked.InstanceName), m.pods.Get(ops.Namespace, asked.CandidateName)
	switch {
	case component == nil || from == nil || candidate == nil || from.Labels[kb.LabelRole] == "":
		m.setRequestPhase(ops, kb.Failed)
	case m.definitions.Get("", component.Spec.CompDef).Spec.LifecycleActions.Switchover == nil:
		m.failRequest(ops, fmt.Sprintf("the component %q does not define switchover lifecycle action", asked.ComponentName))
	case ops.Status.Components == nil:
		progress := kb.Progress{ObjectKey: "Switchover/" + asked.ComponentName, Group: from.Labels[kb.LabelRole], Status: kb.Processing}
		m.reportProgress(ops, map[string]kb.ComponentProgress{asked.ComponentName: {ProgressDetails: []kb.Progress{progress}}},
			[]string{kb.Processing})
	case candidate.Labels[kb.LabelRole] == ops.Status.Components[asked.ComponentName].ProgressDetails[0].Group:
		m.setRequestPhase(ops, kb.Succeed)
	default:
		m.pods.Edit(candidate, func(p *corev1.Pod) {
			metav1.SetMetaDataAnnotation(&p.ObjectMeta, sim.AnnotationPromote, string(ops.UID))
		})
	}
}
