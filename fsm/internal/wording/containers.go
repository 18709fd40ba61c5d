package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func named(c store.ContainerStatus) string {
	if c.Init {
		return "init container " + c.Name
	}
	return "container " + c.Name
}

var usualCauses = map[string]string{
	"CreateContainerConfigError": "A missing Secret or ConfigMap, or a missing key in one, is the usual cause.",
	"RunContainerError":          "A command that the image lacks, or a mount that cannot be made, is the usual cause.",
	"PostStartHookError":         "Its postStart hook has failed.",
}

type UsualCause struct{ Container store.ContainerStatus }

func (f UsualCause) String() string { return usualCauses[f.Container.Reason] }

// Crashes has how a container last ended, if that is known.
type Crashes struct {
	Restarts, ExitCode int32
	Reason             string
}

func (f Crashes) String() string {
	return "It has been restarted " + model.Count(int(f.Restarts), "time") + "." +
		when(f.Reason != "" || f.ExitCode != 0, " It last ended with "+quote(fmt.Sprint("exit code ", f.ExitCode), f.Reason)+".") +
		when(f.Reason == "OOMKilled", " It needs more memory than its limit allows.") + " Its log should say why."
}

type ImageNotPulled struct {
	Pod       *store.Pod
	Container store.ContainerStatus
}

func (f ImageNotPulled) String() string {
	return fmt.Sprintf("The %s of pod %s cannot start, because its image %s cannot be pulled.", named(f.Container), f.Pod.Name,
		f.Container.Image)
}

type KubeletReports struct{ Container store.ContainerStatus }

func (f KubeletReports) String() string {
	return fmt.Sprintf("Kubernetes reports %s.", f.Container.Reason)
}

type CheckImage struct{ Pod *store.Pod }

func (f CheckImage) String() string {
	return fmt.Sprintf("Check the image's name and tag, the pull secret, and that %s can reach the registry.", f.Pod.Node)
}

type ContainerNotCreated struct {
	Pod       *store.Pod
	Container store.ContainerStatus
}

func (f ContainerNotCreated) String() string {
	return fmt.Sprintf("The kubelet cannot start the %s of pod %s: %s.", named(f.Container), f.Pod.Name, f.Container.Reason)
}

type ContainerCrashing struct {
	Pod       *store.Pod
	Container store.ContainerStatus
}

func (f ContainerCrashing) String() string {
	return fmt.Sprintf("The %s of pod %s keeps crashing (CrashLoopBackOff).", named(f.Container), f.Pod.Name)
}
