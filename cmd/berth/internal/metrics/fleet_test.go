package metrics

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

func weak(name string, kinds ...fsm.WeaknessKind) fsm.ClusterForecast {
	c := fsm.ClusterForecast{Object: store.Key{Kind: store.KindCluster, Namespace: "shop", Name: name}}
	for _, kind := range kinds {
		c.Weaknesses = append(c.Weaknesses, fsm.Weakness{Kind: kind})
	}
	return c
}

func TestWeaknessesAreCountedAndAFewAreNamed(t *testing.T) {
	const lastCopies, stale = `berth_weak_clusters{weakness="LastCopyOnNode"}`, `berth_weak_clusters{weakness="StaleBackup"}`
	named := func(cluster, namespace, kind string) string {
		return fmt.Sprintf(`berth_cluster_weakness{kubeblocks_cluster=%q,namespace=%q,weakness=%q}`, cluster, namespace, kind)
	}
	m := New("v1")
	assert.NotContains(t, scrape(m), lastCopies, "no all-clear before the first check")

	clusters := []fsm.ClusterForecast{weak("shards", "LastCopyOnNode", "LastCopyOnNode"), weak("meant", "LastCopyOnNode")}
	clusters[1].Weaknesses[0].Accepted = true
	for i := range maxPlaces + 5 {
		clusters = append(clusters, weak(fmt.Sprint("db", i), "StaleBackup"))
	}
	m.SetFleet(fsm.Fleet{Clusters: clusters}, time.Now())
	series := scrape(m)
	assert.Equal(t, []string{"1", "55"}, []string{series[lastCopies], series[stale]})
	assert.Contains(t, series, named("shards", "shop", "LastCopyOnNode"))
	assert.NotContains(t, series, named("meant", "shop", "LastCopyOnNode"))
	assert.NotContains(t, series, named("db50", "shop", "StaleBackup"))
	assert.Contains(t, series, named("", otherNamespaces, "StaleBackup"))

	m.SetFleet(fsm.Fleet{}, time.Now())
	assert.Equal(t, "0", scrape(m)[lastCopies])
	assert.NotContains(t, scrape(m), named("shards", "shop", "LastCopyOnNode"))
}
