package convert

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

type condition struct {
	Type    string      `json:"type"`
	Status  string      `json:"status"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	At      metav1.Time `json:"lastTransitionTime"`
}

// phaseStatus is the part of a status that KubeBlocks's kinds share.
type phaseStatus struct {
	Phase              string      `json:"phase"`
	Conditions         []condition `json:"conditions"`
	ObservedGeneration int64       `json:"observedGeneration"`
}

// behind is false for a status that names no generation, which says nothing either way.
func (s *phaseStatus) behind(object *metav1.ObjectMeta) bool {
	return s.ObservedGeneration > 0 && s.ObservedGeneration < object.Generation
}

var (
	// troubleWhenTrue are the conditions that tell of a failure or a wait by being True. The others do so by being False.
	troubleWhenTrue = []string{
		"InstanceFailure", "InstanceUpdateRestricted", "Progressing",
		"Resizing", "FileSystemResizePending", "ControllerResizeError", "NodeResizeError", "ModifyingVolume", "ModifyVolumeError",
	}
	// summaries say that something is amiss, and never what.
	summaries = []string{"Ready", "Available", "Healthy", "Progressing", "InstanceReady", "InstanceAvailable", "Resizing"}
)

func (c condition) troubled() bool {
	if slices.Contains(troubleWhenTrue, c.Type) {
		return c.Status == string(metav1.ConditionTrue)
	}
	return c.Status == string(metav1.ConditionFalse)
}

// lastWordOf returns the newest condition that tells of a failure or a wait. A summary counts only if there is no other.
func lastWordOf(conditions []condition) store.LastWord {
	specific := func(c condition) bool { return c.troubled() && !slices.Contains(summaries, c.Type) }
	return cmp.Or(newest(conditions, specific), newest(conditions, condition.troubled))
}

// newest takes the later in the list of two that have one time.
func newest(conditions []condition, counts func(condition) bool) store.LastWord {
	var found *condition
	for i, c := range conditions {
		if counts(c) && (found == nil || !c.At.Before(&found.At)) {
			found = &conditions[i]
		}
	}
	if found == nil {
		return store.LastWord{}
	}
	reason := cmp.Or(message.Code(found.Reason), message.Code(found.Type))
	return store.LastWord{Reason: reason, Message: message.Keep(found.Message), At: secondsOf(found.At)}
}

func (c *Converter) podStatus(pod *corev1.Pod, ready bool) *store.PodStatus {
	status := &store.PodStatus{Reason: message.Code(pod.Status.Reason)}
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodScheduled:
			status.Scheduled = secondsOf(condition.LastTransitionTime)
		case condition.Type == corev1.PodReady && !ready:
			status.NotReadySince = secondsOf(condition.LastTransitionTime)
		}
	}
	if ready {
		return status
	}
	for _, reported := range pod.Status.InitContainerStatuses {
		container := c.containerStatus(&reported, pod.Spec.InitContainers)
		container.Init = true
		status.Containers = append(status.Containers, container)
	}
	for _, reported := range pod.Status.ContainerStatuses {
		status.Containers = append(status.Containers, c.containerStatus(&reported, pod.Spec.Containers))
	}
	return status
}

// containerStatus takes the image from the spec: after a change in place, the status still names the old one.
func (c *Converter) containerStatus(reported *corev1.ContainerStatus, specs []corev1.Container) store.ContainerStatus {
	status := store.ContainerStatus{Name: c.shareName(reported.Name), Restarts: reported.RestartCount, Ready: reported.Ready}
	if i := slices.IndexFunc(specs, func(spec corev1.Container) bool { return spec.Name == reported.Name }); i >= 0 {
		status.Image = c.shareName(message.Image(specs[i].Image))
	}
	switch state := reported.State; {
	case state.Running != nil:
		status.State, status.Since = store.ContainerRunning, secondsOf(state.Running.StartedAt)
	case state.Terminated != nil:
		status.State, status.Since = store.ContainerTerminated, secondsOf(state.Terminated.FinishedAt)
		status.Reason, status.ExitCode = message.Code(state.Terminated.Reason), state.Terminated.ExitCode
	case state.Waiting != nil:
		status.State, status.Reason = store.ContainerWaiting, message.Code(state.Waiting.Reason)
	default:
		status.State = store.ContainerWaiting
	}
	if last := reported.LastTerminationState.Terminated; last != nil {
		status.LastReason, status.LastExitCode = message.Code(last.Reason), last.ExitCode
	}
	return status
}
