package wording

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const ClassMakesNoVolumes Fixed = "The claim names no StorageClass that makes volumes, so it needs an existing one."
const CheckProvisioner Fixed = "berth sees no error from it, so check that it is running."
const HolderWillEnd Fixed = "That pod should end by itself, and this one then starts. See that it is getting on."
const StopDiskHolder Fixed = "Stop that pod to free the disk. berth does not, because if it is a continuous backup, stopping it " +
	"interrupts log archiving."
const DiskMayBeIntact Fixed = "The disk may well be intact, so keep the claim and the volume. Check that the kubelet and the storage " +
	"driver, which set such labels, are running on that node."
const VolumeOutlastsNodes Fixed = "A volume outlasts the nodes of its zone, so keep the claim and the volume."
const BringUpLabelledNode Fixed = "Bring up a node with that label, and the pod will run there."
const NeedsOtherLabelledNode Fixed = "It needs a node with that label that also meets its other constraints; a copy of a present node " +
	"would not."
const FindLostClaim Fixed = "No other node would help. Find out what happened to the claim before you make another, because a new claim " +
	"is empty."
const CreateClass Fixed = "No other node would help. Create that StorageClass, since a claim's class cannot be changed."
const NoVolumeToMatch Fixed = "The claim needs an existing volume, and berth sees no Available one that it can match to it. See that an " +
	"unused one exists on a node where the pod may run."

type VolumeNotMade struct {
	Pod   *store.Pod
	Claim *store.Claim
}

func (f VolumeNotMade) String() string {
	return fmt.Sprintf("Pod %s cannot start, because no volume has been made for its claim %s.", f.Pod.Name, f.Claim.Name)
}

type AwaitsLocalSnapshot struct {
	Pod   *store.Pod
	Claim *store.Claim
}

func (f AwaitsLocalSnapshot) String() string {
	return fmt.Sprintf("Pod %s waits for the claim %s, which is to be made from the snapshot %s in the node-local StorageClass %s.",
		f.Pod.Name, f.Claim.Name, f.Claim.Source.Name, f.Claim.Class)
}

type ProvisionerShouldMake struct{ Class *store.StorageClass }

func (f ProvisionerShouldMake) String() string {
	return fmt.Sprintf("The provisioner %s of the StorageClass %s should make it.", f.Class.Provisioner, f.Class.Name)
}

type MayBeCopying struct{ Claim *store.Claim }

func (f MayBeCopying) String() string {
	return fmt.Sprintf("It may also still be copying %s %s.", f.Claim.Source.Kind, f.Claim.Source.Name)
}

type VolumeNotMounted struct{ Pod *store.Pod }

func (f VolumeNotMounted) String() string {
	return fmt.Sprintf("Pod %s is on %s and cannot start, because one of its volumes cannot be mounted.", f.Pod.Name, f.Pod.Node)
}

type DiskHeld struct {
	Pod, Holder *store.Pod
	Claim       string
}

func (f DiskHeld) String() string {
	return fmt.Sprintf("Pod %s is on %s and cannot attach the claim %s, which pod %s holds on %s.", f.Pod.Name, f.Pod.Node, f.Claim,
		f.Holder.Name, f.Holder.Node)
}

type HolderIsReplica struct{ Holder *store.Pod }

func (f HolderIsReplica) String() string {
	return fmt.Sprintf("That pod is a database replica, so leave it running. This pod can start only on %s.", f.Holder.Node)
}

type BoundTooEarly struct {
	Class *store.StorageClass
	Nodes []string
}

func (f BoundTooEarly) String() string {
	return fmt.Sprintf("The StorageClass %s has volumeBindingMode Immediate, so its volumes are placed without regard to the pods' rules, "+
		"and those of several replicas can share %s. Use a class with WaitForFirstConsumer. That helps only volumes that are made afterwards.",
		f.Class.Name, model.List(f.Nodes))
}

type ClassesInstalled []*store.StorageClass

func (f ClassesInstalled) String() string {
	return when(len(f) > 0, "The cluster has "+model.List(names(f))+".")
}

type TiedToNode struct {
	Claim *store.Claim
	Node  *store.Node
}

func (f TiedToNode) String() string {
	return fmt.Sprintf("The volume %s of the claim %s is on node %s, so the pod can run nowhere else.", f.Claim.Volume, f.Claim.Name,
		f.Node.Name)
}

type TiedToLabels struct {
	Claim  *store.Claim
	Labels labels.Set
	Nodes  []string
}

func (f TiedToLabels) String() string {
	return fmt.Sprintf("The volume %s of the claim %s can be used only where %s, which means on %s.", f.Claim.Volume, f.Claim.Name, f.Labels,
		model.List(f.Nodes))
}

type VolumeOutOfReach struct {
	Pod    *store.Pod
	Volume *store.Volume
	Labels labels.Set
	// Namesake is the node that the labels name, if it exists.
	Namesake *store.Node
}

func (f VolumeOutOfReach) String() string {
	text := fmt.Sprintf("Pod %s cannot be scheduled, because its volume %s needs a node with %s", f.Pod.Name, f.Volume.Name, f.Labels)
	if f.Namesake == nil {
		return text + " and there is none at present."
	}
	return text + ". Node " + f.Namesake.Name + " exists, but is not labelled so."
}
