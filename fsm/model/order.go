package model

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

// Order is a person's wish that one replica be moved. An engine takes one at a time for each Cluster.
type Order struct {
	Cluster store.Key `json:"cluster"`
	Pod     string    `json:"pod"`
	Way     store.Way `json:"way,omitempty"`
	// Claims are the replica's at the time of the plan. Once it has others, it has been moved.
	Claims map[string]types.UID `json:"claims,omitempty"`
	// To is the target of the plan. Unless it is Chosen by the person, another may stand in for it.
	To     string `json:"to,omitempty"`
	Chosen bool   `json:"chosen,omitempty"`
	// Avoid names the nodes that are being cleared.
	Avoid []string `json:"avoid,omitempty"`
	// WithoutCopy is the person's word that the replica's data may go.
	WithoutCopy bool `json:"withoutCopy,omitempty"`
	// Undoes says that the person was told of an undo, and has agreed to no move of this pod.
	Undoes bool `json:"undoes,omitempty"`
	// Stop, in a repeat of an order, says why the person no longer waits for it.
	Stop string `json:"stop,omitempty"`
}

// MoveOf returns the ID of the operation that moves the replicas of a Cluster. No pod has the name of its part.
func MoveOf(cluster store.Key) ID { return ID{Key: cluster, Part: "move"} }

// Course is what a mover remembers beside the record on the Cluster. Nothing that keeps a step safe rests on it.
type Course struct {
	Order *Order `json:"order,omitempty"`
	// Seen is the record of the order's move as it was last seen.
	Seen *store.Move `json:"seen,omitempty"`
	// MayHaveBegun is set once the record has been written, or may have been, though no informer need show it yet.
	MayHaveBegun bool `json:"mayHaveBegun,omitempty"`
	// Requested names the last request that the move was seen to have.
	Requested string `json:"requested,omitempty"`
	// Made names the last request that the API server has confirmed making for it.
	Made string `json:"made,omitempty"`
	// Waits says what the move waits for. Mark changes with each step, and Headway is what has been copied since.
	// MarkedAt is when either last showed progress.
	Waits    string    `json:"waits,omitempty"`
	Mark     string    `json:"mark,omitempty"`
	Headway  []Headway `json:"headway,omitempty"`
	MarkedAt time.Time `json:"markedAt,omitzero"`
	// Released is since when berth's budget has been seen to leave the replacement out, and ReleaseLasted whether that was enough.
	Released      time.Time `json:"released,omitzero"`
	ReleaseLasted bool      `json:"releaseLasted,omitempty"`
	// Stalled says why the daemon's move cannot go on. It stands while the engine is asked again.
	Stalled string `json:"stalled,omitempty"`
	// Proven is whether the engine has shown that the order is carried out. Failure says why it will not be.
	Proven  bool       `json:"proven,omitempty"`
	Failure *Diagnosis `json:"failure,omitempty"`
}

// Headway is how far a replica that is no copy has come.
type Headway struct {
	Pod types.UID `json:"pod"`
	// Copied is the last count of its first copy, and Restarts is how often that has begun again.
	Copied   uint64 `json:"copied,omitempty"`
	Restarts int    `json:"restarts,omitempty"`
	// LeastLag is the closest that it has been to the primary's position.
	LeastLag uint64 `json:"leastLag,omitempty"`
}

// The reasons of moves.
const (
	// EngineUnknown: berth does not know how to ask this database engine, or how to move its replicas.
	EngineUnknown Reason = "EngineUnknown"
	// NotProven: the engine was asked, and its answers do not show enough copies.
	NotProven Reason = "NotProven"
	// NoRoomForSpare: the move would leave a single copy for a while.
	NoRoomForSpare Reason = "NoRoomForSpare"
	// VolumeWouldDiffer: the new volume would not be like the old, or not on the target.
	VolumeWouldDiffer Reason = "VolumeWouldDiffer"
	MoveInterrupted   Reason = "MoveInterrupted"
	MoveStalled       Reason = "MoveStalled"
	MoveUndone        Reason = "MoveUndone"
	MoveUnreadable    Reason = "MoveUnreadable"

	MoveBegun        Reason = "MoveBegun"
	MoveTakenUp      Reason = "MoveTakenUp"
	SpareAdded       Reason = "SpareAdded"
	SpareRemoved     Reason = "SpareRemoved"
	ReplicaOffline   Reason = "ReplicaOffline"
	ReplicaOnline    Reason = "ReplicaOnline"
	MoveEnded        Reason = "MoveEnded"
	PromotionBarred  Reason = "PromotionBarred"
	PromotionAllowed Reason = "PromotionAllowed"
	RoleHandedOver   Reason = "RoleHandedOver"
	MembersCorrected Reason = "MembersCorrected"
	ReclaimPolicySet Reason = "ReclaimPolicySet"
	VolumeReserved   Reason = "VolumeReserved"
	RequestEnded     Reason = "RequestEnded"
	BackupCreated    Reason = "BackupCreated"
)
