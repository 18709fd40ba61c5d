package admit

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/replay"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

var (
	now      = time.Unix(1000, 0)
	ofA      = store.LabelsOf(map[string]string{store.LabelCluster: "a", store.LabelManagedBy: "kubeblocks"})
	workload = &store.Workload{Meta: store.Meta{Namespace: "default", Name: "a-db", UID: "w"}, Labels: ofA, Pod: &store.PodSpec{}}
	review   = model.Review{Now: now, Pod: &store.Pod{
		Meta: store.Meta{Namespace: "default", Name: "a-db-0"}, Labels: ofA, Spec: &store.PodSpec{},
		Owner: &store.Owner{Kind: store.KindWorkload, Name: "a-db", UID: "w"},
	}}
)

func node(cordoned bool) *store.Node {
	labels := map[string]string{corev1.LabelHostname: "n1"}
	return &store.Node{Meta: store.Meta{Name: "n1"}, Labels: labels, Ready: true, MaxPods: 10, Cordoned: cordoned}
}

func request(phase string) *store.Request {
	return &store.Request{Meta: store.Meta{Namespace: "default", Name: "r", UID: "r"}, Cluster: "a", Phase: phase,
		Rebuilds: []store.RebuildItem{{Part: "db", Instance: "a-db-0", Target: "n1", InPlace: true}}}
}

// newReviewer has informers that show one request, and a server that has some live facts.
func newReviewer(recorder loop.Recorder, shown *store.Request, live ...store.Fact) *Reviewer {
	r := &Reviewer{Settings: model.DefaultSettings(), Loop: loop.New(fsm.New(model.DefaultSettings()))}
	r.Loop.Recorder, r.Loop.Synced = recorder, func() bool { return true }
	for _, f := range []store.Fact{node(false), workload, shown} {
		r.Loop.Change(store.Put(f))
	}
	r.Loop.Turn(now)
	server := store.New(live...).Snapshot()
	r.Read = func(_ context.Context, reads []model.Read) ([]protocol.ReadResult, error) {
		answers := make([]protocol.ReadResult, len(reads))
		for i, read := range reads {
			if f := server.Get(read.Key); f != nil {
				answers[i].Facts = []store.Fact{f}
			}
		}
		return answers, nil
	}
	return r
}

func TestALiveReadOverrulesTheInformers(t *testing.T) {
	for name, c := range map[string]struct {
		shown string
		live  []store.Fact
		pins  bool
	}{
		"they agree":              {"Running", []store.Fact{request("Running")}, true},
		"the request has started": {"Pending", []store.Fact{request("Running")}, true},
		"the request has ended":   {"Running", []store.Fact{request("Aborted")}, false},
		"the request has gone":    {"Running", nil, false},
	} {
		reviewed, err := newReviewer(nil, request(c.shown), c.live...).Decide(t.Context(), review)
		require.NoError(t, err, name)
		mutation, _ := Mutation(reviewed.Decisions)
		assert.Equal(t, c.pins, mutation != nil, name)
	}
}

func TestAReviewEndsWithItsRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	reviewed, err := newReviewer(nil, request("Running"), request("Running")).Decide(ctx, review)
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, reviewed.Decisions)
}

func TestNothingIsDecidedWithoutTheFacts(t *testing.T) {
	r, refused := newReviewer(nil, request("Running")), errors.New("refused")
	r.Read = func(context.Context, []model.Read) ([]protocol.ReadResult, error) { return nil, refused }
	reviewed, err := r.Decide(t.Context(), review)
	require.ErrorIs(t, err, refused)
	assert.Empty(t, reviewed.Decisions)

	r.Loop.Synced = func() bool { return false }
	r.Loop.Turn(now)
	_, err = r.Decide(t.Context(), review)
	require.ErrorIs(t, err, ErrNotSynced)
}

func TestAReviewReplaysAlthoughTheLoopHasGoneOn(t *testing.T) {
	var log bytes.Buffer
	writer := replay.NewWriter(&log, model.DefaultSettings(), "test")
	r := newReviewer(writer, request("Pending"), request("Running"))
	reviewed, err := r.Decide(t.Context(), review)
	require.NoError(t, err)
	for _, change := range []store.Change{store.Put(node(true)), {Key: store.KeyOf(workload)}} {
		r.Loop.Change(change)
		r.Loop.Turn(now)
	}
	r.Loop.Record(reviewed)
	r.Loop.Turn(now)
	require.NoError(t, writer.Flush())

	var transcript bytes.Buffer
	require.NoError(t, replay.Transcript(&transcript, bytes.NewReader(log.Bytes())))
	assert.Contains(t, transcript.String(), "write PodPinned on OpsRequest default/r hostname=n1")
	require.NoError(t, replay.Verify(bytes.NewReader(log.Bytes())))
	end, err := replay.Play(bytes.NewReader(log.Bytes()), replay.Options{})
	require.NoError(t, err)
	assert.Equal(t, node(true), end.Engine.Snapshot().Get(store.KeyOf(node(true))), "what the review saw does not reach the engine")

	tampered := bytes.Replace(log.Bytes(), []byte(`"hostname":"n1"`), []byte(`"hostname":"n2"`), 1)
	var difference *replay.Difference
	require.ErrorAs(t, replay.Verify(bytes.NewReader(tampered)), &difference)
}
