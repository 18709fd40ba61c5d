package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/berth/berth/cmd/berth/internal/metrics"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/admit"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/watchers"
)

const (
	secret     = "hunter2"
	containers = `"containers":[{"name":"db","env":[{"name":"PASSWORD","value":"` + secret + `"}]}]`
	pod        = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a-db-0"},"spec":{` + containers + `}}`
	cluster    = `{"apiVersion":"apps.kubeblocks.io/v1","kind":"Cluster","metadata":{"name":"new"},"spec":{"terminationPolicy":"old"}}`
)

// harness is a Handler whose decisions a test gives.
type harness struct {
	*Handler
	t        *testing.T
	log      bytes.Buffer
	meter    *metrics.Metrics
	asked    []model.Review
	answered []loop.Reviewed
}

func newHarness(t *testing.T, notices ...model.Notice) *harness {
	h := &harness{t: t, meter: metrics.New("test")}
	h.Handler = New(Options{
		Converter: watchers.NewConverter(nil), Meter: h.meter.TrackAdmission(func() float64 { return 0 }),
		Log:      slog.New(slog.NewTextHandler(&h.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		OnAnswer: func(reviewed loop.Reviewed) { h.answered = append(h.answered, reviewed) },
		Decide: func(_ context.Context, review model.Review) (loop.Reviewed, error) {
			h.asked = append(h.asked, review)
			reviewed := loop.Reviewed{At: &loop.Moment{}, Review: review}
			for i := range notices {
				reviewed.Decisions = append(reviewed.Decisions, model.Decision{Notice: &notices[i]})
			}
			return reviewed, nil
		},
	})
	t.Cleanup(func() { assert.NotContains(t, h.log.String(), secret) })
	return h
}

func changing(mutation model.Mutation) model.Notice {
	return model.Notice{Class: model.Wrote, Reason: "Reason", Message: "changed", Mutation: &mutation}
}

// reviewOf is the creation of an object. More fields of the request may follow, and override.
func reviewOf(object string, more ...string) string {
	var typed struct{ Kind string }
	_ = json.Unmarshal([]byte(object), &typed)
	fields := fmt.Sprintf(`"uid":"1","operation":"CREATE","namespace":"default","kind":{"kind":%q},"object":%s`, typed.Kind, object)
	fields = strings.Join(append([]string{fields}, more...), ",")
	return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{` + fields + `}}`
}

func (h *harness) post(body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/admit", strings.NewReader(body)))
	return response
}

// review wants the object allowed.
func (h *harness) review(object string, more ...string) *admissionv1.AdmissionResponse {
	h.t.Helper()
	var review admissionv1.AdmissionReview
	response := h.post(reviewOf(object, more...))
	require.NoError(h.t, json.Unmarshal(response.Body.Bytes(), &review), response.Body.String())
	require.Equal(h.t, "AdmissionReview", review.Kind)
	require.True(h.t, review.Response.Allowed)
	require.EqualValues(h.t, "1", review.Response.UID)
	return review.Response
}

func (h *harness) patched(object string, more ...string) string {
	h.t.Helper()
	response := h.review(object, more...)
	require.Equal(h.t, admissionv1.PatchTypeJSONPatch, *response.PatchType)
	patch, err := jsonpatch.DecodePatch(response.Patch)
	require.NoError(h.t, err)
	result, err := patch.Apply([]byte(object))
	require.NoError(h.t, err, string(response.Patch))
	return string(result)
}

func (h *harness) assertCounted(kind string, outcome metrics.ReviewOutcome, count int) {
	h.t.Helper()
	served := httptest.NewRecorder()
	h.meter.Handler().ServeHTTP(served, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	want := fmt.Sprintf("berth_admission_reviews_total{kind=%q,outcome=%q} %d\n", kind, outcome, count)
	assert.Contains(h.t, served.Body.String(), want)
}

func TestAPatchTouchesOnlyWhatWasDecided(t *testing.T) {
	rules := func(keys ...string) string {
		terms := `{"topologyKey":"` + strings.Join(keys, `"},{"topologyKey":"`) + `"}`
		return `"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[` + terms + `]}}`
	}
	const mark = `"annotations":{"berth/admitted":"Reason"}`
	for name, c := range map[string]struct {
		mutation      model.Mutation
		before, after string
	}{
		"a pod with no maps": {model.Mutation{Hostname: "n2"}, pod,
			`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a-db-0",` + mark + `},
			"spec":{"nodeSelector":{"kubernetes.io/hostname":"n2"},` + containers + `}}`},
		"a pod with both, no name, and a field from the future": {model.Mutation{Hostname: "n2"},
			`{"apiVersion":"v1","kind":"Pod","metadata":{"generateName":"a-","annotations":{"a":"b"}},
			"spec":{"future":1,"nodeSelector":{"disk":"ssd","kubernetes.io/hostname":"wrong"}}}`,
			`{"apiVersion":"v1","kind":"Pod","metadata":{"generateName":"a-","annotations":{"a":"b","berth/admitted":"Reason"}},
			"spec":{"future":1,"nodeSelector":{"disk":"ssd","kubernetes.io/hostname":"n2"}}}`},
		"a Job whose template has no metadata": {model.Mutation{Waived: []int{0, 2}},
			`{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"j"},"spec":{"template":{"spec":{` + rules("a", "b", "c") + `}}}}`,
			`{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"j",` + mark + `},
			"spec":{"template":{"metadata":{` + mark + `},"spec":{` + rules("b") + `}}}}`},
		"a Cluster": {model.Mutation{Edits: []model.Edit{{Path: "/spec/terminationPolicy", From: "old", To: `"new"`}}}, cluster,
			`{"apiVersion":"apps.kubeblocks.io/v1","kind":"Cluster","spec":{"terminationPolicy":"\"new\""},
			"metadata":{"name":"new","annotations":{"berth/renamed":"{\"namespace\":\"\",\"cluster\":\"\",\"rules\":null}"}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, changing(c.mutation))
			assert.JSONEq(t, c.after, h.patched(c.before))
			require.Len(t, h.answered, 1)
			assert.NotContains(t, string(encode(h.answered[0].Review)), secret, "the event log gets this")
		})
	}
}

func TestAnUpdateComesWithTheStoredClusterAndItsNote(t *testing.T) {
	update := func(note string) []string {
		stored := strings.Replace(cluster, `"name":"new"`, fmt.Sprintf(`"name":"new","annotations":{"berth/renamed":%q}`, note), 1)
		return []string{`"operation":"UPDATE"`, `"oldObject":` + stored}
	}
	h := newHarness(t)
	h.review(cluster, update(`{"namespace":"default","cluster":"old","rules":["0a"]}`)...)
	h.review(cluster, update(`{"cluster":"old","rules":7}`)...)
	require.Len(t, h.asked, 2)
	assert.Equal(t, "new", h.asked[0].Stored.Name)
	assert.Equal(t, []string{"0a"}, h.asked[0].Renamed.Rules)
	assert.Zero(t, h.asked[1].Renamed, "a note that cannot be read")
}

func TestAServerSideDryRunGetsTheSameAnswerAndLeavesNothing(t *testing.T) {
	h := newHarness(t, changing(model.Mutation{Hostname: "n2"}))
	dry := h.review(pod, `"dryRun":true`)
	assert.Empty(t, h.answered)
	assert.NotEmpty(t, dry.Patch)
	assert.Equal(t, dry, h.review(pod))
	assert.Len(t, h.answered, 1)
	h.assertCounted("Pod", metrics.Changed, 2)
}

func TestOnlyAPersonsObjectDrawsWarnings(t *testing.T) {
	h := newHarness(t, model.Notice{Class: model.Finding, Message: "two\nlines \x1b[31m"})
	assert.Equal(t, []string{"berth: two lines  [31m"}, h.review(cluster).Warnings)
	assert.Empty(t, h.review(pod).Warnings)
	h.assertCounted("Cluster", metrics.Warned, 1)
	h.assertCounted("Pod", metrics.Unchanged, 1)
}

func TestWhatIsNoReviewGetsAnError(t *testing.T) {
	h := newHarness(t)
	for _, c := range []struct {
		body, says string
		status     int
	}{
		{"", "not the JSON", http.StatusBadRequest},
		{secret, "not the JSON", http.StatusBadRequest},
		{reviewOf(pod)[:200], "not the JSON", http.StatusBadRequest},
		{reviewOf(strings.Repeat("[", 100_000)), "not the JSON", http.StatusBadRequest},
		{pod, "not an AdmissionReview", http.StatusBadRequest},
		{strings.Replace(reviewOf(pod), "k8s.io/v1", "k8s.io/v1beta1", 1), "not an AdmissionReview", http.StatusBadRequest},
		{reviewOf(pod, `"uid":""`), "no request with a uid", http.StatusBadRequest},
		{reviewOf(pod) + strings.Repeat(" ", maxBody), "limit of 8 MiB", http.StatusRequestEntityTooLarge},
	} {
		response := h.post(c.body)
		assert.Equal(t, c.status, response.Code, c.says)
		assert.Contains(t, response.Body.String(), c.says)
		assert.NotContains(t, response.Body.String(), secret)
	}
	assert.Empty(t, h.asked)
	h.assertCounted("other", metrics.Malformed, 8)
}

func TestWhatBerthCannotReadOrHasNoInterestInPassesUnchanged(t *testing.T) {
	h := newHarness(t, changing(model.Mutation{Hostname: "n2"}))
	for name, request := range map[string][]string{
		"no object":            {"null"},
		"a wrong type":         {strings.Replace(pod, `"spec":{`, `"spec":{"nodeSelector":"`+secret+`",`, 1)},
		"a vast quantity":      {strings.Replace(pod, `"name":"db"`, `"resources":{"requests":{"cpu":"1e999999999"}}`, 1)},
		"no name":              {`{"apiVersion":"v1","kind":"Pod"}`},
		"a Job with no spec":   {`{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"j"}}`},
		"another kind":         {`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"stringData":{"a":"` + secret + `"}}`},
		"another's Cluster":    {strings.Replace(cluster, "apps.kubeblocks.io", "postgresql.cnpg.io", 1)},
		"a pod's update":       {pod, `"operation":"UPDATE"`},
		"a subresource":        {cluster, `"operation":"UPDATE"`, `"subResource":"status"`},
		"no old Cluster":       {cluster, `"operation":"UPDATE"`},
		"a name yet to be had": {strings.Replace(cluster, `"name"`, `"generateName"`, 1)},
	} {
		assert.Empty(t, h.review(request[0], request[1:]...).Patch, name)
	}
	assert.Empty(t, h.asked)
	assert.Empty(t, h.log.String())
}

func TestAFailureLetsTheObjectThrough(t *testing.T) {
	for name, c := range map[string]struct {
		fail    func() error
		outcome metrics.ReviewOutcome
	}{
		"a panic":           {func() error { panic(secret) }, metrics.Failed},
		"a failed read":     {func() error { return errors.New("refused") }, metrics.Failed},
		"an unsynced store": {func() error { return admit.ErrNotSynced }, metrics.NotSynced},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, changing(model.Mutation{Hostname: "n2"}))
			decide := h.Decide
			h.Decide = func(ctx context.Context, review model.Review) (loop.Reviewed, error) {
				reviewed, _ := decide(ctx, review)
				return reviewed, c.fail()
			}
			assert.Empty(t, h.review(pod).Patch)
			assert.Empty(t, h.answered)
			h.assertCounted("Pod", c.outcome, 1)

			h.Decide = decide
			assert.NotEmpty(t, h.review(pod).Patch)
		})
	}
}

func TestSlowForecastsAreLeftBehindAndKeepNoPodWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, changing(model.Mutation{Hostname: "n2"}))
		decide, finish, begun := h.Decide, make(chan struct{}), 0
		h.Decide = func(ctx context.Context, review model.Review) (loop.Reviewed, error) {
			if review.Cluster != nil {
				begun++
				<-finish
				return loop.Reviewed{}, nil
			}
			return decide(ctx, review)
		}
		for range maxForecasts + 1 {
			start := time.Now()
			assert.Empty(t, h.review(cluster).Patch)
			assert.Less(t, time.Since(start), 2*time.Second, "on the test's own clock")
			synctest.Wait()
		}
		assert.Equal(t, maxForecasts, begun)
		assert.NotEmpty(t, h.review(pod).Patch)

		close(finish)
		synctest.Wait()
		assert.Len(t, h.answered, 1, "a late answer leaves no Event")
		h.assertCounted("Cluster", metrics.Late, maxForecasts+1)
	})
}

func TestPatienceFollowsTheAPIServersTimeout(t *testing.T) {
	const usual = 1500 * time.Millisecond
	for timeout, want := range map[string]time.Duration{"2s": usual, "4s": 3 * time.Second, "": usual, "-1s": usual, "1h": usual} {
		assert.Equal(t, want, patience(httptest.NewRequest(http.MethodPost, "/admit?timeout="+timeout, nil)), timeout)
	}
}
