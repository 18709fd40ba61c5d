package metrics

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func harmed(cluster string, harm model.Harm, ago time.Duration) model.Operation {
	return model.Operation{
		ID: model.IDOf(store.KindCluster, "shop", cluster), Machine: model.Restore,
		BlockedSince: time.Now().Add(-ago), Diagnosis: &model.Diagnosis{Blocked: true, Harm: harm},
	}
}

func TestTheWorstOffClusterIsNamedHoweverManyAreStuck(t *testing.T) {
	m := New("v1")
	operations := []model.Operation{harmed("orders", model.Degraded, time.Hour), harmed("orders", model.DatabaseDown, 0), {}}
	for i := range 100 {
		operations = append(operations, harmed(fmt.Sprint("db-", i), model.OperationStuck, 2*time.Hour))
	}
	clusters := func() map[string]string {
		series := scrape(m)
		maps.DeleteFunc(series, func(name, _ string) bool { return !strings.HasPrefix(name, "berth_cluster_harm") })
		return series
	}

	m.SetOperations(operations, empty)

	assert.Subset(t, scrape(m), map[string]string{
		`berth_blocked_operations{harm="DataAtRisk"}`:                                          "0",
		`berth_blocked_operations{harm="DatabaseDown"}`:                                        "1",
		`berth_blocked_operations{harm="Degraded"}`:                                            "1",
		`berth_blocked_operations{harm="OperationStuck"}`:                                      "100",
		`berth_cluster_harm{harm="DatabaseDown",kubeblocks_cluster="orders",namespace="shop"}`: "1",
		`berth_cluster_harm{harm="OperationStuck",kubeblocks_cluster="",namespace="(others)"}`: "1",
	})
	assert.Len(t, clusters(), maxPlaces+1)
	assert.NotContains(t, clusters(), `berth_cluster_harm{harm="Degraded",kubeblocks_cluster="orders",namespace="shop"}`)
	m.SetOperations(nil, empty)
	assert.Empty(t, clusters())
}
