package e2e_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// moved is what `berth move -o json` prints.
type moved struct {
	Summary string
	Steps   []struct{ Kind, To, Request, State string }
	Left    []struct {
		Object  struct{ Name string }
		Refused bool
		Why     string
	}
	Notes []string
}

func runMove(t *testing.T, l *lab.Lab, wantCode int, args ...string) (m moved) {
	t.Helper()
	result := l.Command(append([]string{"move", "--yes", "-o", "json"}, args...)...)
	require.Equal(t, wantCode, result.ExitCode, "%s\n%s", result.Stderr, result.Stdout)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &m))
	return m
}

func (m moved) steps() (steps []string) {
	for _, step := range m.Steps {
		steps = append(steps, step.Kind+" "+step.State)
	}
	return steps
}

// requireReplicasOn wants a Running component whose Ready replicas are on exactly these nodes.
func requireReplicasOn(t *testing.T, l *lab.Lab, workload string, nodes ...string) {
	t.Helper()
	var on []string
	for _, pod := range l.Pods.List(kb.LabelWorkload + "=" + workload) {
		assert.True(t, kube.Ready(pod), pod.Name)
		on = append(on, pod.Spec.NodeName)
	}
	require.ElementsMatch(t, nodes, on)
}

// retainVolume keeps a pod's volume once it is released, as a careful owner's StorageClass would.
func retainVolume(l *lab.Lab, pod *corev1.Pod) string {
	return l.Volumes.Edit(volumeOf(l, pod), func(volume *corev1.PersistentVolume) {
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	}).Name
}

func TestRolesMoveGivesAStandbyItsSuccessorFirstAndIsTakenUpAgain(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	l.RunCluster(lab.Replicated(spreadOut("a", 2, sim.Local)))
	primary, standby, spare := l.WaitRole("a", lab.Primary), l.WaitRole("a", lab.Secondary), freeNode(t, l, "a")
	node, volume := "node/"+standby.Spec.NodeName, retainVolume(l, standby)

	t.Log("nothing is written without a target, in a dry run, without consent, or for a primary that cannot switch over")
	uncordon := cordon(l, spare)
	assert.Contains(t, runMove(t, l, 1, node).Left[0].Why, "cordoned")
	uncordon()
	dryRun := l.Command("move", node, "--dry-run")
	assert.Zero(t, dryRun.ExitCode)
	assert.Contains(t, dryRun.Stdout, "targetNodeName: "+spare)
	unasked := l.Command("move", node)
	assert.Equal(t, 2, unasked.ExitCode)
	assert.Contains(t, unasked.Stderr, "--yes")
	assert.Contains(t, runMove(t, l, 1, "pod/"+primary.Name).Left[0].Why, "no switchover")
	require.Empty(t, l.Ops.List(""))

	t.Log("a run that gives up leaves its request, and the old replica serves until the new one does")
	release := l.Machines.MakeUnready(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == spare })
	ctx, interrupt := context.WithCancel(t.Context())
	go func() { _, _ = lab.Run(ctx, l.Kubeconfig, "move", node, "--yes") }()
	l.Pods.WaitAny(kb.LabelInstance+"=a", "is on the target", func(pod *corev1.Pod) bool { return pod.Spec.NodeName == spare })
	interrupt()
	assert.Equal(t, []string{"RebuildByScaleOut Begun"}, runMove(t, l, 1, node, "--timeout", "10s").steps())
	assert.True(t, kube.Ready(l.Pods.Get(standby.Name)))
	release()

	result := runMove(t, l, 0, node)

	assert.Equal(t, []string{"RebuildByScaleOut Done"}, result.steps())
	requireReplicasOn(t, l, "a-db", primary.Spec.NodeName, spare)
	assert.Contains(t, strings.Join(result.Notes, " "), "added "+standby.Name+" to offlineInstances")
	assert.Equal(t, []string{standby.Name}, l.Clusters.Get("a").Spec.ComponentSpecs[0].OfflineInstances)
	l.Eventually("the old data is accounted for", func() bool {
		notes := strings.Join(runMove(t, l, 0, "pod/"+standby.Name).Notes, " ")
		return strings.Contains(notes, volume) || strings.Contains(notes, "data-"+standby.Name+" is left")
	})
	assert.Len(t, l.Ops.List(""), 1)
}

func TestRolesMoveRebuildsAShardInPlaceAndLeavesNetworkVolumesToADrain(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	shard := lab.Database("a", 2, sim.Local, lab.Repel(map[string]string{kb.LabelInstance: "a"}))
	runClusters(l, lab.Sharded(lab.Replicated(shard), 1), lab.Replicated(spreadOut("b", 2, sim.Network)))
	primary, standby, spare := l.WaitRole("a", lab.Primary), l.WaitRole("a", lab.Secondary), freeNode(t, l, "a")
	assert.Contains(t, runMove(t, l, 1, "pod/"+standby.Name, "--to", primary.Spec.NodeName).Left[0].Why, primary.Name)

	result := runMove(t, l, 0, "pod/"+standby.Name, "--to", spare)

	assert.Equal(t, []string{"RebuildInPlace Done"}, result.steps())
	assertRebuiltOn(t, l, standby, spare)
	runMove(t, l, 0, "pod/"+standby.Name)
	assert.Len(t, l.Ops.List(""), 1, "asking again moves nothing")

	result = runMove(t, l, 0, "pod/"+l.WaitRole("b", lab.Secondary).Name)
	assert.Empty(t, result.Steps)
	assert.Contains(t, result.Left[0].Why, "a drain will do")
}
