package replay

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Writer writes a log synchronously. The daemon uses a Recorder instead.
type Writer struct {
	buffer  *bufio.Writer
	encoder *json.Encoder
	err     error
}

// NewWriter starts the log of a new engine. For a restart, Flush and start another Writer on the same out.
func NewWriter(out io.Writer, settings model.Settings, version string) *Writer {
	w := continueLog(out)
	w.header(settings, version)
	return w
}

func continueLog(out io.Writer) *Writer {
	buffer := bufio.NewWriterSize(out, 64<<10)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	return &Writer{buffer: buffer, encoder: encoder}
}

// Step steps the engine, and records the input and the decisions.
func (w *Writer) Step(engine *fsm.Engine, in model.Input) []model.Decision {
	in = asLogged(in)
	decisions := engine.Step(in)
	w.step(in, decisions)
	return decisions
}

// Flush writes what is buffered, and returns the first error that the Writer met.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.buffer.Flush()
	}
	return w.err
}

func (w *Writer) header(settings model.Settings, version string) {
	w.write(&record{Type: headerRecord, Format: format, Version: version, Settings: &settings})
}

func (w *Writer) gap(lost uint64) { w.write(&record{Type: gapRecord, Lost: lost}) }

func (w *Writer) checkpoint(facts iter.Seq[store.Fact], memory json.RawMessage) {
	for fact := range facts {
		if w.put(fact); w.err != nil {
			return
		}
	}
	w.write(&record{Type: checkpointRecord, Memory: memory})
}

func (w *Writer) step(in model.Input, decisions []model.Decision) {
	w.changes(in.Changes)
	for i := range in.Results {
		w.write(&record{Type: resultRecord, Result: &in.Results[i]})
	}
	w.write(&record{Type: stepRecord, Time: in.Now, Mode: in.Mode, Orders: in.Orders, Decisions: len(decisions)})
	w.decisions(decisions)
}

func (w *Writer) changes(changes []store.Change) {
	for _, change := range changes {
		if change.Fact != nil {
			w.put(change.Fact)
		} else {
			w.write(&record{Type: deleteRecord, Kind: change.Key.Kind, Namespace: change.Key.Namespace, Name: change.Key.Name})
		}
	}
}

func (w *Writer) decisions(decisions []model.Decision) {
	for i := range decisions {
		w.write(&record{Type: decisionRecord, Decision: &decisions[i]})
	}
}

func (w *Writer) put(fact store.Fact) {
	w.write(&record{Type: putRecord, Kind: fact.Kind(), Fact: fact})
}

func (w *Writer) write(r *record) {
	if w.err == nil {
		w.err = w.encoder.Encode(r)
	}
}
