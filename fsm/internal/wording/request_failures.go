package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const RefusedOutright Fixed = "KubeBlocks refused it before it changed anything."
const SeeLastCondition Fixed = "Its last condition has KubeBlocks's words."
const ChangesStay Fixed = "What it had already changed in the Cluster stays."
const MakeNewRequest Fixed = "KubeBlocks never retries a request. Remove the cause, and make a new one."
const KeepTheClaim Fixed = "The volume keeps its data, so keep the claim."
const ReadyWithoutRole Fixed = "It is Ready, but its roleProbe action reports no role."
const ReadyByNow Fixed = "That pod is Ready by now, so see whether the Cluster has reached what was asked."
const ThatPodNotReady Fixed = "That pod is not Ready."
const DoNotRepeatSwitchover Fixed = "Do not repeat the switchover."
const AskWhoLeads Fixed = "Ask the engine who leads, and whether the candidate has caught up."
const ParametersNotApplied Fixed = "its parameters were not applied."

// RequestFault completes "has failed:". Its gaps are numbered 1 for Name, 2 for Other, 3 for Why.
type RequestFault string

const (
	BackupAbsent         RequestFault = "%[1]s does not exist."
	BackupUnfinished     RequestFault = "Backup %[1]s is %[2]s, and not Completed."
	ClusterAbsent        RequestFault = "Cluster %[1]s does not exist."
	PodAbsent            RequestFault = "pod %[1]s does not exist."
	NoRoleToHandOver     RequestFault = "pod %[1]s has no role to hand over."
	AsksToShrink         RequestFault = "it asks for less than the claim %[1]s has, and a volume cannot shrink."
	ClassCannotExpand    RequestFault = "the StorageClass %[1]s does not allow expansion."
	InItsOwnWords        RequestFault = "%[3]s."
	PartAbsent           RequestFault = "Cluster %[1]s has no component %[2]s."
	PreconditionUnmet    RequestFault = "the component %[1]s does not meet a precondition of its OpsDefinition."
	CustomActionFailed   RequestFault = "its action %[1]s failed for the component %[2]s."
	ClaimDidNotGrow      RequestFault = "the claim %[1]s did not grow."
	PodDidNotComeThrough RequestFault = "pod %[1]s did not come through it."
	ObjectFailed         RequestFault = "%[2]s %[1]s failed."
	PartStepFailed       RequestFault = "its step for the component %[1]s failed."
	RoleNotMoved         RequestFault = "the switchover action of the component %[1]s did not move the role."
	RoleCameLate         RequestFault = "%[1]s did not become the %[2]s in time, though it has that role now."
	RoleNotGiven         RequestFault = "the switchover action did not make %[1]s the %[2]s."
	RoleNotTaken         RequestFault = "the switchover action did not take the role %[2]s from %[1]s."
	OwnBackupFailed      RequestFault = "Backup %[1]s has failed, so do not count on it."
	NotRestorableAsAsked RequestFault = "it cannot be restored as asked. %[3]s"
	OwnRestoreFailed     RequestFault = "Restore %[1]s has failed."
	PodUnwell            RequestFault = "pod %[1]s is not well."
)

type FailedAs struct {
	How         RequestFault
	Name, Other string
	Why         model.Phrase
}

func (f FailedAs) String() string {
	return fmt.Sprintf(string(f.How), f.Name, f.Other, model.Say(f.Why))
}

// HintText is advice about a request. Its gaps are numbered 1 for Name, 2 for Other.
type HintText string

const (
	FillingFailed        HintText = "Restore %[1]s, which was to fill its volume, has failed."
	PodLogSaysWhy        HintText = "The log of pod %[1]s says why."
	StillLabelled        HintText = "%[1]s is still labelled the %[2]s."
	CheckResizer         HintText = "The storage reports no error. Check that the resizer of the StorageClass %[1]s is running."
	PodMountsIt          HintText = "Pod %[1]s mounts it."
	EventHasError        HintText = "Its Event %[1]s has the error. Remove the cause, or delete the request."
	ClusterNotRunningYet HintText = "Cluster %[1]s is %[2]s, and most requests wait until it is Running."
	SeeConfiguration     HintText = "Configuration %[1]s holds the reason."
	SeeParameters        HintText = "Parameter %[1]s and ComponentParameter %[2]s hold the reason."
	SeeReloaderLog       HintText = "Some replicas may have the new values and others the old. If the engine reloads them without a " +
		"restart, the container %[1]s in each pod does that, and its log says why it did not."
)

type RequestHint struct {
	Says        HintText
	Name, Other string
}

func (f RequestHint) String() string {
	return fmt.Sprintf(string(f.Says), f.Name, f.Other)
}

type ProgressSays struct{ Step store.ProgressDetail }

func (f ProgressSays) String() string {
	return fmt.Sprintf("Its progress for %s says: %s.", f.Step.Part, f.Step.Message)
}

type PartsOnOffer struct{ Cluster *store.Cluster }

func (f PartsOnOffer) String() string {
	return "It has " + model.List(lists.Map(f.Cluster.Parts, func(part store.Part) string { return part.Name })) + "."
}
