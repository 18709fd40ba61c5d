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

func TestRestoreIsNeverRestartedRolledOrOverruled(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	backup := backupLeavingRoom(l)
	l.Machines.Fail(sim.Labelled(kb.LabelInstance, "failed"))
	finish := l.Machines.KeepRunning(sim.Labelled(kb.LabelInstance, "partial"))
	start := l.Machines.Hold(sim.Named("half-up-db-0"))
	l.Clusters.Create(l.RestoredCluster("failed", backup, kb.Serial))
	l.Clusters.Create(l.RestoredCluster("partial", backup, kb.Serial))
	l.Clusters.Create(ordered(l.RestoredCluster("half-up", backup, kb.Parallel)))
	waitRunningPods(l, lab.RestorePods("partial"), 1)
	l.Pods.Wait("half-up-db-0", "is bound", func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
	l.Restores.WaitAny(kb.LabelInstance+"=failed", "has failed", func(r *kb.Restore) bool { return r.Status.Phase == kb.Failed })
	cordon(l, "n3")
	finish()
	start()
	// Its owner has corrected the inherited rule, and added one to keep the copy off the source's nodes.
	meant := lab.OneReplicaPerNode("meant")
	required := &meant.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = append(*required, corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selecting(kb.LabelInstance, "old")})
	l.Clusters.Create(withPolicy(l.RestoredCluster("meant", backup, kb.Parallel), meant))
	stuck := []*corev1.Pod{
		l.WaitUnschedulable(lab.RestorePods("partial")),
		l.WaitUnschedulable(lab.RestorePods("meant")),
		waitPodStuck(l, "half-up-db-1"),
	}

	b := l.StartBerth()

	waitWarning(t, l, "Cluster/failed", "RestoreFailed")
	waitWarning(t, l, "Cluster/partial", "RestoreStarted")
	waitWarning(t, l, "Cluster/meant", "OriginUnproven")
	wouldRoll := waitWarning(t, l, "Cluster/half-up", "WouldRollPods", "half-up-db-0")
	requireAllStuck(t, l, stuck...)
	require.Empty(t, written(b))

	t.Log("the patch that berth would not apply does the job")
	followAdvice(t, l, wouldRoll)
	waitRolled(l, "half-up")
	requireRestored(t, l, "half-up")
	assert.Empty(t, b.Did("delete restores"))
}

// waitRolled waits until both pods of a cluster are Ready under a rule that names it.
func waitRolled(l *lab.Lab, cluster string) {
	l.Eventually("the pods of "+cluster+" have the new rule", func() bool {
		rolled := 0
		for _, pod := range l.DatabasePods(cluster) {
			if kube.Ready(pod) && assert.ObjectsAreEqual(lab.OneReplicaPerNode(cluster).Affinity, pod.Spec.Affinity) {
				rolled++
			}
		}
		return rolled == 2
	})
}

func TestRestoreWithAStaleSelectorThatBlocksNothingIsOnlyWarnedOf(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	backup := backupLeavingRoom(l)
	b := l.StartBerth()

	l.RunCluster(l.RestoredCluster("new", backup, kb.Parallel))

	require.Equal(t, []string{"n3", "n3"}, []string{l.NodeOf("new-db-0"), l.NodeOf("new-db-1")}, "the replicas share a node")
	waitWarning(t, l, "Cluster/new", "StaleSelector", "old")
	warning := l.WaitEventSaying("Cluster/new", "StaleSelector", "share the node n3") // Once the restore has finished.
	requireNoWrites(t, l, b)
	explained := explainLive(t, l, "cluster/new")
	assert.Equal(t, "StaleSelector", explained.Reason)
	assert.True(t, explained.Blocked, "the rule was meant to keep them apart")

	followAdvice(t, l, warning)

	waitRolled(l, "new")
	requireRestored(t, l, "new")
	assert.NotEqual(t, l.NodeOf("new-db-0"), l.NodeOf("new-db-1"))
	assert.Empty(t, written(b))
}
