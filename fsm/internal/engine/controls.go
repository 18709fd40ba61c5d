package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// lagAllowance is how long a write may go unseen by the informers before its repair counts as undone.
const lagAllowance = 2 * time.Second

// syncAttempts drops what the memory holds of attempts once the ledger shows it, or the request is another.
// From then on the ledger alone counts, so a person can reset it.
func (m *memory) syncAttempts(id model.ID, scope machine.Scope) {
	if request := string(scope.Entry.Request); m.Request != request {
		m.Request, m.Attempts, m.Open = request, 0, false
		m.Used, m.Selected, m.Refunded = nil, nil, 0
	}
	if scope.Recorded(id).Attempts >= m.Attempts {
		m.Attempts = 0
	}
}

// restrain withdraws a proven repair that one of the user's controls forbids.
func restrain(v *view.View, m *memory, scope machine.Scope, p model.Plan) model.Plan {
	m.syncAttempts(v.ID, scope)
	if p = Permit(v, scope, p); !p.Repairs() {
		return p
	}
	return limitAttempts(v, m, scope, p)
}

// Permit withdraws a repair that is switched off, or that involves an object annotated berth/ignore.
func Permit(v *view.View, scope machine.Scope, p model.Plan) model.Plan {
	if !p.Repairs() {
		return p
	}
	if disabled := lists.Find(p.Needs, func(r model.Repair) bool { return slices.Contains(v.Settings.Disabled, r) }); disabled != "" {
		return p.Refuse(model.RepairDisabled, wording.RepairSwitchedOff{Repair: disabled})
	}
	if ignored := optedOut(v, scope, p); ignored != nil {
		return p.Refuse(model.Ignored, wording.OptedOut{About: ignored}).Run(kubectl.Annotate(ignored, store.AnnotationIgnore+"-"))
	}
	return p
}

func limitAttempts(v *view.View, m *memory, scope machine.Scope, p model.Plan) model.Plan {
	switch ledger, _ := store.LedgerOf(scope.LedgerOn); {
	case ledger.Unreadable:
		return p.Refuse(model.LedgerUnreadable, wording.AttemptsUncountable{About: scope.LedgerOn}).Run(resetLedger(scope)...)
	case p.Next == nil && !p.Deliberate && v.Passed(waitingSince(v, m, scope).Add(model.StallAfter)):
		return p.Refuse(model.RepairStalled, wording.RepairWaitsLong{For: p.Awaits})
	case !m.opensAttempt(p.Next) || scope.Attempts(v) < v.Settings.MaxAttempts || m.Flight != nil:
		return p
	case !v.Passed(m.Ended.Add(lagAllowance)):
		p.Next = nil
		return p
	}
	return p.Refuse(model.AttemptsExhausted, wording.AttemptsUsedUp{Attempts: v.Settings.MaxAttempts}).Run(resetLedger(scope)...)
}

// waitingSince is when a repair last took a step. Once an attempt is on the ledger, the objects alone date it, so that
// the answer is the same at every look and after a restart.
func waitingSince(v *view.View, m *memory, scope machine.Scope) time.Time {
	attempted := scope.Recorded(v.ID).At
	if attempted == 0 {
		return later(cmp.Or(m.BlockedSince, v.Now), m.Ended)
	}
	if scope.Pod != nil {
		attempted = max(attempted, scope.Pod.Created)
	}
	return later(attempted.Time(), m.Ended)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func resetLedger(scope machine.Scope) []model.Command {
	if scope.LedgerOn == nil {
		return nil
	}
	return []model.Command{kubectl.Annotate(scope.LedgerOn, store.AnnotationLedger+"-")}
}

// optedOut returns the first object involved that is annotated berth/ignore.
func optedOut(v *view.View, scope machine.Scope, p model.Plan) store.Fact {
	keys := append(slices.Concat(scope.WholeChain(), scope.Affects), store.Key{Kind: store.KindNamespace, Name: v.ID.Namespace})
	if p.Next != nil {
		keys = append(keys, p.Next.Object.Key)
	}
	for _, key := range keys {
		f := v.Snap.Get(key)
		if request, is := f.(*store.Request); is && !request.Ignored {
			f = v.Snap.Get(store.Key{Kind: store.KindCluster, Namespace: request.Namespace, Name: request.Cluster})
		}
		if f != nil && f.Metadata().Ignored {
			return f
		}
	}
	return nil
}

// opensAttempt reports whether a write is the first, or repeats one that the open attempt has made.
func (m *memory) opensAttempt(write *model.Write) bool {
	return write != nil && !write.IsStep() && (!m.Open || slices.Contains(m.Used, write.Signature()))
}

// admit applies the cap on attempts per minute. If it is reached, the operation is woken when there is room.
func (e *Engine) admit(v *view.View) bool {
	if e.settings.RepairsPerMinute <= 0 {
		return true
	}
	e.started = slices.DeleteFunc(e.started, func(at time.Time) bool { return !at.Add(time.Minute).After(v.Now) })
	if len(e.started) >= e.settings.RepairsPerMinute && !v.Passed(e.started[0].Add(time.Minute)) {
		return false
	}
	e.started = append(e.started, v.Now)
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
