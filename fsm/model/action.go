package model

import (
	"encoding/json"
	"slices"
	"time"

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
	CreateRequest Verb = "CreateRequest" // the database pod to be rebuilt; Request and Manifest, and for a rebuild Node
)

// The verbs that change the record of a move. Each takes the Cluster, and Move; those that change the spec too take Part.
const (
	BeginMove   Verb = "BeginMove"
	TakeUpMove  Verb = "TakeUpMove"
	RenewMove   Verb = "RenewMove"
	NoteMove    Verb = "NoteMove"
	AddSpare    Verb = "AddSpare"
	RemoveSpare Verb = "RemoveSpare"
	TakeOffline Verb = "TakeOffline"
	BringOnline Verb = "BringOnline"
	EndMove     Verb = "EndMove" // no Move
)

// The verbs that run programs in database pods. Each takes Execs.
const (
	Ask            Verb = "Ask" // a Component; its Result has a Survey
	Bar            Verb = "Bar" // a database pod, as the rest do
	LiftBar        Verb = "LiftBar"
	HandOver       Verb = "HandOver" // Pod is the successor
	CorrectMembers Verb = "CorrectMembers"
)

// The other verbs of a move.
const (
	SetReclaimPolicy Verb = "SetReclaimPolicy" // a volume; Policy
	ReserveVolume    Verb = "ReserveVolume"    // a Released volume
	EndRequest       Verb = "EndRequest"       // an OpsRequest
	CreateBackup     Verb = "CreateBackup"     // a Component; Request and Manifest
)

// The verbs of a drain. Each takes berth's budget, or its Component if there is none yet. The first two take Budget.
const (
	HoldPods     Verb = "HoldPods"
	ReleasePod   Verb = "ReleasePod" // Pod
	RemoveBudget Verb = "RemoveBudget"
)

// Records reports whether a verb writes the record of a move.
func (v Verb) Records() bool {
	return slices.Contains([]Verb{BeginMove, TakeUpMove, RenewMove, NoteMove, AddSpare, RemoveSpare, TakeOffline, BringOnline, EndMove}, v)
}

// Recurs reports whether a verb is repeated for as long as a move lasts, and changes nothing in the database.
func (v Verb) Recurs() bool { return v == Ask || v == RenewMove }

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
	// Request names the OpsRequest or the Backup that Manifest is, in the namespace of Object.
	Request  string          `json:"request,omitempty"`
	Manifest json.RawMessage `json:"manifest,omitempty"`
	// Move is the record as it is to be. Part is its entry in the Cluster's spec as it is, if that is to take the record's size.
	Move   *store.Move                          `json:"move,omitempty"`
	Part   *PartSize                            `json:"part,omitempty"`
	Execs  []Exec                               `json:"execs,omitempty"`
	Policy corev1.PersistentVolumeReclaimPolicy `json:"policy,omitempty"`
	// Budget is berth's budget as it is to be.
	Budget *store.Budget `json:"budget,omitempty"`
	// Expires is set if the proof rests on an engine's answers. The write must not begin later, and most are called off then.
	Expires time.Time `json:"expires,omitzero"`
	// Charge is set on the first action of an attempt.
	Charge *Charge `json:"charge,omitempty"`

	// basis holds the facts that the proof rests on, Object's among them.
	basis []store.Fact
	// byIdentity is set if Object need only be the same object, however it has changed.
	byIdentity bool
	// lists and rechecks cover what a new object could change.
	lists    []Read
	rechecks []func(live *store.Snapshot) error
	// slot tells repeats from further steps: an attempt uses each verb once on each slot.
	slot string
	// step marks a step of a move, which is no attempt at a repair.
	step bool
}

// PartSize is the size of a part, and the JSON pointer of the spec that holds it.
type PartSize struct {
	Path string `json:"path"`
	store.Size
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
	// Survey is the result of Ask.
	Survey *Survey `json:"survey,omitempty"`
}
