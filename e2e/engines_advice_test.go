//go:build engines

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// These scenarios paste the rarer commands that berth prints, beside the real manager. They need no addon.

func realLab(t *testing.T, nodes int) *lab.Lab {
	t.Helper()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(nodes)})
	require.True(t, l.Real, "this scenario needs the real manager")
	return l
}

const verticalScaling = `
apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {namespace: default, name: %[1]s}
spec:
  type: VerticalScaling
  clusterName: %[1]s
  verticalScaling: [{componentName: db, requests: {cpu: "64"}}]
`

func TestEngineAdviceUndoesAScalingThatFitsNowhere(t *testing.T) {
	t.Parallel()
	l := realLab(t, 1)
	runClusters(l, spreadOut("wider", 1, sim.Network),
		requesting("1", spreadOut("aborted", 1, sim.Network)), requesting("1", spreadOut("running", 1, sim.Network)))
	added := startStuckScaling(l, "wider")
	l.Apply(fmt.Sprintf(verticalScaling, "aborted"))
	l.Apply(fmt.Sprintf(verticalScaling, "running"))
	stuck := []*corev1.Pod{added, waitPodStuck(l, "aborted-db-0"), waitPodStuck(l, "running-db-0")}
	for _, request := range []string{"grow", "aborted"} {
		abort(l, request)
		l.Ops.WaitPhase(request, kb.Aborted)
	}
	requireAllStuck(t, l, stuck...)

	for _, cluster := range []string{"wider", "aborted", "running"} {
		runCommands(t, l, explainLive(t, l, "cluster/"+cluster))
	}

	l.Pods.WaitGone(added.Name)
	l.Ops.WaitPhase("running", kb.Cancelled)
	for _, cluster := range []string{"wider", "aborted", "running"} {
		waitReadyOn(l, cluster+"-db-0", "n1")
		l.Clusters.WaitPhase(cluster, kb.Running)
	}
}

func TestEngineAdviceGetsARebuildGoingOrEndsIt(t *testing.T) {
	t.Parallel()
	l := realLab(t, 3)
	runClusters(l, lab.Database("failed", 2, sim.Network, nil), spreadOut("silent", 2, sim.Network))

	t.Log("a helper that has failed is deleted")
	mend := l.Machines.Fail(sim.Labelled(kb.LabelOps, "failed"))
	old := l.Pods.Get("failed-db-1")
	l.Ops.Create(lab.InPlace("failed", "failed", old.Name, ""))
	l.Pods.WaitAny(kb.LabelOps+"=failed", "has failed", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed })
	mend()
	l.Settle()
	followExplanation(t, l, "opsrequest/failed", "HelperFailed")
	l.WaitSucceed("failed")
	assert.NotEqual(t, old.UID, l.Pods.Get(old.Name).UID)

	t.Log("an old pod on a silent node is forced away")
	l.Clusters.WaitPhase("failed", kb.Running)
	old, target := l.Pods.Get("silent-db-1"), freeNode(t, l, "silent")
	silence(l, old.Spec.NodeName)
	l.WaitUnwell("silent")
	request := lab.InPlace("silent", "silent", old.Name, target)
	request.Spec.Force = false // For a forced request, KubeBlocks forces the deletion itself.
	l.Ops.Create(request)
	l.Pods.Wait(old.Name, "is terminating", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	l.Settle()
	followExplanation(t, l, "opsrequest/silent", "HandOverStalled")
	l.WaitSucceed("silent")
	assertRebuiltOn(t, l, old, target)
}

// hurryScheduler makes it try every Pending pod again. When the pod that repelled one goes, that otherwise takes five minutes.
func hurryScheduler(t *testing.T, l *lab.Lab) {
	t.Helper()
	l.StopScheduler()
	require.NoError(t, l.StartScheduler())
}

func TestEngineAdviceCorrectsARuleOrReplacesAPod(t *testing.T) {
	t.Parallel()
	l := realLab(t, 2)

	t.Log("a rule that keeps all shards apart is narrowed to each shard, if a whole shard can be restarted with it")
	shards := func(name string, shards, replicas int32) *kb.Cluster {
		return lab.Sharded(lab.Database(name, replicas, sim.Network, lab.Repel(map[string]string{kb.LabelInstance: name})), shards)
	}
	runClusters(l, shards("sharded", 1, 2), shards("halved", 2, 1))
	l.Clusters.Edit("sharded", func(c *kb.Cluster) { c.Spec.Shardings[0].Shards = 2 })
	l.Clusters.Edit("halved", func(c *kb.Cluster) { c.Spec.Shardings[0].Template.Replicas = 2 })
	requireAllStuck(t, l, l.WaitUnschedulable(kb.LabelInstance+"=sharded"), l.WaitUnschedulable(kb.LabelInstance+"=halved"))
	assert.Empty(t, explainStall(t, l, stall{"cluster/halved", "default", "PodAntiAffinity", []string{"would not help now"}}).Commands)
	runCommands(t, l, explainStall(t, l, stall{"cluster/sharded", "default", "PodAntiAffinity", nil}))
	l.Eventually("the shards run", func() bool {
		l.Settle()
		running := l.Clusters.Phase("sharded") == kb.Running
		if !running {
			hurryScheduler(t, l)
			l.Settle()
		}
		return running
	})
	places := map[string]bool{}
	for _, pod := range l.DatabasePods("sharded") {
		places[pod.Labels[kb.LabelComponent]+" on "+pod.Spec.NodeName] = true
	}
	assert.Len(t, places, 4)

	t.Log("a Pending pod of an earlier template is deleted")
	outdated := strandOutdatedPod(l, "outdated")
	l.RequireStuck(outdated)
	followExplanation(t, l, "cluster/outdated", "OutdatedPod")
	l.Pods.Wait(outdated.Name, "is Ready", kube.Ready)
}

func TestEngineAdviceCorrectsARuleOfUnprovenOrigin(t *testing.T) {
	t.Parallel()
	l := realLab(t, 2)
	l.RunRepo(lab.ObjectStorage)
	backup := l.RunBackup("nightly", l.RunCluster(spreadOut("old", 2, sim.Network)))
	restored := l.RestoredCluster("new", backup, kb.Parallel)
	l.Clusters.Create(withPolicy(restored, lab.Repel(map[string]string{kb.LabelInstance: "old", kb.LabelManagedBy: "kubeblocks"})))
	l.RequireStuck(l.WaitUnschedulable(lab.RestorePods("new")))
	explained := explainLive(t, l, "cluster/new")
	require.Equal(t, "OriginUnproven", explained.Refusal)

	runCommands(t, l, explained)
	l.StartBerth() // The advice says that berth does the rest.

	l.Clusters.WaitPhase("new", kb.Running)
	assert.Len(t, nodesOf(l, "new"), 2)
}

func TestEngineAChangeThatKubeBlocksRejectsIsExplained(t *testing.T) {
	t.Parallel()
	l := realLab(t, 1)
	l.RunCluster(spreadOut("a", 1, sim.Network))
	requireExit(t, l, 0, "explain", "cluster/a")

	l.Clusters.Edit("a", func(c *kb.Cluster) { c.Spec.ComponentSpecs[0].ComponentDef = "absent" })

	l.Eventually("berth tells of it", func() bool { return l.Command("explain", "cluster/a").ExitCode == 1 })
	assert.Contains(t, requireExit(t, l, 1, "explain", "-A"), "accept its latest change")
	assert.Equal(t, kb.Running, l.Clusters.Phase("a"))
}

func TestEngineAdviceDeletesARequestThatHasNotBegun(t *testing.T) {
	t.Parallel()
	l := realLab(t, 2)
	l.RunCluster(spreadOut("a", 1, sim.Network))
	l.Ops.Create(lab.InPlace("misspelt", "a", "a-db-7", ""))
	l.Ops.WaitPhase("misspelt", kb.Creating)
	l.Ops.Create(&kb.OpsRequest{ObjectMeta: lab.Meta("grow"), Spec: kb.OpsSpec{
		Type: kb.OpsScale, ClusterName: "a",
		Scaling: []kb.Scaling{{ComponentName: lab.Component, ScaleOut: kb.ScaleOut{ReplicaChanges: 1}}},
	}})
	l.Eventually("berth tells of it", func() bool { return l.Command("explain", "opsrequest/misspelt").ExitCode == 1 })
	require.Equal(t, kb.Pending, l.Ops.Phase("grow"))

	followExplanation(t, l, "opsrequest/misspelt", "InstanceMissing")

	l.Ops.WaitGone("misspelt")
	l.WaitSucceed("grow")
}

const customRequest = `
apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsDefinition
metadata: {name: vacuum}
spec:
  actions:
  - name: vacuum
    failurePolicy: Fail
    workload: {type: Job, podSpec: {containers: [{name: vacuum, image: vacuum}]}}
---
apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {namespace: default, name: vacuum}
spec:
  type: Custom
  clusterName: a
  custom: {opsDefinitionName: vacuum, components: [{componentName: db}]}
`

func TestEngineAdviceLetsAJobOfUnknownPurposeRun(t *testing.T) {
	t.Parallel()
	l := realLab(t, 1)
	l.RunCluster(spreadOut("a", 1, sim.Network))
	for _, pod := range l.Pods.List("") {
		l.Pods.Edit(lab.Key(pod), func(p *corev1.Pod) {
			p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: "dedicated", Value: "data"})
		})
	}
	dedicate(l, "data", "n1")
	l.Apply(customRequest)
	l.RequireStuck(l.WaitUnschedulable(batchv1.JobNameLabel))
	explained := explainLive(t, l, "opsrequest/vacuum")
	require.Equal(t, "HarmfulIfLate", explained.Refusal)

	runCommands(t, l, explained)

	l.WaitSucceed("vacuum")
}

const podThatReadsTheDisk = `
apiVersion: v1
kind: Pod
metadata: {namespace: default, name: reader}
spec:
  nodeName: %s
  containers: [{name: reader, image: reader}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-a-db-0}}]
`

// The holder is a user's pod, since KubeBlocks 1.0 stops that of a continuous backup by itself.
func TestEngineAdviceFreesADiskThatAnotherPodHolds(t *testing.T) {
	t.Parallel()
	l := realLab(t, 2)
	l.RunCluster(spreadOut("a", 1, sim.Network))
	old := l.Pods.Get("a-db-0")
	l.Apply(fmt.Sprintf(podThatReadsTheDisk, old.Spec.NodeName))
	l.Pods.Wait("reader", "is Ready", kube.Ready)
	cordon(l, old.Spec.NodeName)
	attach := l.Machines.Hold(sim.Named(old.Name))
	l.Pods.Delete(old.Name)
	l.Eventually("berth tells of it", func() bool {
		return strings.Contains(l.Command("explain", "cluster/a").Stdout, "AttachedElsewhere")
	})

	runCommands(t, l, explainStall(t, l, stall{"cluster/a", "default", "AttachedElsewhere", []string{"reader"}}))

	l.Pods.WaitGone("reader")
	assert.NotContains(t, l.Command("explain", "cluster/a").Stdout, "AttachedElsewhere")
	attach()
	assert.NotEqual(t, old.Spec.NodeName, l.Pods.Wait(old.Name, "is Ready", kube.Ready).Spec.NodeName)
}
