package store

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// The annotations that bear on moves.
const (
	// AnnotationMove holds the Move of a Cluster.
	AnnotationMove = "berth/move"
	// AnnotationAllowSingleCopy, with the value "true" on a Cluster, lets one of two replicas move without a spare.
	AnnotationAllowSingleCopy = "berth/allow-single-copy"
	// AnnotationReadyHoldsData, with the value "true" on a ComponentDefinition, is its owner's word that a Ready replica
	// with a role holds all the data, and that an empty one fills itself.
	AnnotationReadyHoldsData = "berth/ready-holds-data"
	// AnnotationRetained marks a volume that a move has set to Retain. The write policy lets berth set no other to Delete.
	AnnotationRetained = "berth/retained"
)

const moveVersion = 1

// Moving is what a Cluster's metadata says about moves.
type Moving struct {
	// Move is the one that has begun and not ended, if any.
	Move *Move `json:"move,omitempty"`
	// MoveUnreadable is whether AnnotationMove is malformed or from a newer release. Such a one is never overwritten.
	MoveUnreadable  bool `json:"moveUnreadable,omitempty"`
	AllowSingleCopy bool `json:"allowSingleCopy,omitempty"`
	// SyncedBy names the tool, such as Argo CD, whose marks say that it applies the Cluster from Git.
	SyncedBy string `json:"syncedBy,omitempty"`
}

// Service is what a ComponentDefinition says of its database engine.
type Service struct {
	// ServiceKind is spec.serviceKind, in lower case.
	ServiceKind    string `json:"serviceKind,omitempty"`
	ReadyHoldsData bool   `json:"readyHoldsData,omitempty"`
	// MainContainer names the first container.
	MainContainer string `json:"mainContainer,omitempty"`
}

// Way is how a replica leaves its node.
type Way string

// The ways.
const (
	// Replace takes the replica offline, which deletes its volumes, and brings it online on the target.
	Replace Way = "Replace"
	// RebuildInPlace has a request of KubeBlocks swap its volumes for new ones on the target.
	RebuildInPlace Way = "RebuildInPlace"
	// HandOver only passes its role on. Its volumes can follow it, so a drain does the rest.
	HandOver Way = "HandOver"
)

// Move is the record of a move on its Cluster. It is written before each change that it names, or in the same patch,
// so that any later run can finish or undo the move. It is also the lease that admits one mover at a time.
type Move struct {
	// Holder identifies the process that carries it out. The lease is free without one, or some time after Renewed.
	Holder  string  `json:"holder,omitempty"`
	Renewed Seconds `json:"renewed,omitempty"`
	For     Purpose `json:"for"`
	Began   Seconds `json:"began"`
	// Kept is set by berth's webhook, which thereby shows that it will keep the move's changes through a sync from Git.
	Kept bool `json:"kept,omitempty"`

	// Cluster tells the record from a copy of it, such as a Cluster gets that is restored from a Backup taken in mid-move.
	Cluster types.UID `json:"cluster,omitempty"`
	// Component names the Component, and Part its entry in the Cluster's spec.
	Component string `json:"component"`
	Part      string `json:"part"`
	Pod       string `json:"pod"`
	From      string `json:"from"`
	To        string `json:"to,omitempty"`
	// Chosen is whether a person named the target, so that no other will do.
	Chosen bool `json:"chosen,omitempty"`
	Way    Way  `json:"way"`
	// Lost is whether the replica's node had been deleted, so that it was no copy to begin with.
	Lost bool `json:"lost,omitempty"`
	// Claims maps the names of the claims that are to be given up to their UIDs.
	Claims map[string]types.UID `json:"claims,omitempty"`
	// PodUID is that of the pod which uses those claims.
	PodUID types.UID `json:"podUID,omitempty"`
	// WithoutCopy is a person's word that the replica's data may go.
	WithoutCopy bool `json:"withoutCopy,omitempty"`
	// Copies is how many must remain beside the replica when it is given up.
	Copies int `json:"copies,omitempty"`

	// Found is the part's size as the move found it, and as it will leave it.
	Found Size `json:"found"`
	// Spare names the replica that the part gains by growing. SpareNode is where it is to run, if the move needs it.
	Spare     string `json:"spare,omitempty"`
	SpareNode string `json:"spareNode,omitempty"`
	// SpareAdded and TakenOffline say how the spec differs from Found at present.
	SpareAdded   bool `json:"spareAdded,omitempty"`
	TakenOffline bool `json:"takenOffline,omitempty"`
	// SpareLed is whether the spare may have taken writes that no other replica has.
	SpareLed bool `json:"spareLed,omitempty"`
	// SpareVolumes names the volumes of such a spare. SpareTaken is whether something else has removed it, and it has yet to return.
	SpareVolumes []string `json:"spareVolumes,omitempty"`
	SpareTaken   bool     `json:"spareTaken,omitempty"`
	// Request names the OpsRequest that the move is about to make, or has made last.
	Request string `json:"request,omitempty"`
	// Backup names the one that fills the new volumes, for an engine that needs that. It may be yet to be made.
	Backup string `json:"backup,omitempty"`
	// Enrolled is whether the engine has been seen to know the rebuilt replica as a new member.
	Enrolled bool `json:"enrolled,omitempty"`
	// HandsOver is whether a handover may have been asked for.
	HandsOver bool `json:"handsOver,omitempty"`
	// EvictableAt is when the engine showed that the replacement may be evicted, for a drainer that has missed its turn to.
	EvictableAt    Seconds `json:"evictableAt,omitempty"`
	DrainerHadTurn bool    `json:"drainerHadTurn,omitempty"`
	// Setbacks counts the times that a step had to be begun again.
	Setbacks int `json:"setbacks,omitempty"`

	// Bars maps each pod that berth has barred from promotion to the setting that it had.
	Bars map[string]string `json:"bars,omitempty"`
	// Filled lists the new pods that have been shown to be copies.
	Filled []types.UID `json:"filled,omitempty"`
	// Retained names the volumes whose reclaim policy berth has changed from Delete to Retain.
	Retained []string `json:"retained,omitempty"`
	// GivenUp says why the move is being undone, if it is.
	GivenUp string `json:"givenUp,omitempty"`
}

// Size is the two fields of a component's spec that say which replicas it has.
type Size struct {
	Replicas int32    `json:"replicas"`
	Offline  []string `json:"offline,omitempty"`
}

// Equal ignores the order of the offline instances.
func (s Size) Equal(other Size) bool {
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	return s.Replicas == other.Replicas && slices.Equal(sorted(s.Offline), sorted(other.Offline))
}

// Size returns the part's replicas and offline instances.
func (p Part) Size() Size {
	if p.Spec == nil {
		return Size{Replicas: p.Replicas}
	}
	return Size{Replicas: p.Replicas, Offline: p.Spec.Offline}
}

// Size is what the part's spec must say while the move is as recorded.
func (m *Move) Size() Size {
	size := m.Found
	if m.SpareAdded {
		size.Replicas++
	}
	if m.TakenOffline {
		size.Replicas, size.Offline = size.Replicas-1, append(slices.Clip(size.Offline), m.Pod)
	}
	return size
}

// leaseSpan is how long after its renewal a lease keeps other movers out.
const leaseSpan = 20 * time.Second

// LeaseEnds returns when another mover may take over. A wrong clock can only bring that about early or late: each write of
// a mover is conditional on the record that names it.
func (m *Move) LeaseEnds() time.Time {
	if m.Holder == "" {
		return time.Time{}
	}
	return m.Renewed.Time().Add(leaseSpan)
}

// Clone returns a copy that can be changed.
func (m *Move) Clone() *Move {
	c := *m
	c.Claims, c.Bars = maps.Clone(m.Claims), maps.Clone(m.Bars)
	c.Filled, c.Retained, c.SpareVolumes = slices.Clone(m.Filled), slices.Clone(m.Retained), slices.Clone(m.SpareVolumes)
	return &c
}

type storedMove struct {
	Version int `json:"v"`
	Move
}

// ParseMove reads the value of AnnotationMove. "" is no move.
func ParseMove(text string) (move *Move, readable bool) {
	if text == "" {
		return nil, true
	}
	var stored storedMove
	if json.Unmarshal([]byte(text), &stored) != nil || stored.Version != moveVersion || stored.Pod == "" || stored.Component == "" ||
		!slices.Contains([]Way{Replace, RebuildInPlace, HandOver}, stored.Way) {
		return nil, false
	}
	return &stored.Move, true
}

// Annotation returns the move as the value of AnnotationMove.
func (m *Move) Annotation() string {
	text, _ := json.Marshal(storedMove{moveVersion, *m}) // strings, numbers and booleans cannot fail
	return string(text)
}
