package fsm

import "github.com/berth/berth/fsm/internal/model"

// The values that an engine takes and returns. `go doc ./fsm/internal/model` describes their fields.
type (
	// Verb is a kind of write.
	Verb = model.Verb
	// Action is one write, as a value.
	Action = model.Action
	// Edit replaces one string in an object.
	Edit = model.Edit
	// Charge counts an attempt in the ledger of Holder.
	Charge = model.Charge
	// Read is one live read.
	Read = model.Read
	// Outcome is how an action ended.
	Outcome = model.Outcome
	// Result is the end of an action.
	Result = model.Result
	// Mode is how far the engine may go in a step.
	Mode = model.Mode
	// Input is everything that one step learns.
	Input = model.Input
	// Decision is one output of a step.
	Decision = model.Decision
	// Transition is a change of state.
	Transition = model.Transition
	// Notice is something to tell the user, as an Event on the decision's subject.
	Notice = model.Notice
	// NoticeClass sorts notices for Events and metrics.
	NoticeClass = model.NoticeClass
	// Diagnosis says what is wrong with an operation and what can be done.
	Diagnosis = model.Diagnosis
	// Verdict says who can get an operation going again.
	Verdict = model.Verdict
	// NodeGroup is the nodes that have the same blockers.
	NodeGroup = model.NodeGroup
	// NodeNote is a node and what is particular to it.
	NodeNote = model.NodeNote
	// Command is a program and its arguments.
	Command = model.Command
	// ID names an operation by the object that it hangs on.
	ID = model.ID
	// Machine names one of the three state machines.
	Machine = model.Machine
	// State is a state of a machine.
	State = model.State
	// Operation is what the engine makes of one operation at present.
	Operation = model.Operation
	// Repair is a kind of repair that can be switched off.
	Repair = model.Repair
	// Settings are the controls.
	Settings = model.Settings
	// Reason is a stable code for a cause, a refusal or a write.
	Reason = model.Reason
)

// The verbs.
const (
	SelectNode    = model.SelectNode
	Bind          = model.Bind
	AddToleration = model.AddToleration
	RewritePolicy = model.RewritePolicy
	DeleteRestore = model.DeleteRestore
	WritePin      = model.WritePin
	ReleasePin    = model.ReleasePin
	DeletePod     = model.DeletePod
	ReplaceHelper = model.ReplaceHelper
	Evict         = model.Evict
	CreateRequest = model.CreateRequest
)

// The outcomes.
const (
	Written  = model.Written
	Stale    = model.Stale
	Deferred = model.Deferred
	Failed   = model.Failed
	Rejected = model.Rejected
)

// The modes.
const (
	Syncing = model.Syncing
	Standby = model.Standby
	Acting  = model.Acting
)

// The classes.
const (
	Finding     = model.Finding
	Refusal     = model.Refusal
	Wrote       = model.Wrote
	WouldWrite  = model.WouldWrite
	WriteFailed = model.WriteFailed
	Recovered   = model.Recovered
)

// The verdicts.
const (
	WillRepair    = model.WillRepair
	NeedsPerson   = model.NeedsPerson
	CannotFinish  = model.CannotFinish
	NotScheduling = model.NotScheduling
	Undecided     = model.Undecided
)

// The released machines.
const (
	AddonInstall = model.AddonInstall
	Restore      = model.Restore
	Rebuild      = model.Rebuild
)

// The states.
const (
	Waiting    = model.Waiting
	Scheduled  = model.Scheduled
	Running    = model.Running
	DataReady  = model.DataReady
	Requested  = model.Requested
	OldPodGone = model.OldPodGone
	Recreated  = model.Recreated
	OnTarget   = model.OnTarget
	Blocked    = model.Blocked
	Placing    = model.Placing
	Rewriting  = model.Rewriting
	Replacing  = model.Replacing
	Misplaced  = model.Misplaced
	Repinned   = model.Repinned
	Refused    = model.Refused
	Done       = model.Done
	Closed     = model.Closed
)

// The repairs.
const (
	Place    = model.Place
	Rewrite  = model.Rewrite
	Repin    = model.Repin
	Tolerate = model.Tolerate
	Replace  = model.Replace
)
