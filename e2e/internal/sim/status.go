package sim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
)

// stage is how far a pod has come.
type stage int

const (
	creating stage = iota + 1
	running
	runningUnready
	heldOpen // The work is done, and the restore sidecar still runs.
	succeeded
	failed
)

var phases = map[stage]corev1.PodPhase{
	creating:       corev1.PodPending,
	running:        corev1.PodRunning,
	runningUnready: corev1.PodRunning,
	heldOpen:       corev1.PodRunning,
	succeeded:      corev1.PodSucceeded,
	failed:         corev1.PodFailed,
}

// describe writes the status that a kubelet reports at this stage.
func (s stage) describe(pod *corev1.Pod, ip string) {
	now := metav1.Now()
	status := &pod.Status
	status.Phase = phases[s]
	if status.StartTime == nil {
		status.StartTime = &now
	}
	if s != creating {
		status.PodIP, status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	}
	status.Conditions = []corev1.PodCondition{
		condition(corev1.PodScheduled, true),
		condition(corev1.PodInitialized, s != creating || len(pod.Spec.InitContainers) == 0),
		condition(corev1.ContainersReady, s == running),
		condition(corev1.PodReady, s == running),
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, c := range pod.Spec.InitContainers {
		at := succeeded
		if s == creating {
			at = creating
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, at.container(c))
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, s.container(c))
	}
}

func condition(kind corev1.PodConditionType, holds bool) corev1.PodCondition {
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	return corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: metav1.Now()}
}

func (s stage) container(c corev1.Container) corev1.ContainerStatus {
	now := metav1.Now()
	var state corev1.ContainerState
	switch {
	case s == creating:
		state.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case s == failed:
		state.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, StartedAt: now, FinishedAt: now}
	case s == succeeded, s == heldOpen && c.Name != kb.RestoreSidecar:
		state.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}
	default:
		state.Running = &corev1.ContainerStateRunning{StartedAt: now}
	}
	return corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: state, Ready: s == running, Started: new(state.Running != nil)}
}
