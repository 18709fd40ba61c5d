package diagnose

import (
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// The kubelet's reasons for a container that is waiting.
var (
	pullFailures = []string{
		"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError",
		"RegistryUnavailable", "SignatureValidationFailed",
	}
	createFailures = []string{
		"CreateContainerConfigError",
		"CreateContainerError",
		"RunContainerError",
		"PreStartHookError",
		"PostStartHookError",
	}
)

const (
	crashLoopBackOff = "CrashLoopBackOff"
	// restartsOfALoop tells a loop from one crash.
	restartsOfALoop = 3
)

// stallOfContainer finds the first container, init containers first, that reports an error.
func stallOfContainer(v *view.View, pod *store.Pod) Stall {
	if pod.Status == nil || pod.Deleting || pod.Finished() {
		return Stall{}
	}
	since := kubeblocks.NotReadySince(pod)
	for _, c := range pod.Status.Containers {
		var explain func(*view.View, *store.Pod, store.ContainerStatus) model.Plan
		waiting := c.State == store.ContainerWaiting
		switch {
		case waiting && slices.Contains(pullFailures, c.Reason):
			explain = explainPull
		case waiting && slices.Contains(createFailures, c.Reason):
			explain = explainCreation
		case crashing(v, c):
			explain = explainCrash
		default:
			continue
		}
		// A container that is Ready for a moment before each crash keeps renewing the pod's timestamp.
		if c.Restarts >= restartsOfALoop && c.Reason == crashLoopBackOff || v.Elapsed(since, FailingFor) {
			return stall(since, func(v *view.View) model.Plan {
				return explain(v, pod, c).Also(awaitedActions(v, pod)).Also(whatIsAtStake(v, pod))
			})
		}
	}
	return Stall{}
}

// crashing holds in each phase of a crash loop: backing off, just ended, and just started again.
func crashing(v *view.View, c store.ContainerStatus) bool {
	switch c.State {
	case store.ContainerWaiting:
		return c.Reason == crashLoopBackOff
	case store.ContainerTerminated:
		return c.Restarts > 0 && c.ExitCode != 0
	}
	return !c.Ready && c.Restarts >= restartsOfALoop && c.LastExitCode != 0 && !v.Elapsed(c.Since, model.StallAfter)
}

func explainPull(v *view.View, pod *store.Pod, c store.ContainerStatus) model.Plan {
	return model.Blocking(model.ImagePullFailed, wording.ImageNotPulled{Pod: pod, Container: c}).
		Explain(model.NotScheduling, wording.KubeletReports{Container: c}).Also(Reported(v, pod, "Failed")).Also(wording.CheckImage{Pod: pod}).
		Run(kubectl.Describe(pod))
}

func explainCreation(v *view.View, pod *store.Pod, c store.ContainerStatus) model.Plan {
	return model.Blocking(model.ContainerNotCreated, wording.ContainerNotCreated{Pod: pod, Container: c}).
		Explain(model.NotScheduling, Reported(v, pod, "Failed", "FailedPostStartHook")).
		Also(wording.UsualCause{Container: c}).Run(kubectl.Describe(pod))
}

func explainCrash(_ *view.View, pod *store.Pod, c store.ContainerStatus) model.Plan {
	reason, code := c.LastReason, c.LastExitCode
	if c.State == store.ContainerTerminated {
		reason, code = c.Reason, c.ExitCode
	}
	return model.Blocking(model.ContainerCrashing, wording.ContainerCrashing{Pod: pod, Container: c}).
		Explain(model.NotScheduling, wording.Crashes{Restarts: c.Restarts, ExitCode: code, Reason: reason}).
		Run(kubectl.Logs(pod, c.Name, c.State != store.ContainerTerminated))
}
