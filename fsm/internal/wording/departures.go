package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const DrainDoesTheSame Fixed = "A drain does the same for a while, unless a PodDisruptionBudget holds it."
const StoppedCopiesUnknown Fixed = "Its cluster is stopped, so berth cannot tell whether the other volumes are up to date."
const StoppedWithoutCopy Fixed = "Its cluster is stopped, and has no volume of this component elsewhere."
const PeersMayDiffer Fixed = "This engine has no primary, so berth cannot tell whether the other replicas hold the same data."
const BackupsUnlisted Fixed = "berth may not list Backups, so it has not checked whether any would be lost too."
const StartClusterFirst Fixed = "It has no pod. Start its cluster first."
const MoveTakenUp Fixed = "An earlier run has begun this move, and it is taken up where it stands."
const MoveBeingUndone Fixed = "An earlier run has given this move up, and what it changed is undone."

type LossInNamespace struct {
	Namespace   string
	Loss, Takes model.Phrase
}

func (f LossInNamespace) String() string {
	return fmt.Sprintf("In the namespace %s, the loss of %s would take %s.", f.Namespace, f.Loss, f.Takes)
}

// DepartingNode needs no name if it is the Only one.
type DepartingNode struct {
	Name string
	Only bool
}

func (f DepartingNode) String() string { return either(f.Only, "this node", "node "+f.Name) }

type NodeNoLongerExists struct{ Node string }

func (f NodeNoLongerExists) String() string { return fmt.Sprintf("Node %s no longer exists.", f.Node) }

type VolumeOnDepartingNode struct {
	Namespace, Pod string
	Place          DepartingNode
}

func (f VolumeOnDepartingNode) String() string {
	return fmt.Sprintf("The volume of %s/%s is on %s, so it can run nowhere else.", f.Namespace, f.Pod, f.Place)
}

type NodeMayHoldOnlyCopy struct{ Backup NewestBackup }

func (f NodeMayHoldOnlyCopy) String() string {
	return fmt.Sprintf("No replica elsewhere is available, so the node that it is on may hold the only copy of the data. %s", f.Backup)
}

type DataStaysBehind struct {
	Namespace, Pod string
	Where          model.Phrase
}

func (f DataStaysBehind) String() string {
	return fmt.Sprintf("Pod %s/%s keeps its data in %s, so on another node it may start empty.", f.Namespace, f.Pod, f.Where)
}

type BackupsOnDisk struct {
	Namespace, Claim string
	Place            DepartingNode
}

func (f BackupsOnDisk) String() string {
	return fmt.Sprintf("The Backups in the claim %s/%s are on %s's disk. They cannot be restored while it is cordoned, and are lost with it.",
		f.Namespace, f.Claim, f.Place)
}

// NoOtherNode has no Obstacles if the departing nodes are Alone.
type NoOtherNode struct {
	Pod             *store.Pod
	Alone, ByChance bool
	Obstacles       Obstacles
}

func (f NoOtherNode) String() string {
	obstacles := "there is no other node"
	if !f.Alone {
		obstacles = f.Obstacles.String()
	}
	fate := either(f.ByChance, "could be left with no node once the others have moved", "would have no other node")
	return fmt.Sprintf("Pod %s/%s %s: %s.", f.Pod.Namespace, f.Pod.Name, fate, obstacles)
}

type PlannedAfterMove struct{ Pod string }

func (f PlannedAfterMove) String() string {
	return fmt.Sprintf("It is planned once the move of %s has ended.", f.Pod)
}

type VolumeLeftReleased struct {
	Volume           *store.Volume
	Namespace, Claim string
}

func (f VolumeLeftReleased) String() string {
	return fmt.Sprintf("The volume %s, which was that of the claim %s/%s, is Released. Unless its reclaim policy deletes it, it stays until "+
		"you do.", f.Volume.Name, f.Namespace, f.Claim)
}
