package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/process"
	"github.com/berth/berth/e2e/internal/sim"
)

// moved is what `berth move -o json` prints.
type moved struct {
	Summary string
	Steps   []struct{ Kind, To, State string }
	Left    []struct {
		Object  struct{ Name string }
		Refused bool
		Why     string
	}
	Notes      []string
	Operations []struct{ Reason, Cause string }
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

// freeNodes names the nodes that have no pod of a Cluster.
func freeNodes(l *lab.Lab, cluster string) (names []string) {
	taken := nodesOf(l, cluster)
	for _, node := range l.Nodes.List("") {
		if !taken[node.Name] {
			names = append(names, node.Name)
		}
	}
	return names
}

// footprint is all of a Cluster that a move must leave as it found it.
type footprint struct {
	Spec         kb.ClusterSpec
	Record       string
	Pods, Claims []string
	Pins         map[string]string
}

func footprintOf(l *lab.Lab, name string) footprint {
	cluster := l.Clusters.Get(name)
	f := footprint{Spec: cluster.Spec, Record: cluster.Annotations["berth/move"], Pins: map[string]string{}}
	for _, pod := range l.DatabasePods(name) {
		f.Pods = append(f.Pods, pod.Name)
	}
	for _, claim := range l.Claims.List(kb.LabelInstance + "=" + name + "," + kb.LabelPodName) {
		f.Claims = append(f.Claims, claim.Name)
	}
	for _, set := range l.InstanceSets.List(kb.LabelInstance + "=" + name) {
		maps.Copy(f.Pins, l.Pins(set.Name))
	}
	return f
}

// requireUntouched wants a replica still Ready, in the same pod and on the same volume.
func requireUntouched(t *testing.T, l *lab.Lab, pod *corev1.Pod, volume string) {
	t.Helper()
	now := l.Pods.Get(pod.Name)
	require.Equal(t, pod.UID, now.UID)
	require.True(t, kube.Ready(now))
	require.Equal(t, volume, volumeOf(l, pod))
}

func TestRolesMoveGivesAStandbyASpareFirstAndIsUndoneOrTakenUpAgain(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 4)
	l.RunCluster(lab.Replicated(spreadOut("a", 2, sim.Local)))
	primary, standby, free := l.WaitRole("a", lab.Primary), l.WaitRole("a", lab.Secondary), freeNodes(l, "a")
	node, volume, found := "node/"+standby.Spec.NodeName, retainVolume(l, standby), footprintOf(l, "a")
	l.Settle()
	version := l.Clusters.Get("a").ResourceVersion

	t.Log("nothing is written for an unknown engine, or without a target and a node for the spare")
	l.Vouch(lab.ReplicatedDatabase, false)
	assert.Contains(t, runMove(t, l, 1, node).Left[0].Why, lab.ReadyHoldsData)
	l.Vouch(lab.ReplicatedDatabase, true)
	uncordon := cordon(l, free...)
	assert.Contains(t, runMove(t, l, 1, node).Left[0].Why, "cordoned")
	setCordoned(l, false, free[0])
	assert.Contains(t, runMove(t, l, 1, node).Left[0].Why, "berth/allow-single-copy")
	uncordon()

	t.Log("nor in a dry run, without consent, or for a primary that cannot switch over")
	plan := runMove(t, l, 0, node, "--dry-run")
	require.Equal(t, []string{"AddSpare Planned", "Replace Planned", "RemoveSpare Planned"}, plan.steps())
	spareNode, target := plan.Steps[0].To, plan.Steps[1].To
	assert.ElementsMatch(t, free, []string{spareNode, target})
	assert.NotContains(t, requireExit(t, l, 0, "move", node, "--dry-run"), "OpsRequest")
	assert.Contains(t, requireExit(t, l, 2, "move", node), "--yes")
	assert.Contains(t, runMove(t, l, 1, "pod/"+primary.Name).Left[0].Why, "no switchover")
	require.Equal(t, version, l.Clusters.Get("a").ResourceVersion)
	require.Equal(t, found, footprintOf(l, "a"))

	release := l.Machines.MakeUnready(sim.Named("a-db-2"))
	beginMove := func() *process.Process {
		run := l.StartCommand("move", node, "--yes")
		assert.Equal(t, spareNode, l.Pods.WaitPhase("a-db-2", string(corev1.PodRunning)).Spec.NodeName)
		l.Settle()
		requireUntouched(t, l, standby, volume)
		return run
	}

	t.Log("the old replica serves until the spare does, and an interrupt undoes the move")
	run := beginMove()
	run.Signal(os.Interrupt)
	require.Equal(t, 1, run.ExitCode(), run.Log())
	require.Equal(t, found, footprintOf(l, "a"))
	requireUntouched(t, l, standby, volume)

	t.Log("a run that is killed leaves its record, and the next one finishes the move")
	l.Clusters.WaitPhase("a", kb.Running)
	beginMove().Kill()
	require.NotEmpty(t, footprintOf(l, "a").Record)
	release()
	result := runMove(t, l, 0, node)

	assert.Equal(t, []string{"Replace Done"}, result.steps())
	requireReplicasOn(t, l, "a-db", primary.Spec.NodeName, target)
	assert.Equal(t, found, footprintOf(l, "a"))
	assert.Equal(t, primary.UID, l.WaitRole("a", lab.Primary).UID)
	assert.Contains(t, strings.Join(result.Notes, " "), volume, "the old data is accounted for")
	assert.Empty(t, runMove(t, l, 0, node).Steps, "asking again moves nothing")
	assert.Empty(t, l.Ops.List(""))
}

func TestRolesMoveHandsOverFirstAndLendsASolePrimaryASpare(t *testing.T) {
	t.Parallel()
	for replicas, steps := range map[int32][]string{
		1: {"AddSpare Done", "Switchover Done", "Replace Done", "Switchover Done", "RemoveSpare Done"},
		3: {"Switchover Done", "Replace Done"},
	} {
		t.Run(fmt.Sprint(replicas), func(t *testing.T) {
			t.Parallel()
			l := rolesLab(t, 4)
			l.RunCluster(lab.Switching(spreadOut("a", replicas, sim.Local)))
			primary, found := l.WaitRole("a", lab.Primary), footprintOf(l, "a")

			result := runMove(t, l, 0, "node/"+primary.Spec.NodeName)

			require.Equal(t, steps, result.steps())
			assertRebuiltOn(t, l, primary, result.Steps[slices.Index(steps, "Replace Done")].To)
			assert.Equal(t, found, footprintOf(l, "a"))
			assert.Equal(t, replicas == 1, l.WaitRole("a", lab.Primary).Name == primary.Name)
			handovers := l.Ops.List("berth/made-for=move")
			assert.Len(t, handovers, strings.Count(strings.Join(steps, " "), "Switchover"))
			for _, request := range handovers {
				assert.Equal(t, kb.Succeed, request.Status.Phase, request.Name)
			}
			l.Eventually("no volume is left of the old replica or the spare", func() bool { return len(l.Volumes.List("")) == int(replicas) })
		})
	}
}

func TestRolesMoveRebuildsAShardInPlaceAndLeavesNetworkVolumesToADrain(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	shard := lab.Database("a", 2, sim.Local, lab.Repel(map[string]string{kb.LabelInstance: "a"}))
	runClusters(l, lab.Sharded(lab.Replicated(shard), 1), lab.Replicated(spreadOut("b", 2, sim.Network)))
	primary, standby, target := l.WaitRole("a", lab.Primary), l.WaitRole("a", lab.Secondary), freeNode(t, l, "a")
	pod, volume, found := "pod/"+standby.Name, volumeOf(l, standby), footprintOf(l, "a")
	assert.Contains(t, runMove(t, l, 1, pod, "--to", target).Left[0].Why, "One shard cannot have a spare alone")
	l.Clusters.Annotate("a", "berth/allow-single-copy", "true")
	assert.Contains(t, runMove(t, l, 1, pod, "--to", primary.Spec.NodeName).Left[0].Why, primary.Name)

	t.Log("a run whose time is up leaves no request armed")
	finish := l.Machines.KeepRunning(func(pod *corev1.Pod) bool { return pod.Labels[kb.LabelOps] != "" })
	result := runMove(t, l, 1, pod, "--to", target, "--timeout", "10s")
	assert.Equal(t, []string{"RebuildInPlace Begun"}, result.steps())
	assert.Equal(t, "MoveUndone", result.Operations[0].Reason)
	assert.Equal(t, kb.Aborted, l.Ops.List("")[0].Status.Phase)
	finish()
	l.Settle()
	requireUntouched(t, l, standby, volume)
	require.Equal(t, found, footprintOf(l, "a"))

	result = runMove(t, l, 0, pod, "--to", target)

	assert.Equal(t, []string{"RebuildInPlace Done"}, result.steps())
	assertRebuiltOn(t, l, standby, target)
	assert.Equal(t, found, footprintOf(l, "a"))
	assert.Contains(t, requireExit(t, l, 2, "move", pod, "--to", target, "--yes"), "already")
	assert.Len(t, l.Ops.List(""), 2, "asking again moves nothing")

	result = runMove(t, l, 0, "pod/"+l.WaitRole("b", lab.Secondary).Name)
	assert.Empty(t, result.Steps)
	assert.Contains(t, result.Left[0].Why, "a drain will do")
}
