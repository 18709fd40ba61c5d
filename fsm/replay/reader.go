package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// entry is the records that make sense only together. Exactly one of its fields is set.
type entry struct {
	header     *record
	checkpoint *checkpoint
	step       *LoggedStep
}

type checkpoint struct {
	facts  []store.Fact
	memory fsm.Memory
	// stored is memory as the log has it.
	stored json.RawMessage
}

// entries yields a log's entries, and then its error if it has one. warn may be nil.
func entries(log io.Reader, warn func(string)) iter.Seq2[entry, error] {
	if warn == nil {
		warn = func(string) {}
	}
	return func(yield func(entry, error) bool) {
		for r := (&reader{lines: newLines(log), warn: warn}); ; {
			if e, err := r.next(); errors.Is(err, io.EOF) || !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// reader groups a log's records into entries. It holds one entry at a time.
type reader struct {
	lines *lines
	warn  func(string)
	// begun is set by the first header; inGap, from a gap until the next checkpoint or header.
	begun, inGap bool
	// in collects the input of the next step, from the line first on.
	in    model.Input
	first int
	// step is waiting for that many more of its decisions.
	step    *LoggedStep
	missing int
	// held is a record that ended the entry before it; atEnd is set once the last line has been read.
	held  *record
	atEnd bool
}

// next returns the next entry, or io.EOF.
func (r *reader) next() (entry, error) {
	for {
		rec, err := r.record()
		if err != nil {
			return entry{}, err
		}
		// A run of the daemon can end anywhere.
		if rec == nil || rec.Type == headerRecord {
			if r.step != nil {
				r.held, r.step.partial = rec, true
				r.warn(fmt.Sprintf("line %d: %d of this step's decisions were not recorded", r.step.Line, r.missing))
				return r.finishStep(), nil
			}
			if r.first > 0 {
				r.warn(fmt.Sprintf("line %d: the step that begins here was not recorded whole, and is left out", r.first))
				r.takeInput()
			}
		}
		if rec == nil {
			return entry{}, io.EOF
		}
		e, err := r.add(rec)
		if err != nil {
			return entry{}, fmt.Errorf("line %d: %w", r.lines.number, err)
		}
		if e != (entry{}) {
			return e, nil
		}
	}
}

// record returns the next record, or nil at the end.
func (r *reader) record() (*record, error) {
	if rec := r.held; rec != nil || r.atEnd {
		r.held = nil
		return rec, nil
	}
	rec, err := r.lines.next()
	var newer newerFormatError
	switch {
	case err == nil && (r.begun || rec.Type == headerRecord):
		r.begun = true
		return rec, nil
	case r.begun && errors.Is(err, errTorn):
		r.warn(fmt.Sprintf("line %d: %v, as by a crash, and is left out", r.lines.number, err))
		fallthrough
	case r.begun && errors.Is(err, io.EOF):
		r.atEnd = true
		return nil, nil
	case errors.Is(err, io.EOF):
		return nil, errors.New("the log is empty")
	case !r.begun && !errors.As(err, &newer) && r.lines.scanner.Err() == nil && !opensLog(r.lines.scanner.Bytes()):
		err = errors.New("not an event log: it does not begin with the header that `berth run --event-log` writes")
	}
	return nil, fmt.Errorf("line %d: %w", r.lines.number, err)
}

func opensLog(line []byte) bool { return bytes.HasPrefix(line, []byte(opening)) }

// add takes one record, and returns the entry that it completes, if any.
func (r *reader) add(rec *record) (entry, error) {
	if r.step != nil && rec.Type != decisionRecord {
		return entry{}, fmt.Errorf("the step on line %d lacks %d of its decisions", r.step.Line, r.missing)
	}
	switch rec.Type {
	case headerRecord:
		r.inGap = false
		return entry{header: rec}, nil
	case gapRecord:
		r.takeInput()
		r.inGap = true
		r.warn(fmt.Sprintf("line %d: %d records were lost here, because the disk was full or slow", r.lines.number, rec.Lost))
		return entry{}, nil
	case checkpointRecord:
		return r.finishCheckpoint(rec.Memory)
	case stepRecord:
		if r.inGap {
			return entry{}, errors.New("a step follows a gap with no checkpoint between them")
		}
		r.step, r.missing = &LoggedStep{Line: r.lines.number, Input: r.takeInput()}, rec.Decisions
		r.step.Input.Now, r.step.Input.Mode, r.step.Input.Orders = rec.Time.UTC(), rec.Mode, rec.Orders
	case reviewRecord:
		if err := r.beginReview(rec); err != nil {
			return entry{}, err
		}
	case decisionRecord:
		if r.step == nil {
			return entry{}, errors.New("no step accounts for this decision")
		}
		r.step.Recorded = append(r.step.Recorded, *rec.Decision)
		r.missing--
	default:
		r.addInput(rec)
		return entry{}, nil
	}
	if r.missing > 0 {
		return entry{}, nil
	}
	return r.finishStep(), nil
}

func (r *reader) addInput(rec *record) {
	if r.first == 0 {
		r.first = r.lines.number
	}
	switch rec.Type {
	case putRecord:
		r.in.Changes = append(r.in.Changes, store.Put(rec.Fact))
	case deleteRecord:
		r.in.Changes = append(r.in.Changes, store.Change{Key: store.Key{Kind: rec.Kind, Namespace: rec.Namespace, Name: rec.Name}})
	default:
		r.in.Results = append(r.in.Results, *rec.Result)
	}
}

func (r *reader) takeInput() model.Input {
	in := r.in
	r.in, r.first = model.Input{}, 0
	return in
}

func (r *reader) finishStep() entry {
	step := r.step
	r.step = nil
	return entry{step: step}
}

func (r *reader) finishCheckpoint(memory json.RawMessage) (entry, error) {
	in := r.takeInput()
	c := &checkpoint{facts: make([]store.Fact, 0, len(in.Changes)), stored: memory}
	for _, change := range in.Changes {
		if change.Fact != nil {
			c.facts = append(c.facts, change.Fact)
		}
	}
	if len(c.facts) < len(in.Changes)+len(in.Results) {
		return entry{}, errors.New("a checkpoint follows a delete or a result, where only puts belong")
	}
	if err := json.Unmarshal(memory, &c.memory); err != nil {
		return entry{}, fmt.Errorf("the checkpoint's memory is damaged: %.200s", err.Error())
	}
	r.inGap = false
	return entry{checkpoint: c}, nil
}
