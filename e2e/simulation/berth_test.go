package simulation

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
)

// daemon is berth over all of its restarts.
type daemon struct {
	// process is nil while it is down.
	*process
	// crashes and writeFaults are probabilities, for each step and each write.
	crashes, writeFaults float64
	restartsLeft         int
	// ambush is sprung after ambushIn more steps of the executor.
	ambush   func()
	ambushIn int
}

// process is one life of berth: the real engine, with informers that lag and an executor.
type process struct {
	engine    *fsm.Engine
	writer    *replay.Writer
	mode      fsm.Mode
	informers map[store.Kind]*informer
	// delivered is the newest version that any informer has passed on.
	delivered version
	pace      time.Duration
	tickAt    time.Time
	// resumed is the twin, from the step resumeIn on.
	resumed  *fsm.Engine
	resumeIn int
	lifeRecord
}

// informer passes on the changes of one kind, in order.
type informer struct {
	backlog []watched
	pace    time.Duration
}

type watched struct {
	store.Change
	version version
}

func (w *world) deployBerth() {
	w.berth.crashes, w.berth.restartsLeft = pick(w, 0, 0, 0.01, 0.05), pick(w, 1, 2, 6)
	w.berth.writeFaults = pick(w, 0, 0.1, 0.4)
	w.after(w.upTo(pick(w, time.Millisecond, time.Millisecond, 3*time.Second)), w.startBerth)
}

func (w *world) startBerth() {
	p := &process{
		engine: fsm.New(w.settings), mode: fsm.Syncing, informers: map[store.Kind]*informer{}, pace: w.somePace(),
		resumeIn: w.rng.IntN(30), lifeRecord: newLifeRecord(),
	}
	if w.log != nil {
		p.writer = replay.NewWriter(w.log, w.settings, "simulation")
	}
	w.berth.process = p
	w.tell("berth starts")
	var listed []store.Change
	for _, kind := range w.kinds {
		for _, f := range w.list(kind) {
			listed = append(listed, store.Put(f))
		}
	}
	w.step(fsm.Input{Changes: listed})
	w.within(p, w.upTo(2*p.pace), func() {
		p.mode = fsm.Acting
		w.step(fsm.Input{})
	})
}

// within runs something later, unless the process has died by then. It may die just before.
func (w *world) within(p *process, delay time.Duration, do func()) {
	w.after(delay, func() {
		switch {
		case w.berth.process != p:
		case w.berth.restartsLeft > 0 && w.inject(restarted, w.berth.crashes):
			w.berth.restartsLeft--
			if w.setbacks++; len(p.flying) > 0 {
				w.saw(restartedMidway)
			}
			w.stopBerth()
			w.after(w.upTo(pick(w, 10*time.Millisecond, 3*time.Second)), w.startBerth)
		default:
			do()
		}
	})
}

func (w *world) stopBerth() {
	if p := w.berth.process; p != nil && p.writer != nil {
		if err := p.writer.Flush(); err != nil {
			w.fail(replays, "the event log: %v", err)
		}
	}
	w.berth.process = nil
}

func (w *world) broadcast(change store.Change) {
	if w.restore != nil {
		w.restore.noteStart(change.Fact)
	}
	p := w.berth.process
	if p == nil {
		return
	}
	in := p.informers[change.Key.Kind]
	if in == nil {
		in = &informer{pace: w.somePace()}
		p.informers[change.Key.Kind] = in
	}
	if in.backlog = append(in.backlog, watched{change, w.latest}); len(in.backlog) == 1 {
		w.deliverSoon(p, in)
	}
}

func (w *world) deliverSoon(p *process, in *informer) {
	w.within(p, w.lag(in.pace, informerStalled), func() {
		batch := in.backlog[:pick(w, 1, len(in.backlog), 1+w.rng.IntN(len(in.backlog)))]
		if in.backlog = in.backlog[len(batch):]; len(in.backlog) > 0 {
			w.deliverSoon(p, in)
		}
		if batch[0].version < p.delivered {
			w.seen[reordered] = true
		}
		p.delivered = max(p.delivered, batch[len(batch)-1].version)
		var changes []store.Change
		for i, change := range batch {
			superseded := slices.ContainsFunc(batch[i+1:], func(later watched) bool { return later.Key == change.Key })
			if superseded && change.Fact == nil && w.inject(recreationMerged, 0.8) || superseded && change.Fact != nil && w.inject(stateDropped, 0.8) {
				continue
			}
			changes = append(changes, change.Change)
			if w.story != nil {
				w.tell("  sees %s at version %d of %d", change.Key, change.version, w.versions[change.Key])
			}
		}
		w.step(fsm.Input{Changes: changes})
	})
}

// step is one turn of berth's loop.
func (w *world) step(in fsm.Input) []fsm.Decision {
	p := w.berth.process
	in.Now, in.Mode = w.now, p.mode
	if p.resumeIn--; w.twin && p.resumeIn == 0 {
		w.resume(p)
	}
	var decisions []fsm.Decision
	if p.writer != nil {
		decisions = p.writer.Step(p.engine, in)
	} else {
		decisions = p.engine.Step(in)
	}
	if p.resumed != nil {
		w.compared++
		if first, second := asJSON(decisions), asJSON(p.resumed.Step(in)); first != second {
			w.fail(replays, "the engine decides %s, and one resumed from its checkpoint %s", first, second)
		}
	}
	w.noteView(p)
	for _, d := range decisions {
		w.checkDecision(p, d)
		if d.Action != nil {
			(&task{world: w, process: p, operation: d.Operation, action: d.Action, decided: w.now}).try()
		}
	}
	if wake := p.engine.NextWake(); !wake.IsZero() && (p.tickAt.IsZero() || wake.Before(p.tickAt)) {
		p.tickAt = wake
		w.within(p, max(0, wake.Sub(w.now))+w.upTo(time.Millisecond), func() {
			if p.tickAt.Equal(wake) {
				p.tickAt = time.Time{}
				w.step(fsm.Input{})
			}
		})
	}
	return decisions
}

func (w *world) resume(p *process) {
	var memory fsm.Memory
	if err := json.Unmarshal([]byte(asJSON(p.engine.Checkpoint())), &memory); err != nil {
		w.fail(replays, "the checkpoint: %v", err)
	}
	p.resumed = fsm.Resume(w.settings, slices.Collect(p.engine.Snapshot().Facts()), memory)
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
