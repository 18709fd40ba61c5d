package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// backupBesideItsSource backs up "old", whose rule names itself, to a volume on the node of old-db-0.
// A restore pod must go there, and a copy of the rule keeps it away.
func backupBesideItsSource(l *lab.Lab) *kb.Backup {
	l.RunRepo(sim.Local)
	return l.RunBackup("nightly", l.RunCluster(lab.Database("old", 1, sim.Local, lab.OneReplicaPerNode("old"))))
}

// requireRestored wants the cluster Running on volumes written once from "nightly", under a required rule that names itself.
func requireRestored(t *testing.T, l *lab.Lab, name string) {
	t.Helper()
	cluster := l.Clusters.WaitPhase(name, kb.Running)
	assert.Equal(t, lab.OneReplicaPerNode(name), cluster.Spec.ComponentSpecs[0].SchedulingPolicy)
	pods := l.DatabasePods(name)
	require.Len(t, pods, int(cluster.Spec.ComponentSpecs[0].Replicas))
	for _, pod := range pods {
		assert.Equal(t, []string{"nightly"}, l.RestoredOn(pod))
		assert.Equal(t, lab.OneReplicaPerNode(name).Affinity, pod.Spec.Affinity)
	}
}

func TestRestoreByAnnotationIsRewritten(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	backup := backupBesideItsSource(l)
	source, sourcePod := l.Clusters.Get("old"), l.Pods.Get("old-db-0")
	l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
	l.RequireStuck(l.WaitUnschedulable(lab.RestorePods("new")))
	require.Equal(t, l.Line.RestoringPhase, l.Clusters.Phase("new"))

	b := l.StartBerth()

	requireRestored(t, l, "new")
	assert.Contains(t, l.WaitEvent("Cluster/new", "PolicyRewritten").Message, "berth check -f MANIFEST --fix")
	l.WaitEvent("Cluster/new", "RestoreReplaced")
	assert.Len(t, b.Did("delete restores"), 1)

	t.Log("a restore that begins while berth watches")
	l.Clusters.Create(l.RestoredCluster("newer", backup, kb.Parallel))
	requireRestored(t, l, "newer")

	assert.Equal(t, source.Spec, l.Clusters.Get("old").Spec)
	assert.Equal(t, sourcePod.UID, l.Pods.Get("old-db-0").UID)
	assert.Empty(t, bindings(t, b), "the scheduler places every pod")
}
