package wording

import (
	"fmt"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const InHostPath Fixed = "a hostPath volume that is tied to no node"
const InPodItself Fixed = "the pod itself, with no claim"
const OnlyReplica Fixed = "it is the only replica"
const EngineHasNoPrimary Fixed = "this engine has no primary, so berth cannot tell whether the other replicas hold the same data"
const NoOtherPrimary Fixed = "no other replica is the primary"
const CannotMove Fixed = "berth cannot move it as things stand."
const OnlyReplicaDown Fixed = "It is the only replica, so this component is down, and its volume holds the only copy of the data."
const AllReplicasDown Fixed = "No other replica is available, so this component is down."

type ClaimGoesWithNode struct{ Claim *store.Claim }

func (f ClaimGoesWithNode) String() string {
	return fmt.Sprintf("TopoLVM deletes the claim %s with the Node, unless it runs with --skip-node-finalize, and KubeBlocks then starts "+
		"the pod on an empty volume. So first see that each database on that node has its primary and its data elsewhere.", f.Claim.Name)
}

type PeersRebuilt struct {
	Request *store.Request
	Pods    []*store.Pod
}

func (f PeersRebuilt) String() string {
	return fmt.Sprintf("OpsRequest %s also rebuilds %s", f.Request.Name, model.ListPods(f.Pods[0].Namespace, f.Pods))
}

type NotAvailable struct{ Down []string }

func (f NotAvailable) String() string { return fmt.Sprintf("%s not available", model.Are(f.Down)) }

// OnlyCopy has a clause that says Why no other replica counts.
type OnlyCopy struct {
	Pod    *store.Pod
	Why    model.Phrase
	Backup NewestBackup
}

func (f OnlyCopy) String() string {
	return fmt.Sprintf("The volume of %s may hold the only copy of the data: %s. %s", f.Pod.Name, f.Why, f.Backup)
}

// NewestBackup has no Backup if none is Completed.
type NewestBackup struct {
	Backup *store.Backup
	Age    time.Duration
}

func (f NewestBackup) String() string {
	if f.Backup == nil {
		return "berth sees no Completed Backup of it."
	}
	return fmt.Sprintf("The newest Completed Backup is %s, which is %s old.", f.Backup.Name, model.Span(f.Age))
}

type MayStartEmpty struct{ Where, OnlyCopy model.Phrase }

func (f MayStartEmpty) String() string {
	return fmt.Sprintf("it keeps its data in %s, so a new pod may start empty. %s", f.Where, f.OnlyCopy)
}

type TakenOver struct {
	Role string
	By   *store.Pod
}

func (f TakenOver) String() string {
	return fmt.Sprintf("It was the %s, and %s has taken over.", f.Role, f.By.Name)
}

type PrimaryAvailable struct {
	Pod  *store.Pod
	Role string
}

func (f PrimaryAvailable) String() string {
	return fmt.Sprintf("%s is available, and is the %s.", f.Pod.Name, f.Role)
}

type NotTakenOver struct{ Role string }

func (f NotTakenOver) String() string {
	return fmt.Sprintf("It was the %s when last heard of, and no other replica has taken that role.", f.Role)
}

type PeersAvailable struct{ Pods []*store.Pod }

func (f PeersAvailable) String() string {
	return fmt.Sprintf("Of the other replicas, %s available.", model.Are(names(f.Pods)))
}
