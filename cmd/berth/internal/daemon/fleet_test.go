package daemon

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/cmd/berth/internal/metrics"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/loop"
	"github.com/berth/berth/store"
)

func TestWeaknessesAreServedOnceTheStoreIsComplete(t *testing.T) {
	settings := model.DefaultSettings()
	settings.Namespaces = []string{"shop"}
	c := &controller{Loop: loop.New(fsm.New(settings)), meter: metrics.New("v1"), log: slog.Default(), synced: make(chan struct{})}
	served := func() string {
		response := httptest.NewRecorder()
		c.meter.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return response.Body.String()
	}
	c.Step(model.Input{Now: time.Now(), Mode: model.Syncing, Changes: []store.Change{
		store.Put(&store.Cluster{Meta: store.Meta{Namespace: "shop", Name: "orders"}}),
		store.Put(&store.Cluster{Meta: store.Meta{Namespace: "other", Name: "unfollowed"}}),
	}})
	c.checkFleet(settings, time.Now())
	assert.NotContains(t, served(), "berth_weak_clusters")

	c.Step(model.Input{Now: time.Now(), Mode: model.Standby})
	close(c.synced)
	go c.watchFleet(t.Context(), settings)
	assert.Eventually(t, func() bool {
		return strings.Contains(served(), `berth_cluster_weakness{kubeblocks_cluster="orders",namespace="shop",weakness="CopiesUnknown"} 1`)
	}, time.Minute, 10*time.Millisecond)
	assert.NotContains(t, served(), "unfollowed")
}
