package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// slowSurvey is the time from which answers show a database under strain. It then gets as long a rest as it took, since
// a question that berth has stopped waiting for still runs there.
const slowSurvey = 3 * time.Second

// recurrencePause keeps a question or a renewal from spinning while an informer lags.
const recurrencePause = 100 * time.Millisecond

// take hands an order to the move machine of its Cluster. One that stops the present order keeps that one's course.
func (e *Engine) take(order model.Order) {
	op := e.track(model.MoveOf(order.Cluster))
	if order.Stop == "" {
		op.memory = memory{State: op.memory.State, Flight: op.memory.Flight}
	}
	op.memory.Course.Order = &order
	e.due.set(op, true)
}

// noteRecurring takes in a question or a renewal. Neither disturbs the pace of the write that they come between.
func (m *memory) noteRecurring(f *flight, result model.Result, now time.Time) {
	if m.Recurred = now; f.Verb != model.Ask {
		return
	}
	survey := model.Survey{Fault: result.Detail}
	if result.Survey != nil {
		survey = *result.Survey
	}
	survey.Asked, survey.At, m.Rest = f.At, now, 0
	if took := now.Sub(f.At); took > slowSurvey {
		m.Rest = took
	}
	m.Survey = &survey
}

// paperwork prepares a step, and changes nothing that a database engine could see.
var paperwork = []model.Verb{model.BeginMove, model.NoteMove, model.WritePin, model.ReleasePin, model.HoldPods, model.ReleasePod}

// noteStep spends the engine's answers, which are good for one step, and counts failures.
func (m *memory) noteStep(f *flight, result model.Result) {
	if !slices.Contains(paperwork, f.Verb) {
		m.Survey = nil
	}
	if f.Verb == model.BeginMove && (result.Outcome == model.Written || result.Outcome == model.Failed) {
		m.Course.MayHaveBegun = true
	}
	switch {
	case !f.Step:
	case result.Outcome == model.Written:
		m.Failures, m.Failure, m.Course.Made = 0, "", cmp.Or(f.Creates, m.Course.Made)
	case result.Outcome != model.Stale:
		m.Failures, m.Failure = m.Failures+1, wording.WriteNotMade{Write: model.Verbatim(f.Text), Detail: result.Detail}.String()
	}
}

// keep takes over a machine's notes. An order's progress clears its failures: those steps were made after all, or are not needed.
func (m *memory) keep(notes model.Notes) {
	if notes.Course.Order != nil && notes.Course.Mark != m.Course.Mark {
		m.Failures, m.Failure = 0, ""
	}
	m.Notes = notes
}

// beginning reports whether a move is being recorded. The next waits for that, so that its live reads count this one.
func (e *Engine) beginning() bool {
	for _, op := range e.inFlight {
		if op.memory.Flight.Verb == model.BeginMove {
			return true
		}
	}
	return false
}
