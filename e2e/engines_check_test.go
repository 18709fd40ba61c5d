//go:build engines

package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// In these scenarios berth check warns of a change, which is then made all the same.

func warningOf[T any](t *testing.T, l *lab.Lab, kind kube.Kind[T], object *T) string {
	t.Helper()
	text, err := yaml.Marshal(object)
	require.NoError(t, err)
	head := fmt.Sprintf("apiVersion: %s\nkind: %s\n", kind.Resource.GroupVersion(), kind.Name)
	return requireExit(t, l, 1, "check", "-f", saved(t, head+string(text)))
}

func runningPostgreSQL(t *testing.T) (l *lab.Lab, standby *corev1.Pod) {
	t.Helper()
	l = engineLab(t, lab.PostgreSQL, 4)
	l.RunCluster(lab.PostgreSQL.Cluster("a", sim.Local))
	return l, l.WaitRole("a", lab.PostgreSQL.Secondary)
}

func editDespite(t *testing.T, l *lab.Lab, warning string, change func(*kb.Cluster)) {
	t.Helper()
	edited := l.Clusters.Get("a")
	change(edited)
	assert.Contains(t, warningOf(t, l, kb.Clusters, &kb.Cluster{ObjectMeta: lab.Meta("a"), Spec: edited.Spec}), warning)
	l.Clusters.Edit("a", change)
}

func rebuildOnto(standby *corev1.Pod, target string) *kb.OpsRequest {
	request := lab.InPlace("rebuild", "a", standby.Name, target)
	request.Spec.RebuildFrom[0].ComponentName = lab.PostgreSQL.Name
	return request
}

func nodesWithoutReplica(l *lab.Lab) []string {
	return slices.DeleteFunc([]string{"n1", "n2", "n3", "n4"}, func(node string) bool {
		return slices.ContainsFunc(l.DatabasePods("a"), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
	})
}

func TestEngineCheckWarnsOfAScaleInThatDeletesTheLastCopy(t *testing.T) {
	t.Parallel()
	l := realLab(t, 2)
	cluster := spreadOut("a", 2, sim.Local)
	cluster.Spec.ComponentSpecs[0].ComponentDef = lab.OrderedDatabase
	l.RunCluster(cluster)
	l.Machines.MakeUnready(sim.Named("a-db-0"))
	l.Pods.Wait("a-db-0", "is not Ready", func(pod *corev1.Pod) bool { return !kube.Ready(pod) })

	editDespite(t, l, "those that go may hold the only copy", func(c *kb.Cluster) { c.Spec.ComponentSpecs[0].Replicas = 1 })

	l.Claims.WaitGone("data-a-db-1")
	assert.False(t, kube.Ready(l.Pods.Get("a-db-0")))
}

func TestEngineCheckWarnsOfATemplateForEveryReplica(t *testing.T) {
	t.Parallel()
	l, _ := runningPostgreSQL(t)

	editDespite(t, l, "with the old and the new pods side by side", func(c *kb.Cluster) {
		c.Spec.ComponentSpecs[0].Instances = []kb.InstanceTemplate{{Name: "big", Replicas: 2}}
	})

	l.Pods.Wait("a-postgresql-big-1", "is Ready", kube.Ready)
	l.Settle()
	assert.Len(t, l.DatabasePods("a"), 4)
	assert.Equal(t, "Updating", l.Clusters.Phase("a"))
}

func TestEngineCheckWarnsOfARenamedVolume(t *testing.T) {
	t.Parallel()
	l, standby := runningPostgreSQL(t)

	editDespite(t, l, "lacks the volumeClaimTemplate data", func(c *kb.Cluster) {
		c.Spec.ComponentSpecs[0].VolumeClaimTemplates[0].Name = "pgdata"
	})

	l.Settle()
	l.Pods.Delete(standby.Name)
	l.Pods.Wait(standby.Name, "has an emptyDir for its data", func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "data" && v.EmptyDir != nil })
	})
}

func TestEngineCheckSeesAClaimUnderTheSuccessorsName(t *testing.T) {
	t.Parallel()
	l, standby := runningPostgreSQL(t)
	free := nodesWithoutReplica(l)
	left := &corev1.PersistentVolumeClaim{ObjectMeta: lab.Meta("data-a-postgresql-2"), Spec: l.Claims.Get("data-" + standby.Name).Spec}
	left.Spec.VolumeName, left.Annotations = "", map[string]string{"volume.kubernetes.io/selected-node": free[0]}
	left.Labels = l.Claims.Get("data-" + standby.Name).Labels
	left.Labels[kb.LabelPodName] = "a-postgresql-2"
	l.Claims.Create(left)
	l.Claims.WaitPhase(left.Name, "Bound")
	request := rebuildOnto(standby, free[1])
	request.Spec.RebuildFrom[0].InPlace = false

	assert.Contains(t, warningOf(t, l, kb.OpsRequests, request), "of the claim data-a-postgresql-2")
	plan := l.Command("move", "pod/"+standby.Name, "--dry-run")
	assert.Contains(t, strings.Join(strings.Fields(plan.Stdout), " "), "which is left from an earlier replica")

	l.Ops.Create(request)
	l.RequireStuck(waitPodStuck(l, "a-postgresql-2"))
}

func TestEngineCheckWarnsOfARestoreWithAnInstanceOffline(t *testing.T) {
	t.Parallel()
	l := realLab(t, 2)
	l.RunRepo(lab.ObjectStorage)
	restored := l.RestoredCluster("new", l.RunBackup("nightly", l.RunCluster(spreadOut("old", 1, sim.Network))), kb.Parallel)
	restored.Spec.ComponentSpecs[0].OfflineInstances = []string{"new-db-0"}

	assert.Contains(t, warningOf(t, l, kb.Clusters, restored), "new-db-1 would start without the data")

	l.Clusters.Create(restored)
	l.Pods.Wait("new-db-1", "is Ready", kube.Ready)
	assert.Empty(t, l.Machines.RestoredOn(l.Claims.Get("data-new-db-1").Spec.VolumeName))
	assert.NotEmpty(t, l.Machines.RestoredOn(l.Claims.Get("data-new-db-0").Spec.VolumeName))
}
