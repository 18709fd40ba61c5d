package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
)

// maxEvents is how much of one timeline is held back. The rest follows as another part.
const maxEvents = 500

// Timeline is what happened to one operation.
type Timeline struct {
	Identity
	// Continued marks a part that follows an earlier one, or the start of the log.
	Continued bool            `json:"continued,omitempty"`
	Events    []TimelineEvent `json:"events"`

	// order is the place among the open timelines.
	order int
}

// TimelineEvent is one decision, or the result of an action.
type TimelineEvent struct {
	Time time.Time `json:"time"`
	// Line is that of the step, as --until takes it.
	Line int `json:"line"`
	// Type is state, action, result or notice; Code is the new state, the verb, the outcome or the reason.
	Type string `json:"type"`
	Code string `json:"code"`
	// Arrow is, for a state, the event on the arrow that led to it.
	Arrow string `json:"event,omitempty"`
	Pod   string `json:"pod,omitempty"`
	Node  string `json:"node,omitempty"`
	Text  string `json:"text"`
}

// Timelines sorts a log's steps by operation. It gives up each timeline as soon as its operation ends, so that it
// holds only the open ones, and those within a period that is counted back from the end.
type Timelines struct {
	scope   fsm.Query
	since   Since
	emit    func(*Timeline) error
	open    map[model.ID]*Timeline
	actions map[uint64]model.ID
	count   int
	// held are the ended timelines that may yet turn out to be too old; shown counts those given up.
	held  []*Timeline
	shown int
}

// NewTimelines returns Timelines that hand each timeline of a scope to emit, if its operation was open in a period.
func NewTimelines(scope fsm.Query, since Since, emit func(*Timeline) error) *Timelines {
	return &Timelines{scope: scope, since: since, emit: emit, open: map[model.ID]*Timeline{}, actions: map[uint64]model.ID{}}
}

// Count returns the number of timelines begun, and the number of those that were in the period.
func (t *Timelines) Count() (begun, shown int) { return t.count, t.shown }

// Add takes in one step.
func (t *Timelines) Add(step *replay.LoggedStep) error {
	add := func(timeline *Timeline, event TimelineEvent) {
		event.Time, event.Line = step.Input.Now, step.Line
		timeline.Events = append(timeline.Events, event)
	}
	for _, result := range step.Input.Results {
		if timeline := t.open[t.actions[result.Serial]]; timeline != nil {
			text := strings.TrimSuffix(string(result.Outcome)+": "+result.Detail, ": ")
			add(timeline, TimelineEvent{Type: "result", Code: string(result.Outcome), Text: text})
		}
		delete(t.actions, result.Serial)
	}
	var complete []model.ID
	for _, d := range step.Decisions {
		timeline := t.timelineOf(step, &d)
		if timeline == nil {
			continue
		}
		add(timeline, eventOf(&d))
		if d.Action != nil {
			t.actions[d.Action.Serial] = d.Operation
		}
		if len(timeline.Events) >= maxEvents || d.Transition != nil && final(d.Transition.To) {
			complete = append(complete, d.Operation)
		}
	}
	for _, id := range complete {
		if timeline := t.open[id]; timeline != nil {
			delete(t.open, id)
			t.held = append(t.held, timeline)
		}
	}
	t.dropBefore(t.since.start(step.Input.Now))
	if t.since.Ago > 0 {
		return nil
	}
	return t.flush()
}

func (t *Timelines) timelineOf(step *replay.LoggedStep, d *model.Decision) *Timeline {
	if timeline := t.open[d.Operation]; timeline != nil {
		return timeline
	}
	op := decidedOn(d)
	if !t.scope.Includes(step.Engine.Snapshot(), op) {
		return nil
	}
	atAdmission := d.Notice != nil && step.Input.Mode == ""
	return t.begin(op, !atAdmission && (d.Transition == nil || d.Transition.From != ""))
}

// decidedOn returns as much of an operation as one of its decisions tells.
func decidedOn(d *model.Decision) *model.Operation {
	op := &model.Operation{ID: d.Operation, Machine: d.Machine, Subject: d.Subject}
	if d.Transition != nil {
		op.Pod = d.Transition.Pod
	}
	return op
}

func (t *Timelines) begin(op *model.Operation, continued bool) *Timeline {
	t.count++
	t.open[op.ID] = &Timeline{Identity: identityOf(op.ID, op.Subject, op.Machine), Continued: continued, order: t.count}
	return t.open[op.ID]
}

func (t *Timeline) endsBefore(at time.Time) bool { return t.Events[len(t.Events)-1].Time.Before(at) }

func (t *Timelines) dropBefore(start time.Time) {
	for len(t.held) > 0 && t.held[0].endsBefore(start) {
		t.held = t.held[1:]
	}
}

func (t *Timelines) flush() error {
	held := t.held
	t.held = nil
	for _, timeline := range held {
		t.shown++
		if err := t.emit(timeline); err != nil {
			return err
		}
	}
	return nil
}

// Finish gives up the open timelines. An operation that was open all through the log gets one that says so.
func (t *Timelines) Finish(end replay.End) error {
	if end.Engine != nil {
		for _, op := range end.Engine.Operations() {
			if t.open[op.ID] == nil && !final(op.State) && t.scope.Includes(end.Engine.Snapshot(), &op) {
				t.begin(&op, true).Events = []TimelineEvent{unchanged(&op, end)}
			}
		}
	}
	start, stillOpen := t.since.start(end.Time), openAt(end)
	byOrder := func(a, b model.ID) int { return cmp.Compare(t.open[a].order, t.open[b].order) }
	for _, id := range slices.SortedFunc(maps.Keys(t.open), byOrder) {
		if stillOpen[id] || !t.open[id].endsBefore(start) {
			t.held = append(t.held, t.open[id])
		}
	}
	return t.flush()
}

func unchanged(op *model.Operation, end replay.End) TimelineEvent {
	text := "still " + string(op.State)
	if op.Diagnosis != nil {
		text += ": " + op.Diagnosis.Cause
	}
	return TimelineEvent{Time: end.Time, Line: end.Line, Type: "state", Code: string(op.State), Pod: op.Pod, Node: op.Node, Text: text}
}

func eventOf(d *model.Decision) TimelineEvent {
	switch {
	case d.Action != nil:
		return TimelineEvent{Type: "action", Code: string(d.Action.Verb), Pod: d.Action.Pod, Node: d.Action.Node, Text: d.Action.Describe()}
	case d.Notice != nil:
		return TimelineEvent{Type: "notice", Code: string(d.Notice.Reason), Text: string(d.Notice.Reason) + ": " + d.Notice.Message}
	}
	move := d.Transition
	text := string(move.To)
	if move.Event != "" {
		text += " (" + move.Event + ")"
	}
	if move.Pod != "" {
		text += ", pod " + move.Pod
	}
	if move.Node != "" {
		text += " on " + move.Node
	}
	return TimelineEvent{Type: "state", Code: string(move.To), Arrow: move.Event, Pod: move.Pod, Node: move.Node, Text: text}
}

// Write writes the timeline for a person, with times in UTC.
func (t *Timeline) Write(out io.Writer, style Style) error {
	p := &page{style: style}
	day := t.Events[0].Time.Format(time.DateOnly)
	title := fmt.Sprintf("%s, %s UTC", t.Identity, day)
	if t.Continued {
		title += ", continued"
	}
	p.line("", 0, bold, title)
	digits := len(fmt.Sprint(t.Events[len(t.Events)-1].Line))
	for _, event := range t.Events {
		if today := event.Time.Format(time.DateOnly); today != day {
			day = today
			p.line("", 2, faint, day)
		}
		label := fmt.Sprintf("%s  line %-*d  %-6s", event.Time.Format("15:04:05.000"), digits, event.Line, event.Type)
		p.paragraph(label, len(label)+4, plain, event.Text)
	}
	p.space()
	return p.writeTo(out)
}

// Verification is the result of `berth replay --verify`.
type Verification struct {
	Same      bool `json:"same"`
	Steps     int  `json:"steps"`
	Decisions int  `json:"decisions"`
	// ActionsOnly is set if any of the log has format 1, in which only the actions are compared.
	ActionsOnly bool `json:"actionsOnly,omitempty"`
	// The rest describes the first difference. Recorded or Replayed is absent where there is no such decision.
	Line     int      `json:"line,omitempty"`
	Recorded *Decided `json:"recorded,omitempty"`
	Replayed *Decided `json:"replayed,omitempty"`

	difference *replay.Difference
}

// Decided is one side of a difference.
type Decided struct {
	Identity
	TimelineEvent
}

// NewVerification describes a run that ended at a difference or, given nil, found none.
func NewVerification(end replay.End, decisions int, difference *replay.Difference) *Verification {
	v := &Verification{Same: difference == nil, Steps: end.Steps, Decisions: decisions, difference: difference}
	if v.Same {
		return v
	}
	side := func(d *model.Decision) *Decided {
		if d == nil {
			return nil
		}
		event := eventOf(d)
		event.Time, event.Line = difference.Time, difference.Line
		return &Decided{Identity: identityOf(d.Operation, d.Subject, d.Machine), TimelineEvent: event}
	}
	v.Line, v.Recorded, v.Replayed = difference.Line, side(difference.Recorded), side(difference.Replayed)
	return v
}

// Write writes the result for a person.
func (v *Verification) Write(out io.Writer, style Style) error {
	p := &page{style: style}
	if v.Same {
		p.paragraph("", 0, plain, fmt.Sprintf("The machines decide as recorded (steps: %d, decisions: %d).", v.Steps, v.Decisions))
		if v.ActionsOnly {
			p.paragraph("", 0, plain, "The log has format 1, so only its actions were compared.")
		}
		return p.writeTo(out)
	}
	for line := range strings.Lines("The decisions differ: " + v.difference.Error()) {
		p.line("", 0, plain, strings.TrimSuffix(line, "\n"))
	}
	return p.writeTo(out)
}
