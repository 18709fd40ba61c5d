package live

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	goruntime "runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/store"
)

func TestAFloodOfEventsLeavesThoseAboutKubeBlocks(t *testing.T) {
	pods := map[string]store.Fact{
		"bystander": &store.Pod{},
		"other":     &store.Pod{Status: &store.PodStatus{}},
	}
	set, held := newEventSet(func(key store.Key) store.Fact { return pods[key.Name] }), map[string]bool{}
	put := func(name, pod string, last int) {
		about := store.Ref{Key: store.Key{Kind: store.KindPod, Name: pod}}
		for _, change := range set.put(&store.Event{Meta: store.Meta{Name: name}, Object: about, Last: store.Seconds(last)}) {
			if held[change.Key.Name] = true; change.Fact == nil {
				delete(held, change.Key.Name)
			}
		}
	}
	put("ours", "database", 0)
	pods["database"] = &store.Pod{Status: &store.PodStatus{}, Owner: &store.Owner{Kind: store.KindWorkload}}
	put("of a bystander", "bystander", 0)
	assert.Equal(t, map[string]bool{"ours": true}, held, "an Event can arrive before its pod")

	for i := range 2 * maxEvents {
		put(strconv.Itoa(i), []string{"other", "gone"}[i%2], i+1)
		require.LessOrEqual(t, len(held), maxEvents)
	}
	assert.True(t, held["ours"])
	assert.False(t, held["0"], "the oldest make way")
	assert.True(t, held[strconv.Itoa(2*maxEvents-2)])
	assert.Len(t, set.events, len(held))
}

// realisticEvent is of the dearest kind: it is kept, with a long message that differs from every other.
func realisticEvent(i int) corev1.Event {
	pod := fmt.Sprintf("restore-preparedata-8a5d53b5-orders-nightly-%06d", i)
	uid := types.UID(fmt.Sprintf("00000000-0000-0000-0000-%012d", i))
	return corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: "shop", Name: pod + ".743aaa2d502f780b", UID: uid, ResourceVersion: "1"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: pod, UID: uid},
		Type:           corev1.EventTypeWarning, Reason: "FailedMount", LastTimestamp: metav1.Unix(int64(i), 0),
		Message: fmt.Sprintf(`MountVolume.SetUp failed for volume "pvc-%s" : secret %q not found: rpc error: code = Unknown desc = %s`,
			uid, pod, strings.Repeat("x", 200)),
	}
}

// serveEvents answers a list with half of the Events, and a watch with the rest.
func serveEvents(b *testing.B, count int) *rest.Config {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		if r.URL.Query().Has("watch") {
			for i := count / 2; i < count; i++ {
				_, _ = w.Write(frame(b, "ADDED", "Event", new(realisticEvent(i))))
			}
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		start, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		page := &corev1.EventList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}
		for i := range pageSize {
			page.Items = append(page.Items, realisticEvent(start+i))
		}
		if start+pageSize < count/2 {
			page.Continue = strconv.Itoa(start + pageSize)
		}
		_, _ = w.Write(encode(b, "EventList", page))
	}))
	b.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func liveHeap() float64 {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkEvents compares the live heap of the watch and a store, at its highest, with that of the same Events kept whole.
func BenchmarkEvents(b *testing.B) {
	const count, mib = 100_000, 1 << 20
	config, last := serveEvents(b, count), realisticEvent(count-1).Name
	for b.Loop() {
		empty, whole := liveHeap(), make([]corev1.Event, count)
		for i := range whole {
			whole[i] = realisticEvent(i)
		}
		baseline := liveHeap() - empty
		goruntime.KeepAlive(whole)

		w, err := New(config, Options{})
		require.NoError(b, err)
		facts, held, peak := store.New(), 0, 0.0
		ctx, done := context.WithCancel(b.Context())
		w.watchEvents(ctx, func(store.Key) store.Fact { return nil }, func(change store.Change) {
			facts.Apply([]store.Change{change})
			if change.Fact == nil {
				held--
			} else if held++; held > maxEvents {
				peak = max(peak, liveHeap()-empty)
			}
			if change.Key.Name == last {
				done()
			}
		})
		done()
		b.ReportMetric(peak/mib, "MiB")
		b.ReportMetric(peak/baseline, "of-whole")
		require.Positive(b, peak)
		require.Less(b, peak, 30.0*mib)
	}
}
