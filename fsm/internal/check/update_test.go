package check_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/store"
)

// rebuiltByScaleOut has the primary orders-db-0 and the standby orders-db-2, which took the place of orders-db-1.
func (w *world) rebuiltByScaleOut() *store.Cluster {
	cluster := w.running("orders", "local", "n1", "n2", "n3")
	remove[*store.Pod](w, "orders-db-1")
	remove[*store.Claim](w, "data-orders-db-1")
	component := get[*store.Component](w, "orders-db")
	cluster.Parts[0].Replicas, component.Replicas, get[*store.Workload](w, "orders-db").Replicas = 2, 2, 2
	cluster.Parts[0].Spec.Offline, component.Offline = []string{"orders-db-1"}, []string{"orders-db-1"}
	return cluster
}

func TestAManifestThatLacksOfflineInstances(t *testing.T) {
	applied := func(replicas int32, offline ...string) func(*world) store.Fact {
		return func(w *world) store.Fact {
			w.rebuiltByScaleOut()
			cluster := manifest("orders", replicas, "local", apartFrom("orders"))
			cluster.Parts[0].Spec.Offline = offline
			return cluster
		}
	}
	run(t, map[string]scenario{
		"as it was in Git": {3, applied(2), check.RisksData,
			[]string{"delete orders-db-2 with the volume data-orders-db-2", "`offlineInstances: [orders-db-1]`"}},
		"with the line":             {3, applied(2, "orders-db-1"), check.EndsWell, nil},
		"with one more replica":     {3, applied(3), check.EndsWell, nil},
		"naming the one that is to": {3, applied(2, "orders-db-2"), check.EndsWell, []string{"deletes the volume data-orders-db-2."}},
		"while a move has the name offline": {3, func(w *world) store.Fact {
			cluster := applied(2)(w)
			get[*store.Cluster](w, "orders").Move = &store.Move{Part: "db", Pod: "orders-db-1", Found: store.Size{Replicas: 2},
				SpareAdded: true, TakenOffline: true}
			return cluster
		}, check.CannotTell, []string{"once the move has ended", "deletes the volume data-orders-db-2."}},
	})
}

func TestEveryVolumeOfARemovedShardIsNamed(t *testing.T) {
	w := newWorld(1)
	stored, updated := manifest("orders", 5, "local", store.Policy{}), manifest("orders", 5, "local", store.Policy{})
	stored.Parts[0].Shards, updated.Parts[0].Shards = 2, 1
	for _, shard := range []string{"db-xyz", "db-abc"} {
		labels := store.LabelsOf(map[string]string{store.LabelCluster: "orders", store.LabelComponent: shard, store.LabelSharding: "db"})
		w.add(&store.Component{Meta: meta(home, "orders-"+shard), Labels: labels, Replicas: 5, Claims: stored.Parts[0].Spec.Claims})
		for ordinal := range 5 {
			w.claim(fmt.Sprintf("data-orders-%s-%d", shard, ordinal), "local", "n1").Labels = labels
		}
	}
	w.add(stored)
	notes := w.checker().Removals(stored, updated).Notes
	assert.Len(t, notes, 1)
	assert.Contains(t, notes[0], "the 5 volumes data-orders-db-xyz-0, data-orders-db-xyz-1, data-orders-db-xyz-2, data-orders-db-xyz-3, "+
		"data-orders-db-xyz-4.")

	updated.Parts[0].Spec.Unmodelled = []string{"shardTemplates"}
	expect(t, w.checker().Removals(stored, updated), check.CannotTell, "does not work out which")
}
