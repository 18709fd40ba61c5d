package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
)

var waysToApplyAgain = [][]string{{"apply"}, {"apply", "--server-side", "--force-conflicts"}}

func restoredPodUIDs(l *lab.Lab) map[string]types.UID {
	uids := map[string]types.UID{}
	for _, pod := range l.DatabasePods("new") {
		uids[pod.Name] = pod.UID
	}
	return uids
}

func waitRestored(l *lab.Lab, name string) *kb.Cluster {
	return l.Clusters.Wait(name, "is restored", func(c *kb.Cluster) bool {
		return c.Status.Phase == kb.Running && c.Annotations[kb.AnnotationRestore] == ""
	})
}

// requireRestoredApart restores a Backup whose source has two replicas, on n1 and n2, by manifests that still name it.
func requireRestoredApart(t *testing.T, l *lab.Lab, manifestOf func(name string) string) (b *lab.Berth, log string) {
	t.Helper()
	t.Log("the control: nothing sticks, and the replicas share the one node that the rule allows")
	submit(t, l, manifestOf("control"), "apply")
	waitRestored(l, "control")
	require.Equal(t, map[string]bool{"n3": true}, nodesOf(l, "control"))

	log = filepath.Join(l.Dir, "events.jsonl")
	b = l.StartAdmitting("--event-log", log)
	assert.Contains(t, submit(t, l, manifestOf("trial"), "apply", "--dry-run=server"), "changed 1 selector")
	warnings := submit(t, l, manifestOf("new"), "apply")
	t.Log(warnings)
	assert.Contains(t, warnings, "changed 1 selector")
	restored := waitRestored(l, "new")
	require.Len(t, nodesOf(l, "new"), 2)
	assert.Equal(t, restored.UID, l.WaitEvent("Cluster/new", "SelectorsRenamed").InvolvedObject.UID)
	assert.Empty(t, l.Events("Cluster/trial"))

	pods := restoredPodUIDs(l)
	for _, way := range waysToApplyAgain {
		assert.Contains(t, submit(t, l, manifestOf("new"), way...), "left 1 selector as before", way)
		l.Settle()
		require.Equal(t, pods, restoredPodUIDs(l), way)
		assert.Equal(t, restored.Spec.ComponentSpecs[0].SchedulingPolicy, l.Clusters.Get("new").Spec.ComponentSpecs[0].SchedulingPolicy)
	}
	l.WaitEvent("Cluster/new", "SelectorsKept")
	assert.Empty(t, written(b))
	return b, log
}

// requireRolledWithoutBerth is the control for applying the old manifest again.
func requireRolledWithoutBerth(t *testing.T, l *lab.Lab, manifest string) {
	t.Helper()
	pods := restoredPodUIDs(l)
	submit(t, l, manifest, "apply")
	l.Eventually("a pod is rolled", func() bool { return !assert.ObjectsAreEqual(pods, restoredPodUIDs(l)) })
}

func TestAdmissionRenamesARestoreAndKeepsItSo(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Machines.SetAttachDelay(0)
	backup := backupLeavingRoom(l)
	manifestOf := func(name string) string { return l.Clusters.Manifest(l.RestoredCluster(name, backup, kb.Parallel)) }

	b, log := requireRestoredApart(t, l, manifestOf)

	t.Log("a rule that the user added is left, beside the corrected one")
	meant := lab.OneReplicaPerNode("meant")
	required := &meant.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = append(*required, corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selecting(kb.LabelInstance, "old")})
	cluster := withPolicy(l.RestoredCluster("meant", backup, kb.Parallel), meant)
	cluster.Spec.ComponentSpecs[0].Replicas = 1
	assert.Empty(t, submit(t, l, l.Clusters.Manifest(cluster), "create"))
	assert.Equal(t, meant, l.Clusters.Get("meant").Spec.ComponentSpecs[0].SchedulingPolicy)

	t.Log("a restore with no good end: four replicas that must be apart, on three nodes")
	hopeless := l.RestoredCluster("hopeless", backup, kb.Serial)
	hopeless.Spec.ComponentSpecs[0].Replicas = 4
	warnings := submit(t, l, l.Clusters.Manifest(hopeless), "create")
	t.Log(warnings)
	assert.Contains(t, warnings, "Warning: berth: ")
	assert.Contains(t, warnings, "no node")
	stored := l.Clusters.Get("hopeless")
	assert.Equal(t, lab.OneReplicaPerNode("old"), stored.Spec.ComponentSpecs[0].SchedulingPolicy)
	assert.NotContains(t, stored.Annotations, "berth/renamed")

	t.Log("a request draws a warning too")
	request := l.Ops.Manifest(lab.InPlace("typo", "old", "old-db-1", "n9"))
	assert.Contains(t, submit(t, l, request, "create", "--dry-run=server"), "n9")

	requireReplays(t, l, b, log, "SelectorsRenamed", "SelectorsKept")
	assert.Empty(t, submit(t, l, request, "create", "--dry-run=server"), "the control")
	requireRolledWithoutBerth(t, l, manifestOf("new"))
}

func TestAdmissionRenamesOnlyWhereTheVolumesCanFollow(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Machines.SetAttachDelay(0)
	backup := backupBesideItsSource(l)
	b := l.StartAdmitting()
	everUnschedulable := noteUnschedulable(t, l)

	// TestRestoreByAnnotationIsRewritten has the control.
	l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
	requireRestored(t, l, "new")
	assert.Empty(t, everUnschedulable())

	t.Log("two node-local volumes would both be made on the repository's node")
	hopeless := l.RestoredCluster("hopeless", backup, kb.Parallel)
	hopeless.Spec.ComponentSpecs[0].Replicas = 2
	warnings := submit(t, l, l.Clusters.Manifest(hopeless), "create")
	t.Log(warnings)
	assert.Contains(t, warnings, "Renaming them is not enough")
	assert.Equal(t, lab.OneReplicaPerNode("old"), l.Clusters.Get("hopeless").Spec.ComponentSpecs[0].SchedulingPolicy)
	waitWarning(t, l, "Cluster/hopeless", "DatabaseWouldNotFit")
	assert.Empty(t, written(b))
}
