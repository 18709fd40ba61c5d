package convert

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/store"
)

func TestComponentDefinition(t *testing.T) {
	got := convert[*store.ComponentDefinition](t, manifest("apps", "v1", store.KindComponentDefinition, "", `spec:
  replicasLimit: {minReplicas: 2, maxReplicas: 5}
  exporter: {containerName: metrics}
  hostNetwork: {containerPorts: [{container: db, ports: [sql]}]}
  runtime:
    initContainers: [{name: copy, resources: {limits: {cpu: 3}}}, {name: log, restartPolicy: Always, resources: {requests: {cpu: 10m}}}]
    containers:
    - {name: db, resources: {requests: {cpu: 1}}, ports: [{name: sql, containerPort: 5432}, {name: admin, containerPort: 8008}],
       args: [`+secret+`]}
    - {name: pool, resources: {limits: {cpu: 200m}}}
    - {name: metrics, resources: {requests: {cpu: 50m}}}`))
	assert.Equal(t, []int64{1000, 210, 50, 3000}, []int64{got.Main.Requests.CPU, got.Others.Requests.CPU, got.Exporter.Requests.CPU,
		got.Init.CPU})
	assert.Equal(t, []int32{2, 5}, []int32{got.MinReplicas, got.MaxReplicas})
	assert.True(t, got.Ordered && got.AllocatesPorts)
	if assert.Len(t, got.Main.FixedPorts, 1) {
		assert.EqualValues(t, 8008, got.Main.FixedPorts[0].Port)
	}
}

func TestClusterDefinition(t *testing.T) {
	got := convert[*store.ClusterDefinition](t, manifest("apps", "v1", store.KindClusterDefinition, "", `spec: {topologies: [{
  name: ha, default: true,
  components: [{name: db, compDef: ^db-}, {name: sentinel, compDef: s}], shardings: [{name: shard, shardingDef: h}],
  orders: {provision: [sentinel, "db,shard"]}}]}`))
	assert.Equal(t, []store.Topology{{Name: "ha", Default: true, Parts: []store.TopologyPart{
		{Name: "db", Definition: "^db-", Stage: 1}, {Name: "sentinel", Definition: "s"},
		{Name: "shard", Sharded: true, Definition: "h", Stage: 1},
	}}}, got.Topologies)
}

func TestWhatARequestChanges(t *testing.T) {
	changes := func(spec string) []store.PartChange {
		return convert[*store.Request](t, manifest("operations", "v1alpha1", store.KindRequest, "", "spec: "+spec)).Changes
	}
	assert.Equal(t, []store.PartChange{{
		Part: "db", Out: &store.ReplicaChange{Count: new(int32(2))}, In: &store.ReplicaChange{Pods: []string{"x-db-0"}},
		Backup: new(backupKey("db", "b")),
	}}, changes(`{type: HorizontalScaling, horizontalScaling: [{componentName: db,
  scaleOut: {replicaChanges: 2, fromBackup: {name: b}}, scaleIn: {onlineInstancesToOffline: [x-db-0]}}]}`))
	assert.Equal(t, []store.PartChange{{Part: "db", Requests: map[string]store.Resources{"": {CPU: 2000}, "big": {CPU: 4000}}}},
		changes(`{type: VerticalScaling, verticalScaling: [{componentName: db, limits: {cpu: 2},
  instances: [{name: big, requests: {cpu: 4}}]}]}`))
	assert.Equal(t, []store.PartChange{{Part: "db", Sizes: map[string]int64{"data": 1024}}},
		changes("{type: VolumeExpansion, volumeExpansion: [{componentName: db, volumeClaimTemplates: [{name: data, storage: 1Ki}]}]}"))
}
