package model

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

// History is what a machine may know of its operation beyond the facts: what this process has seen and written.
// A restart empties it, so nothing that keeps a write safe may rest on it.
type History struct {
	// Shown is whether the operation has been given a state.
	Shown bool
	// Repairing is set from a write until its effect is observed, and Writing while an action is under way.
	Repairing, Writing bool
	// LastVerb is that of the action that ended last, at LastEnded.
	LastVerb  Verb
	LastEnded time.Time
	// Attempts is a count for the object Request that the ledger has yet to show.
	Attempts int
	Request  string
	// Refunded is the number of an attempt that has been taken off the ledger, though an informer may still show it.
	Refunded int
	// Unspent is whether this process has counted an attempt in which it has certainly written nothing yet.
	Unspent bool
	Hold    *Hold
	// Selected counts, for each Selection, the signs that berth has chosen that node for that claim.
	Selected map[string]int
	// Survey is the engine's last, unless a step has been taken since.
	Survey *Survey
	// Failures counts the steps of a move that have failed in a row with no progress, and Failure says how the last did.
	Failures int
	Failure  string
	Notes
}

// Notes is what an observation asks the engine to remember.
type Notes struct {
	// HandedOver is since when a rebuild has been seen with its new volumes and no new pod.
	HandedOver time.Time `json:"handedOver,omitzero"`
	// NodeGone is since when the node of a replica's disk has been seen not to exist.
	NodeGone time.Time `json:"nodeGone,omitzero"`
	// WaitingPod is the pod that has been Pending since then.
	WaitingPod types.UID `json:"waitingPod,omitempty"`
	// Pin is the pin that a running rebuild was seen to want.
	Pin *store.Entry `json:"pin,omitempty"`
	// Course is that of a move.
	Course Course `json:"course,omitzero"`
}

// SelectionFailed is the count in Selected from which an unselected claim means that the provisioner gave up.
// One write proves nothing, since the informer may lag; two do, as does having seen the annotation.
const SelectionFailed = 2

// Selection is a key of Selected.
func Selection(claim, node string) string { return claim + "@" + node }
