package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// These scenarios run no berth. They hold the stand-in to what the real manager does, by passing on both.

func TestKubeBlocksRestoresShards(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunRepo(lab.ObjectStorage)
	eachShardApart := lab.Repel(map[string]string{kb.LabelInstance: "old", kb.LabelComponent: ""})
	backup := l.RunBackup("nightly", l.RunCluster(lab.Sharded(lab.Database("old", 2, sim.Network, eachShardApart), 2)))

	l.RunOps(lab.RestoreRequest("restore", "new", backup))

	pods := l.DatabasePods("new")
	require.Len(t, pods, 4)
	for _, pod := range pods {
		assert.Equal(t, []string{"nightly"}, l.RestoredOn(pod))
		assert.Equal(t, lab.Component, pod.Labels[kb.LabelSharding])
		own := lab.Repel(map[string]string{kb.LabelInstance: "new", kb.LabelComponent: pod.Labels[kb.LabelComponent]})
		assert.Equal(t, own.Affinity, pod.Spec.Affinity)
	}
	l.Clusters.Wait("new", "loses the restore annotation", func(c *kb.Cluster) bool { return c.Annotations[kb.AnnotationRestore] == "" })
}

func TestKubeBlocksLeavesTheSourceNameInInstanceTemplates(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunRepo(sim.Local)
	source := lab.Database("old", 1, sim.Local, nil)
	source.Spec.ComponentSpecs[0].Instances = []kb.InstanceTemplate{{Name: "big", Replicas: 1, SchedulingPolicy: lab.OneReplicaPerNode("old")}}
	backup := l.RunBackup("nightly", l.RunCluster(source))

	l.Ops.Create(lab.RestoreRequest("restore", "new", backup))
	pod := l.WaitUnschedulable(lab.RestorePods("new"))
	assert.Equal(t, "new-db-big-0", pod.Labels[kb.LabelPodName])

	t.Log("mending the Cluster is not enough")
	l.Clusters.Edit("new", func(c *kb.Cluster) {
		c.Spec.ComponentSpecs[0].Instances[0].SchedulingPolicy = lab.OneReplicaPerNode("new")
	})
	l.RequireStuck(pod)

	t.Log("the stale Restore has to go too")
	l.Restores.Delete(pod.Labels[kb.LabelRestore])
	l.WaitSucceed("restore")
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get("new-db-big-0")))
}

func TestKubeBlocksHoldsRestorePodsOpenUntilAllHaveRun(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunRepo(sim.Local)
	backup := l.RunBackup("nightly", l.RunCluster(lab.Database("old", 2, sim.Network, lab.OneReplicaPerNode("old"))))

	l.Ops.Create(lab.RestoreRequest("restore", "new", backup))
	first := l.Pods.WaitAny(
		lab.RestorePods("new"),
		"has restored its volume",
		func(pod *corev1.Pod) bool { return len(l.RestoredOn(pod)) > 0 },
	)
	l.RequireStuck(l.Pods.WaitAny(lab.RestorePods("new"), "waits for its sibling", kube.Unschedulable))
	assert.EqualValues(t, corev1.PodRunning, l.Pods.Phase(first.Name))

	t.Log("one at a time, they get through")
	l.Clusters.Create(withPolicy(l.RestoredCluster("serial", backup, kb.Serial), lab.OneReplicaPerNode("serial")))
	l.Clusters.WaitPhase("serial", kb.Running)
}

func withPolicy(cluster *kb.Cluster, policy *kb.SchedulingPolicy) *kb.Cluster {
	cluster.Spec.ComponentSpecs[0].SchedulingPolicy = policy
	return cluster
}

func TestKubeBlocksReplacesOutdatedPendingPodsUnlessOrdered(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	nowhere := &kb.SchedulingPolicy{NodeSelector: map[string]string{"disk": "none"}}
	ordered := lab.Database("ordered", 2, sim.Network, nowhere)
	ordered.Spec.ComponentSpecs[0].ComponentDef = lab.OrderedDatabase
	l.Clusters.Create(ordered)
	l.Clusters.Create(lab.Database("parallel", 2, sim.Network, nowhere))
	first := l.WaitUnschedulable(kb.LabelInstance + "=ordered")
	l.WaitUnschedulable(kb.LabelInstance + "=parallel")

	for _, name := range []string{"ordered", "parallel"} {
		l.Clusters.Edit(name, func(c *kb.Cluster) { withPolicy(c, lab.OneReplicaPerNode(name)) })
	}

	l.Clusters.WaitPhase("parallel", kb.Running)
	l.RequireStuck(first)
	assert.Len(t, l.DatabasePods("ordered"), 1)
}

func TestKubeBlocksRebuilds(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunRepo(lab.ObjectStorage)
	backup := l.RunBackup("nightly", l.RunCluster(lab.Database("a", 2, sim.Local, lab.OneReplicaPerNode("a"))))

	t.Log("in place, from a backup, on another node")
	target := freeNode(t, l, "a")
	fromBackup := lab.InPlace("in-place", "a", "a-db-1", target)
	fromBackup.Spec.RebuildFrom[0].BackupName = backup.Name
	l.RunOps(fromBackup)
	assert.Equal(t, target, l.NodeOf("a-db-1"))
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get("a-db-1")))
	assert.Equal(t, "Rebuild pod a-db-1 successfully", progress(l, "in-place"))

	t.Log("by scale-out")
	target = freeNode(t, l, "a")
	l.RunOps(lab.ScaleOut("scale-out", "a", "a-db-1", target))
	assert.Equal(t, target, l.NodeOf("a-db-2"))
	assert.Nil(t, l.Pods.Find("a-db-1"))
	assert.Equal(t, "Scaling out a new pod: a-db-2, status: Available", progress(l, "scale-out"))
	assert.Empty(t, l.Pins("a-db"))

	t.Log("on its own node, the old pod repels the helper")
	l.Ops.Create(lab.InPlace("own-node", "a", "a-db-2", target))
	helper := l.WaitUnschedulable(kb.LabelOps + "=own-node")
	l.RequireStuck(helper)
	assert.Equal(t, `Waiting for rebuilding pod "`+helper.Name+`" to be completed`, progress(l, "own-node"))
}

func TestKubeBlocksLeavesThePinOfAnAbortedRebuild(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunCluster(lab.Database("a", 2, sim.Network, nil))
	request := lab.ScaleOut("r", "a", "a-db-1", "missing")
	request.Spec.TimeoutSeconds = 5

	l.Ops.Create(request)

	l.Ops.WaitPhase("r", kb.Aborted)
	l.RequireStuck(l.WaitUnschedulable(kb.LabelPodName + "=a-db-2"))
	assert.Equal(t, map[string]string{"a-db-2": "missing"}, l.Pins("a-db"))
}

// startStuckScaling asks for one more replica of a cluster whose rule leaves it no node, and returns that pod.
func startStuckScaling(l *lab.Lab, cluster string) *corev1.Pod {
	l.Ops.Create(&kb.OpsRequest{ObjectMeta: lab.Meta("grow"), Spec: kb.OpsSpec{
		Type: kb.OpsScale, ClusterName: cluster,
		Scaling: []kb.Scaling{{ComponentName: lab.Component, ScaleOut: kb.ScaleOut{ReplicaChanges: 1}}},
	}})
	return l.WaitUnschedulable(kb.LabelInstance + "=" + cluster)
}

func TestKubeBlocksUndoesACancelledScaling(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(1)})
	l.RunCluster(spreadOut("a", 1, sim.Network))
	added := startStuckScaling(l, "a")
	l.Ops.WaitPhase("grow", kb.Running)

	l.Ops.Edit("grow", func(ops *kb.OpsRequest) { ops.Spec.Cancel = true })

	l.Ops.WaitPhase("grow", kb.Cancelled)
	l.Pods.WaitGone(added.Name)
	assert.EqualValues(t, 1, l.Clusters.WaitPhase("a", kb.Running).Spec.ComponentSpecs[0].Replicas)
}

func progress(l *lab.Lab, ops string) string {
	return l.Ops.Get(ops).Status.Components[lab.Component].ProgressDetails[0].Message
}

// freeNode has no pod of the cluster.
func freeNode(t *testing.T, l *lab.Lab, cluster string) string {
	t.Helper()
	taken := nodesOf(l, cluster)
	for _, node := range l.Nodes.List("") {
		if !taken[node.Name] {
			return node.Name
		}
	}
	t.Fatalf("cluster %s is on every node", cluster)
	return ""
}
