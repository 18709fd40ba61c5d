package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
)

// fleetOf returns a dump with two databases for each node, in three zones, ten to a namespace and of twelve sizes. Each has
// a Backup and three replicas on local disks, but one in twenty has a single replica, and another has all three in one zone.
func fleetOf(databases int) []byte {
	const old, recent = `"creationTimestamp": "2026-01-01T00:00:00Z"`, "2026-01-02T00:00:00Z"
	nodes := databases / 2 / 3 * 3
	items := []string{
		`{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "local"}, "provisioner": "local.example",
			"volumeBindingMode": "WaitForFirstConsumer"}`,
		`{"apiVersion": "apps.kubeblocks.io/v1", "kind": "ComponentDefinition", "metadata": {"name": "pg"}, "spec": {"serviceKind": "postgresql",
			"podManagementPolicy": "Parallel", "lifecycleActions": {"switchover": {}}, "runtime": {"containers": [{"name": "postgresql"}]}}}`,
		`{"apiVersion": "dataprotection.kubeblocks.io/v1alpha1", "kind": "ActionSet", "metadata": {"name": "files"},
			"spec": {"restore": {"prepareData": {}}}}`,
	}
	add := func(format string, args ...any) { items = append(items, fmt.Sprintf(format, args...)) }
	for n := range nodes {
		add(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n%d", "labels": {"kubernetes.io/hostname": "n%[1]d",
			"topology.kubernetes.io/zone": "z%d"}}, "status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "110"},
			"conditions": [{"type": "Ready", "status": "True"}]}}`, n, n%3)
	}
	for i := range databases {
		name, replicas, stride := fmt.Sprint("db", i), 3, 1
		switch i % 20 {
		case 1:
			replicas = 1
		case 2:
			stride = 3
		}
		meta := func(object, more string) string {
			return fmt.Sprintf(`"metadata": {"name": %q, "namespace": "shop%d", "uid": "%[1]s-uid", %[3]s, "labels": {
				"app.kubernetes.io/instance": %[4]q, "app.kubernetes.io/managed-by": "kubeblocks", "apps.kubeblocks.io/component-name": "pg"%[5]s}`,
				object, i/10, old, name, more)
		}
		affinity := fmt.Sprintf(`"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
			{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app.kubernetes.io/instance": %q}}}]}}`, name)
		resources := fmt.Sprintf(`"resources": {"requests": {"cpu": "%dm", "memory": "1Gi"}}`, 100+100*(i%12))
		claim := `"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "20Gi"}}`
		spec := fmt.Sprintf(`"replicas": %d, %s, "schedulingPolicy": {%s}, "volumeClaimTemplates": [{"name": "data", "spec": {%s}}]`,
			replicas, resources, affinity, claim)
		podSpec := fmt.Sprintf(`%s, "containers": [{"name": "postgresql", %s}]`, affinity, resources)
		cluster := fmt.Sprintf(`{"apiVersion": "apps.kubeblocks.io/v1", "kind": "Cluster", %s}, "spec": {"componentSpecs": [
			{"name": "pg", "componentDef": "pg", %s}]}, "status": {"phase": "Running"}}`, meta(name, ""), spec)
		add("%s", cluster)
		add(`{"apiVersion": "apps.kubeblocks.io/v1", "kind": "Component", %s}, "spec": {"compDef": "pg", %s}, "status": {"phase": "Running"}}`,
			meta(name+"-pg", ""), spec)
		add(`{"apiVersion": "workloads.kubeblocks.io/v1", "kind": "InstanceSet", %s}, "spec": {"replicas": %d, "template": {"spec": {%s}},
			"roles": [{"name": "primary", "updatePriority": 2}, {"name": "secondary", "updatePriority": 1}]}}`,
			meta(name+"-pg", ""), replicas, podSpec)
		add(`{"apiVersion": "dataprotection.kubeblocks.io/v1alpha1", "kind": "Backup", %s, "annotations": {"kubeblocks.io/cluster-snapshot": %q}},
			"status": {"phase": "Completed", "completionTimestamp": %q,
			"backupMethod": {"actionSetName": "files", "targetVolumes": {"volumes": ["data"]}}}}`, meta(name+"-nightly", ""), cluster, recent)
		for r := range replicas {
			pod, node := fmt.Sprint(name, "-pg-", r), (3*i+r*stride)%nodes
			add(`{"apiVersion": "v1", "kind": "Pod", %s, "ownerReferences": [{"kind": "InstanceSet", "name": "%s-pg", "uid": "%[2]s-pg-uid"}]},
				"spec": {"nodeName": "n%d", %s, "volumes": [{"persistentVolumeClaim": {"claimName": "data-%s"}}]},
				"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`,
				meta(pod, `, "kubeblocks.io/role": "`+[]string{"primary", "secondary"}[min(r, 1)]+`"`), name, node, podSpec, pod)
			add(`{"apiVersion": "v1", "kind": "PersistentVolumeClaim", %s, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
				"spec": {%s, "volumeName": %q}, "status": {"phase": "Bound"}}`, meta("data-"+pod, ""), claim, pod)
			add(`{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": %q}, "spec": {"storageClassName": "local", "nodeAffinity":
				{"required": {"nodeSelectorTerms": [{"matchExpressions": [
					{"key": "kubernetes.io/hostname", "operator": "In", "values": ["n%d"]}]}]}}}}`,
				pod, node)
		}
	}
	return []byte(`{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(items, ",\n") + "]}\n")
}

func TestCheckClustersFindsTheWeakOnes(t *testing.T) {
	dump := fileOf(t, fleetOf(20))
	p := printedBy(t, nil, "check", "clusters", "-A", "--dump", dump, "-o", "json")
	require.Equal(t, 1, p.code, p.err)
	var found report.FleetCheck
	require.NoError(t, json.Unmarshal([]byte(p.out), &found))
	require.Len(t, found.Clusters, 20)
	var weak []string
	for _, c := range found.Clusters {
		for _, w := range c.Weaknesses {
			weak = append(weak, fmt.Sprint(c.Object.Name, " ", w.Kind, " ", w.Proven))
		}
	}
	assert.Equal(t, []string{"db1 LastCopyOnNode true", "db2 LastCopyInZone true"}, weak)

	for args, code := range map[string]int{
		"clusters -n shop1": 0, "backups -A": 0, "zone/z0": 1, "zone z1": 0, "node/n1 node/n2": 1, "zone/z9": 2, "zone/z0 zone/z1": 2,
		"zone/z0 node/n1": 2, "node/n1 node/n99": 2, "backups --max-age 0": 2, "node/n1 --max-age 1d": 2, "clusters/db1": 2,
	} {
		p := printedBy(t, nil, append([]string{"check", "--dump", dump}, strings.Fields(args)...)...)
		assert.Equal(t, code, p.code, "%s: %s%s", args, p.out, p.err)
	}
}

func TestCheckClustersSaysWhichKindItLacks(t *testing.T) {
	for _, kind := range []string{"Node", "Pod", "PersistentVolume", "InstanceSet", "Cluster", "Backup"} {
		dump := strings.ReplaceAll(textOf(t, checkedCluster), "\n  kind: "+kind+"\n", "\n  kind: Other\n")
		p := printedBy(t, strings.NewReader(dump), "check", "clusters", "--dump", "-")
		assert.Equal(t, 1, p.code, p.err)
		assert.Regexp(t, "these kinds: .*"+kind, p.out)
	}
}

func TestCheckBackupsCountsOnlyRecentOnes(t *testing.T) {
	assert.Equal(t, 0, checked(t, "", "backups", "--max-age", "1d").code)
	p := checked(t, "", "backups", "--max-age", "5h")
	assert.Equal(t, 1, p.code)
	assert.Contains(t, p.out, "too old to count")
}

func TestCheckPrintsTheManifestWithOneReplica(t *testing.T) {
	onN1 := strings.Replace(textOf(t, checkedCluster), "status: {phase: Completed,",
		"status: {persistentVolumeClaimName: data-orders-db-0, phase: Completed,", 1)
	dump, written := fileOf(t, []byte(onN1)), textOf(t, checkedRestore)
	p := printedBy(t, strings.NewReader(written), "check", "--dump", dump, "-f", "-", "--one-replica")
	changes := strings.NewReplacer("replicas: 2", "replicas: 1", "instance: orders  #", "instance: copy  #")
	assert.Equal(t, changes.Replace(written), p.out, p.err)
	assert.Contains(t, p.err, "Scale out")

	again := printedBy(t, strings.NewReader(p.out), "check", "--dump", dump, "-f", "-", "-o", "json")
	var found report.ManifestCheck
	require.NoError(t, json.Unmarshal([]byte(again.out), &found), again.err)
	assert.Equal(t, fsm.EndsWell, found.Ending)
	assert.Equal(t, 2, checked(t, written, "-f", "-", "--one-replica").code, "it needs no such route")
}

// BenchmarkAFleet runs whole commands on dumps of 1,000 databases on 498 nodes, and of 100 on 48.
func BenchmarkAFleet(b *testing.B) {
	large, small := fileOf(b, fleetOf(1000)), fileOf(b, fleetOf(100))
	check := func(what, dump string) []string { return []string{"check", what, "-A", "--dump", dump} }
	cost := costs(b, check("clusters", large), check("clusters", small), check("backups", large), check("backups", small),
		[]string{"explain", "-A", "-f", large})
	atMost(b, 3, cost[0]/cost[4], "clusters/explain")
	atMost(b, mostGrowth, cost[0]/cost[1], "clusters/tenth")
	atMost(b, mostGrowth, cost[2]/cost[3], "backups/tenth")
}
