package simulation

import (
	"context"
	"fmt"
	"iter"
	"net"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

// task runs the executor's protocol for one action, and is the protocol.API that it talks to. The protocol runs as a
// coroutine that stops before each request, so anything may happen between two of them.
type task struct {
	*world
	process   *process
	operation model.ID
	action    *model.Action
	decided   time.Time

	// wait hands control back to the world for a time. It returns false if the process has died meanwhile.
	wait func(time.Duration) bool
	// kill ends the coroutine.
	kill func()

	// writing is the context of the action's write while that is on its way.
	writing context.Context

	// applied is whether the action's write was made. counted is whether its charge is on the ledger now.
	applied, counted, everCounted bool
	// mayFail is set by an answer that leaves open what was written, and refundHindered by a fault after the charge.
	mayFail, refundHindered bool
	// readAt is, for each of the last reads, the server's latest version at that moment. lastRead is what they returned.
	readAt   map[model.Read]version
	lastRead []store.Fact
}

func (w *world) startTask(p *process, d model.Decision) {
	t := &task{world: w, process: p, operation: d.Operation, action: d.Action, decided: w.now}
	p.inFlight[d.Operation] = t
	var result model.Result
	term, endTerm := context.WithCancel(context.Background())
	resume, stop := iter.Pull(func(wait func(time.Duration) bool) {
		t.wait = wait
		result = t.carryOut(term)
	})
	t.kill = func() {
		endTerm()
		stop()
	}
	var proceed func()
	proceed = func() {
		if pause, waiting := resume(); waiting {
			t.then(pause, proceed)
			return
		}
		t.then(0, func() { t.report(result) })
	}
	proceed()
}

func (t *task) carryOut(term context.Context) model.Result {
	executor := protocol.Task{API: t, Action: t.action, Clock: t}
	for pause := protocol.FirstPause; ; pause *= 2 {
		result, done := executor.Try(term)
		if done || !t.wait(pause) {
			return result
		}
	}
}

func (t *task) Now() time.Time { return t.now }

func (t *task) WithDeadline(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	return expiring{ctx, t.world, deadline}, func() {}
}

// expiring is a context whose deadline is in the world's time.
type expiring struct {
	context.Context
	world    *world
	deadline time.Time
}

func (e expiring) Err() error {
	if e.world.now.After(e.deadline) {
		return context.DeadlineExceeded
	}
	return e.Context.Err()
}

func (t *task) then(pause time.Duration, do func()) {
	t.within(t.process, pause+t.lag(t.process.pace, executorStalled), func() {
		if t.berth.interruptIn--; t.berth.interruption != nil && t.berth.interruptIn < 0 {
			t.berth.interruption()
		}
		if t.data != nil && t.chance(0.3) {
			t.data.writeRow()
		}
		do()
	})
}

func (t *task) report(result model.Result) {
	t.tracef("result of #%d: %s %s (charged: %t)", result.Serial, result.Outcome, result.Detail, result.Charged)
	if result.Outcome == model.Stale && strings.HasSuffix(result.Detail, "has changed") {
		t.saw(proofWentStale)
	}
	t.checkResult(result)
	t.kill()
	delete(t.process.inFlight, t.operation)
	t.process.Result(result)
	t.process.turn()
}

// requestKind orders requests by how much of an outage it takes to stop them.
type requestKind int

const (
	writeRequest requestKind = iota
	ledgerRequest
	readRequest
)

// request waits until a request reaches the server, and returns the error of an outage that stops it.
func (t *task) request(kind requestKind) error {
	if !t.wait(0) {
		return context.Canceled
	}
	if t.writing != nil && t.writing.Err() != nil {
		t.saw(writeCalledOff)
		t.mayFail = true // berth cannot know how far it got
		return t.writing.Err()
	}
	o := t.outage
	if kind > o.stops || t.now.Before(o.from) || !t.now.Before(o.until) {
		return nil
	}
	t.saw(o.fault)
	t.refundHindered = t.refundHindered || t.counted && kind != writeRequest
	return o.answer
}

// outage is a time during which the API server certainly makes none of berth's writes. It is no setback: it must cost no attempt.
type outage struct {
	fault  occurrence
	answer error
	// stops is the last kind of request that it affects.
	stops       requestKind
	from, until time.Time
}

func (w *world) planOutage() {
	if !w.chance(0.25) {
		return
	}
	writes := pick(w, writeRequest, writeRequest, ledgerRequest)
	webhook := fmt.Errorf(`failed calling webhook "guard.example.com": %w`, errQuoting)
	w.outage = pick(w,
		outage{fault: webhookDown, stops: writes, answer: apierrors.NewInternalError(webhook)},
		outage{fault: rightRevoked, stops: writes, answer: apierrors.NewForbidden(schema.GroupResource{}, "", errQuoting)},
		outage{fault: writesThrottled, stops: writes, answer: apierrors.NewTooManyRequests(errQuoting.Error(), 1)},
		outage{fault: serverDown, stops: readRequest, answer: &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}},
	)
	w.outage.from = w.now.Add(w.upTo(pick(w, time.Millisecond, 3*time.Second)))
	w.outage.until = w.outage.from.Add(pick(w, 5*time.Second, 40*time.Second, 3*time.Minute))
}
