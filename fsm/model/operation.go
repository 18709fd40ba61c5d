package model

import (
	"time"

	"github.com/berth/berth/store"
)

// ID names an operation by the object that it hangs on:
//
//	Job           a helper Job, such as an addon's install
//	Pod           a database pod, or another pod that no Job owns
//	Cluster       a restore or, with a Part, the recovery of that replica
//	Component     a component that lacks pods, or does not become Running; it need not exist yet
//	Backup        a backup that has no Job
//	OpsRequest    a request or, with a Part, the rebuild of that instance
//	InstanceSet   a pin for the pod in Part that no running rebuild wants
type ID struct {
	store.Key
	Part string `json:"part,omitempty"`
}

// IDOf returns the ID of the operation on a whole object.
func IDOf(kind store.Kind, namespace, name string) ID {
	return ID{Key: store.Key{Kind: kind, Namespace: namespace, Name: name}}
}

func (id ID) String() string {
	if id.Part == "" {
		return id.Key.String()
	}
	return id.Key.String() + " " + id.Part
}

// Machine names one of the state machines.
type Machine string

// The released machines. The others are named in their own folders.
const (
	AddonInstall Machine = "addon-install"
	Restore      Machine = "restore"
	Rebuild      Machine = "rebuild"
)

// State is a state of a machine.
type State string

// The states. Done and Closed are final.
const (
	Waiting    State = "Waiting"
	Scheduled  State = "Scheduled"
	Running    State = "Running"
	DataReady  State = "DataReady"
	Requested  State = "Requested"
	OldPodGone State = "OldPodGone"
	Recreated  State = "Recreated"
	OnTarget   State = "OnTarget"
	Blocked    State = "Blocked"
	Placing    State = "Placing"
	Rewriting  State = "Rewriting"
	Replacing  State = "Replacing"
	Misplaced  State = "Misplaced"
	Repinned   State = "Repinned"
	Refused    State = "Refused"
	Done       State = "Done"
	Closed     State = "Closed"
)

// Final reports whether an operation in a state is over.
func Final(s State) bool { return s == Done || s == Closed }

// Operation is what the engine makes of one operation at present.
type Operation struct {
	ID      ID      `json:"id"`
	Machine Machine `json:"machine"`
	// Subject is the object that the user made, which gets the Events.
	Subject store.Ref `json:"subject"`
	State   State     `json:"state"`
	// Pod is the pod that the state rests on, in the namespace of ID; Node is where it is bound.
	Pod  string `json:"pod,omitempty"`
	Node string `json:"node,omitempty"`
	// Started is when the object of ID was made.
	Started time.Time `json:"started,omitzero"`
	// WaitsFor says what must happen next, as in "pod x to start", and Since from when, by the objects' own timestamps.
	// Both are empty once the operation is over.
	WaitsFor string    `json:"waitsFor,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	// BlockedSince is when this engine first found it blocked; zero while it is not.
	BlockedSince time.Time `json:"blockedSince,omitzero"`
	Attempts     int       `json:"attempts,omitempty"`
	// Diagnosis is nil while all is well.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
}

// Harm is that of the diagnosis, if there is one.
func (op *Operation) Harm() Harm {
	if op.Diagnosis == nil {
		return ""
	}
	return op.Diagnosis.Harm
}

// Wait is what an operation waits for, and since when.
type Wait struct {
	For   Phrase
	Since store.Seconds
}

// WaitFor makes a Wait.
func WaitFor(since store.Seconds, what Phrase) Wait { return Wait{what, since} }

// LeavingPart is the Part of the operation that tells of an InstanceSet's leaving nodes. The other Parts there name pods.
const LeavingPart = "leaving"
