package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const BeingDeleted Fixed = "being deleted"
const StoppedOrPaused Fixed = "stopped or paused"
const SoleReplicaStops Fixed = "It is the only replica, so its database is down until it runs again. Add a replica, to which berth can " +
	"hand over."
const NodeMayReturn Fixed = "The node is not Ready, and may come back. Bring it back, or delete the Node once you are sure that it is " +
	"gone for good."
const PodOutlivesNode Fixed = "Its node has been deleted, and Kubernetes has yet to remove the pod. That takes about a minute."
const ClusterUnseen Fixed = "berth does not see its Cluster."
const RequestsUnseen Fixed = "berth was not shown every OpsRequest, and one of them may be rebuilding another replica."
const CopyCanBeProven Fixed = "berth can find out whether other replicas hold its data, so leave out --without-copy."
const ReleaseTooOldToMove Fixed = "berth moves a running replica only on KubeBlocks 1.0 or later. Earlier releases scale and switch over " +
	"otherwise, and berth has not been shown to lose no row there."
const InstanceAPICannotPin Fixed = "Its workload has enableInstanceAPI, under which KubeBlocks cannot send a pod to a chosen node."
const OrdinalsSet Fixed = "Its spec sets the ordinals of its pods, so berth cannot tell which pod a scaling would add or remove."

type SuccessorsLeaving struct{ Role string }

func (f SuccessorsLeaving) String() string {
	return fmt.Sprintf("It is the %s, and every replica that could take over is on a leaving node too. Drain one of those nodes first, or "+
		"uncordon it.", f.Role)
}

type DataUntied struct{ Where model.Phrase }

func (f DataUntied) String() string {
	return fmt.Sprintf("Its data is in %s. berth knows no safe way to move that.", f.Where)
}

type ClusterHalted struct{ How model.Phrase }

func (f ClusterHalted) String() string {
	return fmt.Sprintf("Its Cluster is %s, so KubeBlocks would not replace it.", f.How)
}

type MoveMalformed struct{ Cluster *store.Cluster }

func (f MoveMalformed) String() string {
	return fmt.Sprintf("The annotation %s on Cluster %s is malformed or from a newer release of berth. Finish that move with the release "+
		"that began it.", store.AnnotationMove, f.Cluster.Name)
}

type OtherMoveFirst struct {
	Pod     *store.Pod
	Command model.Command
}

func (f OtherMoveFirst) String() string {
	return fmt.Sprintf("The move of pod %s must end first. If nothing is carrying that out, `%s` finishes it.", f.Pod.Name, f.Command)
}

type OtherRequestFirst struct{ Request *store.Request }

func (f OtherRequestFirst) String() string {
	return fmt.Sprintf("OpsRequest %s must end first. If that is itself waiting for this replica, end it; `berth explain` on it says how.",
		f.Request.Name)
}

type RivalLabel struct {
	Rival *store.Pod
	Role  string
}

func (f RivalLabel) String() string {
	return fmt.Sprintf("Both it and %s are labelled %s. One of them may have started empty, and this one may hold the only copy.",
		f.Rival.Name, f.Role)
}

type PeersDown struct{ Down []string }

func (f PeersDown) String() string {
	return fmt.Sprintf("Move nothing of this component while %s not available.", model.Are(f.Down))
}

type PrimaryNeedsCopy struct{ Role string }

func (f PrimaryNeedsCopy) String() string {
	return fmt.Sprintf("It is the %s, which --without-copy never moves.", f.Role)
}

type MovesWithoutCopy struct {
	Why     model.Phrase
	Command model.Command
}

func (f MovesWithoutCopy) String() string {
	return fmt.Sprintf("%s If you know that the data on its volumes may go, `%s --without-copy` moves it.", f.Why, f.Command)
}

type PinsUnreadable struct{ Workload *store.Workload }

func (f PinsUnreadable) String() string {
	return fmt.Sprintf("The annotation %s on InstanceSet %s is malformed.", store.AnnotationPins, f.Workload.Name)
}

type NoSwitchover struct{ Role string }

func (f NoSwitchover) String() string {
	return fmt.Sprintf("It is the %s, and its engine has no switchover that KubeBlocks could ask for. Hand that role to another replica "+
		"with the engine's own tools first.", f.Role)
}

type NoSuccessor struct{ Role string }

func (f NoSuccessor) String() string {
	return fmt.Sprintf("It is the %s, and no other replica can take that role.", f.Role)
}

type PredecessorDown struct {
	Workload *store.Workload
	Pod      *store.Pod
}

func (f PredecessorDown) String() string {
	return fmt.Sprintf("KubeBlocks makes the pods of %s in order, so it would make no new one while %s is not available.", f.Workload.Name,
		f.Pod.Name)
}
