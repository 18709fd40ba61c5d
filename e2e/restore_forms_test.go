package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

func TestRestoreByRequestWithTheRuleInAnInstanceTemplate(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunRepo(sim.Local)
	source := lab.Database("old", 1, sim.Local, nil)
	source.Spec.ComponentSpecs[0].Instances = []kb.InstanceTemplate{{Name: "big", Replicas: 1, SchedulingPolicy: lab.OneReplicaPerNode("old")}}
	l.Ops.Create(lab.RestoreRequest("restore", "new", l.RunBackup("nightly", l.RunCluster(source))))
	l.RequireStuck(l.WaitUnschedulable(lab.RestorePods("new")))
	requireSwitchedOff(t, l, "rewrite", "OpsRequest/restore")

	b := l.StartBerth()

	l.WaitSucceed("restore")
	pod := l.Pods.Get("new-db-big-0")
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(pod))
	assert.Equal(t, lab.OneReplicaPerNode("new").Affinity, pod.Spec.Affinity)
	assert.Len(t, b.Did("delete restores"), 1)
	l.WaitEvent("OpsRequest/restore", "PolicyRewritten")
}

// restoreThreeReplicas restores a cluster that is on every node from a repository on one of them, twice. "annotated"
// names its source; "requested" has had its rule corrected by KubeBlocks, and holds its first restore pod open.
func restoreThreeReplicas(t *testing.T, l *lab.Lab, class string) (stuck []*corev1.Pod) {
	t.Helper()
	l.RunRepo(sim.Local)
	backup := l.RunBackup("nightly", l.RunCluster(spreadOut("old", 3, class)))
	l.Clusters.Create(l.RestoredCluster("annotated", backup, kb.Parallel))
	l.Ops.Create(lab.RestoreRequest("restore", "requested", backup))
	l.Pods.WaitAny(lab.RestorePods("requested"), "has restored its volume", func(pod *corev1.Pod) bool { return len(l.RestoredOn(pod)) > 0 })
	stuck = []*corev1.Pod{l.WaitUnschedulable(lab.RestorePods("annotated")), l.WaitUnschedulable(lab.RestorePods("requested"))}
	requireAllStuck(t, l, stuck...)
	return stuck
}

func TestRestoreSiblingsArePlacedOnNetworkVolumes(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	restoreThreeReplicas(t, l, sim.Network)

	b := l.StartBerth()

	for _, name := range []string{"annotated", "requested"} {
		requireRestored(t, l, name)
		assert.ElementsMatch(t, []string{"n1", "n2", "n3"},
			[]string{l.NodeOf(name + "-db-0"), l.NodeOf(name + "-db-1"), l.NodeOf(name + "-db-2")})
	}
	l.WaitSucceed("restore")
	assert.Len(t, bindings(t, b), 4, "the scheduler places the first pod of each")
	assert.Len(t, b.Did("delete restores"), 1)
}

func TestRestoreSiblingsAreRefusedOnLocalVolumes(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	stuck := restoreThreeReplicas(t, l, sim.Local)

	b := l.StartBerth()

	waitWarning(t, l, "Cluster/annotated", "DatabaseWouldNotFit")
	waitWarning(t, l, "OpsRequest/restore", "DatabaseWouldNotFit")
	requireAllStuck(t, l, stuck...)
	assert.Empty(t, written(b))
}

func selecting(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func selectingAnyOf(key string, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values}},
	}
}

func preferring(topology string, selector *metav1.LabelSelector) corev1.WeightedPodAffinityTerm {
	return corev1.WeightedPodAffinityTerm{Weight: 1, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: topology, LabelSelector: selector}}
}

// everyForm names a cluster in each way that a policy can, beside names that only look like its source's.
func everyForm(cluster, source string, sharded bool) *kb.SchedulingPolicy {
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	policy := lab.Repel(map[string]string{kb.LabelInstance: cluster, kb.LabelManagedBy: "kubeblocks"})
	apart := policy.Affinity.PodAntiAffinity
	apart.RequiredDuringSchedulingIgnoredDuringExecution = append(apart.RequiredDuringSchedulingIgnoredDuringExecution,
		corev1.PodAffinityTerm{TopologyKey: host, LabelSelector: selecting(kb.LabelInstance, "billing")})
	apart.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.WeightedPodAffinityTerm{
		preferring(zone, selectingAnyOf(kb.LabelInstance, "billing", cluster, source+"-2")),
		preferring(zone, selecting(kb.LabelInstance, source+"er")),
		preferring(zone, selecting(kb.LabelWorkload, source+"-2-db")),
		preferring(zone, selecting("team", source)),
	}
	own := []corev1.WeightedPodAffinityTerm{
		preferring(host, selecting(kb.LabelWorkload, cluster+"-db")),
		preferring(host, selectingAnyOf(kb.LabelPodName, cluster+"-db-0")),
	}
	if sharded {
		own = []corev1.WeightedPodAffinityTerm{
			preferring(host, &metav1.LabelSelector{MatchLabels: map[string]string{kb.LabelInstance: cluster, kb.LabelComponent: ""}}),
		}
	}
	apart.PreferredDuringSchedulingIgnoredDuringExecution = append(apart.PreferredDuringSchedulingIgnoredDuringExecution, own...)
	policy.Affinity.PodAffinity = &corev1.PodAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelTopologyRegion, LabelSelector: selectingAnyOf(kb.LabelInstance, cluster)},
		},
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{preferring(zone, selecting(kb.LabelInstance, cluster))},
	}
	policy.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 2, TopologyKey: host, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selecting(kb.LabelInstance, cluster)},
		{MaxSkew: 1, TopologyKey: zone, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selectingAnyOf(kb.LabelInstance, cluster)},
	}
	return policy
}

// policyPlace is one of the places where a Cluster holds a policy.
type policyPlace struct {
	source             string
	sharded, templated bool
	in                 func(*kb.ClusterSpec) **kb.SchedulingPolicy
}

var policyPlaces = []policyPlace{
	{source: "whole", in: func(s *kb.ClusterSpec) **kb.SchedulingPolicy { return &s.SchedulingPolicy }},
	{source: "part", in: func(s *kb.ClusterSpec) **kb.SchedulingPolicy { return &s.ComponentSpecs[0].SchedulingPolicy }},
	{source: "tpl", templated: true, in: func(s *kb.ClusterSpec) **kb.SchedulingPolicy {
		return &s.ComponentSpecs[0].Instances[0].SchedulingPolicy
	}},
	{source: "shard", sharded: true, in: func(s *kb.ClusterSpec) **kb.SchedulingPolicy { return &s.Shardings[0].Template.SchedulingPolicy }},
	{source: "shtpl", sharded: true, templated: true, in: func(s *kb.ClusterSpec) **kb.SchedulingPolicy {
		return &s.Shardings[0].Template.Instances[0].SchedulingPolicy
	}},
}

// sourceCluster has two pods, and everyForm in this place.
func (p policyPlace) sourceCluster() *kb.Cluster {
	cluster := lab.Database(p.source, 2, sim.Network, nil)
	component := &cluster.Spec.ComponentSpecs[0]
	if p.sharded {
		component.Replicas = 1
	}
	if p.templated {
		component.Instances = []kb.InstanceTemplate{{Name: "big", Replicas: component.Replicas}}
	}
	if p.sharded {
		lab.Sharded(cluster, 2)
	}
	*p.in(&cluster.Spec) = everyForm(p.source, p.source, p.sharded)
	return cluster
}

// avoiding adds a rule that a user might want in a copy: to stay out of the source's region if it can.
func avoiding(source string, policy *kb.SchedulingPolicy) *kb.SchedulingPolicy {
	preferred := &policy.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	*preferred = append(*preferred, preferring(corev1.LabelTopologyRegion, selecting(kb.LabelInstance, source)))
	return policy
}

func TestRestoreRewritesEveryFormInEveryPlaceAndNothingElse(t *testing.T) {
	t.Parallel()
	nodes := lab.Nodes(2)
	for _, node := range nodes {
		node.Labels[corev1.LabelTopologyRegion] = "region-1"
	}
	l := lab.New(t, lab.Options{Nodes: nodes})
	l.RunRepo(lab.ObjectStorage)
	for _, place := range policyPlaces {
		l.Clusters.Create(place.sourceCluster())
	}
	for _, place := range policyPlaces {
		l.StartBackup(place.source, l.Clusters.WaitPhase(place.source, kb.Running), lab.BackupBeside)
	}
	for _, place := range policyPlaces {
		restored := l.RestoredCluster(place.source+"-copy", l.Backups.WaitPhase(place.source, kb.Completed), kb.Parallel)
		avoiding(place.source, *place.in(&restored.Spec))
		l.Clusters.Create(restored)
	}
	var stuck []*corev1.Pod
	for _, place := range policyPlaces {
		stuck = append(stuck, l.WaitUnschedulable(lab.RestorePods(place.source+"-copy")))
	}
	requireAllStuck(t, l, stuck...)

	l.StartBerth()

	for _, place := range policyPlaces {
		name := place.source + "-copy"
		restored := l.Clusters.WaitPhase(name, kb.Running)
		assert.Equal(t, avoiding(place.source, everyForm(name, place.source, place.sharded)), *place.in(&restored.Spec), name)
		assert.Equal(t, everyForm(place.source, place.source, place.sharded), *place.in(&l.Clusters.Get(place.source).Spec), place.source)
		pods := l.DatabasePods(name)
		require.Len(t, pods, 2, name)
		assert.NotEqual(t, pods[0].Spec.NodeName, pods[1].Spec.NodeName, name)
		for _, pod := range pods {
			assert.Equal(t, []string{place.source}, l.RestoredOn(pod), pod.Name)
		}
	}
}

func TestRestoreFromAnotherNamespace(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(1)})
	within := func(namespace, cluster string) *kb.SchedulingPolicy {
		policy := lab.OneReplicaPerNode(cluster)
		policy.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].Namespaces = []string{namespace, "billing"}
		return policy
	}
	l.CreateNamespace("live")
	l.RunRepo(lab.ObjectStorage)
	backup := l.RunBackup("nightly", l.RunCluster(lab.Database("live/shop", 1, sim.Network, within("live", "shop"))))
	copies := []string{"shop", "renamed"}
	var stuck []*corev1.Pod
	for _, name := range copies {
		l.Clusters.Create(l.RestoredCluster(name, backup, kb.Parallel))
		stuck = append(stuck, l.WaitUnschedulable(lab.RestorePods(name)))
	}
	requireAllStuck(t, l, stuck...)

	l.StartBerth()

	for _, name := range copies {
		assert.Equal(t, within("default", name), l.Clusters.WaitPhase(name, kb.Running).Spec.ComponentSpecs[0].SchedulingPolicy)
		assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get(name+"-db-0")))
	}
	assert.Equal(t, within("live", "shop"), l.Clusters.Get("live/shop").Spec.ComponentSpecs[0].SchedulingPolicy)
}

// backupLeavingRoom backs up "old", which is on n1 and n2. A copy of its rule allows n3 alone.
func backupLeavingRoom(l *lab.Lab) *kb.Backup {
	l.RunRepo(lab.ObjectStorage)
	defer cordon(l, "n3")()
	return l.RunBackup("nightly", l.RunCluster(spreadOut("old", 2, sim.Network)))
}

func ordered(cluster *kb.Cluster) *kb.Cluster {
	cluster.Spec.ComponentSpecs[0].ComponentDef = lab.OrderedDatabase
	return cluster
}

func waitRunningPods(l *lab.Lab, selector string, count int) {
	l.Eventually("the pods with "+selector+" run", func() bool {
		running := 0
		for _, pod := range l.Pods.List(selector) {
			if pod.Status.Phase == corev1.PodRunning {
				running++
			}
		}
		return running == count
	})
}

func TestRestoreThatHasCompletedGetsOnlyItsPendingPodsReplaced(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	backup := backupLeavingRoom(l)
	finish := l.Machines.KeepRunning(func(pod *corev1.Pod) bool { return pod.Labels[kb.LabelRestore] != "" })
	l.Clusters.Create(l.RestoredCluster("parallel", backup, kb.Parallel))
	l.Clusters.Create(ordered(l.RestoredCluster("ordered", backup, kb.Parallel)))
	waitRunningPods(l, kb.LabelRestore, 4)
	cordon(l, "n3")
	finish()
	requireAllStuck(t, l, waitPodStuck(l, "parallel-db-0"), waitPodStuck(l, "ordered-db-0"))

	b := l.StartBerth()

	requireRestored(t, l, "parallel")
	requireRestored(t, l, "ordered")
	assert.Contains(t, targetsOf(b, "delete pods"), "ordered-db-0", "KubeBlocks never replaces that one")
	assert.Empty(t, b.Did("delete restores"))
}

func TestRolesRestoreIsRewrittenBeforeItsComponentExistsOrWithNoJob(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	l.RunRepo(lab.ObjectStorage)
	watched, plain := allApart(lab.Monitored(lab.Database("watched", 2, sim.Network, nil))), lab.Replicated(spreadOut("plain", 3, sim.Network))
	runClusters(l, watched, plain)
	l.StartBackup("dump", plain, lab.BackupLogical)
	l.Clusters.Create(l.RestoredCluster("ordered", l.RunBackup("nightly", watched), kb.Parallel))
	l.Clusters.Create(l.RestoredCluster("jobless", l.Backups.WaitPhase("dump", kb.Completed), kb.Parallel))
	requireAllStuck(t, l, waitPodStuck(l, "ordered-monitor-0"), waitPodStuck(l, "jobless-db-0"))
	require.Nil(t, l.Components.Find("ordered-db"))

	l.StartBerth()

	for _, name := range []string{"ordered", "jobless"} {
		l.Clusters.WaitPhase(name, kb.Running)
		assert.Len(t, nodesOf(l, name), 3, name)
	}
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.WaitRole("ordered", lab.Primary)))
}
