// Package webhook serves admission. It allows every object: whatever goes wrong, the object passes unchanged.
//
// A review can hold secrets, so nothing of it is logged but the decisions, which are made from facts.
package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"
	"unicode"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/cmd/berth/internal/metrics"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/admit"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

const (
	// maxBody holds an object and its old version, of each of which the API server takes 3 MiB.
	maxBody = 8 << 20
	// The API server says how long it waits. usualTimeout is the chart's, and longestTimeout the most that Kubernetes allows.
	usualTimeout, longestTimeout = 2 * time.Second, 30 * time.Second
	// maxForecasts and maxOthers bound the reviews being decided. Each stops soon after its request has ended, and counts
	// until it has. Forecasts have their own bound so that they never hold up a pod.
	maxForecasts = 4
	maxOthers    = 64
)

// Options connects a Handler.
type Options struct {
	Converter *watchers.Converter
	Decide    func(context.Context, model.Review) (loop.Reviewed, error)
	// OnAnswer gets each review whose decisions the API server was told of, unless that was a server-side dry run.
	OnAnswer func(loop.Reviewed)
	Meter    *metrics.Admission
	Log      *slog.Logger
}

// Handler answers AdmissionReviews.
type Handler struct {
	Options
	forecasts, others chan struct{}
}

// New returns a Handler.
func New(o Options) *Handler {
	return &Handler{Options: o, forecasts: make(chan struct{}, maxForecasts), others: make(chan struct{}, maxOthers)}
}

// answer is the end of one review. It has no decisions if the outcome is a failure.
type answer struct {
	loop.Reviewed
	outcome metrics.ReviewOutcome
	patch   []byte
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	review, status, problem := readReview(w, r)
	if problem != "" {
		h.Meter.Reviewed("", metrics.Malformed, time.Since(began))
		http.Error(w, problem, status)
		return
	}
	request := review.Request
	ctx, cancel := context.WithDeadline(r.Context(), began.Add(patience(r)))
	defer cancel()
	a := h.inTime(ctx, request, began)
	if a.outcome == metrics.Late {
		h.Log.Warn("a review took too long, and its object passes unchanged", "took", time.Since(began).String())
	}
	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true, Warnings: warnings(a.Reviewed)}
	if a.patch != nil {
		response.Patch, response.PatchType = a.patch, new(admissionv1.PatchTypeJSONPatch)
	}
	h.Meter.Reviewed(request.Kind.Kind, a.outcome, time.Since(began))
	w.Header().Set("Content-Type", "application/json")
	err := json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
	if err == nil && a.At != nil && !ptr.Deref(request.DryRun, false) {
		h.OnAnswer(a.Reviewed)
	}
}

// patience leaves a quarter of the API server's time for the answer to reach it.
func patience(r *http.Request) time.Duration {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 || timeout > longestTimeout {
		timeout = usualTimeout
	}
	return timeout * 3 / 4
}

// readReview words its own errors, because the decoder's can quote the body.
func readReview(w http.ResponseWriter, r *http.Request) (review admissionv1.AdmissionReview, status int, problem string) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return review, http.StatusRequestEntityTooLarge, fmt.Sprintf("the review is larger than the limit of %d MiB", maxBody>>20)
	}
	switch {
	case err != nil:
		problem = "the body did not arrive whole"
	case json.Unmarshal(body, &review) != nil:
		problem = "the body is not the JSON of an AdmissionReview"
	case review.GroupVersionKind() != admissionv1.SchemeGroupVersion.WithKind("AdmissionReview"):
		problem = "the body is not an AdmissionReview of admission.k8s.io/v1"
	case review.Request == nil || review.Request.UID == "":
		problem = "the review has no request with a uid"
	}
	return review, http.StatusBadRequest, problem
}

func (h *Handler) inTime(ctx context.Context, request *admissionv1.AdmissionRequest, began time.Time) answer {
	deciding := h.others
	if kind := store.Kind(request.Kind.Kind); request.Operation == admissionv1.Create && kind.Spec().Custom {
		deciding = h.forecasts
	}
	select {
	case deciding <- struct{}{}:
	case <-ctx.Done():
		return answer{outcome: metrics.Late}
	}
	done := make(chan answer, 1)
	go func() {
		defer func() { <-deciding }()
		done <- h.decide(ctx, request, began)
	}()
	select {
	case a := <-done:
		return a
	case <-ctx.Done():
		return answer{outcome: metrics.Late}
	}
}

func (h *Handler) decide(ctx context.Context, request *admissionv1.AdmissionRequest, now time.Time) (a answer) {
	defer func() {
		if cause := recover(); cause != nil {
			// The panic's value may quote the object.
			h.Log.Error("a review failed, and its object passes unchanged", "panic", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			a = answer{outcome: metrics.Failed}
		}
	}()
	subject, err := parse(h.Converter, request)
	switch {
	case err != nil:
		return answer{outcome: metrics.Malformed}
	case subject == nil:
		return answer{outcome: metrics.Unchanged}
	}
	subject.review.Now = now
	reviewed, err := h.Decide(ctx, subject.review)
	switch {
	case errors.Is(err, admit.ErrNotSynced):
		return answer{outcome: metrics.NotSynced}
	case ctx.Err() != nil:
		return answer{outcome: metrics.Late}
	case err != nil:
		h.Log.Warn("a live read failed, and the object under review passes unchanged", "because", protocol.Describe(err))
		return answer{outcome: metrics.Failed}
	}
	a = answer{Reviewed: reviewed, outcome: metrics.Unchanged}
	if mutation, reason := admit.Mutation(reviewed.Decisions); mutation != nil {
		a.outcome, a.patch = metrics.Changed, subject.patch(mutation, reason)
	} else if len(warnings(reviewed)) > 0 {
		a.outcome = metrics.Warned
	}
	return a
}

// warnings tells all that was decided about an object which a person submits. Nobody reads those of a pod,
// and a mover finds its answer in the record.
func warnings(reviewed loop.Reviewed) []string {
	if reviewed.Review.Pod != nil || reviewed.Review.ByMover() {
		return nil
	}
	var lines []string
	for _, d := range reviewed.Decisions {
		// The API server drops a warning with a control character in it.
		words := strings.FieldsFunc(d.Notice.Message, func(r rune) bool { return !unicode.IsPrint(r) })
		lines = append(lines, "berth: "+strings.Join(words, " "))
	}
	return lines
}
