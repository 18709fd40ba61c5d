package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const Cordoned Fixed = "is cordoned"
const KarpenterReplaces Fixed = "is to be replaced by Karpenter"
const DiskGoesIfReplaced Fixed = "If the node is being replaced instead, its disk will go with it."
const MoveCommandCannot Fixed = "`berth move` cannot move this replica as things stand."
const BringNodeAndDiskBack Fixed = "If the machine still has its disk, bring the node back under the same hostname, and the pod will " +
	"return to it."
const RebuildWouldEmpty Fixed = "Do not ask KubeBlocks for a rebuild without a Backup: it would succeed, and leave this replica running " +
	"on an empty volume."
const MoveIfGone Fixed = "If it is gone for good, move this replica."
const CollectedThenExplained Fixed = "Kubernetes removes the pod within about a minute, and `berth explain` then prints the next step."
const DeleteNodeIfLost Fixed = "If the machine is lost for good, delete its Node object, and `berth explain` then prints the next step."

type DrainerTaint struct{ Key string }

func (f DrainerTaint) String() string { return "has the taint " + f.Key }

type DiskAboutToGo struct {
	Node *store.Node
	Sign model.Phrase
}

func (f DiskAboutToGo) String() string {
	return fmt.Sprintf("Node %s %s, so it is about to go, and its disk with it.", f.Node.Name, f.Sign)
}

type MoveCommandRefills struct{ Command model.Command }

func (f MoveCommandRefills) String() string {
	return fmt.Sprintf("`%s` then asks the engine whether other replicas hold the data, and fills this one anew on another node.", f.Command)
}

type VolumeOnDeletedNode struct {
	Pod    *store.Pod
	Volume *store.Volume
	Node   string
}

func (f VolumeOnDeletedNode) String() string {
	return fmt.Sprintf("Pod %s cannot be scheduled, because its volume %s is on node %s, which no longer exists.", f.Pod.Name, f.Volume.Name,
		f.Node)
}

type OnNodeNotReady struct{ Pod *store.Pod }

func (f OnNodeNotReady) String() string {
	if f.Pod.Deleting {
		return fmt.Sprintf("Pod %s is Terminating on node %s, which is not Ready, so no replacement is made.", f.Pod.Name, f.Pod.Node)
	}
	return fmt.Sprintf("Pod %s is on node %s, which is not Ready.", f.Pod.Name, f.Pod.Node)
}

type OnDeletedNode struct{ Pod *store.Pod }

func (f OnDeletedNode) String() string {
	return fmt.Sprintf("Pod %s was on node %s, which has been deleted.", f.Pod.Name, f.Pod.Node)
}

type DiskOfDeletedNode struct{ Volume *store.Volume }

func (f DiskOfDeletedNode) String() string {
	return fmt.Sprintf("Its volume %s is on that node's own disk, so keep the claim. If the machine still has its disk, bring the node back "+
		"under the same hostname.", f.Volume.Name)
}

type CollectedAndEmpty struct{ Why model.Phrase }

func (f CollectedAndEmpty) String() string {
	return fmt.Sprintf("Kubernetes removes the pod within about a minute, and %s", f.Why)
}

type CollectedWithNoRoom struct{ Obstacles Obstacles }

func (f CollectedWithNoRoom) String() string {
	return fmt.Sprintf("Kubernetes removes the pod within about a minute, but no other node could take its successor: %s.", f.Obstacles)
}

type CollectedAndFits struct{ Nodes []string }

func (f CollectedAndFits) String() string {
	return fmt.Sprintf("Kubernetes removes the pod within about a minute. Its volumes are kept, and a new pod would fit %s.",
		model.List(f.Nodes))
}

type BringBack struct{ Node *store.Node }

func (f BringBack) String() string { return fmt.Sprintf("Bring node %s back.", f.Node.Name) }

type DiskOfNodeAway struct{ Volume *store.Volume }

func (f DiskOfNodeAway) String() string {
	return fmt.Sprintf("Its volume %s is on that node's own disk, so the pod can run nowhere else. Keep the claim.", f.Volume.Name)
}

type DoNotForce struct{ Why model.Phrase }

func (f DoNotForce) String() string {
	return fmt.Sprintf("Do not force the pod's deletion: %s", f.Why)
}

type ForcingIsNoHelp struct{ Obstacles Obstacles }

func (f ForcingIsNoHelp) String() string {
	return fmt.Sprintf("Forcing the pod away would not help, because no other node could take it: %s.", f.Obstacles)
}

type ForceOnceOff struct{ Nodes []string }

func (f ForceOnceOff) String() string {
	return fmt.Sprintf("Or make sure that the machine is switched off, and only then force the pod's deletion: its volumes are kept, and a "+
		"new pod would fit %s. While the machine may still be running, that could leave two writers.", model.List(f.Nodes))
}
