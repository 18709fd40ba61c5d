package daemon

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/cmd/berth/internal/metrics"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/watchers"
)

// controller is the loop, connected to the executor, the metrics and the logs.
type controller struct {
	*loop.Loop
	recorder *replay.Recorder
	executor *actions.Executor
	meter    *metrics.Metrics
	log      *slog.Logger

	// term lasts while this process may write; it is nil until it first may.
	term atomic.Pointer[context.Context]
	// stepTerm is the term as the present step found it. What the step decides must not outlive that one.
	stepTerm context.Context

	mode  model.Mode
	ready atomic.Bool
	// synced is closed when the store is first complete.
	synced     chan struct{}
	markSynced func()
}

func newController(o Options, watch *watchers.Watchers, executor *actions.Executor, meter *metrics.Metrics) *controller {
	c := &controller{
		Loop: loop.New(fsm.New(o.Settings)), executor: executor, meter: meter, log: o.Log,
		mode: model.Syncing, synced: make(chan struct{}),
	}
	c.Synced, c.Leading = watch.Synced, c.leading
	c.OnStep = c.afterStep
	c.OnOperations = func(operations []model.Operation) { meter.SetOperations(operations, c.Engine.Snapshot()) }
	c.markSynced = sync.OnceFunc(func() { close(c.synced) })
	executor.OnFailure(meter.RequestFailed)
	meter.TrackQueue("actions", executor.PendingActions)
	meter.TrackQueue("events", executor.PendingEvents)
	return c
}

func (c *controller) record(options replay.RecorderOptions) (err error) {
	if c.recorder, err = replay.NewRecorder(options); err == nil {
		c.Recorder = c.recorder
		c.meter.TrackLogGaps(c.recorder.Dropped)
	}
	return err
}

func (c *controller) closeLog() {
	if c.recorder == nil {
		return
	}
	if err := c.recorder.Close(); err != nil {
		c.log.Error("the end of the event log is lost", "error", err)
	}
}

func (c *controller) lead(term context.Context) {
	c.term.Store(&term)
	c.Wake()
	context.AfterFunc(term, c.Wake)
}

func (c *controller) leading() bool {
	if term := c.term.Load(); term != nil {
		c.stepTerm = *term
	}
	leading := c.stepTerm != nil && c.stepTerm.Err() == nil
	c.meter.SetLeader(leading)
	return leading
}

func (c *controller) afterStep(in model.Input, decisions []model.Decision) {
	for _, d := range decisions {
		if c.stepTerm != nil {
			c.executor.Submit(c.stepTerm, d)
		}
		logDecision(c.log, d)
	}
	for _, result := range in.Results {
		c.log.Debug("result", "serial", result.Serial, "outcome", result.Outcome, "detail", result.Detail)
	}
	c.meter.Observe(decisions)
	if in.Mode != c.mode {
		c.enter(in.Mode)
	}
}

func (c *controller) enter(mode model.Mode) {
	c.mode = mode
	c.log.Info("mode", "mode", mode)
	synced := mode != model.Syncing
	c.meter.SetSynced(synced)
	c.ready.Store(synced)
	if synced {
		c.markSynced()
	}
}

func logDecision(log *slog.Logger, d model.Decision) {
	log = log.With("operation", d.Operation.String(), "subject", d.Subject.String())
	switch {
	case d.Transition != nil:
		move := d.Transition
		log.Info("state", "from", move.From, "to", move.To, "event", move.Event, "pod", move.Pod, "node", move.Node)
	case d.Action != nil:
		log.Debug("action", "serial", d.Action.Serial, "action", d.Action.Describe())
	case d.Notice.Stack != "":
		log.Error(d.Notice.Message, "reason", d.Notice.Reason, "stack", d.Notice.Stack)
	case d.Notice.Warning():
		log.Warn(d.Notice.Message, "reason", d.Notice.Reason)
	default:
		log.Info(d.Notice.Message, "reason", d.Notice.Reason)
	}
}
