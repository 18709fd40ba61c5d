// Package carry runs the move machine in the process of `berth move`: it feeds an engine the cluster and the orders,
// carries out its actions, and passes on what it tells.
package carry

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/actions"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/store"
)

// undoFor is how long the moves get to undo themselves once the person has stopped waiting.
const undoFor = 3 * time.Minute

// Stopped is the cause with which a person's wait ends, in a sentence.
type Stopped string

func (s Stopped) Error() string { return string(s) }

// OrderEnd is how one order has ended. Failure is nil if it was carried out.
type OrderEnd struct {
	Order   model.Order
	Failure *model.Diagnosis
	// Wrote is whether anything was written for it.
	Wrote bool
}

// Mover carries out orders: those of one Cluster in turn, and up to Parallel Clusters side by side.
type Mover struct {
	Settings model.Settings
	Source   Source
	Executor *actions.Executor
	// Recorder may be nil.
	Recorder loop.Recorder
	Parallel int
	// Tell gets each sentence of progress.
	Tell func(order model.Order, sentence string)

	loop    *loop.Loop
	waiting []model.Order
	running map[model.ID]*errand
	ended   []OrderEnd
}

// errand is an order that the engine has been given.
type errand struct {
	OrderEnd
	// taken is set once the engine has taken it, before which the operation still tells of the last one.
	taken    bool
	waitsFor string
	toldAt   time.Time
}

// Carry returns how each order that was begun has ended. When ctx ends, the moves are undone as far as they can be.
// An order is not begun after one for the same Cluster has failed.
func (m *Mover) Carry(ctx context.Context, orders []model.Order) []OrderEnd {
	var working sync.WaitGroup
	defer working.Wait()
	work, finish := context.WithCancel(context.WithoutCancel(ctx))
	defer finish()
	m.loop, m.waiting, m.running = loop.New(fsm.New(m.Settings)), slices.Clone(orders), map[model.ID]*errand{}
	m.loop.Recorder, m.loop.Synced, m.loop.Leading = m.Recorder, m.Source.Synced, func() bool { return true }
	var mu sync.Mutex
	m.loop.OnStep = func(in model.Input, decisions []model.Decision) {
		mu.Lock()
		defer mu.Unlock()
		m.afterStep(work, in, decisions)
		if m.beginNext(); len(m.running) == 0 {
			finish()
		}
	}
	m.beginNext()
	defer context.AfterFunc(ctx, func() {
		mu.Lock()
		defer mu.Unlock()
		m.stop(context.Cause(ctx))
		time.AfterFunc(undoFor, finish)
	})()
	working.Go(func() { m.Source.Run(work, m.loop.Change, m.loop.Wake) })
	working.Go(func() { m.Executor.Run(work, m.loop.Result) })
	m.loop.Run(work, nil)

	mu.Lock()
	defer mu.Unlock()
	for _, e := range m.running {
		e.Failure = &model.Diagnosis{Reason: model.MoveInterrupted, Cause: "The move is not finished. Run this command again."}
		m.ended = append(m.ended, e.OrderEnd)
	}
	return m.ended
}

func (m *Mover) beginNext() {
	m.waiting = slices.DeleteFunc(m.waiting, func(order model.Order) bool {
		id := model.MoveOf(order.Cluster)
		if len(m.running) >= m.Parallel || m.running[id] != nil {
			return false
		}
		m.running[id] = &errand{OrderEnd: OrderEnd{Order: order}}
		m.loop.Order(order)
		return true
	})
}

func (m *Mover) stop(cause error) {
	why, worded := cause.(Stopped) //nolint:errorlint // It is the very cause that the command gave.
	if !worded {
		why = "The command was interrupted."
	}
	m.waiting = nil
	for _, e := range m.running {
		m.Tell(e.Order, string(why)+" berth undoes what it can; interrupt it again to leave the move as it stands.")
		stopping := e.Order
		stopping.Stop = string(why)
		m.loop.Order(stopping)
	}
}

func (m *Mover) afterStep(work context.Context, in model.Input, decisions []model.Decision) {
	for _, order := range in.Orders {
		if e := m.running[model.MoveOf(order.Cluster)]; e != nil {
			e.taken = true
		}
	}
	for _, d := range decisions {
		if e := m.running[d.Operation]; e != nil && e.taken {
			m.Executor.Submit(work, d)
			m.follow(e, d)
		}
	}
	for _, op := range m.loop.Engine.Operations() {
		switch e := m.running[op.ID]; {
		case e == nil || !e.taken || in.Mode != model.Acting:
		case op.State == model.Refused && op.Diagnosis != nil:
			m.end(e, op.Diagnosis)
		case op.WaitsFor != e.waitsFor && op.WaitsFor != "" &&
			(in.Now.Sub(e.toldAt) >= 10*time.Second || !sameButForNumbers(op.WaitsFor, e.waitsFor)):
			e.waitsFor, e.toldAt = op.WaitsFor, in.Now
			m.Tell(e.Order, "Waiting for "+strings.TrimSuffix(op.WaitsFor, ".")+".")
		}
	}
}

var numbers = regexp.MustCompile(`[0-9.]+ (bytes|keys|[KMGT]iB|log entries|transactions)`)

func sameButForNumbers(a, b string) bool {
	return numbers.ReplaceAllString(a, "") == numbers.ReplaceAllString(b, "")
}

func (m *Mover) follow(e *errand, d model.Decision) {
	switch {
	case d.Transition != nil && d.Transition.To == model.Done:
		m.end(e, nil)
	case d.Action != nil && d.Action.Verb == model.HandOver:
		m.Tell(e.Order, fmt.Sprintf("Handing over from %s to %s. Writes pause for a few seconds.", d.Action.Object.Name, d.Action.Pod))
	case d.Notice != nil && d.Notice.Class != model.Finding:
		e.Wrote = e.Wrote || d.Notice.Class == model.Wrote
		m.Tell(e.Order, d.Notice.Message)
	}
}

func (m *Mover) end(e *errand, failure *model.Diagnosis) {
	e.Failure = failure
	m.ended = append(m.ended, e.OrderEnd)
	delete(m.running, model.MoveOf(e.Order.Cluster))
	if failure != nil {
		m.waiting = slices.DeleteFunc(m.waiting, func(order model.Order) bool { return order.Cluster == e.Order.Cluster })
	}
}

// Source keeps an engine's store up to date.
type Source interface {
	// Run calls wake whenever Synced may have changed.
	Run(ctx context.Context, change func(store.Change), wake func())
	Synced() bool
}
