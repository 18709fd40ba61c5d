// Package report turns what the engine knows into what `berth explain`, `status` and `replay` print.
//
// The JSON names of its types are a promise to scripts. They are apart from the engine's, so that those can change.
package report

import (
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Report is the operations of a scope at one moment.
type Report struct {
	Time time.Time `json:"time"`
	// Blocked counts the blocked ones among Operations, and BlockedElsewhere those of other namespaces.
	Blocked          int `json:"blocked"`
	BlockedElsewhere int `json:"blockedElsewhere,omitempty"`
	// HarmElsewhere is the worst among those of other namespaces.
	HarmElsewhere model.Harm  `json:"harmElsewhere,omitempty"`
	Operations    []Operation `json:"operations"`
	// Notes are sentences about a named object.
	Notes   []string `json:"notes,omitempty"`
	Missing *Missing `json:"missing,omitempty"`

	scope   fsm.Query
	leftOut bool
}

// ObjectName names a Kubernetes object.
type ObjectName struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func objectOf(key store.Key) ObjectName {
	return ObjectName{Kind: string(key.Kind), Namespace: key.Namespace, Name: key.Name}
}

func (o ObjectName) String() string {
	return store.Key{Kind: store.Kind(o.Kind), Namespace: o.Namespace, Name: o.Name}.String()
}

// Identity tells one operation from another.
type Identity struct {
	// Subject is what the user made, and Object what the operation hangs on: an Addon, say, and its Job.
	Subject ObjectName `json:"subject"`
	Object  ObjectName `json:"object"`
	// Instance is the pod that a rebuild or a pin is for.
	Instance string `json:"instance,omitempty"`
	Machine  string `json:"machine"`
}

func identityOf(id model.ID, subject store.Ref, machine model.Machine) Identity {
	if id.Part == model.LeavingPart {
		id.Part = ""
	}
	return Identity{Subject: objectOf(subject.Key), Object: objectOf(id.Key), Instance: id.Part, Machine: string(machine)}
}

func (i Identity) String() string {
	switch {
	case i.Instance != "":
		return i.Subject.String() + " (instance " + i.Instance + ")"
	case i.Subject != i.Object:
		return i.Subject.String() + " (" + i.Object.Kind + " " + i.Object.Name + ")"
	}
	return i.Subject.String()
}

// Operation is one operation, and what is wrong with it if anything is.
type Operation struct {
	Identity
	State    string    `json:"state"`
	Pod      string    `json:"pod,omitempty"`
	Node     string    `json:"node,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Attempts int       `json:"attempts,omitempty"`
	// WaitsFor is what must happen next, and Since is from when, by the objects' own timestamps.
	WaitsFor string    `json:"waitsFor,omitempty"`
	Since    time.Time `json:"since,omitzero"`

	Blocked bool         `json:"blocked"`
	Harm    model.Harm   `json:"harm,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Cause   string       `json:"cause,omitempty"`
	Chain   []ObjectName `json:"chain,omitempty"`
	Nodes   []NodeGroup  `json:"nodes,omitempty"`
	Origin  string       `json:"origin,omitempty"`
	Verdict string       `json:"verdict,omitempty"`
	Refusal string       `json:"refusal,omitempty"`
	Advice  string       `json:"advice,omitempty"`
	// Commands are quoted for a POSIX shell.
	Commands []string `json:"commands,omitempty"`

	// unproven marks one that may only seem blocked, because objects are out of view.
	unproven bool
}

// NodeGroup is the nodes that keep a pod off for the same reasons, or that fit it.
type NodeGroup struct {
	Reasons []string `json:"reasons"`
	Summary string   `json:"summary"`
	Count   int      `json:"count"`
	// Examples are the first few.
	Examples []NodeNote `json:"examples"`
}

// NodeNote is a node and what is particular to it.
type NodeNote struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

func operationOf(op *model.Operation) Operation {
	out := Operation{
		Identity: identityOf(op.ID, op.Subject, op.Machine),
		State:    string(op.State), Pod: op.Pod, Node: op.Node, Started: op.Started, Attempts: op.Attempts,
		WaitsFor: op.WaitsFor, Since: op.Since,
	}
	d := op.Diagnosis
	if d == nil {
		return out
	}
	out.Blocked, out.Reason, out.Cause, out.Origin = d.Blocked, string(d.Reason), d.Cause, d.Origin
	out.Harm, out.Verdict, out.Refusal, out.Advice = d.Harm, string(d.Verdict), string(d.Refusal), d.Advice
	out.Chain = mapped(d.Chain, objectOf)
	out.Commands = mapped(d.Commands, model.Command.String)
	out.Nodes = mapped(d.Nodes, nodeGroupOf)
	return out
}

func nodeGroupOf(group model.NodeGroup) NodeGroup {
	return NodeGroup{
		Reasons: mapped(group.Reasons, func(r model.Reason) string { return string(r) }), Summary: group.Summary, Count: group.Count,
		Examples: mapped(group.Nodes, func(n model.NodeNote) NodeNote { return NodeNote{Name: n.Name, Detail: n.Detail} }),
	}
}

// mapped never returns nil, which JSON would write as null.
func mapped[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}

// New puts an assessment into the form that is printed.
func New(a *fsm.Assessment) *Report {
	r := &Report{
		Time: a.Now.UTC().Truncate(time.Second), BlockedElsewhere: a.BlockedElsewhere, HarmElsewhere: a.HarmElsewhere,
		Operations: []Operation{}, Notes: a.Notes, Missing: missingIn(a), scope: a.Query, leftOut: a.LeftOut,
	}
	for _, judged := range a.Operations {
		op := operationOf(&judged.Operation)
		if op.unproven = judged.Unproven; op.Blocked {
			r.Blocked++
		}
		r.Operations = append(r.Operations, op)
	}
	return r
}
