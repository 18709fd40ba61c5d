package actions

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

const (
	charging, deleting = "PATCH " + workloadPath, "DELETE " + podPath
	maxTries           = protocol.MaxTries
)

var (
	conflict  = refusal(http.StatusConflict, metav1.StatusReasonConflict)
	throttled = refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	broken    = refusal(http.StatusInternalServerError, metav1.StatusReasonInternalError)
	forbidden = refusal(http.StatusForbidden, metav1.StatusReasonForbidden)
)

func always(status *metav1.Status) []*metav1.Status {
	return slices.Repeat([]*metav1.Status{status}, 2*maxTries)
}

func annotationsIn(t *testing.T, patch call) map[string]string {
	var body struct{ Metadata metav1.ObjectMeta }
	assert.NoError(t, json.Unmarshal([]byte(patch.body), &body))
	return body.Metadata.Annotations
}

func TestTheAttemptIsCountedBeforeTheWriteAndOtherCountsAreKept(t *testing.T) {
	c, action := abandoned(t, nil)
	other := store.Entry{Request: "other", Attempts: 3}
	change(c, func(w *store.Workload) { w.Ledger = store.Ledger{}.With("other", other) })

	result := c.carryOut(t.Context(), action)

	assert.Equal(t, model.Result{Serial: action.Serial, Outcome: model.Written, Charged: true}, result)
	require.Equal(t, []string{charging, deleting}, c.requests())
	written := annotationsIn(t, c.received()[0])
	assert.Len(t, written, 1)
	assert.Equal(t, map[string]store.Entry{"other": other, action.Charge.Operation: action.Charge.Entry},
		store.ParseLedger(written[store.AnnotationLedger]).Operations)
}

func TestAPinAndItsCountAreOnePatch(t *testing.T) {
	c, action := abandoned(t, store.Pins{"a-db-2": "typo", "a-db-7": "n1"})

	result := c.carryOut(t.Context(), action)

	assert.Equal(t, model.Result{Serial: action.Serial, Outcome: model.Written, Charged: true}, result)
	require.Equal(t, []string{charging}, c.requests())
	assert.Equal(t, map[string]string{
		store.AnnotationPins:   `{"a-db-7":"n1"}`,
		store.AnnotationLedger: store.Ledger{}.With(action.Charge.Operation, action.Charge.Entry).Annotation(),
	}, annotationsIn(t, c.received()[0]))
}

func TestAnswersToTheWrite(t *testing.T) {
	const unsure = "the API server did not confirm the write, which may have been made"
	gone := refusal(http.StatusNotFound, metav1.StatusReasonNotFound)
	byBudget := metav1.StatusCause{Type: policyv1.DisruptionBudgetCause}
	budget := refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, byBudget)
	for name, test := range map[string]struct {
		answers []*metav1.Status
		tries   int
		outcome model.Outcome
		detail  string
	}{
		"passing trouble":      {[]*metav1.Status{conflict, throttled, broken, noAnswer}, 5, model.Written, ""},
		"lasting conflict":     {always(conflict), maxTries, model.Stale, "the API server answered 409 Conflict"},
		"no answer":            {always(noAnswer), maxTries, model.Failed, unsure},
		"a timeout":            {always(refusal(http.StatusGatewayTimeout, metav1.StatusReasonTimeout)), maxTries, model.Failed, unsure},
		"gone":                 {always(gone), 1, model.Stale, "the API server answered 404 Not Found"},
		"gone after ours":      {[]*metav1.Status{noAnswer, gone}, 2, model.Failed, unsure},
		"forbidden after ours": {[]*metav1.Status{noAnswer, forbidden}, 2, model.Failed, unsure},
		"a budget":             {always(budget), 1, model.Deferred, "a disruption budget forbids it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, action := abandoned(t, nil)
			c.refuse("DELETE", test.answers...)

			result := c.carryOut(t.Context(), action)

			assert.Equal(t, model.Result{Serial: action.Serial, Outcome: test.outcome, Charged: true, Detail: test.detail}, result)
			assert.Equal(t, append([]string{charging}, slices.Repeat([]string{deleting}, test.tries)...), c.requests())
		})
	}
}

func TestNothingIsWrittenOnAProofThatNoLongerHolds(t *testing.T) {
	start := func(c *cluster, _ *model.Charge) { change(c, func(p *store.Pod) { p.Node, p.Started = "n1", true }) }
	for name, test := range map[string]struct {
		spoil func(*cluster, *model.Charge)
		// during is the method of the call that it happens in; with none, it happens before the first look.
		during string
		want   []string
		detail string
	}{
		"the pod has started":       {spoil: start, detail: "has changed"},
		"it starts during a charge": {start, "PATCH", []string{charging}, "has changed"},
		"it starts between tries":   {start, "DELETE", []string{charging, deleting}, "has changed"},
		"the pod is another": {spoil: func(c *cluster, _ *model.Charge) {
			change(c, func(p *store.Pod) { p.UID = "next" })
		}, detail: "has changed"},
		"the pod has gone": {spoil: func(c *cluster, _ *model.Charge) {
			change(c, func(p *store.Pod) { p.Name = "other" })
		}, detail: "is gone"},
		"a rebuild is unfinished": {spoil: func(c *cluster, _ *model.Charge) {
			change(c, func(r *store.Request) { r.Phase = "Running" })
		}},
		"the ledger is unreadable": {spoil: func(c *cluster, _ *model.Charge) {
			change(c, func(w *store.Workload) { w.Ledger.Unreadable = true })
		}, detail: "unreadable"},
		"another berth made this attempt": {spoil: func(c *cluster, charge *model.Charge) {
			change(c, func(w *store.Workload) { w.Ledger = w.Ledger.With(charge.Operation, charge.Entry) })
		}, detail: "has moved on"},
	} {
		t.Run(name, func(t *testing.T) {
			c, action := abandoned(t, nil)
			if test.during == "" {
				test.spoil(c, action.Charge)
			}
			c.answer = func(received call) any {
				if received.method == test.during {
					test.spoil(c, action.Charge)
				}
				return map[string]any{"DELETE": conflict}[received.method]
			}

			result := c.carryOut(t.Context(), action)

			assert.Equal(t, model.Stale, result.Outcome)
			assert.Contains(t, result.Detail, test.detail)
			assert.Equal(t, len(test.want) > 0, result.Charged)
			assert.Equal(t, test.want, c.requests())
		})
	}
}

// loseReplies has the server apply each patch of the InstanceSet, do something more, and not answer.
func (c *cluster) loseReplies(then func()) {
	c.answer = func(received call) any {
		if received.method != http.MethodPatch {
			return nil
		}
		written := annotationsIn(c.t, received)
		change(c, func(w *store.Workload) {
			w.Ledger = store.ParseLedger(written[store.AnnotationLedger])
			w.Pins, _ = store.ParsePins(written[store.AnnotationPins])
		})
		then()
		return noAnswer
	}
}

func TestALostReplyToTheCharge(t *testing.T) {
	t.Run("costs no second count", func(t *testing.T) {
		c, action := abandoned(t, nil)
		c.loseReplies(func() {})
		assert.Equal(t, model.Result{Serial: action.Serial, Outcome: model.Written, Charged: true}, c.carryOut(t.Context(), action))
		assert.Equal(t, []string{charging, deleting}, c.requests())
	})
	t.Run("that was never made is made again", func(t *testing.T) {
		c, action := abandoned(t, nil)
		c.refuse("PATCH", noAnswer)
		assert.Equal(t, model.Written, c.carryOut(t.Context(), action).Outcome)
		assert.Equal(t, []string{charging, charging, deleting}, c.requests())
	})
	t.Run("is not called stale, which would refund it", func(t *testing.T) {
		c, action := abandoned(t, nil)
		c.loseReplies(func() { change(c, func(p *store.Pod) { p.Node = "n1" }) })
		assert.Equal(t, model.Failed, c.carryOut(t.Context(), action).Outcome)
		assert.Equal(t, []string{charging}, c.requests())
	})
	t.Run("with a pin repeats neither", func(t *testing.T) {
		c, action := abandoned(t, store.Pins{"a-db-2": "typo"})
		c.loseReplies(func() {})
		assert.Contains(t, c.carryOut(t.Context(), action).Detail, "may have been made")
		assert.Equal(t, []string{charging}, c.requests())
	})
}

func TestARefusedChargeStopsTheWrite(t *testing.T) {
	c, action := abandoned(t, nil)
	c.refuse("PATCH", forbidden)
	want := model.Result{Serial: action.Serial, Outcome: model.Rejected, Detail: "the API server answered 403 Forbidden"}
	assert.Equal(t, want, c.carryOut(t.Context(), action))
	assert.Equal(t, []string{charging}, c.requests())
}

// overdue is an API server whose reads all run out of time.
type overdue struct {
	Live
	gets atomic.Int32
}

func (o *overdue) Get(context.Context, store.Key) (store.Fact, string, error) {
	o.gets.Add(1)
	return nil, "", fmt.Errorf("get: %w", context.DeadlineExceeded)
}

func TestATryThatRunsOutOfTimeEndsTheAction(t *testing.T) {
	c, action := abandoned(t, nil)
	slow := &overdue{Live: c}
	c.api.live = slow
	want := model.Result{Serial: action.Serial, Outcome: model.Rejected, Detail: "the API server took too long to answer"}
	assert.Equal(t, want, c.carryOut(t.Context(), action))
	assert.EqualValues(t, 1, c.failures.Load())
	assert.LessOrEqual(t, int(slow.gets.Load()), len(action.Reads()), "it looked more than once")
	assert.Empty(t, c.requests())
}

func TestNothingIsWrittenAfterTheTerm(t *testing.T) {
	for during, want := range map[string][]string{"the wait in the queue": nil, "PATCH": {charging}, "DELETE": {charging, deleting}} {
		t.Run("that ends during "+during, func(t *testing.T) {
			c, action := abandoned(t, nil)
			term, end := context.WithCancel(t.Context())
			defer end()
			if want == nil {
				end()
			}
			c.answer = func(received call) any {
				if received.method == during {
					end()
				}
				return map[string]any{"DELETE": broken}[received.method]
			}

			assert.NotEqual(t, model.Written, c.carryOut(term, action).Outcome)

			c.Quiesce()
			assert.Equal(t, want, c.requests())
		})
	}
}

func TestQuiesceCannotPassAWriteUnderWay(t *testing.T) {
	c, action := abandoned(t, nil)
	c.answer = func(received call) any {
		if !assert.False(t, c.writing.TryLock(), received) {
			c.writing.Unlock()
		}
		return nil
	}
	assert.Equal(t, model.Written, c.carryOut(t.Context(), action).Outcome)
	c.Quiesce()
}
