package fsm

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/store"
)

// Informers are not ordered against each other, so a healthy operation can look wrong for a moment. A diagnosis that
// leads to no repair is told only once it has lasted.
const (
	briefPatience = 250 * time.Millisecond
	shortPatience = 2 * time.Second
	longPatience  = 30 * time.Second
	// stallAfter is the age from which a step that KubeBlocks normally takes at once counts as stalled.
	stallAfter = 5 * time.Minute
)

const (
	maxPause = time.Minute
	maxTold  = 32
)

// firstPause is the wait before the same write is tried again; it doubles with each repeat.
var firstPause = map[Outcome]time.Duration{
	Written: 200 * time.Millisecond, Stale: 10 * time.Millisecond, Deferred: time.Second, Failed: time.Second, Rejected: time.Second,
}

// act tells what is new about an operation, and starts the next step of its repair if it may.
func (e *Engine) act(op *tracked, s *scene, o outcome) []Decision {
	m := &op.memory
	if s.plan.Diagnosis == nil {
		m.Finding = ""
	}
	if !s.blocked() && !m.WroteSince.IsZero() && slices.Contains([]State{Scheduled, Running, DataReady, OnTarget, Done}, o.state) && op.Node != "" {
		notice := Notice{Class: Recovered, Reason: Repaired, Took: s.now.Sub(m.WroteSince),
			Message: fmt.Sprintf("Pod %s is on node %s.", op.Pod, op.Node)}
		m.WroteSince = time.Time{}
		return append([]Decision{op.decision(Decision{Notice: &notice})}, e.act(op, s, o)...)
	}
	if s.plan.Diagnosis == nil || !s.lasted() {
		return nil
	}
	finding := Notice{Class: Finding, Reason: s.plan.Reason, Message: s.plan.message()}
	if s.plan.Refusal != "" {
		finding.Class, finding.Reason = Refusal, s.plan.Refusal
	}
	decisions := op.tell(m.Finding, finding)
	if !s.plan.repairs() || !o.mayWrite || m.Flight != nil {
		return decisions
	}
	return append(decisions, e.advance(op, s)...)
}

// lasted reports whether the diagnosis has stood for as long as it must.
func (s *scene) lasted() bool {
	p := s.plan
	if finding := digest(string(p.Reason), string(p.Refusal), string(p.Verdict), p.Cause); finding != s.memory.Finding {
		s.memory.Finding, s.memory.Since = finding, s.now
	}
	switch {
	case p.patience > 0:
		return s.passed(s.memory.Since.Add(p.patience))
	case p.repairs():
		return true
	case p.Verdict == Undecided:
		return s.passed(s.memory.Since.Add(longPatience))
	}
	return s.passed(s.memory.Since.Add(shortPatience))
}

// advance starts the planned action, unless it must wait.
func (e *Engine) advance(op *tracked, s *scene) []Decision {
	m, action := &op.memory, s.plan.next
	switch {
	case action != nil && e.settings.DryRun:
		text := "Dry run: berth would " + action.Describe() + "."
		return op.tell(digest(action.signature()), Notice{Class: WouldWrite, Reason: DryRun, Message: text})
	case e.settings.DryRun:
		return nil
	case action == nil || action.signature() == m.Last && !s.passed(m.Ended.Add(m.Pause)):
		e.reserve(op, s.plan.hold)
		return nil
	case action.Verb == Bind && e.binding(action.Node):
		e.reserve(op, s.plan.hold)
		e.queued.set(op, true)
		return nil
	case s.opensAttempt() && !e.admit(s):
		text := fmt.Sprintf("The repair waits its turn: berth starts at most %d a minute.", e.settings.RepairsPerMinute)
		return op.tell(string(RateLimited), Notice{Class: Refusal, Reason: RateLimited, Message: text})
	}
	e.reserve(op, s.plan.hold)
	e.serial++
	action.Serial = e.serial
	f := &flight{
		Serial: e.serial, Subject: op.Subject, At: s.now,
		Verb: action.Verb, Signature: action.signature(), Text: action.Describe(),
	}
	switch action.Verb {
	case SelectNode:
		f.Selects = selection(action.Object.Name, action.Node)
	case Bind:
		f.Binds = action.Node
	}
	if s.opensAttempt() {
		f.Attempt, f.Ledgered = s.attempts()+1, s.ledgerOn != nil
		if f.Ledgered {
			entry := s.entry
			entry.Attempts, entry.At = f.Attempt, store.Seconds(s.now.Unix())
			action.Charge = &Charge{Holder: store.RefOf(s.ledgerOn), Operation: s.ledgerKey(), Entry: entry}
			action.restsOn(s.ledgerOn)
		}
	}
	m.Flight, e.inFlight[f.Serial] = f, op
	return []Decision{op.decision(Decision{Action: action})}
}

// binding reports whether a Binding to a node is under way. They go one at a time, so that the live check of each
// sees the pod of the last.
func (e *Engine) binding(node string) bool {
	for _, op := range e.inFlight {
		if op.memory.Flight.Binds == node {
			return true
		}
	}
	return false
}

// callNext wakes, for each node that has come free, the first operation that waits to bind to it.
func (e *Engine) callNext() {
	called := map[string]bool{}
	for _, op := range e.queued.sorted() {
		if node := op.memory.Hold.Node; !called[node] {
			called[node] = true
			if !e.binding(node) {
				e.due.set(op, true)
			}
		}
	}
}

func (e *Engine) reserve(op *tracked, h *hold) {
	if h != nil {
		op.memory.Hold = h
		e.holding.set(op, true)
	}
}

// conclude takes in the result of an action. It does the books and tells of it, and leaves the state to the facts.
func (e *Engine) conclude(result Result, now time.Time) []Decision {
	op := e.inFlight[result.Serial]
	if op == nil {
		return nil
	}
	delete(e.inFlight, result.Serial)
	e.due.set(op, true)
	m, f := &op.memory, op.memory.Flight
	m.Flight, op.Subject = nil, f.Subject

	mayHaveWritten := result.Outcome == Written || result.Outcome == Failed
	began := result.Charged || !f.Ledgered && mayHaveWritten
	switch {
	case f.Attempt > 0 && began:
		m.Attempts, m.Open, m.Used = f.Attempt, true, nil
	case f.Attempt > 0:
		// The charge of a failed action may be on the ledger all the same.
		if result.Outcome != Failed {
			e.refund(f.At)
		}
		mayHaveWritten = false
	}
	if mayHaveWritten {
		m.Used = append(m.Used, f.Signature)
		m.WroteSince = earlier(m.WroteSince, earlier(m.BlockedSince, f.At))
	}
	if f.Signature != m.Last || result.Outcome != m.Outcome {
		m.Last, m.Outcome, m.Repeats = f.Signature, result.Outcome, 0
	}
	m.Ended, m.Pause = now, min(firstPause[result.Outcome]<<min(max(m.Repeats, 0), 16), maxPause)
	m.Repeats++

	switch result.Outcome {
	case Written:
		if f.Selects != "" {
			m.noteSelection(f.Selects, m.Selected[f.Selects]+1)
		}
		verb := verbs[f.Verb]
		text := verb.past + strings.TrimPrefix(f.Text, verb.present) + "."
		return []Decision{op.decision(Decision{Notice: &Notice{Class: Wrote, Reason: verb.reason, Message: text}})}
	case Deferred:
		text := fmt.Sprintf("berth may not %s yet: %s.", f.Text, cmp.Or(result.Detail, "a disruption budget forbids it"))
		return op.tell(digest(text), Notice{Class: Refusal, Reason: DisruptionBudget, Message: text})
	case Failed, Rejected:
		text := fmt.Sprintf("berth failed to %s: %s.", f.Text, result.Detail)
		return op.tell(digest(text), Notice{Class: WriteFailed, Reason: RepairFailed, Message: text})
	}
	return nil
}

// tell gives a notice unless the one of that key has been given.
func (op *tracked) tell(key string, notice Notice) []Decision {
	m := &op.memory
	if slices.Contains(m.Told, key) {
		return nil
	}
	m.Told = append(m.Told[max(0, len(m.Told)-maxTold+1):], key)
	return []Decision{op.decision(Decision{Notice: &notice})}
}

func digest(parts ...string) string {
	sum := fnv.New64a()
	sum.Write([]byte(strings.Join(parts, "\x00")))
	return strconv.FormatUint(sum.Sum64(), 36)
}
