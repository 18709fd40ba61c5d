package daemon

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/cmd/berth/internal/metrics"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// inbox gathers the loop's inputs from other goroutines. Whatever arrives during one step makes up the next.
type inbox struct {
	mu      sync.Mutex
	changes []store.Change
	results []fsm.Result
	// term lasts while this process may write; it is nil until it first may.
	term    context.Context
	arrived chan struct{}
}

func (b *inbox) put(add func()) {
	b.mu.Lock()
	add()
	b.mu.Unlock()
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

func (b *inbox) change(c store.Change) { b.put(func() { b.changes = append(b.changes, c) }) }

func (b *inbox) result(r fsm.Result) { b.put(func() { b.results = append(b.results, r) }) }

func (b *inbox) lead(term context.Context) {
	b.put(func() { b.term = term })
	context.AfterFunc(term, func() { b.put(func() {}) })
}

func (b *inbox) take() (fsm.Input, context.Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	in := fsm.Input{Changes: b.changes, Results: b.results}
	b.changes, b.results = nil, nil
	return in, b.term
}

// loop owns the engine.
type loop struct {
	engine   *fsm.Engine
	recorder *replay.Recorder
	inbox    *inbox
	watch    *watchers.Watchers
	executor *actions.Executor
	meter    *metrics.Metrics
	log      *slog.Logger

	mode  fsm.Mode
	ready atomic.Bool
	// synced is closed when the store is first complete.
	synced     chan struct{}
	markSynced func()
}

func newLoop(o Options, watch *watchers.Watchers, executor *actions.Executor, meter *metrics.Metrics) *loop {
	l := &loop{
		engine: fsm.New(o.Settings), inbox: &inbox{arrived: make(chan struct{}, 1)}, mode: fsm.Syncing,
		watch: watch, executor: executor, meter: meter, log: o.Log, synced: make(chan struct{}),
	}
	l.markSynced = sync.OnceFunc(func() { close(l.synced) })
	meter.TrackQueue("actions", executor.PendingActions)
	meter.TrackQueue("events", executor.PendingEvents)
	return l
}

func (l *loop) record(options replay.RecorderOptions) (err error) {
	if l.recorder, err = replay.NewRecorder(options); err == nil {
		l.meter.TrackLogGaps(l.recorder.Dropped)
	}
	return err
}

func (l *loop) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			l.closeLog()
			return
		case <-l.inbox.arrived:
		case <-l.watch.SyncChanged():
		case <-timer.C:
		}
		l.step()
		if wake := l.engine.NextWake(); wake.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(wake))
		}
	}
}

func (l *loop) closeLog() {
	if l.recorder == nil {
		return
	}
	if err := l.recorder.Close(); err != nil {
		l.log.Error("the end of the event log is lost", "error", err)
	}
}

func (l *loop) step() {
	// Synced before the inbox is emptied means that it held every list; synced after, that no new list has begun.
	synced := l.watch.Synced()
	in, term := l.inbox.take()
	synced = synced && l.watch.Synced()
	leading := term != nil && term.Err() == nil
	switch in.Now, in.Mode = time.Now(), fsm.Syncing; {
	case synced && leading:
		in.Mode = fsm.Acting
	case synced:
		in.Mode = fsm.Standby
	}

	var decisions []fsm.Decision
	if l.recorder != nil {
		decisions = l.recorder.Step(l.engine, in)
	} else {
		decisions = l.engine.Step(in)
	}
	for _, d := range decisions {
		if term != nil {
			l.executor.Submit(term, d)
		}
		logDecision(l.log, d)
	}
	for _, result := range in.Results {
		l.log.Debug("result", "serial", result.Serial, "outcome", result.Outcome, "detail", result.Detail)
	}
	l.meter.Observe(decisions)
	if len(decisions) > 0 {
		l.meter.SetOperations(l.engine.Operations())
	}
	l.meter.SetLeader(leading)
	if in.Mode != l.mode {
		l.mode = in.Mode
		l.log.Info("mode", "mode", in.Mode)
		l.meter.SetSynced(synced)
		if l.ready.Store(synced); synced {
			l.markSynced()
		}
	}
}

func logDecision(log *slog.Logger, d fsm.Decision) {
	log = log.With("operation", d.Operation.String(), "subject", d.Subject.String())
	switch {
	case d.Transition != nil:
		log.Info("state", "from", d.Transition.From, "to", d.Transition.To, "pod", d.Transition.Pod, "node", d.Transition.Node)
	case d.Action != nil:
		log.Debug("action", "serial", d.Action.Serial, "action", d.Action.Describe())
	case d.Notice.Warning():
		log.Warn(d.Notice.Message, "reason", d.Notice.Reason)
	default:
		log.Info(d.Notice.Message, "reason", d.Notice.Reason)
	}
}
