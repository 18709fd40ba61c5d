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

// whereTheyAre describes a request, named after its cluster, to rebuild pods in place on their own nodes.
func whereTheyAre(pods ...*corev1.Pod) *kb.OpsRequest {
	cluster := pods[0].Labels[kb.LabelInstance]
	request := lab.InPlace(pods[0].Namespace+"/"+cluster, cluster, pods[0].Name, pods[0].Spec.NodeName)
	for _, pod := range pods[1:] {
		request.Spec.RebuildFrom[0].Instances = append(
			request.Spec.RebuildFrom[0].Instances,
			kb.Instance{Name: pod.Name, TargetNodeName: pod.Spec.NodeName},
		)
	}
	return request
}

func fromBackup(backup string, request *kb.OpsRequest) *kb.OpsRequest {
	request.Spec.RebuildFrom[0].BackupName = backup
	return request
}

// approved lets berth help on a rebuild although it sees no other copy of the data.
func approved(request *kb.OpsRequest) *kb.OpsRequest {
	request.Annotations = map[string]string{"berth/approve": "true"}
	return request
}

// waitHelperStuck returns an Unschedulable helper of a request: a bare pod, or that of its Restore's Job.
func waitHelperStuck(l *lab.Lab, request *kb.OpsRequest) *corev1.Pod {
	if request.Spec.RebuildFrom[0].BackupName == "" {
		return l.WaitUnschedulable(kb.LabelOps + "=" + request.Name)
	}
	return l.WaitStuckJob(l.Restores.WaitAny(kb.LabelOps+"="+request.Name, "exists", func(*kb.Restore) bool { return true }))
}

// startStuckRebuilds creates requests whose helpers cannot be scheduled, and returns one helper of each.
func startStuckRebuilds(t *testing.T, l *lab.Lab, requests ...*kb.OpsRequest) (helpers []*corev1.Pod) {
	t.Helper()
	for _, request := range requests {
		l.Ops.Create(request)
	}
	for _, request := range requests {
		helpers = append(helpers, waitHelperStuck(l, request))
	}
	requireAllStuck(t, l, helpers...)
	return helpers
}

func assertRebuiltOn(t *testing.T, l *lab.Lab, old *corev1.Pod, node string) {
	t.Helper()
	rebuilt := l.Pods.Get(lab.Key(old))
	assert.NotEqual(t, old.UID, rebuilt.UID, old.Name)
	assert.Equal(t, node, rebuilt.Spec.NodeName, old.Name)
}

func waitNoPins(l *lab.Lab, instanceSets ...string) {
	for _, name := range instanceSets {
		l.Eventually(name+" has no pin left", func() bool { return len(l.Pins(name)) == 0 })
	}
}

// The pods on network volumes may lose their pins too. berth then races the kubelet, so this runs before the parallel scenarios.
func TestRebuildHelperRepelledByTheOldPodIsPlaced(t *testing.T) {
	l := lab.New(t, lab.Options{})
	l.RunRepo(lab.ObjectStorage)
	eachShardApart := lab.Repel(map[string]string{kb.LabelInstance: "sharded", kb.LabelComponent: ""})
	runClusters(l, spreadOut("bare", 2, sim.Local), spreadOut("backed", 2, sim.Local), spreadOut("several", 3, sim.Network),
		lab.Sharded(lab.Database("sharded", 1, sim.Local, eachShardApart), 2))
	l.RunBackup("nightly", l.Clusters.Get("backed"))
	bare, backed := l.Pods.Get("bare-db-1"), l.Pods.Get("backed-db-1")
	several, shards := l.DatabasePods("several")[1:], l.DatabasePods("sharded")
	requests := []*kb.OpsRequest{
		whereTheyAre(bare), fromBackup("nightly", whereTheyAre(backed)), whereTheyAre(several...), approved(whereTheyAre(shards...)),
	}
	startStuckRebuilds(t, l, requests...)
	requireSwitchedOff(t, l, "place", "OpsRequest/bare", "OpsRequest/backed", "OpsRequest/several", "OpsRequest/sharded")

	b := l.StartBerth()

	for _, request := range requests {
		l.WaitSucceed(request.Name)
		l.WaitEvent("OpsRequest/"+request.Name, "PodBound")
	}
	for _, old := range []*corev1.Pod{bare, backed, several[0], several[1], shards[0], shards[1]} {
		assertRebuiltOn(t, l, old, old.Spec.NodeName)
		waitNoPins(l, old.Labels[kb.LabelWorkload])
	}
	assert.Equal(t, []string{"nightly"}, l.RestoredOn(l.Pods.Get(backed.Name)))
	assert.Len(t, bindings(t, b), 6)
}

func TestRebuildOntoANodeWhoseHostnameIsNotItsName(t *testing.T) {
	t.Parallel()
	nodes := lab.Nodes(3)
	nodes[2].Labels[corev1.LabelHostname] = "host-3"
	l := lab.New(t, lab.Options{Nodes: nodes})
	l.RunRepo(lab.ObjectStorage)
	uncordon := cordon(l, "n3")
	runClusters(l, spreadOut("out", 2, sim.Local), spreadOut("label", 2, sim.Local), spreadOut("bare", 1, sim.Local),
		spreadOut("backed", 1, sim.Local))
	l.RunBackup("weekly", l.Clusters.Get("backed"))
	uncordon()
	bare, backed := l.Pods.Get("bare-db-0"), l.Pods.Get("backed-db-0")
	l.Ops.Create(lab.ScaleOut("out", "out", "out-db-1", "n3"))
	l.RunOps(lab.ScaleOut("label", "label", "label-db-1", "host-3"))
	added := waitPodStuck(l, "out-db-2")
	helpers := startStuckRebuilds(t, l,
		approved(lab.InPlace("bare", "bare", bare.Name, "n3")), fromBackup("weekly", lab.InPlace("backed", "backed", backed.Name, "n3")))
	require.Equal(t, added.UID, waitPodStuck(l, added.Name).UID)
	require.Equal(t, map[string]string{"label-db-2": "host-3"}, l.Pins("label-db"), "giving the label works, and leaves the entry")

	l.StartBerth()

	l.WaitSucceed("out")
	assert.Equal(t, "n3", l.NodeOf("out-db-2"))
	l.WaitSucceed("bare")
	assertRebuiltOn(t, l, bare, "n3")
	l.WaitEvent("OpsRequest/bare", "HelperReplaced")
	waitNoPins(l, "out-db", "label-db", "bare-db")

	t.Log("a Restore's selector cannot be corrected")
	waitWarning(t, l, "OpsRequest/backed", "HostnameMismatch", "host-3")
	l.RequireStuck(helpers[1])
	assert.Equal(t, backed.UID, l.Pods.Get(backed.Name).UID)
}

func setRole(l *lab.Lab, pod, role string) {
	l.Pods.Edit(pod, func(p *corev1.Pod) { p.Labels[kb.LabelRole] = role })
}

func waitReadyOn(l *lab.Lab, pod, node string) {
	l.Pods.Wait(pod, "is Ready on "+node, func(p *corev1.Pod) bool { return kube.Ready(p) && p.Spec.NodeName == node })
}

func TestRebuiltPodThatStartedOnTheWrongNodeMovesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(4)})
	runClusters(l, lab.Database("manual", 2, sim.Network, nil), lab.Database("budget", 2, sim.Network, nil),
		lab.Database("lead", 2, sim.Network, nil))
	manual, budget, lead := l.Pods.Get("manual-db-1"), l.Pods.Get("budget-db-1"), l.Pods.Get("lead-db-1")
	sendAstray(t, l, manual, budget, lead)
	l.Apply(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: default, name: budget}
spec:
  minAvailable: 2
  selector: {matchLabels: {workloads.kubeblocks.io/instance: budget-db}}
`)
	for _, pod := range []*corev1.Pod{manual, budget, lead} {
		l.WaitSucceed(pod.Name)
	}
	setRole(l, lead.Name, "primary")
	setRole(l, "lead-db-0", "secondary")

	b := l.StartBerth()

	for pod, reason := range map[*corev1.Pod]string{budget: "StartedOnWrongNode", lead: "HoldsPrimaryRole"} {
		waitWarning(t, l, "OpsRequest/"+pod.Name, reason, pod.Spec.NodeName, l.NodeOf(pod.Name))
	}
	advice := waitWarning(t, l, "OpsRequest/"+manual.Name, "StartedOnWrongNode")
	requireNoWrites(t, l, b)
	followAdvice(t, l, advice)
	waitReadyOn(l, manual.Name, manual.Spec.NodeName)
	b.Stop()

	t.Log("the flag yields to an unknown engine, to a disruption budget and to a primary")
	l.Vouch(lab.ParallelDatabase, false)
	b = l.StartBerth("--move-started")
	waitWarning(t, l, "OpsRequest/"+budget.Name, "EngineUnknown", lab.ReadyHoldsData)
	require.Empty(t, written(b))
	l.Vouch(lab.ParallelDatabase, true)
	waitWarning(t, l, "OpsRequest/"+budget.Name, "DisruptionBudget")
	refusal := waitWarning(t, l, "OpsRequest/"+lead.Name, "HoldsPrimaryRole")
	assert.NotContains(t, refusal.Message, "kubectl delete")
	l.Settle()
	require.Empty(t, b.Did("create pods/eviction"))

	runInShell(t, l, `kubectl patch pdb budget --type merge --patch '{"spec":{"minAvailable":1}}'`)
	waitReadyOn(l, budget.Name, budget.Spec.NodeName)
	assert.Equal(t, []string{budget.Name}, targetsOf(b, "create pods/eviction"))
	assert.Empty(t, b.Did("delete pods"))
	assert.NotEqual(t, lead.Spec.NodeName, l.NodeOf(lead.Name))
	waitNoPins(l, "manual-db", "budget-db", "lead-db")
}
