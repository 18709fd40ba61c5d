package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const TriesAgain Fixed = "KubeBlocks keeps trying, and goes on once the cause is removed."
const FindWhyNoPod Fixed = "Find out why its InstanceSet does not make the pod."
const KeepLeavingPod Fixed = "Until then it applies no other change to this component. Do not delete the pod or its claim: the engine " +
	"may still count it as a member."
const JoinerIsNoCopy Fixed = "Do not count the new replica as a copy until the engine lists it. If the engine does already, the action " +
	"is failing to repeat a join that has taken place."
const StopWaits Fixed = "It stops no pod of the component until then."
const RolelessGetsNoClient Fixed = "A Service that selects a role sends no client to a pod without one. The database may not be " +
	"answering, so read its own log too."
const AwaitsLoad Fixed = "It is a new replica, and its dataLoad action has yet to receive what the dataDump action of another replica " +
	"sends."
const AwaitsJoin Fixed = "It is a new replica, and its memberJoin action has not succeeded yet."

type NoPodHasRole struct{ Role string }

func (f NoPodHasRole) String() string {
	return fmt.Sprintf("It must run in a pod with the role %s, and no pod has that role.", f.Role)
}

type SeeAgentLog struct {
	Container string
	Pods      []*store.Pod
}

func (f SeeAgentLog) String() string {
	return fmt.Sprintf("The log of the container %s in %s says why.", f.Container, model.ListPods(f.Pods[0].Namespace, f.Pods))
}

type LeaveNeedsPod struct {
	Component *store.Component
	Pods      []string
}

func (f LeaveNeedsPod) String() string {
	return fmt.Sprintf("Component %s cannot be scaled in: the memberLeave action needs a pod, and there is none for %s.", f.Component.Name,
		model.List(f.Pods))
}

type LeaveFailing struct {
	Component *store.Component
	Pods      []string
}

func (f LeaveFailing) String() string {
	return fmt.Sprintf("Component %s is not scaled in, because the memberLeave action has not taken %s out of the engine's group.",
		f.Component.Name, model.List(f.Pods))
}

type LoadFailing struct{ Pod *store.Pod }

func (f LoadFailing) String() string {
	return fmt.Sprintf("The new replica %s has not got its data: the dataLoad action in it, or the dataDump action that feeds it, has not "+
		"succeeded.", f.Pod.Name)
}

type SeeLoadLog struct{ Container string }

func (f SeeLoadLog) String() string {
	return fmt.Sprintf("Do not count it as a copy. The log of its init container %s tells of dataLoad. dataDump runs in another replica.",
		f.Container)
}

type JoinFailing struct {
	Component *store.Component
	Pods      []*store.Pod
}

func (f JoinFailing) String() string {
	return fmt.Sprintf("The scale-out of Component %s does not finish, because the memberJoin action has not succeeded for %s.",
		f.Component.Name, model.ListPods(f.Component.Namespace, f.Pods))
}

type PostProvisionFailing struct{ Component *store.Component }

func (f PostProvisionFailing) String() string {
	return fmt.Sprintf("Component %s is not set up, although its pods are Ready: its postProvision action has not succeeded.",
		f.Component.Name)
}

type RoleProbeFailing struct {
	Component *store.Component
	Pods      []*store.Pod
}

func (f RoleProbeFailing) String() string {
	return fmt.Sprintf("The roleProbe action reports no role for %s, so Component %s does not become Running.",
		model.ListPods(f.Component.Namespace, f.Pods), f.Component.Name)
}

type AccountsFailing struct{ Component *store.Component }

func (f AccountsFailing) String() string {
	return fmt.Sprintf("The accountProvision action of Component %s has not succeeded, so a system account is missing from the database or "+
		"has its old password.", f.Component.Name)
}

type AvailableProbeFailing struct{ Component *store.Component }

func (f AvailableProbeFailing) String() string {
	return fmt.Sprintf("The availableProbe action says that Component %s is not available, although its pods are Ready.", f.Component.Name)
}

type ActionFailing struct {
	Component *store.Component
	Action    string
}

func (f ActionFailing) String() string {
	return fmt.Sprintf("The %s action of Component %s keeps failing.", f.Action, f.Component.Name)
}
