package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const AskForPossibleSize Fixed = "The volume keeps its size and its data, so keep the claim. Remove the cause, or ask for a size that " +
	"the storage can give."
const FileSystemToGrow Fixed = "The volume has grown, and the kubelet has yet to grow its file system. Some drivers do that only when " +
	"the pod is started again."
const ReplaceRequest Fixed = "Delete this request, and make a new one."
const StartIsRetried Fixed = "It keeps trying. Remove the cause, or delete the request."
const RequestHasNoPhase Fixed = "It has no phase at all, so check that the controller is running."
const ParametersAwaited Fixed = "its parameters to be applied"
const ServiceAwaited Fixed = "its Service to be made, or to get an address"
const ServicesUnread Fixed = "berth does not read Services. One of the type LoadBalancer stays pending if the cluster has no controller " +
	"for load balancers, or if the cloud refuses it. Its Events say which."
const ThatPodIsAbsent Fixed = "That pod does not exist."
const StrictlyInPlace Fixed = "Its podUpdatePolicy is StrictInPlace, and this change needs new pods. Set the policy to PreferInPlace in " +
	"the Cluster, which restarts them, or take the change back."
const UpdatesOnDelete Fixed = "Its update strategy is OnDelete, or covers only some replicas. Change the strategy in the Cluster, or " +
	"delete the outdated pods yourself: one at a time, and the primary last."
const PausedChangesNoPod Fixed = "It is paused, and changes no pod while it stays so."
const SeeParameter Fixed = "The Parameter of the same name holds the reason."
const ParameterRefused Fixed = "KubeBlocks has refused a name or a value."

// WorkStep is what a request waits for. Its gaps are numbered 1 for Name, 2 for Other.
type WorkStep string

const (
	ForRequestAhead  WorkStep = "OpsRequest %[1]s to end"
	ForClaimToGrow   WorkStep = "the claim %[1]s to grow"
	ForJob           WorkStep = "Job %[1]s to finish"
	ForPendingObject WorkStep = "KubeBlocks to finish with %[2]s %[1]s"
	ForOwnBackup     WorkStep = "Backup %[1]s, which is %[2]s"
	ForPrecondition  WorkStep = "the component %[1]s to meet a precondition of its OpsDefinition"
	ForCustomAction  WorkStep = "its action %[1]s on the component %[2]s"
	ForSwitchover    WorkStep = "the switchover action to move the role of %[1]s"
	ForPodUpdates    WorkStep = "InstanceSet %[1]s to update its pods"
)

type WorkAwaited struct {
	Step        WorkStep
	Name, Other string
}

func (f WorkAwaited) String() string {
	return fmt.Sprintf(string(f.Step), f.Name, f.Other)
}

type ExpansionAwaited struct {
	Request *store.Request
	Claim   *store.Claim
	Refused bool
}

func (f ExpansionAwaited) String() string {
	if f.Refused {
		return fmt.Sprintf("OpsRequest %s waits for the claim %s to grow, and the storage will not expand it.", f.Request.Name, f.Claim.Name)
	}
	return fmt.Sprintf("OpsRequest %s has waited a long time for the claim %s to grow.", f.Request.Name, f.Claim.Name)
}

type QueuedBehind struct {
	Request, Ahead *store.Request
	Why            model.Phrase
}

func (f QueuedBehind) String() string {
	return fmt.Sprintf("OpsRequest %s is queued behind OpsRequest %s, which is not getting on. %s", f.Request.Name, f.Ahead.Name,
		model.Say(f.Why))
}

func (f QueuedBehind) Advice() model.Phrase {
	return Fixed(fmt.Sprintf("KubeBlocks runs a cluster's requests one at a time, so this one starts when %s has ended. Ask berth about "+
		"that request for the ways to finish it or to end it.", f.Ahead.Name))
}

// RequestState is how a request stands. Its gaps are numbered 1 for the request's name, 2 for its type, 3 for Why.
type RequestState string

const (
	HasFailed           RequestState = "OpsRequest %[1]s (%[2]s) has failed."
	HasFailedAs         RequestState = "OpsRequest %[1]s (%[2]s) has failed: %[3]s"
	ShowsNoProgress     RequestState = "OpsRequest %[1]s (%[2]s) waits for %[3]s, and has shown no progress for a long time."
	NotStartedOn        RequestState = "KubeBlocks has not started on OpsRequest %[1]s (%[2]s), although no other request is ahead of it."
	CannotBeStarted     RequestState = "KubeBlocks cannot start on OpsRequest %[1]s (%[2]s): %[3]s."
	KeepsFailingToStart RequestState = "KubeBlocks has accepted OpsRequest %[1]s (%[2]s), and keeps failing to start on it."
	DoesNotBegin        RequestState = "OpsRequest %[1]s (%[2]s) does not begin. %[3]s"
	HasLongWaited       RequestState = "OpsRequest %[1]s (%[2]s) has long waited for %[3]s."
)

type RequestStands struct {
	How     RequestState
	Request *store.Request
	Why     model.Phrase
}

func (f RequestStands) String() string {
	return fmt.Sprintf(string(f.How), f.Request.Name, f.Request.Type, model.Say(f.Why))
}
