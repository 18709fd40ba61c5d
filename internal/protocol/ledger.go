package protocol

import (
	"context"
	"maps"

	"github.com/berth/berth/store"
)

// maxRefundTries lets a refund pass a few conflicts with the holder's own controller.
const maxRefundTries = 3

type chargeState int

const (
	uncharged chargeState = iota
	// maybeCharged follows a write of the ledger that the API server did not confirm.
	maybeCharged
	charged
)

// charge is what a task has done to the ledger.
type charge struct {
	state chargeState
	// replaced is the operation's entry as it was before; nil if it had none.
	replaced *store.Entry
}

// countAttempt writes the action's charge, once however often it is tried. It reports whether that made the action's
// own write too: a re-pin races with the start of a pod, so a pin goes in the same patch as the count on its InstanceSet.
func (t *Task) countAttempt(term context.Context, holder LiveObject) (wrote bool, err error) {
	due := t.Action.Charge
	ledger, _ := store.LedgerOf(holder.Fact)
	recorded, hasEntry := ledger.Operations[due.Operation]
	switch {
	case ledger.Unreadable:
		return false, Stalef("the ledger on %s has become unreadable", due.Holder.Key)
	case t.charge.state == maybeCharged && recorded == due.Entry:
		t.charge.state = charged
		return false, nil
	case recorded.Request == due.Entry.Request && recorded.Attempts >= due.Entry.Attempts:
		return false, Stalef("the ledger on %s has moved on", due.Holder.Key)
	}
	t.charge.replaced = nil
	if hasEntry {
		t.charge.replaced = &recorded
	}
	changes := Annotations{store.AnnotationLedger: new(ledger.With(due.Operation, due.Entry).Annotation())}
	withPin := due.Holder.Key == t.Action.Object.Key && isPin(t.Action)
	if withPin {
		changes[store.AnnotationPins] = pinsAfter(t.Action, holder)
	}
	err = t.noted(t.API.Annotate(term, holder, changes))
	if withPin {
		t.doubt.note(holder, err)
	}
	if err == nil {
		t.charge.state = charged
	} else if unconfirmed(err) {
		t.charge.state = maybeCharged
	}
	return withPin && err == nil, err
}

// refund takes the charge of a rejected write back, so that it costs no attempt after a restart either.
func (t *Task) refund(term context.Context) {
	for try := 0; try < maxRefundTries && t.charge.state != uncharged; try++ {
		if err := t.tryRefund(term); err == nil {
			t.charge.state = uncharged
		} else if !Transient(err) {
			return
		}
	}
}

func (t *Task) tryRefund(term context.Context) error {
	due := t.Action.Charge
	holder, err := t.readAgain(term, due.Holder)
	if err != nil {
		return err
	}
	ledger, _ := store.LedgerOf(holder.Fact)
	if ledger.Operations[due.Operation] != due.Entry {
		return nil
	}
	entries := maps.Clone(ledger.Operations)
	delete(entries, due.Operation)
	if t.charge.replaced != nil {
		entries[due.Operation] = *t.charge.replaced
	}
	var annotation *string
	if len(entries) > 0 {
		annotation = new(store.Ledger{Operations: entries}.Annotation())
	}
	err = t.noted(t.API.Annotate(term, holder, Annotations{store.AnnotationLedger: annotation}))
	if unconfirmed(err) {
		// The engine must not write on a count that may be gone.
		t.charge.state = maybeCharged
	}
	return err
}
