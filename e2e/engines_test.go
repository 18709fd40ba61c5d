//go:build engines

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// These scenarios run the addons' own definitions beside the real manager. doc.go says what they need.

func engineLab(t *testing.T, engine lab.Engine, nodes int) *lab.Lab {
	t.Helper()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(nodes)})
	l.InstallEngines(engine)
	l.RunRepo(lab.ObjectStorage)
	return l
}

// requireEngineRestored wants a Cluster Running with one primary and each component's replicas on separate nodes.
// It returns the replicas that hold the data.
func requireEngineRestored(t *testing.T, l *lab.Lab, engine lab.Engine, name string) (replicas []*corev1.Pod) {
	t.Helper()
	l.Clusters.Wait(name, "is restored", func(c *kb.Cluster) bool {
		return c.Status.Phase == kb.Running && c.Annotations[kb.AnnotationRestore] == ""
	})
	places, roles := map[string]int{}, map[string]int{}
	pods := l.DatabasePods(name)
	for _, pod := range pods {
		places[pod.Labels[kb.LabelComponent]+" on "+pod.Spec.NodeName]++
		for _, selector := range (&kb.SchedulingPolicy{Affinity: pod.Spec.Affinity}).Selectors() {
			assert.Equal(t, name, selector.MatchLabels[kb.LabelInstance], pod.Name)
		}
		if pod.Labels[kb.LabelComponent] == engine.Name {
			replicas = append(replicas, pod)
			roles[pod.Labels[kb.LabelRole]]++
		}
	}
	assert.Len(t, places, len(pods), "replicas share a node")
	require.Equal(t, map[string]int{engine.Primary: 1, engine.Secondary: int(engine.Replicas) - 1}, roles)
	return replicas
}

// The source has a replica on every node, so that a copy of its rule allows none.
func TestEngineIsRestoredAndRebuilt(t *testing.T) {
	t.Parallel()
	for _, engine := range []lab.Engine{lab.PostgreSQL, lab.Redis, lab.MySQL, lab.MongoDB, lab.Etcd} {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			source := engine.Cluster("old", sim.Local)
			for i := range source.Spec.ComponentSpecs {
				source.Spec.ComponentSpecs[i].Replicas = engine.Replicas // No more sentinels than nodes.
			}
			l := engineLab(t, engine, int(engine.Replicas))
			backup := l.RunEngineBackup("nightly", l.RunCluster(source), engine.BackupMethod)
			l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
			l.RequireStuck(l.WaitUnschedulable(kb.LabelInstance + "=new")) // A restore pod, or for Redis a sentinel.

			b := l.StartBerth()

			for _, pod := range requireEngineRestored(t, l, engine, "new") {
				assert.Equal(t, []string{"nightly"}, l.RestoredOn(pod), pod.Name)
			}
			b.Stop()

			t.Log("a crashed secondary is rebuilt from the backup, and a crashed primary from its peers")
			secondary, primary := l.WaitRole("old", engine.Secondary), l.WaitRole("new", engine.Primary)
			l.Crash(secondary, primary)
			successor := l.WaitRole("new", engine.Primary)
			startStuckRebuilds(t, l, fromBackup("nightly", lab.Rebuild(secondary)), lab.Rebuild(primary))

			b.Start()

			for _, old := range []*corev1.Pod{secondary, primary} {
				l.WaitSucceed(old.Name)
				assertRebuiltOn(t, l, old, old.Spec.NodeName)
				assert.Equal(t, engine.Secondary, l.Pods.Get(old.Name).Labels[kb.LabelRole])
				l.Clusters.WaitPhase(old.Labels[kb.LabelInstance], kb.Running)
			}
			assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get(secondary.Name)))
			assert.Equal(t, successor.UID, l.WaitRole("new", engine.Primary).UID)

			t.Log("with every replica down, a rebuild is left stuck")
			requireLastCopyKept(t, l, engine, "new")
		})
	}
}

// Only pods that are made in parallel can swap. Under OrderedReady, the second is not made until the first is Ready.
func TestEngineSecondariesOnEachOthersTargetsAreBothRepinned(t *testing.T) {
	t.Parallel()
	engine := lab.PostgreSQL
	engine.Replicas = 3
	l := engineLab(t, engine, int(engine.Replicas))
	l.RunCluster(engine.Cluster("a", sim.Network))
	primary := l.WaitRole("a", engine.Primary)

	requireSwapRepaired(t, l, secondariesOf(l, primary)...)

	assert.Equal(t, primary.UID, l.WaitRole("a", engine.Primary).UID)
}

func TestEngineMisplacedPodStaysInTheWayOfARebuildWithNoOtherCopy(t *testing.T) {
	t.Parallel()
	engine := lab.PostgreSQL
	engine.Replicas = 3
	l := engineLab(t, engine, 4)
	l.RunCluster(engine.Cluster("a", sim.Network))
	requireHeldUpCopyKept(t, l, l.WaitRole("a", engine.Primary))
}

func TestEngineAbortingARebuildStartsNoQueuedOneThatHasNoOtherCopy(t *testing.T) {
	t.Parallel()
	l := engineLab(t, lab.PostgreSQL, int(lab.PostgreSQL.Replicas)+1)
	l.RunCluster(lab.PostgreSQL.Cluster("a", sim.Local))
	requireQueuedCopyKept(t, l, l.WaitRole("a", lab.PostgreSQL.Primary))
}

func requireLastCopyKept(t *testing.T, l *lab.Lab, engine lab.Engine, cluster string) {
	t.Helper()
	replicas := l.Pods.List(kb.LabelWorkload + "=" + cluster + "-" + engine.Name)
	secondary := l.WaitRole(cluster, engine.Secondary)
	volume := volumeOf(l, secondary)
	l.Crash(secondary) // First, so that it does not take over.
	l.Crash(replicas...)
	request := lab.Rebuild(secondary)
	request.Name = "all-down"
	helper := waitHelperStuck(l, l.Ops.Create(request))

	refusal := waitWarning(t, l, "OpsRequest/all-down", "NoOtherCopy")

	l.RequireStuck(helper)
	followAdvice(t, l, refusal)
	l.Ops.WaitPhase("all-down", kb.Aborted)
	assert.Equal(t, volume, volumeOf(l, secondary))
	assert.Equal(t, secondary.UID, l.Pods.Get(secondary.Name).UID)
}

func TestEngineRedisIsRestoredUnderAClusterWideRule(t *testing.T) {
	t.Parallel()
	l := engineLab(t, lab.Redis, 5)
	backup := l.RunEngineBackup("nightly", l.RunCluster(allApart(lab.Redis.Cluster("old", sim.Network))), lab.Redis.BackupMethod)
	l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
	l.RequireStuck(waitPodStuck(l, "new-redis-sentinel-0"))
	require.Nil(t, l.Components.Find("new-redis"))

	l.StartBerth()

	for _, pod := range requireEngineRestored(t, l, lab.Redis, "new") {
		assert.Equal(t, []string{"nightly"}, l.RestoredOn(pod), pod.Name)
	}
	assert.Len(t, nodesOf(l, "new"), 5)
}

func TestEngineIsRestoredWithNoJobToFillItsVolumes(t *testing.T) {
	t.Parallel()
	for method, engine := range map[string]lab.Engine{lab.BackupSnapshot: lab.PostgreSQL, "dump": lab.MongoDB} {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			l := engineLab(t, engine, int(engine.Replicas))
			backup := l.RunEngineBackup("nightly", l.RunCluster(engine.Cluster("old", sim.Network)), method)
			l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
			l.RequireStuck(waitPodStuck(l, "new-"+engine.Name+"-0"))
			require.Empty(t, l.Jobs.List(kb.LabelRestore))

			b := l.StartBerth()

			for _, pod := range requireEngineRestored(t, l, engine, "new") {
				origin := strings.Join(l.RestoredOn(pod), ",")
				assert.Equal(t, method == lab.BackupSnapshot, strings.HasPrefix(origin, "nightly"), "%s is from %q", pod.Name, origin)
			}
			assert.Empty(t, b.Did("delete restores"))
		})
	}
}
