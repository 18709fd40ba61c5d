package replay

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/store"
)

// excerptWriter writes an excerpt, by running part of a log's input through an engine of its own.
type excerptWriter struct {
	*selection
	extent extent
	writer *Writer
	header *record
	// loop is nil until the excerpt begins. Until then, initial holds the latest version of each fact.
	loop    *loop.Loop
	initial map[store.Key]store.Fact
	// unpaired holds the engine's actions that have yet to turn up in the source, which numbers them differently.
	unpaired []model.Decision
	// serials maps each of the source's actions in flight to the engine's, or to 0.
	serials map[uint64]uint64
	// inherits is whether the engine was resumed, and so may await results under the source's own serials.
	inherits bool
	decided  map[model.ID][]string
	err      error
}

// writeExcerpt writes the selection as a log, and returns the outlines of that log's decisions.
func (s *selection) writeExcerpt(out io.Writer, log io.ReadSeeker, extent extent) (map[model.ID][]string, error) {
	w := &excerptWriter{
		selection: s, extent: extent, writer: continueLog(out),
		initial: map[store.Key]store.Fact{}, serials: map[uint64]uint64{}, decided: map[model.ID][]string{},
	}
	err := s.reread(log, func(e entry) {
		switch {
		case e.header != nil:
			w.restart(e.header)
		case e.checkpoint != nil:
			w.resume(e.checkpoint)
		case e.step.review == nil:
			w.step(e.step)
		}
	})
	return w.decided, cmp.Or(err, w.err, w.writer.Flush())
}

func (w *excerptWriter) keeps(key store.Key) bool { return w.read[key] || w.extent.load && w.load[key] }

func (w *excerptWriter) restart(header *record) {
	w.header = header
	clear(w.initial)
	if w.loop != nil || w.extent.history || w.first == 0 {
		w.begin()
	}
}

func (w *excerptWriter) begin() {
	w.writer.header(*w.header.Settings, w.header.Version)
	w.loop = loop.New(fsm.New(*w.header.Settings))
	w.loop.Recorder = w.writer
	w.unpaired, w.inherits = nil, false
	clear(w.serials)
}

func (w *excerptWriter) resume(c *checkpoint) {
	facts := slices.DeleteFunc(c.facts, func(f store.Fact) bool { return !w.keeps(store.KeyOf(f)) })
	if w.loop == nil {
		clear(w.initial)
		for _, f := range facts {
			w.initial[store.KeyOf(f)] = f
		}
		return
	}
	stored, err := w.ownMemory(c.stored)
	var memory fsm.Memory
	if w.err = cmp.Or(w.err, err, json.Unmarshal(stored, &memory)); w.err != nil {
		return
	}
	w.writer.checkpoint(slices.Values(facts), stored)
	w.loop.Engine = fsm.Resume(*w.header.Settings, facts, memory)
	w.unpaired, w.inherits = nil, true
	clear(w.serials)
}

// ownMemory takes the other operations out of a checkpoint's memory.
func (w *excerptWriter) ownMemory(stored json.RawMessage) (json.RawMessage, error) {
	const field = "operations"
	var memory map[string]json.RawMessage
	var operations []json.RawMessage
	if err := json.Unmarshal(stored, &memory); err != nil || memory[field] == nil {
		return stored, err
	}
	if err := json.Unmarshal(memory[field], &operations); err != nil {
		return nil, err
	}
	var err error
	memory[field], err = json.Marshal(slices.DeleteFunc(operations, func(operation json.RawMessage) bool {
		var head struct{ ID model.ID }
		return json.Unmarshal(operation, &head) != nil || !w.has(head.ID)
	}))
	if err != nil {
		return nil, err
	}
	return json.Marshal(memory)
}

func (w *excerptWriter) step(step *LoggedStep) {
	in := step.Input
	in.Changes = slices.DeleteFunc(in.Changes, func(c store.Change) bool { return !w.keeps(c.Key) })
	if w.loop == nil {
		for _, change := range in.Changes {
			if w.initial[change.Key] = change.Fact; change.Fact == nil {
				delete(w.initial, change.Key)
			}
		}
		if step.Line < w.first {
			return
		}
		w.begin()
		in.Changes, in.Results = w.initialChanges(), nil
	}
	in.Results = w.renumber(in.Results)

	if w.loop.Due(in) {
		for _, d := range w.loop.Step(in) {
			w.decided[d.Operation] = append(w.decided[d.Operation], outline(&d))
			if d.Action != nil {
				w.unpaired = append(w.unpaired, d)
			}
		}
	}
	w.pair(step.Recorded)
}

func (w *excerptWriter) initialChanges() []store.Change {
	var changes []store.Change
	byName := func(a, b store.Key) int { return cmp.Compare(a.String(), b.String()) }
	for _, key := range slices.SortedFunc(maps.Keys(w.initial), byName) {
		changes = append(changes, store.Put(w.initial[key]))
	}
	return changes
}

func (w *excerptWriter) pair(recorded []model.Decision) {
	for _, source := range recorded {
		if source.Action == nil {
			continue
		}
		w.serials[source.Action.Serial] = 0
		if i := slices.IndexFunc(w.unpaired, func(own model.Decision) bool { return alike(&own, &source) }); i >= 0 {
			w.serials[source.Action.Serial] = w.unpaired[i].Action.Serial
			w.unpaired = slices.Delete(w.unpaired, i, i+1)
		}
	}
}

// renumber keeps the results of the engine's own actions. One of an action from before a checkpoint keeps its serial.
func (w *excerptWriter) renumber(results []model.Result) []model.Result {
	var own []model.Result
	for _, result := range results {
		serial, seen := w.serials[result.Serial]
		delete(w.serials, result.Serial)
		if seen {
			result.Serial = serial
		}
		if result.Serial != 0 && (seen || w.inherits) {
			own = append(own, result)
		}
	}
	return own
}
