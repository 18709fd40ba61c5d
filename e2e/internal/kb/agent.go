package kb

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AgentPort is where the manager calls kbagent, the sidecar that runs an engine's lifecycle actions and probes.
const AgentPort = 3501

const (
	agent     = "kbagent"
	roleProbe = "roleProbe"
)

type probeResult struct {
	Probe  string `json:"probe"`
	Output []byte `json:"output"`
}

// RoleEvent is how kbagent tells the manager that a pod has a new role.
func RoleEvent(pod *corev1.Pod, role string) *corev1.Event {
	message, _ := json.Marshal(probeResult{Probe: roleProbe, Output: []byte(role)})
	return &corev1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: pod.Namespace, GenerateName: pod.Name + "."},
		InvolvedObject:      corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:                corev1.EventTypeNormal,
		Reason:              roleProbe,
		Action:              roleProbe,
		Message:             string(message),
		EventTime:           metav1.NowMicro(),
		ReportingController: agent,
		ReportingInstance:   pod.Name,
	}
}

// ReportedRole is the role in a RoleEvent, and "" for any other Event.
func ReportedRole(event *corev1.Event) string {
	var result probeResult
	if event.ReportingController != agent || event.Reason != roleProbe || json.Unmarshal([]byte(event.Message), &result) != nil {
		return ""
	}
	return string(result.Output)
}
