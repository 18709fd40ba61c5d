package fsm

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/store"
)

// lagAllowance is how long a write may go unseen by the informers before its repair counts as undone.
const lagAllowance = 2 * time.Second

// syncAttempts drops what the memory holds of attempts once the ledger shows it, or the request is another.
// From then on the ledger alone counts, so a person can reset it.
func (s *scene) syncAttempts() {
	m := s.memory
	if m.Request != string(s.entry.Request) {
		m.Request, m.Attempts, m.Open, m.Used, m.Selected = string(s.entry.Request), 0, false, nil, nil
	}
	if s.recorded().Attempts >= m.Attempts {
		m.Attempts = 0
	}
}

// restrain withdraws a proven repair that one of the user's controls forbids.
func (s *scene) restrain() {
	if !s.plan.repairs() {
		return
	}
	d := s.plan.Diagnosis
	ledger, _ := store.LedgerOf(s.ledgerOn)
	disabled := find(s.plan.needs, func(r Repair) bool { return slices.Contains(s.settings.Disabled, r) })
	ignored := s.ignored()
	switch {
	case disabled != "":
		s.plan = refuse(d, RepairDisabled, "berth could repair it, but the repair %q is switched off.", disabled)
	case ignored != nil:
		s.plan = refuse(d, Ignored, "berth could repair it, but %s is annotated %s.", store.KeyOf(ignored), store.AnnotationIgnore).
			running(annotate(store.KeyOf(ignored), store.AnnotationIgnore+"-"))
	case ledger.Unreadable:
		s.plan = refuse(d, LedgerUnreadable, "berth cannot count its attempts: the annotation %s on %s is malformed or from a newer release.",
			store.AnnotationLedger, store.KeyOf(s.ledgerOn)).running(s.resetLedger()...)
	case s.plan.next == nil && s.stalled():
		s.plan = refuse(d, RepairStalled, "The repair has waited %s for %s. berth goes on if that comes.", stallAfter, cmp.Or(s.plan.awaits, "its last write to take effect"))
	case s.opensAttempt() && s.attempts() >= s.settings.MaxAttempts && s.memory.Flight == nil:
		if !s.passed(s.memory.Ended.Add(lagAllowance)) {
			s.plan.next = nil
			return
		}
		s.plan = refuse(d, AttemptsExhausted, "berth has used all %d of its attempts. Find what undoes them before you allow more.",
			s.settings.MaxAttempts).running(s.resetLedger()...)
	}
}

// stalled holds when a repair has taken no step for long.
func (s *scene) stalled() bool {
	since := slices.MaxFunc([]time.Time{s.memory.BlockedSince, s.memory.Ended}, time.Time.Compare)
	if at := s.recorded().At; at != 0 && at.Time().After(since) {
		since = at.Time()
	}
	if since.IsZero() || s.memory.BlockedSince.IsZero() && !s.memory.Ended.IsZero() {
		since = s.now
	}
	return s.passed(since.Add(stallAfter))
}

func (s *scene) resetLedger() []Command {
	if s.ledgerOn == nil {
		return nil
	}
	return []Command{annotate(store.KeyOf(s.ledgerOn), store.AnnotationLedger+"-")}
}

// ignored returns the first object involved that opts out of repairs.
func (s *scene) ignored() store.Fact {
	keys := append(slices.Concat(s.wholeChain(), s.affects), store.Key{Kind: store.KindNamespace, Name: s.id.Namespace})
	if s.plan.next != nil {
		keys = append(keys, s.plan.next.Object.Key)
	}
	for _, key := range keys {
		f := s.snap.Get(key)
		if request, is := f.(*store.Request); is && !request.Ignored {
			f = s.snap.Get(store.Key{Kind: store.KindCluster, Namespace: request.Namespace, Name: request.Cluster})
		}
		if f != nil && f.Metadata().Ignored {
			return f
		}
	}
	return nil
}

// opensAttempt reports whether the next action is the first, or repeats one that the open attempt has made.
func (s *scene) opensAttempt() bool {
	return s.plan.next != nil && (!s.memory.Open || slices.Contains(s.memory.Used, s.plan.next.signature()))
}

// admit applies the cap on attempts per minute. If it is reached, the operation is woken when there is room.
func (e *Engine) admit(s *scene) bool {
	if e.settings.RepairsPerMinute <= 0 {
		return true
	}
	e.started = slices.DeleteFunc(e.started, func(at time.Time) bool { return !at.Add(time.Minute).After(s.now) })
	if len(e.started) >= e.settings.RepairsPerMinute && !s.passed(e.started[0].Add(time.Minute)) {
		return false
	}
	e.started = append(e.started, s.now)
	return true
}

// refund takes back an admitted attempt that never began.
func (e *Engine) refund(admitted time.Time) {
	at := slices.IndexFunc(e.started, admitted.Equal)
	if at < 0 {
		return
	}
	if len(e.started) >= e.settings.RepairsPerMinute {
		for op := range e.timed {
			e.due.set(op, true)
		}
	}
	e.started = slices.Delete(e.started, at, at+1)
}
