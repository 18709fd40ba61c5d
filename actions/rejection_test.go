package actions

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// saying returns an answer whose message begins as given, and goes on to quote the object.
func saying(status *metav1.Status, message string) *metav1.Status {
	worded := *status
	worded.Message = message + secret
	return &worded
}

// keepLedger has the server apply each patch of the ledger, and answer a call as given.
func (c *cluster) keepLedger(answer func(call) any) {
	c.answer = func(received call) any {
		given := answer(received)
		if received.method == http.MethodPatch && (given == nil || given == noAnswer) {
			text := annotationsIn(c.t, received)[store.AnnotationLedger]
			change(c, func(w *store.Workload) { w.Ledger = store.ParseLedger(text) })
		}
		return given
	}
}

func (c *cluster) ledger() (entries map[string]store.Entry) {
	change(c, func(w *store.Workload) { entries = w.Ledger.Operations })
	return entries
}

func refusingDeletes(status *metav1.Status) func(call) any {
	return func(received call) any { return map[string]any{http.MethodDelete: status}[received.method] }
}

func TestARejectedWriteCostsNoAttemptAndSaysWhy(t *testing.T) {
	invalid := refusal(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid)
	for detail, test := range map[string]struct {
		answer *metav1.Status
		tries  int
	}{
		"403 Forbidden": {forbidden, 1},
		"403 Forbidden, because berth lacks the right to delete pods": {
			saying(forbidden, `pods "a-db-2" is forbidden: User "system:serviceaccount:a:b" cannot delete resource "pods" in API group "": `), 1,
		},
		"500 Internal Server Error (InternalError), because it could not call the webhook pods.example.com": {
			saying(broken, `Internal error occurred: failed calling webhook "pods.example.com": `), 1,
		},
		"409 Conflict, because the webhook pods.example.com denied the request": {
			saying(refusal(http.StatusConflict, secret), `admission webhook "pods.example.com" denied the request: `), 1,
		},
		"422 Unprocessable Entity (Invalid), because the admission policy frozen denied the request": {
			saying(invalid, `pods "a-db-2" is forbidden: ValidatingAdmissionPolicy 'frozen' with binding 'all' denied request: `), 1,
		},
		"422 Unprocessable Entity (Invalid)":        {saying(invalid, `Invalid value: admission webhook "hunter2" denied the request`), 1},
		"429 Too Many Requests":                     {throttled, maxTries},
		"500 Internal Server Error (InternalError)": {broken, maxTries},
	} {
		t.Run(detail, func(t *testing.T) {
			t.Parallel()
			c, action := abandoned(t, nil)
			c.keepLedger(refusingDeletes(test.answer))

			result := c.carryOut(t.Context(), action)

			assert.Equal(t, model.Result{Serial: action.Serial, Outcome: model.Rejected, Detail: "the API server answered " + detail}, result)
			assert.Len(t, c.received(http.MethodDelete), test.tries)
			assert.EqualValues(t, test.tries, c.failures.Load())
			require.Len(t, c.received(http.MethodPatch), 2)
			assert.Contains(t, c.received(http.MethodPatch)[1].body, `"berth/repairs":null`)
		})
	}
}

func TestARefundPutsBackWhatTheLedgerHeld(t *testing.T) {
	c, action := abandoned(t, nil)
	earlier := action.Charge.Entry
	earlier.At--
	action.Charge.Entry.Attempts++
	before := store.Ledger{}.With("other", store.Entry{Request: "other", Attempts: 3}).With(action.Charge.Operation, earlier)
	change(c, func(w *store.Workload) { w.Ledger = before })
	c.keepLedger(refusingDeletes(forbidden))

	assert.False(t, c.carryOut(t.Context(), action).Charged)
	assert.Len(t, c.received(http.MethodPatch), 2)
	assert.Equal(t, before.Operations, c.ledger())
}

func TestAnswersToTheRefund(t *testing.T) {
	for name, test := range map[string]struct {
		first   *metav1.Status
		charged bool
	}{"a conflict": {conflict, false}, "a lost reply": {noAnswer, false}, "forbidden": {forbidden, true}} {
		t.Run(name, func(t *testing.T) {
			c, action := abandoned(t, nil)
			c.keepLedger(func(received call) any {
				if received.method == http.MethodPatch && len(c.received(http.MethodPatch)) == 2 {
					return test.first
				}
				return refusingDeletes(forbidden)(received)
			})

			result := c.carryOut(t.Context(), action)

			assert.Equal(t, model.Rejected, result.Outcome)
			assert.Equal(t, test.charged, result.Charged)
			assert.Equal(t, test.charged, len(c.ledger()) > 0)
		})
	}
}

func TestAnErrorAfterWhichTheObjectHasChangedIsNoRejection(t *testing.T) {
	c, action := abandoned(t, nil)
	c.keepLedger(func(received call) any {
		if received.method == http.MethodDelete {
			change(c, func(p *store.Pod) { p.UID = "next" })
		}
		return refusingDeletes(broken)(received)
	})

	assert.Equal(t, model.Failed, c.carryOut(t.Context(), action).Outcome)
	assert.Len(t, c.ledger(), 1)
}

func TestARefusedConnectionIsARejection(t *testing.T) {
	t.Parallel()
	c, action := abandoned(t, store.Pins{"a-db-2": "typo"})
	c.server.Close()

	want := model.Result{Serial: action.Serial, Outcome: model.Rejected, Detail: "berth could not connect to the API server"}
	assert.Equal(t, want, c.carryOut(t.Context(), action))
	assert.EqualValues(t, maxTries, c.failures.Load())
}

func TestAConflictIsNotCountedAsAFailure(t *testing.T) {
	c, action := abandoned(t, nil)
	c.refuse(http.MethodDelete, conflict, throttled, noAnswer)
	assert.Equal(t, model.Written, c.carryOut(t.Context(), action).Outcome)
	assert.EqualValues(t, 2, c.failures.Load())
}
