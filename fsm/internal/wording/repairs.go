package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const JobMayBeUnwanted Fixed = "berth does not add it, because it cannot tell that this Job is still wanted: a switchover, for example, " +
	"would change the primary when nobody expects it."
const AddTolerationIfWanted Fixed = "If it should run now, add the toleration."
const SelectorIsControllers Fixed = "The node selector is the controller's: KubeBlocks copies its Helm value nodeSelector into each such " +
	"Job."
const DeleteUnboundPod Fixed = "delete the pod, which never ran, unless KubeBlocks does so first"
const OtherPodsAwaited Fixed = "the workload's other pods to be placed"

type ControllerRuleInherited struct {
	Pod         *store.Pod
	Controllers []*store.Pod
}

func (f ControllerRuleInherited) String() string {
	return fmt.Sprintf("Pod %s inherited the anti-affinity that keeps KubeBlocks's controllers on separate nodes, and every node that it "+
		"could use already runs one of them: %s.", f.Pod.Name, model.ListPods(f.Pod.Namespace, f.Controllers))
}

type HelmValueCopied struct{ Value string }

func (f HelmValueCopied) String() string {
	return fmt.Sprintf("KubeBlocks copies its Helm value %s into each such Job.", f.Value)
}

type OnlySelectorBars struct{ Nodes []string }

func (f OnlySelectorBars) String() string {
	return fmt.Sprintf("Only the node selector keeps it off %s, and berth never overrides one. To let it run there, add the label to the "+
		"node, or widen the Helm value and delete the Job. Leave finalizers alone.", model.List(f.Nodes))
}

type ProvisioningFailed struct{ Nodes []string }

func (f ProvisioningFailed) String() string {
	return fmt.Sprintf("berth tried %s, but the provisioner could not make the pod's volume there. The claim's Events say why.",
		model.List(f.Nodes))
}

type PlacePod struct{ Node *store.Node }

func (f PlacePod) String() string {
	return fmt.Sprintf("place the pod on %s, which meets all of its other constraints", f.Node.Name)
}

type VolumeAwaited struct{ Node *store.Node }

func (f VolumeAwaited) String() string {
	return fmt.Sprintf("the provisioner to make the pod's volume on %s", f.Node.Name)
}

type OutdatedPod struct{ Pod *store.Pod }

func (f OutdatedPod) String() string {
	return fmt.Sprintf("Pod %s cannot be scheduled, because it was made from an earlier template. A pod from the present one would fit.",
		f.Pod.Name)
}

type WorkloadPaused struct{ Workload *store.Workload }

func (f WorkloadPaused) String() string {
	return fmt.Sprintf("InstanceSet %s is paused, so it would not make the pod again.", f.Workload.Name)
}

type UpdatesAreManual struct{ Workload *store.Workload }

func (f UpdatesAreManual) String() string {
	return fmt.Sprintf("The update strategy of InstanceSet %s leaves it to you to replace its pods.", f.Workload.Name)
}

type LacksToleration struct {
	Pod    *store.Pod
	Node   string
	Taints []string
	// Donor has the toleration. It is zero for KubeBlocks's controllers.
	Donor store.Key
}

func (f LacksToleration) String() string {
	donor := either(f.Donor.Kind == "", "KubeBlocks's controller", string(f.Donor.Kind)+" "+f.Donor.Name)
	return fmt.Sprintf("Pod %s cannot run on nodes such as %s, because it does not tolerate their %s %s, although %s does.", f.Pod.Name,
		f.Node, either(len(f.Taints) > 1, "taints", "taint"), model.List(f.Taints), donor)
}

type AddTolerations struct{ Count int }

func (f AddTolerations) String() string {
	return either(f.Count > 1, fmt.Sprintf("add those %d tolerations to the pod", f.Count), "add that one toleration to the pod")
}
