package model

import (
	"al.essio.dev/pkg/shellescape"

	"github.com/berth/berth/store"
)

// Diagnosis says what is wrong with an operation and what can be done. Its texts quote names from the cluster.
type Diagnosis struct {
	Reason Reason `json:"reason"`
	// Cause is one sentence.
	Cause string `json:"cause"`
	// Blocked is false for a warning about an operation that is getting on.
	Blocked bool `json:"blocked"`
	// Harm is set for each operation that is blocked.
	Harm Harm `json:"harm,omitempty"`
	// Chain leads from the user's object down to the pod.
	Chain []store.Key `json:"chain,omitempty"`
	// Nodes groups the nodes by what keeps the pod off them, nearest miss first. Each node is in one group.
	Nodes []NodeGroup `json:"nodes,omitempty"`
	// Origin says where the deciding rule came from, in a sentence.
	Origin  string  `json:"origin,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Refusal names the guard that stops a repair which would otherwise apply.
	Refusal Reason `json:"refusal,omitempty"`
	// Advice says how berth will repair it, or else why not and what would work.
	Advice string `json:"advice,omitempty"`
	// Commands carry out the advice, in order.
	Commands []Command `json:"commands,omitempty"`
	// Stack is that of an InternalError, for the daemon's own log.
	Stack string `json:"-"`
}

// Verdict says who can get an operation going again.
type Verdict string

// The verdicts.
const (
	WillRepair    Verdict = "Repair"
	NeedsPerson   Verdict = "Manual"
	CannotFinish  Verdict = "CannotFinish"
	NotScheduling Verdict = "NotScheduling"
	// Undecided is for facts that are missing or still moving, or that berth reads differently from the scheduler.
	Undecided Verdict = "Undecided"
)

// NodeGroup is the nodes that have the same blockers.
type NodeGroup struct {
	// Reasons holds one code for each blocker, and none for nodes that fit.
	Reasons []Reason `json:"reasons,omitempty"`
	// Summary is a predicate of one node, as in "is cordoned".
	Summary string `json:"summary"`
	Count   int    `json:"count"`
	// Nodes are the first few.
	Nodes []NodeNote `json:"nodes"`
}

// NodeNote is a node and what is particular to it: the blocking pods, or the shortfall.
type NodeNote struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// Command is a program and its arguments.
type Command []string

// String returns the command quoted for a POSIX shell.
func (c Command) String() string { return shellescape.QuoteCommand(c) }
