package e2e_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// Like those of kubeblocks_test.go, these scenarios run no berth, and pass on the stand-in and on the real manager.

func rolesLab(t *testing.T, nodes int) *lab.Lab {
	t.Helper()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(nodes)})
	l.DefineReplicated()
	return l
}

// allApart replaces the components' rules with one for the whole Cluster, which allows one of its pods on a node.
// A rule on the cluster's name alone would repel its backups too.
func allApart(cluster *kb.Cluster) *kb.Cluster {
	for i := range cluster.Spec.ComponentSpecs {
		cluster.Spec.ComponentSpecs[i].SchedulingPolicy = nil
	}
	cluster.Spec.SchedulingPolicy = lab.Repel(map[string]string{kb.LabelInstance: cluster.Name, kb.LabelManagedBy: "kubeblocks"})
	return cluster
}

// nodesOf is the set of nodes that have a pod of the cluster.
func nodesOf(l *lab.Lab, cluster string) map[string]bool {
	nodes := map[string]bool{}
	for _, pod := range l.DatabasePods(cluster) {
		nodes[pod.Spec.NodeName] = true
	}
	return nodes
}

func readySince(pod *corev1.Pod) (since time.Time) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			since = condition.LastTransitionTime.Time
		}
	}
	return since
}

// volumeOf names the PersistentVolume that holds a replica's data.
func volumeOf(l *lab.Lab, pod *corev1.Pod) string {
	return l.Claims.Get("data-" + pod.Name).Spec.VolumeName
}

func TestKubeBlocksRolesOutlastACrashAndProtectNoVolume(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	runClusters(l, lab.Replicated(lab.Database("a", 2, sim.Local, nil)), lab.Replicated(lab.Database("sole", 1, sim.Local, nil)))
	primary, secondary, sole := l.WaitRole("a", lab.Primary), l.WaitRole("a", lab.Secondary), l.WaitRole("sole", lab.Primary)
	onlyCopy := volumeOf(l, sole)

	t.Log("a crashed primary keeps its label after the failover")
	l.Crash(primary, sole)
	assert.Equal(t, secondary.UID, l.WaitRole("a", lab.Primary).UID)
	l.Settle()
	assert.Equal(t, lab.Primary, l.Pods.Get(primary.Name).Labels[kb.LabelRole])

	t.Log("a rebuild ends once the new pod has a role and has been Ready for minReadySeconds")
	l.Ops.Create(lab.Rebuild(sole))
	l.RunOps(lab.Rebuild(primary))
	rebuilt := l.Pods.Get(primary.Name)
	assert.Equal(t, lab.Secondary, rebuilt.Labels[kb.LabelRole])
	ended := l.Ops.Get(primary.Name).Status.CompletionTimestamp
	assert.GreaterOrEqual(t, ended.Sub(readySince(rebuilt)), lab.MinReadySeconds*time.Second)

	t.Log("the only copy of the data is given up just as readily")
	l.WaitSucceed(sole.Name)
	assert.NotEqual(t, onlyCopy, volumeOf(l, sole))
}

func TestKubeBlocksRolesComeAfterTheMonitorAndRestoreWithNoJob(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	l.RunRepo(lab.ObjectStorage)
	start := l.Machines.Hold(sim.Named("old-monitor-0"))
	source := l.Clusters.Create(lab.Monitored(lab.Database("old", 1, sim.Network, nil)))
	l.Pods.WaitPhase("old-monitor-0", string(corev1.PodPending))
	l.Settle()
	require.Nil(t, l.Components.Find("old-db"))
	start()
	l.Clusters.WaitPhase("old", kb.Running)

	t.Log("the Restore of a logical backup completes before there is any Job or volume")
	l.StartBackup("nightly", source, lab.BackupLogical)
	restored := l.RestoredCluster("new", l.Backups.WaitPhase("nightly", kb.Completed), kb.Parallel)
	l.Clusters.Create(withPolicy(restored, &kb.SchedulingPolicy{NodeSelector: map[string]string{"disk": "none"}}))
	waitPodStuck(l, "new-db-0")
	restores := l.Restores.List(kb.LabelInstance + "=new")
	require.Len(t, restores, 1)
	assert.NotNil(t, restores[0].Spec.PrepareDataConfig)
	assert.Equal(t, kb.RestoreStatus{Phase: kb.Completed}, restores[0].Status)
	assert.Empty(t, l.Jobs.List(kb.LabelRestore))
	assert.Empty(t, l.Claims.Get("data-new-db-0").Spec.VolumeName)
}
