package engine

import (
	"time"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const maxPause = time.Minute

// firstPause is the wait before the same write is tried again; it doubles with each repeat.
var firstPause = map[model.Outcome]time.Duration{
	model.Written: 200 * time.Millisecond, model.Stale: 10 * time.Millisecond,
	model.Deferred: time.Second, model.Failed: time.Second, model.Rejected: time.Second,
}

// act tells what is new about an operation, and starts the next step of its repair if it may.
func (e *Engine) act(op *tracked, look evaluation) []model.Decision {
	decisions := op.tellRecovery(look)
	if !look.Plan.Found() {
		op.memory.Finding = ""
	} else if look.noteSelections(); look.lasted() {
		decisions = append(decisions, op.tellFinding(look)...)
	} else if !look.stepsOn() {
		return decisions
	}
	if !look.Plan.Repairs() && !look.stepsOn() || op.memory.Flight != nil {
		return decisions
	}
	return append(decisions, e.advance(op, look)...)
}

// stepsOn reports whether the plan has a step of a move, or a question, which waits for no diagnosis.
func (look evaluation) stepsOn() bool { return look.Plan.Next != nil && look.Plan.Next.IsStep() }

// advance starts the planned write, unless it must wait.
func (e *Engine) advance(op *tracked, look evaluation) []model.Decision {
	m, write := &op.memory, look.Plan.Next
	switch {
	case write != nil && e.settings.DryRun:
		text := wording.WouldWrite{Write: write}.String()
		return op.tell(digest(write.Signature()), model.Notice{Class: model.WouldWrite, Reason: model.DryRun, Message: text})
	case e.settings.DryRun:
		return nil
	case write == nil || write.Signature() == m.Last && !look.Passed(m.Ended.Add(m.Pause)):
		e.reserve(op, look.Plan.Hold)
		return nil
	case write.Verb.Recurs() && !look.Passed(m.Recurred.Add(recurrencePause)):
		return nil
	case write.Verb == model.Ask && m.Survey != nil && !look.Passed(m.Survey.At.Add(m.Rest)):
		return nil
	case write.Verb == model.BeginMove && e.beginning() && !look.Passed(look.Now.Add(recurrencePause)):
		return nil
	case write.Verb == model.Bind && e.binding(write.Node):
		e.reserve(op, look.Plan.Hold)
		e.queued.set(op, true)
		return nil
	case m.opensAttempt(write) && !e.admit(look.View):
		text := wording.RepairAwaitsTurn{PerMinute: e.settings.RepairsPerMinute}.String()
		return op.tell(string(model.RateLimited), model.Notice{Class: model.Refusal, Reason: model.RateLimited, Message: text})
	}
	e.reserve(op, look.Plan.Hold)
	e.launch(op, look)
	return []model.Decision{op.decision(model.Decision{Action: &write.Action})}
}

// launch numbers a write, charges it to the ledger if it opens an attempt, and awaits its result.
func (e *Engine) launch(op *tracked, look evaluation) {
	write := look.Plan.Next
	e.serial++
	write.Serial = e.serial
	f := &flight{Serial: e.serial, Subject: op.Subject, At: look.Now, Verb: write.Verb, Signature: write.Signature(), Text: write.Describe()}
	f.Step = write.IsStep()
	switch write.Verb {
	case model.CreateRequest:
		f.Creates = write.Request
	case model.SelectNode:
		f.Selects = model.Selection(write.Object.Name, write.Node)
	case model.Bind:
		f.Binds = write.Node
	}
	if op.memory.opensAttempt(write) {
		f.Attempt, f.Ledgered = look.Attempts(look.View)+1, look.LedgerOn != nil
	}
	if f.Ledgered {
		entry := look.Entry
		entry.Attempts, entry.At = f.Attempt, store.Seconds(look.Now.Unix())
		write.Charge = &model.Charge{Holder: store.RefOf(look.LedgerOn), Operation: machine.LedgerKey(op.ID), Entry: entry}
		write.RestsOn(look.LedgerOn)
	}
	op.memory.Flight, e.inFlight[f.Serial] = f, op
}

// conclude takes in the result of an action. It does the books and tells of it, and leaves the state to the facts.
func (e *Engine) conclude(result model.Result, now time.Time) []model.Decision {
	op := e.inFlight[result.Serial]
	if op == nil {
		return nil
	}
	delete(e.inFlight, result.Serial)
	e.due.set(op, true)
	m, f := &op.memory, op.memory.Flight
	m.Flight, op.Subject = nil, f.Subject
	if f.Verb.Recurs() {
		m.noteRecurring(f, result, now)
		return nil
	}
	if m.noteStep(f, result); !f.Step {
		e.account(m, f, result)
	}
	m.pace(f.Signature, result.Outcome, now)

	switch result.Outcome {
	case model.Written:
		if f.Selects != "" {
			m.noteSelection(f.Selects, m.Selected[f.Selects]+1)
		}
		reason, text := model.Made(f.Verb, f.Text)
		if reason == "" {
			return nil
		}
		return []model.Decision{op.decision(model.Decision{Notice: &model.Notice{Class: model.Wrote, Reason: reason, Message: text}})}
	case model.Deferred:
		text := wording.WriteDeferred{Write: model.Verbatim(f.Text), Detail: result.Detail}.String()
		return op.tell(digest(text), model.Notice{Class: model.Refusal, Reason: model.DisruptionBudget, Message: text})
	case model.Failed, model.Rejected:
		retried := result.Outcome == model.Rejected && !f.Step
		text := wording.WriteNotMade{Write: model.Verbatim(f.Text), Detail: result.Detail, Retried: retried}.String()
		return op.tell(digest(text), model.Notice{Class: model.WriteFailed, Reason: model.RepairFailed, Message: text})
	}
	return nil
}

// account opens the attempt that an action began, and notes a write that may have been made.
func (e *Engine) account(m *memory, f *flight, result model.Result) {
	mayHaveWritten := result.Outcome == model.Written || result.Outcome == model.Failed
	began := result.Charged || !f.Ledgered && mayHaveWritten
	// Any other outcome may mean that the ledger does hold that attempt.
	if m.Refunded = 0; f.Ledgered && result.Outcome == model.Rejected && !began {
		m.Refunded = f.Attempt
	}
	switch {
	case f.Attempt > 0 && began:
		m.Attempts, m.Open, m.Used = f.Attempt, true, nil
	case f.Attempt > 0:
		// The charge of a failed action may be on the ledger all the same.
		if result.Outcome != model.Failed {
			e.refund(f.At)
		}
		return
	}
	if mayHaveWritten {
		m.Used = append(m.Used, f.Signature)
		m.WroteSince = earlier(m.WroteSince, earlier(m.BlockedSince, f.At))
	}
}

// pace sets the pause before the same write may be tried again.
func (m *memory) pace(signature string, outcome model.Outcome, now time.Time) {
	if signature != m.Last || outcome != m.Outcome {
		m.Last, m.Outcome, m.Repeats = signature, outcome, 0
	}
	const mostDoublings = 16
	m.Ended, m.Pause = now, min(firstPause[outcome]<<min(max(m.Repeats, 0), mostDoublings), maxPause)
	m.Repeats++
}
