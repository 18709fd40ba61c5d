// Package model holds the plain values that the layers of fsm exchange: decisions, actions, diagnoses and settings.
package model

import (
	"time"

	"github.com/berth/berth/store"
)

// Mode is how far the engine may go in a step.
type Mode string

// The modes.
const (
	// Syncing only stores facts: some informer has yet to deliver its list.
	Syncing Mode = "syncing"
	// Standby also steps the machines, but returns no action and no notice. Followers and `berth explain` use it.
	Standby Mode = "standby"
	Acting  Mode = "acting"
)

// Input is everything that one step learns. One with no changes and no results is a tick.
type Input struct {
	Now     time.Time
	Mode    Mode
	Changes []store.Change
	Results []Result
	Orders  []Order
}

// Decision is one output of a step. Exactly one of Transition, Action and Notice is set.
type Decision struct {
	Operation  ID          `json:"operation"`
	Machine    Machine     `json:"machine"`
	Subject    store.Ref   `json:"subject"`
	Transition *Transition `json:"transition,omitempty"`
	Action     *Action     `json:"action,omitempty"`
	Notice     *Notice     `json:"notice,omitempty"`
}

// Transition is one arrow of a machine's diagram. From is empty for an operation that has just been found.
type Transition struct {
	From State  `json:"from,omitempty"`
	To   State  `json:"to"`
	Pod  string `json:"pod,omitempty"`
	Node string `json:"node,omitempty"`
	// Event is the arrow's label. It is empty in a log of format 1.
	Event string `json:"event,omitempty"`
}

// Notice is something to tell the user, as an Event on the decision's subject.
type Notice struct {
	Class   NoticeClass `json:"class"`
	Reason  Reason      `json:"reason"`
	Message string      `json:"message"`
	// Took is, for Recovered, the time since the operation was found blocked.
	Took time.Duration `json:"took,omitempty"`
	// Nodes get an Event too, beside the subject.
	Nodes []store.Ref `json:"nodes,omitempty"`
	// Mutation is, for a write at admission, the change to make.
	Mutation *Mutation `json:"mutation,omitempty"`
	// Stack is that of an InternalError, for the daemon's own log.
	Stack string `json:"-"`
}

// NoticeClass sorts notices for Events and metrics.
type NoticeClass string

// The classes.
const (
	// Finding tells a cause; its reason is the diagnosis's.
	Finding NoticeClass = "finding"
	// Refusal tells why a repair is withheld; its reason names the guard.
	Refusal NoticeClass = "refusal"
	// Wrote tells of a write that was made; its reason is that of the verb.
	Wrote NoticeClass = "write"
	// WouldWrite is the same in a dry run.
	WouldWrite NoticeClass = "dry-run"
	// WriteFailed tells of a write that the API server would not take.
	WriteFailed NoticeClass = "failure"
	// Recovered tells that a pod was observed in place after a repair.
	Recovered NoticeClass = "recovery"
)

// Warning reports whether the notice is a Warning Event rather than a Normal one.
func (n *Notice) Warning() bool {
	return n.Class == Finding || n.Class == Refusal || n.Class == WriteFailed
}
