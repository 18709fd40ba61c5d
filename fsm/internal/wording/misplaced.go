package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const PinToTarget Fixed = "pin it to the target"
const PeersAreToLeave Fixed = "Each pod in its way is being rebuilt too, and is to leave for its own target. `berth explain` says what " +
	"that rebuild waits for."
const RepinAndDelete Fixed = "pin it to the target again and delete the pod, which has not started"
const PinClearedEarly Fixed = "KubeBlocks clears a pin as soon as any pod of that name is on the target, even the old one."
const TargetNeverChecked Fixed = "KubeBlocks never checks where a rebuilt pod went."
const PinThenDelete Fixed = "Moving it restarts this replica, so berth does that only under --move-started. To move it yourself, pin it " +
	"and then delete it."
const DownWhileMoved Fixed = "It is the only replica, so the database is down meanwhile."
const SoleReplicaNeverMoved Fixed = "berth never moves the only replica, since the database would be down meanwhile."
const MovingRestarts Fixed = "Moving it restarts this replica."
const RepinAndEvict Fixed = "pin it to the target and evict it, as its disruption budget allows"
const MoveAwaitsLoad Fixed = "Data may still be loading, so berth waits until KubeBlocks has finished with it."
const LeaveWhileLoading Fixed = "Data may still be loading, so leave it until KubeBlocks has finished with it. `berth explain` then says " +
	"how to move it; berth does that itself only under --move-started."
const DeleteRequestToAccept Fixed = "To accept it where it is, delete the request."
const NotRestarted Fixed = "berth does not restart it."

type NotPinnedToUnfit struct{ Objection NodeObjection }

func (f NotPinnedToUnfit) String() string {
	return fmt.Sprintf("berth does not pin it, because the target %s.", f.Objection)
}

type PeersInTheWay struct {
	Pod  *store.Pod
	Node *store.Node
	Pods []*store.Pod
}

func (f PeersInTheWay) String() string {
	return fmt.Sprintf("Pod %s is pinned to its target, %s, and waits there for %s to make way.", f.Pod.Name, f.Node.Name,
		model.List(names(f.Pods)))
}

type PinnedToNodeName struct {
	Pod  *store.Pod
	Node *store.Node
}

func (f PinnedToNodeName) String() string {
	return fmt.Sprintf("Pod %s is pinned to the hostname %s, which is the target's name, but that node's hostname label is %s.", f.Pod.Name,
		f.Node.Name, f.Node.Hostname())
}

type TargetNameOfRequest struct{ Request *store.Request }

func (f TargetNameOfRequest) String() string {
	return fmt.Sprintf("KubeBlocks copies the targetNodeName of OpsRequest %s into a hostname selector as it is.", f.Request.Name)
}

type PinLost struct {
	Pod  *store.Pod
	Node *store.Node
}

func (f PinLost) String() string {
	return fmt.Sprintf("Pod %s was made without the pin that should tie it to its target, %s.", f.Pod.Name, f.Node.Name)
}

type StartedOffTarget struct {
	Pod    *store.Pod
	Target string
}

func (f StartedOffTarget) String() string {
	return fmt.Sprintf("Pod %s was to be rebuilt on %s, but has started on %s.", f.Pod.Name, f.Target, f.Pod.Node)
}

type NotRestartedYet struct{ Why model.Phrase }

func (f NotRestartedYet) String() string {
	return fmt.Sprintf("berth does not restart it yet, because %s. It keeps asking the database engine.", f.Why)
}

type NotMovableToUnfit struct{ Objection NodeObjection }

func (f NotMovableToUnfit) String() string {
	return fmt.Sprintf("It cannot be moved, because the target %s.", f.Objection)
}
