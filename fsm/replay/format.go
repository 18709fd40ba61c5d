package replay

import (
	"encoding/json"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// format is the version of the log that this release writes, and the newest that it reads.
const format = 3

type recordType string

// A log is a header and then steps. A step is its puts, deletes and results, a step record, and its decisions.
// Puts that end in a checkpoint record instead are the whole store. Puts and deletes that end in a review record are
// what admission saw otherwise than the store has it; they change nothing, and the review's decisions follow.
const (
	headerRecord     recordType = "header"
	putRecord        recordType = "put"
	deleteRecord     recordType = "delete"
	resultRecord     recordType = "result"
	stepRecord       recordType = "step"
	decisionRecord   recordType = "decision"
	checkpointRecord recordType = "checkpoint"
	reviewRecord     recordType = "review"
	gapRecord        recordType = "gap"
)

// opening is how every log that berth writes begins.
const opening = `{"type":"` + headerRecord + `"`

// record is one line. Type and Kind come first, so that a reader knows what Fact is before it decodes the line.
type record struct {
	Type recordType `json:"type"`
	Kind store.Kind `json:"kind,omitempty"`

	Format   int             `json:"format,omitempty"`
	Version  string          `json:"berth,omitempty"`
	Settings *model.Settings `json:"settings,omitempty"`

	Fact      store.Fact    `json:"fact,omitempty"`
	Namespace string        `json:"namespace,omitempty"`
	Name      string        `json:"name,omitempty"`
	Result    *model.Result `json:"result,omitempty"`

	Time   time.Time     `json:"time,omitzero"`
	Mode   model.Mode    `json:"mode,omitempty"`
	Orders []model.Order `json:"orders,omitempty"`
	// Decisions counts the records that follow a step, which tells a log that ends early from one that differs.
	Decisions int             `json:"decisions,omitempty"`
	Decision  *model.Decision `json:"decision,omitempty"`

	Review *model.Review `json:"review,omitempty"`

	Memory json.RawMessage `json:"memory,omitempty"`
	Lost   uint64          `json:"lost,omitempty"`
}

// asLogged returns the input as a reader of the log will see it. A monotonic clock reading does not survive JSON, and
// would make the same two times differ by another amount in a replay.
func asLogged(in model.Input) model.Input {
	in.Now = in.Now.Round(0).UTC()
	return in
}
