package replay

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

// retelling writes an excerpt, by running part of a log's input through an engine of its own.
type retelling struct {
	*story
	breadth breadth
	writer  *Writer
	header  *record
	// engine is nil until the excerpt begins. Until then, prelude holds the latest version of each fact.
	engine  *fsm.Engine
	prelude map[store.Key]store.Fact
	mode    fsm.Mode
	// unpaired holds the engine's actions that have yet to turn up in the source, which numbers them differently.
	unpaired []fsm.Decision
	// serials maps each of the source's actions in flight to the engine's, or to 0.
	serials map[uint64]uint64
	// inherits is whether the engine was resumed, and so may await results under the source's own serials.
	inherits bool
	told     map[fsm.ID][]string
	err      error
}

// retell writes the story as a log, and returns the outlines of that log's decisions.
func (s *story) retell(out io.Writer, log io.ReadSeeker, breadth breadth) (map[fsm.ID][]string, error) {
	r := &retelling{
		story: s, breadth: breadth, writer: continueLog(out),
		prelude: map[store.Key]store.Fact{}, serials: map[uint64]uint64{}, told: map[fsm.ID][]string{},
	}
	err := s.reread(log, func(e entry) {
		switch {
		case e.header != nil:
			r.restart(e.header)
		case e.checkpoint != nil:
			r.resume(e.checkpoint)
		default:
			r.step(e.step)
		}
	})
	return r.told, cmp.Or(err, r.err, r.writer.Flush())
}

func (r *retelling) keeps(key store.Key) bool { return r.read[key] || r.breadth.load && r.load[key] }

func (r *retelling) restart(header *record) {
	r.header = header
	clear(r.prelude)
	if r.engine != nil || r.breadth.history || r.first == 0 {
		r.begin()
	}
}

func (r *retelling) begin() {
	r.writer.header(*r.header.Settings, r.header.Version)
	r.engine, r.mode, r.unpaired, r.inherits = fsm.New(*r.header.Settings), "", nil, false
	clear(r.serials)
}

func (r *retelling) resume(c *checkpoint) {
	facts := slices.DeleteFunc(c.facts, func(f store.Fact) bool { return !r.keeps(store.KeyOf(f)) })
	if r.engine == nil {
		clear(r.prelude)
		for _, f := range facts {
			r.prelude[store.KeyOf(f)] = f
		}
		return
	}
	stored, err := r.ownMemory(c.stored)
	var memory fsm.Memory
	if r.err = cmp.Or(r.err, err, json.Unmarshal(stored, &memory)); r.err != nil {
		return
	}
	r.writer.checkpoint(slices.Values(facts), stored)
	r.engine, r.unpaired, r.inherits = fsm.Resume(*r.header.Settings, facts, memory), nil, true
	clear(r.serials)
}

// ownMemory takes the other operations out of a checkpoint's memory.
func (r *retelling) ownMemory(stored json.RawMessage) (json.RawMessage, error) {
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
		var head struct{ ID fsm.ID }
		return json.Unmarshal(operation, &head) != nil || !r.has(head.ID)
	}))
	if err != nil {
		return nil, err
	}
	return json.Marshal(memory)
}

func (r *retelling) step(step *Step) {
	in := step.Input
	in.Changes = slices.DeleteFunc(in.Changes, func(c store.Change) bool { return !r.keeps(c.Key) })
	if r.engine == nil {
		for _, change := range in.Changes {
			if r.prelude[change.Key] = change.Fact; change.Fact == nil {
				delete(r.prelude, change.Key)
			}
		}
		if step.Line < r.first {
			return
		}
		r.begin()
		in.Changes, in.Results = r.preludeChanges(), nil
	}
	in.Results = r.renumber(in.Results)

	wake := r.engine.NextWake()
	if len(in.Changes)+len(in.Results) > 0 || in.Mode != r.mode || !wake.IsZero() && !wake.After(in.Now) {
		r.mode = in.Mode
		for _, d := range r.writer.Step(r.engine, in) {
			r.told[d.Operation] = append(r.told[d.Operation], outline(&d))
			if d.Action != nil {
				r.unpaired = append(r.unpaired, d)
			}
		}
	}
	r.pair(step.Recorded)
}

func (r *retelling) preludeChanges() []store.Change {
	var changes []store.Change
	for _, key := range slices.SortedFunc(maps.Keys(r.prelude), func(a, b store.Key) int { return cmp.Compare(a.String(), b.String()) }) {
		changes = append(changes, store.Put(r.prelude[key]))
	}
	return changes
}

func (r *retelling) pair(recorded []fsm.Decision) {
	for _, source := range recorded {
		if source.Action == nil {
			continue
		}
		r.serials[source.Action.Serial] = 0
		if i := slices.IndexFunc(r.unpaired, func(own fsm.Decision) bool { return alike(&own, &source) }); i >= 0 {
			r.serials[source.Action.Serial] = r.unpaired[i].Action.Serial
			r.unpaired = slices.Delete(r.unpaired, i, i+1)
		}
	}
}

// renumber keeps the results of the engine's own actions. One of an action from before a checkpoint keeps its serial.
func (r *retelling) renumber(results []fsm.Result) []fsm.Result {
	var own []fsm.Result
	for _, result := range results {
		serial, seen := r.serials[result.Serial]
		delete(r.serials, result.Serial)
		if seen {
			result.Serial = serial
		}
		if result.Serial != 0 && (seen || r.inherits) {
			own = append(own, result)
		}
	}
	return own
}
