package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// requireExit runs a command against the lab, and returns what it printed.
func requireExit(t *testing.T, l *lab.Lab, code int, args ...string) string {
	t.Helper()
	result := l.Command(args...)
	require.Equal(t, code, result.ExitCode, "berth %v:\n%s%s", args, result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

func TestExplainAndStatusNeedNoDaemon(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	backup := backupBesideItsSource(l)
	requireExit(t, l, 0, "explain", "-A")
	assert.Contains(t, requireExit(t, l, 2, "explain", "cluster/nonesuch"), "nonesuch")
	l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
	pod := l.WaitUnschedulable(lab.RestorePods("new"))
	l.Settle()

	text := requireExit(t, l, 1, "explain")
	assert.Contains(t, text, pod.Name)
	assert.Contains(t, text, "old-db-0")
	assert.NotContains(t, text, lab.Password)
	assert.Equal(t, explanation{Blocked: true, Reason: "InheritedSelector", Verdict: "Repair"}, explainLive(t, l, "cluster/new"))
	assert.Regexp(t, `(?m)^.*new.*Blocked`, requireExit(t, l, 0, "status"))
	assert.Contains(t, requireExit(t, l, 1, "explain", "-f", l.Dump()), pod.Name)
	requireExit(t, l, 0, "explain", "cluster/old")
	requireExit(t, l, 0, "explain", "--namespace", kb.Namespace)
	l.RequireStuck(pod)

	l.StartBerth()

	requireRestored(t, l, "new")
	requireExit(t, l, 0, "explain", "-A")
	assert.NotContains(t, requireExit(t, l, 0, "status"), "Blocked")
}

func TestExplainPrintsCommandsThatWork(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(1)})

	t.Log("a cordoned node")
	cordon(l, "n1")
	l.Clusters.Create(lab.Database("first", 1, sim.Network, nil))
	l.RequireStuck(waitPodStuck(l, "first-db-0"))
	followExplanation(t, l, "cluster/first", "NodeCordoned")
	l.Clusters.WaitPhase("first", kb.Running)

	t.Log("a taint, for a cluster with no policy, with one of its component, and with one in an instance template")
	dedicate(l, "databases", "n1")
	templated := lab.Database("templated", 1, sim.Network, nil)
	templated.Spec.ComponentSpecs[0].Instances = []kb.InstanceTemplate{
		{Name: "big", Replicas: 1, SchedulingPolicy: lab.OneReplicaPerNode("templated")},
	}
	clusters := []*kb.Cluster{lab.Database("plain", 1, sim.Network, nil), spreadOut("spread", 1, sim.Network), templated}
	for _, cluster := range clusters {
		l.Clusters.Create(cluster)
	}
	pods := []*corev1.Pod{waitPodStuck(l, "plain-db-0"), waitPodStuck(l, "spread-db-0"), waitPodStuck(l, "templated-db-big-0")}
	for _, cluster := range clusters {
		followExplanation(t, l, "cluster/"+cluster.Name, "Taint")
	}

	t.Log("KubeBlocks does not replace a pod for a toleration, so berth does")
	requireAllStuck(t, l, pods...)
	assert.Equal(t, "OutdatedPod", explainLive(t, l, "cluster/plain").Reason)
	l.StartBerth()
	for _, cluster := range clusters {
		l.Clusters.WaitPhase(cluster.Name, kb.Running)
	}
	assert.Equal(t, lab.OneReplicaPerNode("spread").Affinity, l.Pods.Get("spread-db-0").Spec.Affinity)
	requireExit(t, l, 0, "explain", "-A")
}
