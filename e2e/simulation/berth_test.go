package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/store"
)

// daemon is berth over all of its restarts.
type daemon struct {
	// process is nil while it is down.
	*process
	deployed bool
	lives    int
	// crashes and writeFaults are probabilities, for each step and each write.
	crashes, writeFaults float64
	restartsLeft         int
	// interruption happens after interruptIn more steps of the executor.
	interruption func()
	interruptIn  int
}

// process is one life of the daemon or of `berth move`: the real loop and engine, with informers that lag.
type process struct {
	*loop.Loop
	world    *world
	settings model.Settings
	// person is nil for the daemon.
	person *person
	// log is added to the world's when the process ends, so that those of two processes do not mix.
	log    bytes.Buffer
	writer *replay.Writer
	synced bool
	// askedAt is when its last survey began.
	askedAt       time.Time
	rowsWhenAsked int
	// published is the operations as the metrics would show them, and decided counts the decisions.
	published []model.Operation
	decided   int
	informers map[store.Kind]*informer
	// delivered is the newest version that any informer has passed on.
	delivered version
	pace      time.Duration
	tickAt    time.Time
	// resumed is a second engine, made from a checkpoint after resumeIn steps.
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
	if !w.berth.deployed {
		w.planFaults()
		w.after(w.upTo(pick(w, time.Millisecond, time.Millisecond, 3*time.Second)), w.startBerth)
	}
}

func (w *world) planFaults() {
	w.berth.deployed = true
	w.berth.crashes, w.berth.restartsLeft = pick(w, 0, 0, 0.01, 0.05), pick(w, 1, 2, 6)
	w.berth.writeFaults = pick(w, 0, 0.1, 0.4)
	w.planOutage()
}

func (w *world) startBerth() {
	w.berth.lives++
	w.lastNews = w.now
	settings := w.settings
	settings.Mover = fmt.Sprint("daemon ", w.berth.lives)
	w.tracef("berth starts")
	w.berth.process = w.startProcess(settings)
}

func (w *world) startProcess(settings model.Settings) *process {
	p := &process{
		Loop: loop.New(fsm.New(settings)), world: w, settings: settings, informers: map[store.Kind]*informer{}, pace: w.somePace(),
		resumeIn: w.rng.IntN(30), lifeRecord: newLifeRecord(),
	}
	p.Synced = func() bool { return p.synced }
	p.Leading = func() bool { return true }
	p.Recorder, p.OnStep = p, p.afterStep
	p.OnOperations = func(operations []model.Operation) { p.published = operations }
	if w.log != nil {
		p.writer = replay.NewWriter(&p.log, settings, "simulation")
	}
	w.processes = append(w.processes, p)
	for _, kind := range w.kinds {
		for _, f := range w.list(kind) {
			p.Change(store.Put(f))
		}
	}
	p.turn()
	w.within(p, w.upTo(2*p.pace), func() {
		p.synced = true
		p.turn()
	})
	return p
}

// within runs something later, unless the process has died by then. It may die just before.
func (w *world) within(p *process, delay time.Duration, do func()) {
	w.after(delay, func() {
		switch {
		case !slices.Contains(w.processes, p):
		case w.berth.restartsLeft > 0 && w.inject(restarted, w.berth.crashes):
			w.berth.restartsLeft--
			if w.setbacks++; len(p.inFlight) > 0 {
				w.saw(restartedMidway)
			}
			if p.person != nil {
				p.person.kill()
				return
			}
			w.stopBerth()
			w.after(w.upTo(pick(w, 10*time.Millisecond, 3*time.Second)), w.startBerth)
		default:
			do()
		}
	})
}

func (w *world) stopBerth() {
	if p := w.berth.process; p != nil {
		w.berth.process = nil
		p.stop()
	}
}

func (p *process) stop() {
	w := p.world
	w.processes = where(w.processes, func(other *process) bool { return other != p })
	for _, t := range p.inFlight {
		t.kill()
	}
	if p.writer == nil {
		return
	}
	err := p.writer.Flush()
	if err == nil {
		_, err = p.log.WriteTo(w.log)
	}
	if err != nil {
		w.fail(replays, "the event log: %v", err)
	}
}

// upToDate reports whether the process has seen every change.
func (p *process) upToDate() bool {
	for _, in := range p.informers {
		if len(in.backlog) > 0 {
			return false
		}
	}
	return true
}

func (w *world) broadcast(change store.Change) {
	for _, r := range w.restores {
		r.noteStart(change.Fact)
	}
	for _, p := range w.processes {
		in := p.informers[change.Key.Kind]
		if in == nil {
			in = &informer{pace: w.somePace()}
			p.informers[change.Key.Kind] = in
		}
		if in.backlog = append(in.backlog, watched{change, w.latest}); len(in.backlog) == 1 {
			w.deliverSoon(p, in)
		}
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
		for i, change := range batch {
			superseded := slices.ContainsFunc(batch[i+1:], func(later watched) bool { return later.Key == change.Key })
			fault := stateDropped
			if change.Fact == nil {
				fault = recreationMerged
			}
			if superseded && w.inject(fault, 0.8) {
				continue
			}
			p.Change(change.Change)
			if w.trace != nil {
				w.tracef("  sees %s at version %d of %d", change.Key, change.version, w.versions[change.Key])
			}
		}
		p.turn()
	})
}

// turn does for the loop what its Run does on the wall clock.
func (p *process) turn() {
	w := p.world
	next := p.Turn(w.now)
	if next.IsZero() || !p.tickAt.IsZero() && !next.Before(p.tickAt) {
		return
	}
	p.tickAt = next
	w.within(p, max(0, next.Sub(w.now))+w.upTo(time.Millisecond), func() {
		if p.tickAt.Equal(next) {
			p.tickAt = time.Time{}
			p.turn()
		}
	})
}

// Step implements loop.Recorder, and holds a resumed engine to the same decisions.
func (p *process) Step(engine *fsm.Engine, in model.Input) (decisions []model.Decision) {
	w := p.world
	if p.resumeIn--; w.compareResumed && p.resumeIn == 0 {
		w.resume(p)
	}
	if p.writer != nil {
		decisions = p.writer.Step(engine, in)
	} else {
		decisions = engine.Step(in)
	}
	if p.resumed != nil {
		w.compared++
		if first, second := asJSON(decisions), asJSON(p.resumed.Step(in)); first != second {
			w.fail(replays, "the engine decides %s, and one resumed from its checkpoint %s", first, second)
		}
	}
	return decisions
}

func (p *process) afterStep(_ model.Input, decisions []model.Decision) {
	p.decided += len(decisions)
	p.world.noteView(p)
	for _, d := range decisions {
		p.world.checkDecision(p, d)
		if d.Action != nil && p.inFlight[d.Operation] == nil {
			p.world.startTask(p, d)
		}
	}
	if p.person != nil {
		p.person.follow(decisions)
	}
}

func (w *world) resume(p *process) {
	var memory fsm.Memory
	if err := json.Unmarshal([]byte(asJSON(p.Engine.Checkpoint())), &memory); err != nil {
		w.fail(replays, "the checkpoint: %v", err)
	}
	p.resumed = fsm.Resume(p.settings, slices.Collect(p.Engine.Snapshot().Facts()), memory)
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
