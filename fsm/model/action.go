package model

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// Verb is a kind of write. With the ledger and Events, these are all the writes that berth makes.
type Verb string

// The verbs, and what each takes beside Action.Object.
const (
	SelectNode    Verb = "SelectNode"    // a claim; Node
	Bind          Verb = "Bind"          // a helper pod; Node
	AddToleration Verb = "AddToleration" // a helper pod; Tolerations
	RewritePolicy Verb = "RewritePolicy" // a Cluster; Edits
	DeleteRestore Verb = "DeleteRestore" // a Restore
	WritePin      Verb = "WritePin"      // an InstanceSet; Pod, and in Node the hostname label
	ReleasePin    Verb = "ReleasePin"    // an InstanceSet; Pod
	DeletePod     Verb = "DeletePod"     // a database pod that has not started
	ReplaceHelper Verb = "ReplaceHelper" // a bare rebuild helper; in Node the hostname label that its copy selects
	Evict         Verb = "Evict"         // a database pod that has started
	CreateRequest Verb = "CreateRequest" // the database pod to be rebuilt; Node, Request and Manifest
)

// Action is one write, as a value. Whoever carries it out must, in this order:
//
//  1. read Reads live, and give up as Stale unless Verify accepts what came back;
//  2. write Charge, if there is one, and read again; a pin on the Charge's own holder may go in the same patch;
//  3. make the write, on condition that Object still has the UID and the resourceVersion that were just read;
//  4. hand exactly one Result back to the engine, which starts nothing else for the operation until then.
type Action struct {
	// Serial pairs the action with its Result.
	Serial      uint64              `json:"serial"`
	Verb        Verb                `json:"verb"`
	Object      store.Ref           `json:"object"`
	Pod         string              `json:"pod,omitempty"`
	Node        string              `json:"node,omitempty"`
	Edits       []Edit              `json:"edits,omitempty"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Request names the OpsRequest that Manifest is, in the namespace of Object.
	Request  string          `json:"request,omitempty"`
	Manifest json.RawMessage `json:"manifest,omitempty"`
	// Charge is set on the first action of an attempt.
	Charge *Charge `json:"charge,omitempty"`

	// basis holds the facts that the proof rests on, Object's among them.
	basis []store.Fact
	// lists and rechecks cover what a new object could change.
	lists    []Read
	rechecks []func(live *store.Snapshot) error
	// slot tells repeats from further steps: an attempt uses each verb once on each slot.
	slot string
}

// Edit replaces one string in an object.
type Edit struct {
	// Path is a JSON pointer.
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Charge counts an attempt in the ledger of Holder. It comes before the write, so that a crash cannot hide one.
type Charge struct {
	Holder    store.Ref   `json:"holder"`
	Operation string      `json:"operation"`
	Entry     store.Entry `json:"entry"`
}

// Read is one live read: of the object under Key or, where the name is empty, of a list.
type Read struct {
	Key store.Key
	// Labels is a label selector for a list.
	Labels string
	// Node narrows a list of pods to those bound to it.
	Node string
}

// Outcome is how an action ended.
type Outcome string

// The outcomes. None of them moves a machine: only an observed pod does.
const (
	Written Outcome = "Written"
	// Stale: the cluster had moved on, and the write was not made. Look again.
	Stale Outcome = "Stale"
	// Deferred: a disruption budget forbids the write for now.
	Deferred Outcome = "Deferred"
	// Failed: the API server did not confirm the write, so it may or may not have been made.
	Failed Outcome = "Failed"
	// Rejected: the API server would not take the write, which certainly was not made. It costs no attempt.
	Rejected Outcome = "Rejected"
)

// Result is the end of an action.
type Result struct {
	Serial  uint64  `json:"serial"`
	Outcome Outcome `json:"outcome"`
	// Charged is whether the action's Charge was written, and has not been taken back.
	Charged bool `json:"charged,omitempty"`
	// Detail says why it was not Written. It never quotes an object or the API server's message.
	Detail string `json:"detail,omitempty"`
}
