package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const RunsThoughDeleted Fixed = "The request has been deleted, so berth makes no repair. KubeBlocks keeps running it all the same, until " +
	"you abort it."
const DeleteFailedHelper Fixed = "Its status says why. Delete it, and KubeBlocks makes another."
const AbortMisnamed Fixed = "Before 1.2, a rebuild by scale-out gets that name wrong, and berth does not guess. Abort the request, and " +
	"check the Cluster's replicas. A rebuild in place does not have this fault."
const NeedsNodesAndVolumes Fixed = "berth cannot tell more without the nodes and volumes."
const NoOtherNodeHelps Fixed = "No other node would help."
const ClaimsMayBeSwapping Fixed = "KubeBlocks may still be swapping the claims."
const AbortForOtherNode Fixed = "A request cannot be edited, so to use another node, abort it and make a new one."
const BringBackOrForce Fixed = "Bring the node back. Or, once you are sure that it is switched off, force the pod's deletion."
const ClaimMadeTwice Fixed = "Two of KubeBlocks's controllers both made that claim, and berth does not touch claims. Abort the request " +
	"and make another."
const SeeWhyOldPodStays Fixed = "The placement is fine, and berth never deletes a running pod. See why the InstanceSet does not take the " +
	"old pod offline."
const SeeWhyNoNewPod Fixed = "See whether the old pod is still terminating, and what the InstanceSet's Events say."
const AbortThisFirst Fixed = "KubeBlocks tries again for ever, so abort this request first."
const RequestRightName Fixed = "KubeBlocks tries again for ever, and later requests wait behind this one. A request cannot be edited, so " +
	"end it, and make another with the right name."

type HelperFailed struct{ Helper *store.Pod }

func (f HelperFailed) String() string {
	return fmt.Sprintf("The helper pod %s has failed, and KubeBlocks waits for it to succeed.", f.Helper.Name)
}

type ReplacementMisnamed struct {
	Old                *store.Pod
	Expected, Template string
}

func (f ReplacementMisnamed) String() string {
	return fmt.Sprintf("KubeBlocks waits for a new pod named %s, but %s belongs to the instance template %s, so its replacement gets "+
		"another name.", f.Expected, f.Old.Name, f.Template)
}

type OldPodUnseen struct{ Instance string }

func (f OldPodUnseen) String() string {
	return fmt.Sprintf("berth cannot prove a repair safe without pod %s.", f.Instance)
}

type TargetUnseen struct{ Item store.RebuildItem }

func (f TargetUnseen) String() string {
	return fmt.Sprintf("The rebuild of %s is to go to %s, and berth sees no nodes.", f.Item.Instance, f.Item.Target)
}

type TargetUnfit struct {
	Instance, Target string
	Objection        NodeObjection
}

func (f TargetUnfit) String() string {
	return fmt.Sprintf("The rebuilt %s cannot run on its target, because node %s %s.", f.Instance, f.Target, f.Objection)
}

type FitsElsewhere struct{ Nodes []string }

func (f FitsElsewhere) String() string {
	return "It would fit " + either(len(f.Nodes) > 0, model.List(f.Nodes), "no other node either") + "."
}

type OldPodOnDeadNode struct{ Old *store.Pod }

func (f OldPodOnDeadNode) String() string {
	return fmt.Sprintf("The old pod %s cannot finish terminating, because its node %s is not Ready, so KubeBlocks makes no new one.",
		f.Old.Name, f.Old.Node)
}

type RebuiltVolumeLost struct {
	Pod   *store.Pod
	Claim *store.Claim
}

func (f RebuiltVolumeLost) String() string {
	return fmt.Sprintf("Pod %s has a node, but its claim %s was made again without the rebuilt volume.", f.Pod.Name, f.Claim.Name)
}

type OldPodRemains struct{ Pod, Old *store.Pod }

func (f OldPodRemains) String() string {
	return fmt.Sprintf("Pod %s is ready on %s, and the rebuild waits for KubeBlocks to remove %s.", f.Pod.Name, f.Pod.Node, f.Old.Name)
}

type NoNewPod struct{ Instance string }

func (f NoNewPod) String() string {
	return fmt.Sprintf("KubeBlocks has given %s its new volumes, but has made no new pod.", f.Instance)
}

type RebuildStandsStill struct {
	Instance string
	For      model.Phrase
}

func (f RebuildStandsStill) String() string {
	return fmt.Sprintf("The rebuild of %s has waited a long time for %s.", f.Instance, model.Say(f.For))
}

type NoPodToRebuild struct {
	Request  *store.Request
	Instance string
}

func (f NoPodToRebuild) String() string {
	return fmt.Sprintf("OpsRequest %s is to rebuild %s, but there is no such pod.", f.Request.Name, f.Instance)
}

type PodsOfComponent struct{ Pods []*store.Pod }

func (f PodsOfComponent) String() string {
	return fmt.Sprintf("The component's pods are %s.", model.List(names(f.Pods)))
}
