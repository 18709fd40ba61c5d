package diagnose

import (
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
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

var usualCauses = map[string]string{
	"CreateContainerConfigError": "A missing Secret or ConfigMap, or a missing key in one, is the usual cause.",
	"RunContainerError":          "A command that the image lacks, or a mount that cannot be made, is the usual cause.",
	"PostStartHookError":         "Its postStart hook has failed.",
}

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
				return explain(v, pod, c).Also(model.Textf("%s", awaitedActions(v, pod))).Also(model.Textf("%s", whatIsAtStake(v, pod)))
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

func named(c store.ContainerStatus) string {
	if c.Init {
		return "init container " + c.Name
	}
	return "container " + c.Name
}

func explainPull(v *view.View, pod *store.Pod, c store.ContainerStatus) model.Plan {
	return model.Blocking(model.ImagePullFailed, model.Textf("The %s of pod %s cannot start, because its image %s cannot be pulled.",
		named(c), pod.Name, c.Image)).
		Explain(model.NotScheduling, model.Textf("Kubernetes reports %s.", c.Reason)).
		Also(model.Textf("%s", Reported(v, pod, "Failed"))).
		Also(model.Textf("Check the image's name and tag, the pull secret, and that %s can reach the registry.", pod.Node)).
		Run(kubectl.Describe(pod))
}

func explainCreation(v *view.View, pod *store.Pod, c store.ContainerStatus) model.Plan {
	return model.Blocking(model.ContainerNotCreated,
		model.Textf("The kubelet cannot start the %s of pod %s: %s.", named(c), pod.Name, c.Reason)).
		Explain(model.NotScheduling, model.Textf("%s", Reported(v, pod, "Failed", "FailedPostStartHook"))).
		Also(model.Textf("%s", usualCauses[c.Reason])).Run(kubectl.Describe(pod))
}

func explainCrash(_ *view.View, pod *store.Pod, c store.ContainerStatus) model.Plan {
	reason, code := c.LastReason, c.LastExitCode
	if c.State == store.ContainerTerminated {
		reason, code = c.Reason, c.ExitCode
	}
	p := model.Blocking(model.ContainerCrashing, model.Textf("The %s of pod %s keeps crashing (%s).", named(c), pod.Name, crashLoopBackOff)).
		Explain(model.NotScheduling, model.Textf("It has been restarted %s.", model.Count(int(c.Restarts), "time")))
	if reason != "" || code != 0 {
		p = p.Also(model.Textf("It last ended with %s.", words(fmt.Sprint("exit code ", code), reason)))
	}
	if reason == "OOMKilled" {
		p = p.Also(model.Textf("It needs more memory than its limit allows."))
	}
	return p.Also(model.Textf("Its log should say why.")).Run(kubectl.Logs(pod, c.Name, c.State != store.ContainerTerminated))
}
