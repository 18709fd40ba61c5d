package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const WaitForRemainingPrimary Fixed = "Wait until one that remains is the primary."
const AskWhichIsPrimary Fixed = "Ask the engine which one is right."
const WaitForRemainingRole Fixed = "Wait until a replica that remains has that role."
const SwitchOverBeforehand Fixed = "KubeBlocks asks for a switchover first, but goes on if that fails, so switch over beforehand."
const WebhookKeepsList Fixed = "berth's webhook keeps the list, but only while it is reached."
const ApplyAfterMove Fixed = "Apply it once the move has ended."

type ComponentDropped struct{ Part string }

func (f ComponentDropped) String() string {
	return fmt.Sprintf("The manifest lacks the component %s, so KubeBlocks would remove it with its volumes.", f.Part)
}

type ShardDropped struct{ Part string }

func (f ShardDropped) String() string {
	return fmt.Sprintf("KubeBlocks would remove a shard of %s with all of its replicas, and berth cannot see whether the engine moves its "+
		"data to the other shards first.", f.Part)
}

type NoReplicaRemains struct{ Component *store.Component }

func (f NoReplicaRemains) String() string {
	return fmt.Sprintf("None of the present replicas of %s would remain.", f.Component.Name)
}

type RemainingMayBeStale struct{ Component *store.Component }

func (f RemainingMayBeStale) String() string {
	return fmt.Sprintf("%s has no pod, so berth cannot tell whether the volumes that remain are up to date.", f.Component.Name)
}

type NoneAvailableRemains struct{ Component *store.Component }

func (f NoneAvailableRemains) String() string {
	return fmt.Sprintf("No replica of %s that would remain is available, so those that go may hold the only copy of the data.",
		f.Component.Name)
}

type NoPrimaryRemains struct {
	Component *store.Component
	Removed   []string
}

func (f NoPrimaryRemains) String() string {
	return fmt.Sprintf("No replica of %s that would remain is an available primary, so %s may hold the newest data.", f.Component.Name,
		model.List(f.Removed))
}

type RemovesRivalPrimary struct {
	Pod  *store.Pod
	Role string
}

func (f RemovesRivalPrimary) String() string {
	return fmt.Sprintf("Pod %s is the %s, and so is a replica that would remain: each may hold writes that the other lacks.", f.Pod.Name,
		f.Role)
}

type RemovesWithoutHandover struct {
	Pod  *store.Pod
	Role string
}

func (f RemovesWithoutHandover) String() string {
	return fmt.Sprintf("Pod %s is the %s, and KubeBlocks could not hand that role over before it goes.", f.Pod.Name, f.Role)
}

type RemovesPrimary struct {
	Pod  *store.Pod
	Role string
}

func (f RemovesPrimary) String() string {
	return fmt.Sprintf("Pod %s is the %s, and nothing shows that a replica which remains has all its data.", f.Pod.Name, f.Role)
}

type NoTemplateLeft struct{ Pod *store.Pod }

func (f NoTemplateLeft) String() string {
	return fmt.Sprintf("No instance template would be left for pod %s, and KubeBlocks before 1.2 may then stall with the old and the new "+
		"pods side by side.", f.Pod.Name)
}

type ClaimTemplateDropped struct{ Template, Part string }

func (f ClaimTemplateDropped) String() string {
	return fmt.Sprintf("The manifest lacks the volumeClaimTemplate %s of %s, so each pod that is made again would start without that data.",
		f.Template, f.Part)
}

type RemovedWithVolumes struct {
	Pods     []string
	Claims   ClaimNames
	Retained bool
}

func (f RemovedWithVolumes) String() string {
	return fmt.Sprintf("When KubeBlocks removes %s, it %s %s.", model.List(f.Pods), either(f.Retained, "leaves", "deletes"), f.Claims)
}

type ManifestLacksOffline struct {
	Dropped []string
	Harm    Displaces
}

func (f ManifestLacksOffline) String() string {
	return fmt.Sprintf("The manifest lacks %s in offlineInstances, so KubeBlocks would %s.", model.List(f.Dropped), f.Harm)
}

type ManifestUpsetsMove struct{ Pod, Part string }

func (f ManifestUpsetsMove) String() string {
	return fmt.Sprintf("Pod %s is being moved, and the manifest gives %s other replicas than that move needs.", f.Pod, f.Part)
}

type RemovalsUnknown struct{ Part string }

func (f RemovalsUnknown) String() string {
	return fmt.Sprintf("This changes the replicas of %s, and berth does not work out which of them, if any, KubeBlocks would delete with "+
		"their volumes.", f.Part)
}
