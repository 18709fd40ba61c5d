package wording

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const SchedulingGated Fixed = "It has a scheduling gate, which whoever set it must remove."
const InitMayBeAtWork Fixed = "berth cannot tell whether that is at work or waiting for something. Its log will say."
const MayBeLoading Fixed = "berth cannot tell whether it is still loading data. Its log will say."
const NoContainerError Fixed = "Its containers show no error. Its conditions and Events may say why."
const MayBePulling Fixed = "It may be pulling a large image, or be unable to mount a volume."
const NoEventOfRefusal Fixed = "berth sees no Event that says why. A ResourceQuota, a LimitRange, Pod Security or an admission webhook " +
	"that refuses the pod is the usual cause."
const DownUntilThen Fixed = "Until then this component is down."

// DeleteFailedPod has no Risk if the pod's data would follow it.
type DeleteFailedPod struct{ Risk model.Phrase }

func (f DeleteFailedPod) String() string {
	if f.Risk != nil {
		return "Its status says why. Think before you delete it: " + f.Risk.String()
	}
	return "Its status says why. Deleting the pod keeps its volumes, and its owner then makes another."
}

type NeverScheduled struct{ Pod *store.Pod }

func (f NeverScheduled) String() string {
	return fmt.Sprintf("Pod %s has no node, and no scheduler has turned it down.", f.Pod.Name)
}

type CheckScheduler struct{ Pod *store.Pod }

func (f CheckScheduler) String() string {
	return fmt.Sprintf("Check that its scheduler, %s, is running. The pod's Events may say more.",
		cmp.Or(f.Pod.Spec.SchedulerName, corev1.DefaultSchedulerName))
}

type NotTerminating struct{ Pod *store.Pod }

func (f NotTerminating) String() string {
	return fmt.Sprintf("Pod %s has been told to stop and is still there, so nothing takes its place.", f.Pod.Name)
}

type SlowToStop struct{ Pod *store.Pod }

func (f SlowToStop) String() string {
	return fmt.Sprintf("It may have a long grace period or a finalizer, or the kubelet on %s may be unable to stop it.", f.Pod.Node)
}

type FailedPod struct{ Pod *store.Pod }

func (f FailedPod) String() string {
	return fmt.Sprintf("Pod %s has failed on %s (%s), and has not been replaced.", f.Pod.Name, f.Pod.Node,
		cmp.Or(f.Pod.Status.Reason, "no reason given"))
}

type SandboxFailing struct{ Pod *store.Pod }

func (f SandboxFailing) String() string {
	return fmt.Sprintf("Pod %s cannot start, because the kubelet on %s cannot set it up.", f.Pod.Name, f.Pod.Node)
}

type StillInInit struct {
	Pod       *store.Pod
	Container store.ContainerStatus
}

func (f StillInInit) String() string {
	return fmt.Sprintf("Pod %s is still in its init container %s.", f.Pod.Name, f.Container.Name)
}

type ContainerNotReady struct {
	Pod       *store.Pod
	Container store.ContainerStatus
}

func (f ContainerNotReady) String() string {
	return fmt.Sprintf("Pod %s is running on %s, but its container %s is not Ready.", f.Pod.Name, f.Pod.Node, f.Container.Name)
}

type PodNotReady struct{ Pod *store.Pod }

func (f PodNotReady) String() string {
	return fmt.Sprintf("Pod %s is on %s and is not Ready.", f.Pod.Name, f.Pod.Node)
}

type NothingStarted struct{ Pod *store.Pod }

func (f NothingStarted) String() string {
	return fmt.Sprintf("Pod %s is on %s, but none of its containers has started.", f.Pod.Name, f.Pod.Node)
}

// refusals name what is behind the API server's words, where those do not.
var refusals = []struct{ phrase, meaning string }{
	{"exceeded quota", "Raise that ResourceQuota, or free some of it."},
	{"failed quota", "That ResourceQuota wants every container to state the resource. A LimitRange can supply a default."},
	{" usage per ", "That bound is set by a LimitRange in the namespace."},
	{"request ratio per ", "That bound is set by a LimitRange in the namespace."},
	{"PodSecurity", "That level of Pod Security is set by the namespace's label pod-security.kubernetes.io/enforce."},
	{"failed calling webhook", "That admission webhook does not answer."},
}

// PodRefused has the Event that says why a pod is not made.
type PodRefused struct{ Report EventSays }

func (f PodRefused) String() string {
	text := f.Report.String()
	for _, r := range refusals {
		if strings.Contains(text, r.phrase) {
			text += " " + r.meaning
			break
		}
	}
	return text + " The pod is made by itself once that is put right."
}

// LacksPods names the Missing ones if the workload's status does.
type LacksPods struct {
	Workload *store.Workload
	Has      int
	Missing  []string
}

func (f LacksPods) String() string {
	return fmt.Sprintf("InstanceSet %s should have %s and has %d%s.", f.Workload.Name, model.Count(int(f.Workload.Replicas), "pod"), f.Has,
		when(len(f.Missing) > 0, ": "+model.Are(f.Missing)+" missing"))
}

type JobHasNoPod struct{ Job *store.Job }

func (f JobHasNoPod) String() string {
	return fmt.Sprintf("Job %s has no pod, so its work is not being done.", f.Job.Name)
}
