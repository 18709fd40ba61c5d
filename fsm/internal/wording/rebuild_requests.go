package wording

import (
	"fmt"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const BringBackOrDeleteNode Fixed = "Bring the node back, or delete the Node once you are sure that the machine is switched off."
const ShardOnlyInPlace Fixed = "KubeBlocks rebuilds the replica of a shard only with inPlace."
const InPlaceLacksFault Fixed = "A rebuild with inPlace does not have this fault."
const InPlaceAddsNoReplica Fixed = "A rebuild with inPlace needs no further replica."
const RebuildOneAtATime Fixed = "Rebuild one replica at a time, beginning with those that are down."
const InPlaceDoesNotWait Fixed = "A rebuild with inPlace does not wait for the pod that it replaces."
const GiveHostnameAsTarget Fixed = "Give the label's value as targetNodeName."
const CorrectThePin Fixed = "correct the pin"
const CorrectHelperAndPin Fixed = "correct the helper pod and the pin"
const RestoreDroppedPin Fixed = "restore the pin, and replace a pod that has not started on the wrong node"
const PlaceHelperThere Fixed = "place the helper pod there"

type RebuildNeedsForce struct{ Old *store.Pod }

func (f RebuildNeedsForce) String() string {
	return fmt.Sprintf("Pod %s is available, and KubeBlocks rebuilds such a pod only with spec.force.", f.Old.Name)
}

type CouldNotTerminate struct{ Old *store.Pod }

func (f CouldNotTerminate) String() string {
	return fmt.Sprintf("Pod %s could not finish terminating, because its node %s is not Ready.", f.Old.Name, f.Old.Node)
}

type HaltedMakesNoPod struct {
	How model.Phrase
	Old *store.Pod
}

func (f HaltedMakesNoPod) String() string {
	return fmt.Sprintf("The Cluster is %s, and KubeBlocks makes no pod to replace %s while it stays so.", f.How, f.Old.Name)
}

type NoWorkloadToPin struct{ Old *store.Pod }

func (f NoWorkloadToPin) String() string {
	return fmt.Sprintf("Pod %s has no InstanceSet, and only that can tie its successor to a target.", f.Old.Name)
}

type TargetRejected struct{ Workload *store.Workload }

func (f TargetRejected) String() string {
	return fmt.Sprintf("InstanceSet %s has enableInstanceAPI, under which KubeBlocks rejects a rebuild onto a target.", f.Workload.Name)
}

type NoRebuildFromArchive struct{ Archive *store.Backup }

func (f NoRebuildFromArchive) String() string {
	return fmt.Sprintf("Backup %s is a log archive, from which KubeBlocks does not rebuild.", f.Archive.Name)
}

type ScaleOutNeedsPeer struct{ Old *store.Pod }

func (f ScaleOutNeedsPeer) String() string {
	return fmt.Sprintf("A rebuild by scale-out needs another available replica, and %s has none.", f.Old.Name)
}

type TemplateMisnamesSuccessor struct{ Old *store.Pod }

func (f TemplateMisnamesSuccessor) String() string {
	return fmt.Sprintf("Pod %s belongs to an instance template, and before 1.2 a rebuild by scale-out then waits for a pod of the wrong name.",
		f.Old.Name)
}

type ScaleOutOverLimit struct{ Definition *store.ComponentDefinition }

func (f ScaleOutOverLimit) String() string {
	return fmt.Sprintf("A rebuild by scale-out adds a replica first, and ComponentDefinition %s allows only %d.", f.Definition.Name,
		f.Definition.MaxReplicas)
}

type SuccessorGetsOldClaim struct {
	Claim     *store.Claim
	Successor string
}

func (f SuccessorGetsOldClaim) String() string {
	return fmt.Sprintf("The claim %s is left from an earlier replica, and KubeBlocks gives it to %s without wiping it.", f.Claim.Name,
		f.Successor)
}

type RebuildRisksMajority struct {
	Old  *store.Pod
	Down []string
}

func (f RebuildRisksMajority) String() string {
	return fmt.Sprintf("The rebuild would stop %s while %s down or being rebuilt, and an engine that needs a majority may then stop serving.",
		f.Old.Name, model.Are(f.Down))
}

type RebuildWipesPrimary struct {
	Old  *store.Pod
	Role string
}

func (f RebuildWipesPrimary) String() string {
	return fmt.Sprintf("The rebuild would wipe the volumes of %s, which is the %s.", f.Old.Name, f.Role)
}

type RebuildWipesOnlyCopy struct{ Old *store.Pod }

func (f RebuildWipesOnlyCopy) String() string {
	return fmt.Sprintf("The rebuild would wipe the volumes of %s, and berth sees no other copy of the data.", f.Old.Name)
}

type LosesSinceBackup struct {
	Old    *store.Pod
	Backup *store.Backup
	Age    time.Duration
}

func (f LosesSinceBackup) String() string {
	return fmt.Sprintf("berth sees no other copy of the data of %s, so all that was written since Backup %s, which is %s old, may be lost.",
		f.Old.Name, f.Backup.Name, model.Span(f.Age))
}

type MayExistNowhereElse struct{ Replicas []string }

func (f MayExistNowhereElse) String() string {
	return fmt.Sprintf("This engine has no primary, so berth cannot tell whether the data of %s exists elsewhere.", model.List(f.Replicas))
}

type OtherTargets struct{ Nodes []string }

func (f OtherTargets) String() string {
	return either(len(f.Nodes) > 0, "It would fit "+model.List(f.Nodes)+".", "No other node could take it either.")
}

// These name objects that do not exist yet, after the one that they replace.
type (
	SuccessorOf    string
	HelperOf       string
	ClaimToReplace string
)

func (f SuccessorOf) String() string    { return string(f) + "'s successor" }
func (f HelperOf) String() string       { return "the helper of " + string(f) }
func (f ClaimToReplace) String() string { return "to replace " + string(f) }

type NoSuchTarget struct{ Target string }

func (f NoSuchTarget) String() string {
	return fmt.Sprintf("The target node %s does not exist.", f.Target)
}

type TargetHasNoHostname struct{ Node *store.Node }

func (f TargetHasNoHostname) String() string {
	return fmt.Sprintf("Node %s has no hostname label of its own, so no pin can single it out.", f.Node.Name)
}

type WouldSelectName struct{ Target, Hostname string }

func (f WouldSelectName) String() string {
	return fmt.Sprintf("KubeBlocks would select the hostname %s, but that node's hostname label is %s.", f.Target, f.Hostname)
}

type PinMayDropEarly struct {
	Old   *store.Pod
	Nodes []string
}

func (f PinMayDropEarly) String() string {
	return fmt.Sprintf("Pod %s is on its target already, so KubeBlocks may drop the pin early, and the new pod could go to %s.", f.Old.Name,
		model.List(f.Nodes))
}

type HelperWouldAvoidOld struct {
	Node *store.Node
	Old  *store.Pod
}

func (f HelperWouldAvoidOld) String() string {
	return fmt.Sprintf("The helper pod could not run on %s, because its rules avoid %s, the pod that it is to replace.", f.Node.Name,
		f.Old.Name)
}
