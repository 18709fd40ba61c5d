package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const HelperBarred Fixed = "The rebuild needs a helper pod on the target while the old pod is still there, and its rules do not allow that."
const NoFreeNode Fixed = "No node without another of its replicas is proven to take it."
const NoNodeTakesIt Fixed = "No node could take it"
const NoOwnClaim Fixed = "It has no claim of its own, so KubeBlocks would not make it a new volume."

type SpreadNarrows struct {
	From, To string
	Replicas int
}

func (f SpreadNarrows) String() string {
	return fmt.Sprintf("That leaves the component less well spread, with %d replicas in the zone %s. To keep the spread, add a node in the "+
		"zone %s, and move the replica there.", f.Replicas, f.To, f.From)
}

type TargetHasPeer struct {
	Target string
	Peer   *store.Pod
}

func (f TargetHasPeer) String() string {
	return fmt.Sprintf("Node %s has %s, and berth does not put two replicas of a component on one node.", f.Target, f.Peer.Name)
}

type NoNodeGivesVolumes struct {
	Node *store.Node
	Why  model.Phrase
}

func (f NoNodeGivesVolumes) String() string {
	return fmt.Sprintf("No node with room for it could give it its volumes. Node %s %s.", f.Node.Name, f.Why)
}

type TargetUnproven struct{ Target string }

func (f TargetUnproven) String() string {
	return fmt.Sprintf("Node %s is leaving, or is not proven to take it.", f.Target)
}

type ClassWouldDiffer struct {
	Claim *store.Claim
	Class string
}

func (f ClassWouldDiffer) String() string {
	return fmt.Sprintf("Its claim %s has the StorageClass %q, and a new one would have %q. Name the class in the Cluster's "+
		"volumeClaimTemplates.", f.Claim.Name, f.Claim.Class, f.Class)
}

type ClaimWouldShrink struct{ Claim *store.Claim }

func (f ClaimWouldShrink) String() string {
	return fmt.Sprintf("Its claim %s is larger than the component's volumeClaimTemplate, so a new one would be smaller. Raise the size in "+
		"the Cluster first.", f.Claim.Name)
}

type ClaimWouldGrow struct{ Claim *store.Claim }

func (f ClaimWouldGrow) String() string {
	return fmt.Sprintf("Its claim %s is smaller than the component's volumeClaimTemplate, so a new one would be larger. Let its expansion "+
		"end first, or set the size in the Cluster back.", f.Claim.Name)
}

type ClassBindsAtOnce struct{ Class string }

func (f ClassBindsAtOnce) String() string {
	return fmt.Sprintf("With the StorageClass %q a claim is bound at once, so the new volume could be on any node. It needs a class with "+
		"volumeBindingMode WaitForFirstConsumer.", f.Class)
}

type VolumeReserved struct {
	Volume *store.Volume
	Claim  *store.Claim
}

func (f VolumeReserved) String() string {
	return fmt.Sprintf("The volume %s is reserved for the name %s, so the new claim would get it wherever the pod goes. Remove that "+
		"volume's claimRef.", f.Volume.Name, f.Claim.Name)
}

type LacksDriver struct{ Class *store.StorageClass }

func (f LacksDriver) String() string {
	return fmt.Sprintf("does not run the storage driver %s", f.Class.Provisioner)
}

type VolumeTooSmall struct {
	Volume *store.Volume
	Claim  *store.Claim
}

func (f VolumeTooSmall) String() string {
	return fmt.Sprintf("would give it the volume %s, which is smaller than that of %s", f.Volume.Name, f.Claim.Name)
}
