package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const NeedsNodesToTell Fixed = "berth cannot tell why without the nodes and volumes."
const PreemptionWillEnd Fixed = "The scheduler should place it once they have gone, so berth does nothing."
const SchedulerMayLag Fixed = "The scheduler may not have tried again yet, or it may use a plugin that berth does not know. The pod's " +
	"Events say which."
const JobUnseen Fixed = "berth cannot see the pod's Job, so it cannot tell whether a repair applies."
const SeeSchedulerEvents Fixed = "The scheduler's Events on the pod say more."
const SelectLabelValue Fixed = "Have whatever made the pod select the label's value. Do not relabel the node, as volumes may depend on it."
const BringThatNodeBack Fixed = "Bring that node back."

type NotScheduled struct {
	Pod       *store.Pod
	Obstacles Obstacles
}

func (f NotScheduled) String() string {
	return fmt.Sprintf("Pod %s cannot be scheduled: %s.", f.Pod.Name, f.Obstacles)
}

type NoNodesSeen struct{ Pod *store.Pod }

func (f NoNodesSeen) String() string {
	return fmt.Sprintf("Pod %s cannot be scheduled, and berth sees no nodes.", f.Pod.Name)
}

type Preempting struct{ Pod *store.Pod }

func (f Preempting) String() string {
	return fmt.Sprintf("Pod %s waits while the scheduler evicts other pods from node %s.", f.Pod.Name, f.Pod.Nominated)
}

type OtherSchedulerDisagrees struct {
	Pod   *store.Pod
	Nodes []string
}

func (f OtherSchedulerDisagrees) String() string {
	return fmt.Sprintf("The scheduler %s finds no node for pod %s, though by the default rules it fits %s.", f.Pod.Spec.SchedulerName,
		f.Pod.Name, model.List(f.Nodes))
}

type SchedulerUnknown struct{ Pod *store.Pod }

func (f SchedulerUnknown) String() string {
	return fmt.Sprintf("berth knows only the default scheduler's rules, and this pod uses %s. That scheduler's Events on the pod give its "+
		"reason.", f.Pod.Spec.SchedulerName)
}

type SchedulerDisagrees struct {
	Pod   *store.Pod
	Nodes []string
}

func (f SchedulerDisagrees) String() string {
	return fmt.Sprintf("The scheduler finds no node for pod %s, but berth finds that it fits %s.", f.Pod.Name, model.List(f.Nodes))
}

type SelectsNodeName struct {
	Pod  *store.Pod
	Node *store.Node
}

func (f SelectsNodeName) String() string {
	return fmt.Sprintf("Pod %s selects the hostname %s, which is a node's name, but that node's hostname label is %q.", f.Pod.Name,
		f.Node.Name, f.Node.Hostname())
}

type SelectsMissingNode struct {
	Pod      *store.Pod
	Hostname string
}

func (f SelectsMissingNode) String() string {
	return fmt.Sprintf("Pod %s selects the node %s, which does not exist.", f.Pod.Name, f.Hostname)
}

type FitsWithoutSelector struct{ Nodes []string }

func (f FitsWithoutSelector) String() string {
	return fmt.Sprintf("Without that selector the pod would fit %s.", model.List(f.Nodes))
}
