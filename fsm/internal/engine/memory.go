package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// memory is what the engine remembers of an operation beyond the facts. Losing it, as a restart does, costs at most
// one attempt and never safety.
type memory struct {
	// Machine is empty in a log of format 1.
	Machine      model.Machine `json:"machine,omitempty"`
	State        model.State   `json:"state,omitempty"`
	BlockedSince time.Time     `json:"blockedSince,omitzero"`

	// Attempts is a count that the ledger in the store has yet to show.
	Attempts int `json:"attempts,omitempty"`
	// Refunded is the last attempt, if the API server rejected its write and it has been taken off the ledger.
	Refunded int `json:"refunded,omitempty"`
	// Request is what Attempts and the open attempt belong to.
	Request string `json:"request,omitempty"`
	// Open is whether an attempt has been charged; Used lists the writes that it has made.
	Open bool     `json:"open,omitempty"`
	Used []string `json:"used,omitempty"`
	// WroteSince is when the operation was found blocked, from a write until its effect is observed.
	WroteSince time.Time `json:"wroteSince,omitzero"`
	Flight     *flight   `json:"flight,omitempty"`
	// Last is the write tried last, Repeats how often in a row it had that Outcome, and Ended and Pause pace its next try.
	Last    string        `json:"last,omitempty"`
	Outcome model.Outcome `json:"outcome,omitempty"`
	Repeats int           `json:"repeats,omitempty"`
	Ended   time.Time     `json:"ended,omitzero"`
	Pause   time.Duration `json:"pause,omitempty"`

	Hold *model.Hold `json:"hold,omitempty"`
	// Selected counts, for each "claim@node", the signs that berth has chosen that node for that claim.
	Selected map[string]int `json:"selected,omitempty"`
	model.Notes

	// Survey and Failures mean what they do in a History. Recurred is when the last question or renewal ended.
	Survey   *model.Survey `json:"survey,omitempty"`
	Failures int           `json:"failures,omitempty"`
	Failure  string        `json:"failure,omitempty"`
	Recurred time.Time     `json:"recurred,omitzero"`
	// Rest is how long after Survey the engine is left alone.
	Rest time.Duration `json:"rest,omitempty"`

	// Finding identifies the present diagnosis, and Since is when it arose. Told lists the notices already given.
	Finding string    `json:"finding,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Told    []string  `json:"told,omitempty"`
	// Mended is the pod that was last found blocked, until its recovery has been told.
	Mended mended `json:"mended,omitzero"`
}

// flight is an action whose result is awaited.
type flight struct {
	Serial    uint64     `json:"serial"`
	Subject   store.Ref  `json:"subject"`
	Verb      model.Verb `json:"verb"`
	Signature string     `json:"signature"`
	Text      string     `json:"text"`
	Step      bool       `json:"step,omitempty"`
	// Binds is the node of a Bind.
	Binds string `json:"binds,omitempty"`
	// Creates is the request of a CreateRequest.
	Creates string `json:"creates,omitempty"`
	// Selects is the key in memory.Selected of a SelectNode.
	Selects string `json:"selects,omitempty"`
	// Attempt is the number of the attempt that the action opens, if it does; Ledgered is whether it has a Charge.
	Attempt  int       `json:"attempt,omitempty"`
	Ledgered bool      `json:"ledgered,omitempty"`
	At       time.Time `json:"at"`
}

// history is what a machine may know of the memory.
func (m *memory) history() model.History {
	verb, _, _ := strings.Cut(m.Last, " ")
	return model.History{
		Shown: m.State != "", Repairing: !m.WroteSince.IsZero(), Writing: m.Flight != nil && !m.Flight.Verb.Recurs(),
		LastVerb: model.Verb(verb), LastEnded: m.Ended, Attempts: m.Attempts, Refunded: m.Refunded, Request: m.Request,
		Unspent: m.Open && len(m.Used) == 0, Hold: m.Hold, Selected: m.Selected, Notes: m.Notes,
		Survey: m.Survey, Failures: m.Failures, Failure: m.Failure,
	}
}

func (m *memory) noteSelection(key string, signs int) {
	if m.Selected == nil {
		m.Selected = map[string]int{}
	}
	m.Selected[key] = signs
}

// Memory is all that an engine knows beyond the facts, as opaque JSON.
type Memory struct {
	stored storedMemory
}

type storedMemory struct {
	Mode       model.Mode   `json:"mode"`
	Serial     uint64       `json:"serial,omitempty"`
	Started    []time.Time  `json:"started,omitempty"`
	Operations []remembered `json:"operations,omitempty"`
}

type remembered struct {
	ID     model.ID `json:"id"`
	Memory memory   `json:"memory"`
	// Subject may be an object that has gone by the time that the operation is closed.
	Subject store.Ref `json:"subject,omitzero"`
}

// MarshalJSON implements json.Marshaler.
func (m Memory) MarshalJSON() ([]byte, error) { return json.Marshal(m.stored) }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Memory) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &m.stored) }

// clone copies what is changed in place; the pointers are only ever replaced.
func (m memory) clone() memory {
	m.Used, m.Told, m.Selected = slices.Clone(m.Used), slices.Clone(m.Told), maps.Clone(m.Selected)
	return m
}

// Checkpoint returns a copy of the engine's memory. It makes the next step evaluate every operation, as that of a
// resumed engine must, so that the two go on alike.
func (e *Engine) Checkpoint() Memory {
	e.wakeAll()
	for _, op := range e.operations {
		e.subscribe(op, nil)
	}
	stored := storedMemory{Mode: e.mode, Serial: e.serial, Started: slices.Clone(e.started)}
	for _, op := range e.due.sorted() {
		stored.Operations = append(stored.Operations, remembered{ID: op.ID, Memory: op.memory.clone(), Subject: op.Subject})
	}
	return Memory{stored: stored}
}

// Resume returns an engine that goes on from a checkpoint and the facts of its time.
func Resume(settings model.Settings, machines []machine.Runner, facts []store.Fact, from Memory) *Engine {
	e := New(settings, machines)
	changes := make([]store.Change, len(facts))
	for i, f := range facts {
		changes[i] = store.Put(f)
	}
	e.learn(changes)
	// The checkpoint knows which operations are open; the facts would also reopen those that are over.
	clear(e.operations)
	clear(e.due)
	e.mode, e.serial, e.started = from.stored.Mode, from.stored.Serial, slices.Clone(from.stored.Started)
	for _, r := range from.stored.Operations {
		op := e.track(r.ID)
		op.memory, op.Subject = r.Memory.clone(), r.Subject
		op.Machine = cmp.Or(op.memory.Machine, e.firstMachineFor(r.ID))
		e.holding.set(op, op.memory.Hold != nil)
		if op.memory.Flight != nil {
			e.inFlight[op.memory.Flight.Serial] = op
		}
	}
	e.wakeAll()
	return e
}
