package actions

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// secret is in the message of every refusal, as a webhook may quote the object.
const secret = "--password=hunter2"

const (
	podPath      = "/api/v1/namespaces/shop/pods/a-db-2"
	workloadPath = "/apis/workloads.kubeblocks.io/v1/namespaces/shop/instancesets/a-db"
)

// call is a request as the server saw it.
type call struct{ method, path, contentType, body string }

func (c call) String() string { return c.method + " " + c.path }

// cluster is an API server that records what it is sent, and the live facts that go with it.
type cluster struct {
	*Executor
	t        *testing.T
	server   *httptest.Server
	logged   bytes.Buffer
	failures atomic.Int32
	// answer returns the body of the answer to a call, or nil for plain success. A Status sets the code.
	answer func(call) any

	mu    sync.Mutex
	facts []store.Fact
	calls []call
}

func newCluster(t *testing.T, facts ...store.Fact) *cluster {
	c := &cluster{t: t, facts: facts, answer: func(call) any { return nil }}
	server := httptest.NewServer(c)
	c.server = server
	t.Cleanup(server.Close)
	var err error
	log := slog.New(slog.NewTextHandler(&c.logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
	c.Executor, err = New(&rest.Config{Host: server.URL, QPS: -1}, c, log)
	require.NoError(t, err)
	c.OnFailure(func(model.Machine) { c.failures.Add(1) })
	t.Cleanup(func() { require.NotContains(t, c.logged.String(), secret) })
	return c
}

func refusal(code int, reason metav1.StatusReason, causes ...metav1.StatusCause) *metav1.Status {
	return &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure,
		Code: int32(code), Reason: reason, Message: secret, Details: &metav1.StatusDetails{Causes: causes},
	}
}

// noAnswer breaks the connection.
var noAnswer = new(metav1.Status)

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	received := call{r.Method, r.URL.Path, r.Header.Get("Content-Type"), string(body)}
	c.mu.Lock()
	c.calls = append(c.calls, received)
	c.mu.Unlock()
	answer := c.answer(received)
	w.Header().Set("Content-Type", "application/json")
	if status, refused := answer.(*metav1.Status); status == noAnswer {
		panic(http.ErrAbortHandler)
	} else if refused {
		w.Header().Set("Retry-After", "0") // An invitation to client-go to repeat the request unseen.
		w.WriteHeader(int(status.Code))
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// refuse answers the calls of a method with each status in turn, and then with success.
func (c *cluster) refuse(method string, statuses ...*metav1.Status) {
	c.answer = func(received call) any {
		if n := len(c.received(method)); received.method == method && n <= len(statuses) {
			return statuses[n-1]
		}
		return nil
	}
}

// received lists the calls of some methods, or all.
func (c *cluster) received(methods ...string) []call {
	c.mu.Lock()
	defer c.mu.Unlock()
	unwanted := func(one call) bool { return len(methods) > 0 && !slices.Contains(methods, one.method) }
	return slices.DeleteFunc(slices.Clone(c.calls), unwanted)
}

func (c *cluster) requests() (lines []string) {
	for _, one := range c.received() {
		lines = append(lines, one.String())
	}
	return lines
}

// change replaces the one fact of a type with an edited copy.
func change[F any](c *cluster, edit func(*F)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, fact := range c.facts {
		if old, is := any(fact).(*F); is {
			edited := new(*old)
			edit(edited)
			c.facts[i] = any(edited).(store.Fact)
		}
	}
}

func (c *cluster) Get(ctx context.Context, key store.Key) (store.Fact, string, error) {
	facts, _ := c.List(ctx, key.Kind, key.Namespace, metav1.ListOptions{})
	if at := slices.IndexFunc(facts, func(f store.Fact) bool { return store.KeyOf(f) == key }); at >= 0 {
		return facts[at], "7", nil
	}
	return nil, "", nil
}

func (c *cluster) List(_ context.Context, kind store.Kind, _ string, _ metav1.ListOptions) ([]store.Fact, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.facts), func(f store.Fact) bool { return f.Kind() != kind }), nil
}

func (c *cluster) Resource(kind store.Kind) (schema.GroupVersionResource, bool) {
	group, served := map[store.Kind]string{
		store.KindPod: "", store.KindClaim: "", store.KindCluster: "apps.kubeblocks.io", store.KindWorkload: "workloads.kubeblocks.io",
		store.KindRestore: "dataprotection.kubeblocks.io", store.KindAddon: "extensions.kubeblocks.io",
	}[kind]
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(string(kind)) + "s"}, served
}

// start runs the executor until the test ends.
func (c *cluster) start() <-chan model.Result {
	results := make(chan model.Result, 1)
	var running sync.WaitGroup
	running.Go(func() { c.Run(c.t.Context(), func(r model.Result) { results <- r }) })
	c.t.Cleanup(running.Wait)
	return results
}

func (c *cluster) carryOut(term context.Context, action *model.Action) model.Result {
	c.Submit(term, model.Decision{Action: action})
	select {
	case result := <-c.start():
		require.Equal(c.t, action.Serial, result.Serial)
		require.NotContains(c.t, result.Detail, secret)
		return result
	case <-time.After(time.Minute):
		require.FailNow(c.t, "the action has no result")
		return model.Result{}
	}
}

func named(name string) store.Meta { return store.Meta{Namespace: "shop", Name: name, UID: "uid"} }

// abandoned has a pod that waits on the pin of an aborted rebuild. The action is the engine's own: to release the pin
// if it is still listed, and otherwise to delete the pod.
func abandoned(t *testing.T, pins store.Pins) (*cluster, *model.Action) {
	labels := store.LabelsOf(map[string]string{store.LabelCluster: "a", store.LabelComponent: "db", store.LabelManagedBy: "kubeblocks"})
	c := newCluster(t,
		&store.Node{Meta: store.Meta{Name: "n1"}, Labels: map[string]string{corev1.LabelHostname: "n1"}, Ready: true, MaxPods: 10},
		&store.Workload{Meta: named("a-db"), Labels: labels, Pod: &store.PodSpec{}, Pins: pins},
		&store.Request{Meta: named("rebuild"), Cluster: "a", Phase: "Aborted", Rebuilds: []store.RebuildItem{
			{Part: "db", Instance: "a-db-1", Target: "typo", Stage: store.StageScalingOut, NewPod: "a-db-2"},
		}},
		&store.Pod{
			Meta: named("a-db-2"), Labels: labels, Phase: corev1.PodPending, Unschedulable: true,
			Owner: &store.Owner{Kind: store.KindWorkload, Name: "a-db", UID: "uid"},
			Spec:  &store.PodSpec{Policy: store.Policy{NodeSelector: map[string]string{corev1.LabelHostname: "typo"}}},
		})
	in := model.Input{Now: time.Unix(1000, 0), Mode: model.Acting}
	for _, fact := range c.facts {
		in.Changes = append(in.Changes, store.Put(fact))
	}
	engine := fsm.New(model.DefaultSettings())
	decisions := slices.Concat(engine.Step(in), engine.Step(model.Input{Now: in.Now.Add(time.Minute), Mode: model.Acting}))
	at := slices.IndexFunc(decisions, func(d model.Decision) bool { return d.Action != nil })
	require.GreaterOrEqual(t, at, 0, "the engine plans no action")
	require.NotNil(t, decisions[at].Action.Charge)
	return c, decisions[at].Action
}
