package metrics

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var empty = store.New().Snapshot()

// scrape returns each series with its value.
func scrape(m *Metrics) map[string]string {
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	series := map[string]string{}
	for line := range strings.Lines(response.Body.String()) {
		if !strings.HasPrefix(line, "#") {
			space := strings.LastIndexByte(line, ' ')
			series[line[:space]] = strings.TrimSpace(line[space:])
		}
	}
	return series
}

func TestNoticesAreCountedByClass(t *testing.T) {
	m := New("v1")
	before := scrape(m)
	tell := func(machine model.Machine, class model.NoticeClass, reason model.Reason, took time.Duration) model.Decision {
		return model.Decision{Machine: machine, Notice: &model.Notice{Class: class, Reason: reason, Took: took}}
	}
	m.Observe([]model.Decision{
		{Machine: model.Restore, Transition: &model.Transition{To: model.Blocked}},
		{Machine: model.Restore, Action: &model.Action{Verb: model.Bind}},
		tell(model.Restore, model.Finding, model.SiblingDeadlock, 0),
		tell(model.Restore, model.Wrote, model.PodBound, 0),
		tell(model.AddonInstall, model.Wrote, model.PodBound, 0),
		tell(model.Rebuild, model.Refusal, model.HoldsPrimaryRole, 0),
		tell(model.Rebuild, model.WriteFailed, model.RepairFailed, 0),
		tell(model.AddonInstall, model.WouldWrite, model.DryRun, 0),
		tell(model.Restore, model.Recovered, model.Repaired, 1500*time.Millisecond),
	})
	m.RequestFailed(model.Rebuild)
	m.RequestFailed(model.Rebuild)

	changed := map[string]string{}
	for series, value := range scrape(m) {
		if strings.HasPrefix(series, "berth_") && !strings.Contains(series, "_bucket") && value != before[series] {
			changed[series] = value
			assert.Equal(t, "0", before[series], "%s must exist before its first count", series)
		}
	}
	assert.Equal(t, map[string]string{
		`berth_repairs_total{reason="PodBound"}`:                "2",
		`berth_refusals_total{reason="HoldsPrimaryRole"}`:       "1",
		`berth_repair_failures_total{machine="rebuild"}`:        "2",
		`berth_dry_run_repairs_total{machine="addon-install"}`:  "1",
		`berth_time_to_repair_seconds_count{machine="restore"}`: "1",
		`berth_time_to_repair_seconds_sum{machine="restore"}`:   "1.5",
	}, changed)
}

func TestABlockedOperationAgesBetweenSteps(t *testing.T) {
	const age = `berth_oldest_blocked_operation_age_seconds{machine="restore"}`
	m, now := New("v1"), time.Unix(1e9, 0)
	m.operations.now = func() time.Time { return now }

	m.SetOperations([]model.Operation{
		{Machine: model.Restore, State: model.Blocked, BlockedSince: now.Add(-10 * time.Second)},
		{Machine: model.Restore, State: model.Refused, BlockedSince: now.Add(-time.Minute)},
		{Machine: model.Restore, State: model.Blocked, BlockedSince: now.Add(-time.Second)},
		{Machine: model.Restore, State: model.Running},
		{Machine: model.Rebuild, State: model.OnTarget},
	}, empty)
	assert.Subset(t, scrape(m), map[string]string{
		age: "60",
		`berth_oldest_blocked_operation_age_seconds{machine="rebuild"}`: "0",
		`berth_operations{machine="restore",state="Blocked"}`:           "2",
		`berth_operations{machine="restore",state="Running"}`:           "1",
		`berth_operations{machine="rebuild",state="Refused"}`:           "0",
	})

	now = now.Add(time.Minute)
	assert.Equal(t, "120", scrape(m)[age])

	m.SetOperations(nil, empty)
	assert.Subset(t, scrape(m), map[string]string{age: "0", `berth_operations{machine="restore",state="Running"}`: "0"})
}

func TestBlockedOperationsAreNamedUpToALimit(t *testing.T) {
	m, now := New("v1"), time.Unix(1e9, 0)
	m.operations.now = func() time.Time { return now }
	blocked := func(machine model.Machine, kind store.Kind, name string, seconds int) model.Operation {
		id := model.ID{Key: store.Key{Kind: kind, Namespace: "shop", Name: name}}
		return model.Operation{ID: id, Machine: machine, BlockedSince: now.Add(-time.Duration(seconds) * time.Second)}
	}
	operations := []model.Operation{
		blocked(model.Rebuild, store.KindRequest, "rebuild", 3000),
		blocked(model.AddonInstall, store.KindJob, "install", 2000),
	}
	for i := range 1000 {
		operations = append(operations, blocked(model.Restore, store.KindCluster, fmt.Sprint("db-", i), i))
	}
	snap := store.New(&store.Request{Meta: store.Meta{Namespace: "shop", Name: "rebuild"}, Cluster: "orders"}).Snapshot()
	named := func() map[string]string {
		series := scrape(m)
		maps.DeleteFunc(series, func(name, _ string) bool { return !strings.HasPrefix(name, "berth_blocked_operation_age_seconds") })
		return series
	}

	m.SetOperations(operations, snap)

	assert.Len(t, named(), maxPlaces+1)
	assert.Subset(t, named(), map[string]string{
		`berth_blocked_operation_age_seconds{kubeblocks_cluster="orders",machine="rebuild",namespace="shop"}`: "3000",
		`berth_blocked_operation_age_seconds{kubeblocks_cluster="",machine="addon-install",namespace="shop"}`: "2000",
		`berth_blocked_operation_age_seconds{kubeblocks_cluster="db-999",machine="restore",namespace="shop"}`: "999",
		`berth_blocked_operation_age_seconds{kubeblocks_cluster="",machine="restore",namespace="(others)"}`:   "951",
	})
	m.SetOperations(nil, snap)
	assert.Empty(t, named())
}

func TestTheDaemonsState(t *testing.T) {
	m := New("v1.2.3")
	assert.Subset(t, scrape(m), map[string]string{"berth_leader": "0", "berth_synced": "0"})

	depth := 3
	m.TrackQueue("facts", func() int { return depth })
	m.TrackQueue("events", func() int { return 1 })
	m.TrackLogGaps(func() uint64 { return 9 })
	m.SetSynced(true)
	m.WatchError(store.KindNode)
	depth = 4
	assert.Subset(t, scrape(m), map[string]string{
		`berth_leader`:                          "0",
		`berth_synced`:                          "1",
		`berth_queue_depth{queue="facts"}`:      "4",
		`berth_queue_depth{queue="events"}`:     "1",
		`berth_event_log_dropped_total`:         "9",
		`berth_watch_errors_total{kind="Node"}`: "1",
	})
	m.SetLeader(true)
	assert.Equal(t, "1", scrape(m)["berth_leader"])

	problems, err := testutil.GatherAndLint(m.registry)
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestAScrapeNeverSeesHalfAnUpdate(t *testing.T) {
	m := New("v1")
	blocked := []model.Operation{{Machine: model.Restore, State: model.Blocked}}
	refused := []model.Operation{{Machine: model.Restore, State: model.Refused}}
	m.SetOperations(blocked, empty)

	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 30 {
			series := scrape(m)
			assert.NotEqual(t, series[`berth_operations{machine="restore",state="Blocked"}`],
				series[`berth_operations{machine="restore",state="Refused"}`])
		}
	}()
	for {
		select {
		case <-done:
			return
		default:
			m.SetOperations(refused, empty)
			m.SetOperations(blocked, empty)
		}
	}
}
