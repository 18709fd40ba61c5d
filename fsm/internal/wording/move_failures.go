package wording

import (
	"fmt"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const DrainCalledOff Fixed = model.NodeStays
const FinishWithItsRelease Fixed = "berth moves no replica of it meanwhile. Finish that move with the release that began it."
const TooManySetbacks Fixed = "The move has had to begin a step again too often. Something else keeps changing the Cluster or its nodes."

// MoveSetback is why a move cannot begin or go on. Its gaps are numbered 1 for Pod, 2 for Node, 3 for Name, 4 for Why.
type MoveSetback string

const (
	MoveBackupFailed MoveSetback = "The Backup %[3]s, from which pod %[1]s was to be rebuilt, has failed or is being deleted. `berth " +
		"explain backup/%[3]s` says why."
	LogsTooShort MoveSetback = "The primary does not show that it has every write since the Backup %[3]s began. Have it keep its " +
		"logs for longer."
	BecamePrimary       MoveSetback = "Pod %[1]s has become the primary."
	MoveRequestDeleted  MoveSetback = "OpsRequest %[3]s has been deleted."
	LostPodReturned     MoveSetback = "Pod %[1]s has come back, so its volumes are not given up."
	RecoverySwitchedOff MoveSetback = "Recovery has been switched off for Cluster %[3]s."
	LostNodeReturned    MoveSetback = "Node %[2]s has returned, so the volumes of pod %[1]s are not given up."
	ChosenNodeUnfit     MoveSetback = "Node %[2]s can no longer take pod %[1]s."
	BecamePrimaryOrLast MoveSetback = "Pod %[1]s has become the primary, or the last replica that runs."
	MayBeOnlyCopy       MoveSetback = "Pod %[1]s may have become the only copy after OpsRequest %[3]s was made."
	SyncCouldTakeSpare  MoveSetback = "The spare would be the only copy for a while, and %[3]s could remove it with its next sync. Install " +
		"berth's webhook, which keeps it, or suspend that sync and take its marks off the Cluster."
	MovedClusterDeleted MoveSetback = "Cluster %[3]s has been deleted."
	NoPodToMove         MoveSetback = "There is no pod %[1]s."
	StoppedUnwritten    MoveSetback = "%[4]s Nothing was written."
	MoveUnproven        MoveSetback = "The engine does not show that it is safe to move %[1]s: %[4]s."
	EndedNotRunning     MoveSetback = "The move has ended, but pod %[1]s is not running."
	StillPrimary        MoveSetback = "Pod %[1]s is still the primary."
	EndedInPlace        MoveSetback = "The move has ended, and pod %[1]s is still on node %[2]s."
	EndedNoCopy         MoveSetback = "The move has ended, but pod %[1]s is no copy: %[4]s."
	EndedElsewhere      MoveSetback = "Pod %[1]s has been moved and holds the data, but it is on node %[2]s, and not on %[3]s."
	EndedUnavailable    MoveSetback = "The move has ended, but pod %[1]s is not available."
	StoppedUnfinished   MoveSetback = "%[4]s The move of pod %[1]s is not finished: run this command again."
)

type MoveFails struct {
	How             MoveSetback
	Pod, Node, Name string
	Why             model.Phrase
}

func (f MoveFails) String() string {
	return fmt.Sprintf(string(f.How), f.Pod, f.Node, f.Name, model.Say(f.Why))
}

type MoveRequestEnded struct {
	Request *store.Request
	Word    model.Phrase
}

func (f MoveRequestEnded) String() string {
	return fmt.Sprintf("OpsRequest %s has ended as %s. %s", f.Request.Name, f.Request.Phase, model.Say(f.Word))
}

type SpareAbandoned struct {
	Spare   string
	Volumes []string
}

func (f SpareAbandoned) String() string {
	return fmt.Sprintf("Something else, such as a sync from Git, removed the spare replica %s while it may have been the primary.", f.Spare) +
		when(len(f.Volumes) > 0, fmt.Sprintf(" The newest rows may be only on its volume %s, which berth leaves as Retain. Stop writing to the "+
			"database, and copy what it lacks from that volume.", model.List(f.Volumes)))
}

type ScaledDuringMove struct{ Replicas int32 }

func (f ScaledDuringMove) String() string {
	return fmt.Sprintf("Somebody has scaled the component to %s during the move.", model.Count(int(f.Replicas), "replica"))
}

type MoveRecordUnreadable struct{ Cluster *store.Cluster }

func (f MoveRecordUnreadable) String() string {
	return fmt.Sprintf("The annotation %s on Cluster %s is malformed or from a newer release of berth.", store.AnnotationMove, f.Cluster.Name)
}

type MoveMadeNoProgress struct {
	Patience time.Duration
	For      model.Phrase
}

func (f MoveMadeNoProgress) String() string {
	return fmt.Sprintf("The move has waited %s with no progress for %s.", model.Span(f.Patience), model.Say(f.For))
}

// leftBehind says what a move has changed and not yet changed back, with a space after each sentence.
func leftBehind(m *store.Move) string {
	return when(m.SpareAdded, "The Cluster has the spare replica "+m.Spare+". ") +
		when(m.SpareTaken, "The newest rows may be only on the volume "+model.List(m.SpareVolumes)+": do not delete it. ") +
		when(m.TakenOffline, "Pod "+m.Pod+" is offline. ") +
		when(len(m.Bars) > 0, "A replica may be barred from promotion. ")
}

type MoveLeftOff struct{ Move *store.Move }

func (f MoveLeftOff) String() string {
	return fmt.Sprintf("The move of pod %s off node %s was interrupted, and nothing is carrying it out.", f.Move.Pod, f.Move.From)
}

func (f MoveLeftOff) Advice() model.Phrase {
	return Fixed(leftBehind(f.Move) + "The command below finishes or undoes it.")
}

type MoveStuck struct {
	Move *store.Move
	Why  model.Phrase
}

func (f MoveStuck) String() string {
	return fmt.Sprintf("The move of pod %s cannot go on. %s", f.Move.Pod, model.Say(f.Why))
}

func (f MoveStuck) Advice() model.Phrase {
	return Fixed(leftBehind(f.Move) + "berth goes on as soon as it can.")
}

type OrderUnfinished struct {
	Move    *store.Move
	Why     model.Phrase
	Command model.Command
}

func (f OrderUnfinished) String() string {
	why := when(f.Move.GivenUp != "", f.Move.GivenUp+" berth could not undo all of it. ") + model.Say(f.Why)
	return fmt.Sprintf("%s %sThe move is not finished, and `%s` takes it up again.", why, leftBehind(f.Move), f.Command)
}
