package e2e_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// These scenarios show what only some releases do. With the stand-in, a scenario that can do so
// writes the objects that such a release would have written.

// labOf starts a lab, or skips unless the release is one of some lines.
func labOf(t *testing.T, opts lab.Options, lines ...string) *lab.Lab {
	t.Helper()
	t.Parallel()
	if release := lab.Release(t); !slices.Contains(lines, release) {
		t.Skipf("only %v behave so, and this is %s", lines, release)
	}
	return lab.New(t, opts)
}

func TestVersion09RestoreByRequestKeepsTheSourceName(t *testing.T) {
	l := labOf(t, lab.Options{}, "0.9")
	l.Ops.Create(lab.RestoreRequest("restore", "new", backupBesideItsSource(l)))
	l.RequireStuck(l.WaitUnschedulable(lab.RestorePods("new")))

	b := l.StartBerth()

	l.WaitSucceed("restore")
	requireRestored(t, l, "new")
	assert.Len(t, b.Did("delete restores"), 1)
	l.WaitEvent("OpsRequest/restore", "PolicyRewritten")
}

func TestVersion09AddsATemplatesPolicyToItsComponents(t *testing.T) {
	l := labOf(t, lab.Options{Nodes: lab.Nodes(1)}, "0.9")
	l.RunRepo(lab.ObjectStorage)
	apartFrom := func(cluster string) *kb.SchedulingPolicy {
		// The second label spares the backup's pod.
		return lab.Repel(map[string]string{kb.LabelInstance: cluster, kb.LabelManagedBy: "kubeblocks"})
	}
	source := spreadOut("old", 1, sim.Network)
	source.Spec.ComponentSpecs[0].Instances = []kb.InstanceTemplate{{Name: "big", Replicas: 1, SchedulingPolicy: apartFrom("old")}}
	l.Ops.Create(lab.RestoreRequest("restore", "new", l.RunBackup("nightly", l.RunCluster(source))))
	l.RequireStuck(l.WaitUnschedulable(lab.RestorePods("new")))

	l.StartBerth()

	l.WaitSucceed("restore")
	terms := func(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
		return affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	pod := l.Pods.Get("new-db-big-0")
	assert.ElementsMatch(t, slices.Concat(terms(lab.OneReplicaPerNode("new").Affinity), terms(apartFrom("new").Affinity)),
		terms(pod.Spec.Affinity))
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(pod))
}

func TestVersion09RestoresReplicasInTurnOnNetworkVolumes(t *testing.T) {
	l := labOf(t, lab.Options{}, "0.9")
	l.RunRepo(sim.Local)
	l.Ops.Create(lab.RestoreRequest("restore", "new", l.RunBackup("nightly", l.RunCluster(spreadOut("old", 3, sim.Network)))))
	l.RequireStuck(l.WaitUnschedulable(lab.RestorePods("new")))

	b := l.StartBerth()

	l.WaitSucceed("restore")
	requireRestored(t, l, "new")
	assert.ElementsMatch(t, []string{"n1", "n2", "n3"}, []string{l.NodeOf("new-db-0"), l.NodeOf("new-db-1"), l.NodeOf("new-db-2")})
	assert.Empty(t, bindings(t, b), "no restore pod is held open, so the scheduler places them all")
}

func TestVersion09HelpersRepelledByTheOldPodArePlaced(t *testing.T) {
	l := labOf(t, lab.Options{}, "0.9")
	l.RunRepo(lab.ObjectStorage)
	runClusters(l, spreadOut("bare", 2, sim.Network), spreadOut("backed", 2, sim.Local))
	l.RunBackup("nightly", l.Clusters.Get("backed"))
	bare, backed := l.Pods.Get("bare-db-1"), l.Pods.Get("backed-db-1")
	startStuckRebuilds(t, l, whereTheyAre(bare), fromBackup("nightly", whereTheyAre(backed)))

	b := l.StartBerth()

	for name, old := range map[string]*corev1.Pod{"bare": bare, "backed": backed} {
		l.WaitSucceed(name)
		assertRebuiltOn(t, l, old, old.Spec.NodeName)
	}
	waitNoPins(l, "bare-db", "backed-db")
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get(backed.Name)))
	assert.Len(t, bindings(t, b), 2)
}

func TestVersion12RebuildHasAHelperOnlyWithABackup(t *testing.T) {
	nodes := lab.Nodes(3)
	nodes[2].Labels[corev1.LabelHostname] = "host-3"
	l := labOf(t, lab.Options{Nodes: nodes}, "1.2")
	l.RunRepo(lab.ObjectStorage)
	uncordon := cordon(l, "n3")
	runClusters(l, spreadOut("backed", 1, sim.Local), spreadOut("bare", 1, sim.Local), spreadOut("out", 2, sim.Local))
	l.RunBackup("nightly", l.Clusters.Get("backed"))
	uncordon()
	bare, backed := l.Pods.Get("bare-db-0"), l.Pods.Get("backed-db-0")
	l.Ops.Create(lab.InPlace("bare", "bare", bare.Name, "n3"))
	l.Ops.Create(lab.ScaleOut("out", "out", "out-db-1", "n3"))
	repelled := waitHelperStuck(l, l.Ops.Create(fromBackup("nightly", whereTheyAre(backed))))
	requireAllStuck(t, l, repelled, waitPodStuck(l, bare.Name), waitPodStuck(l, "out-db-2"))

	b := l.StartBerth()

	for _, name := range []string{"backed", "bare", "out"} {
		l.WaitSucceed(name)
		waitNoPins(l, name+"-db")
	}
	assertRebuiltOn(t, l, backed, backed.Spec.NodeName)
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get(backed.Name)))
	assertRebuiltOn(t, l, bare, "n3")
	assert.Equal(t, "n3", l.NodeOf("out-db-2"))
	assert.Equal(t, map[string]string{repelled.Name: backed.Spec.NodeName}, bindings(t, b))
}

func TestVersion12RestoreBySpecLeavesDatabasePodsPending(t *testing.T) {
	l := labOf(t, lab.Options{Nodes: lab.Nodes(2)}, "1.2", lab.StandIn)
	l.RunRepo(lab.ObjectStorage)
	backup := l.RunBackup("nightly", l.RunCluster(spreadOut("old", 2, sim.Local)))
	l.Clusters.Create(l.PopulatedCluster("parallel", backup))
	l.Clusters.Create(ordered(l.PopulatedCluster("ordered", backup)))
	requireAllStuck(t, l, waitPodStuck(l, "parallel-db-0"), waitPodStuck(l, "ordered-db-0"))

	b := l.StartBerth()

	for _, name := range []string{"parallel", "ordered"} {
		for _, pod := range []string{name + "-db-0", name + "-db-1"} {
			assert.Equal(t, lab.OneReplicaPerNode(name).Affinity, l.Pods.Wait(pod, "is Ready", kube.Ready).Spec.Affinity)
		}
		if l.Real { // The stand-in has no populator, and leaves the volumes empty.
			requireRestored(t, l, name)
		}
		l.WaitEvent("Cluster/"+name, "PolicyRewritten")
	}
	assert.Contains(t, targetsOf(b, "delete pods"), "ordered-db-0", "KubeBlocks never replaces that one")
	assert.Empty(t, b.Did("delete restores"))
	assert.Empty(t, bindings(t, b))
}

func TestVersion12IgnoresTheRestoreAnnotation(t *testing.T) {
	l := labOf(t, lab.Options{}, "1.2", lab.StandIn)
	l.RunRepo(lab.ObjectStorage)
	cluster := l.RestoredCluster("new", l.RunBackup("nightly", l.RunCluster(lab.Database("old", 1, sim.Network, nil))), kb.Parallel)
	if l.Real {
		l.RunCluster(cluster)
	} else {
		l.RunCluster(&kb.Cluster{ObjectMeta: lab.Meta("new"), Spec: cluster.Spec})
		l.StopKubeBlocks()
		method := lab.Of(l, kb.BackupPolicies, "default").Get("nightly").Spec.BackupMethods[0]
		l.Backups.Edit("nightly", func(backup *kb.Backup) { backup.Status.BackupMethod = &method }, "status")
		l.Clusters.Annotate("new", kb.AnnotationRestore, cluster.Annotations[kb.AnnotationRestore])
	}
	require.Empty(t, l.RestoredOn(l.Pods.Get("new-db-0")))

	b := l.StartBerth()

	waitWarning(t, l, "Cluster/new", "DataNotRestored", "nightly", "spec.restore")
	requireNoWrites(t, l, b)
}

// writeRunning gives a request the status of a manager that is working on its one instance.
func writeRunning(l *lab.Lab, request *kb.OpsRequest, message string) {
	l.Ops.Edit(lab.Key(request), func(ops *kb.OpsRequest) {
		progress := kb.Progress{ObjectKey: "Pod/" + ops.Spec.RebuildFrom[0].Instances[0].Name, Status: kb.Processing, Message: message}
		ops.Status.Phase = kb.Running
		ops.Status.Components = map[string]kb.ComponentProgress{lab.Component: {ProgressDetails: []kb.Progress{progress}}}
	}, "status")
}

func TestVersion12InstanceAPIRejectsThePin(t *testing.T) {
	l := labOf(t, lab.Options{}, "1.2", lab.StandIn)
	cluster := spreadOut("a", 2, sim.Network)
	cluster.Spec.ComponentSpecs[0].EnableInstanceAPI = true
	l.RunCluster(cluster)
	target := freeNode(t, l, "a")
	request := lab.ScaleOut("r", "a", "a-db-1", target)
	if l.Real {
		l.Ops.Create(request)
	} else {
		l.StopKubeBlocks()
		l.InstanceSets.Edit("a-db", func(set *kb.InstanceSet) { set.Spec.EnableInstanceAPI, set.Spec.Replicas = true, 3 })
		l.InstanceSets.Annotate("a-db", kb.AnnotationPins, `{"a-db-2":"`+target+`"}`)
		writeRunning(l, l.Ops.Create(request), "Scaling out a new pod: a-db-2, status: Processing")
	}
	l.InstanceSets.Wait("a-db", "is to grow", func(set *kb.InstanceSet) bool { return set.Spec.Replicas == 3 })
	l.Settle()
	require.Equal(t, map[string]string{"a-db-2": target}, l.Pins("a-db"))
	require.Nil(t, l.Pods.Find("a-db-2"), "the InstanceSet has halted")

	b := l.StartBerth()

	advice := waitWarning(t, l, "OpsRequest/r", "PinUnsupported", "enableInstanceAPI")
	requireNoWrites(t, l, b)
	followAdvice(t, l, advice)
	assert.Empty(t, l.Pins("a-db"))
	if l.Real {
		l.WaitSucceed("r")
	}
	requireNoWrites(t, l, b)
}

// runAiling runs a Database whose first pod then fails, since 0.8 cannot be forced to rebuild a healthy one.
func runAiling(l *lab.Lab, cluster *kb.Cluster) *corev1.Pod {
	l.RunCluster(cluster)
	pod := l.Pods.Get(cluster.Name + "-db-0")
	l.Machines.MakeUnready(sim.Only(pod))
	l.Clusters.Wait(cluster.Name, "is no longer Running", func(c *kb.Cluster) bool { return c.Status.Phase != kb.Running })
	return pod
}

func TestVersion08RebuildPinsOnlyItsHelper(t *testing.T) {
	l := labOf(t, lab.Options{Nodes: lab.Nodes(2)}, "0.8", lab.StandIn)
	// The scheduler prefers n1, and the target is n2.
	l.Nodes.Edit("n2", func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "spare", Effect: corev1.TaintEffectPreferNoSchedule}}
	})
	old := runAiling(l, lab.Database("a", 1, sim.Network, nil))
	start := l.Machines.Hold(func(pod *corev1.Pod) bool { return pod.Name == old.Name && pod.UID != old.UID })
	request := lab.ScaleOut("r", "a", old.Name, "n2") // 0.8 has no inPlace, and always rebuilds so.
	if l.Real {
		l.Ops.Create(request)
	} else {
		// The request must be older than the pod that it makes, and the stand-in leaves it alone only if it has ended.
		l.StopKubeBlocks()
		l.Ops.Edit(lab.Key(l.Ops.Create(request)), func(ops *kb.OpsRequest) { ops.Status.Phase = kb.Aborted }, "status")
		l.StartKubeBlocks()
		l.Pods.Delete(old.Name)
	}
	l.Pods.Wait(old.Name, "is made again on n1", func(pod *corev1.Pod) bool { return pod.UID != old.UID && pod.Spec.NodeName == "n1" })
	if !l.Real {
		l.StopKubeBlocks()
		writeRunning(l, request, "Waiting for the rebuilding instance to be ready")
	}

	b := l.StartBerth("--move-started")

	waitWarning(t, l, "OpsRequest/r", "PinUnsupported", "n2")
	start()
	waitReadyOn(l, old.Name, "n1")
	if l.Real {
		l.WaitSucceed("r")
	}
	assert.Equal(t, "StartedOnWrongNode", explainLive(t, l, "opsrequest/r").Reason)
	requireNoWrites(t, l, b)
}

func TestVersion08HealthyOperationsDrawNoWriteButEvents(t *testing.T) {
	l := labOf(t, lab.Options{}, "0.8")
	b := l.StartBerth()

	l.EnableAddon("redis")
	l.RunRepo(lab.ObjectStorage)
	l.RunOps(lab.RestoreRequest("restore", "new", l.RunBackup("nightly", l.RunCluster(lab.Database("old", 1, sim.Local, nil)))))
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get("new-db-0")))
	old := runAiling(l, lab.Database("a", 1, sim.Local, nil))
	target := freeNode(t, l, "a")
	l.RunOps(lab.InPlace("r", "a", old.Name, target))
	assertRebuiltOn(t, l, old, target) // Its node-local volume draws it there.
	l.Addons.WaitPhase("redis", kb.Enabled)

	requireNoWrites(t, l, b)
	for _, event := range l.Events("") {
		assert.Equal(t, corev1.EventTypeNormal, event.Type, event.Message)
	}
}

func TestVersion08RebuildOntoAMissingNodeIsExplained(t *testing.T) {
	l := labOf(t, lab.Options{}, "0.8")
	old := runAiling(l, lab.Database("a", 1, sim.Local, nil))
	startStuckRebuilds(t, l, lab.InPlace("r", "a", old.Name, "missing"))

	b := l.StartBerth()

	warning := waitWarning(t, l, "OpsRequest/r", "TargetUnfit", "missing")
	requireNoWrites(t, l, b)
	assert.NotContains(t, warning.Message, "timeoutSeconds", "a request of 0.8 has no such field")
	l.Nodes.Create(sim.Node("missing", "zone-1"))
	l.WaitSucceed("r")
	assertRebuiltOn(t, l, old, "missing")
	requireNoWrites(t, l, b)
}
