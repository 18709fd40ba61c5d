package e2e_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// Once its helper has run, KubeBlocks deletes the volume of a rebuilt replica, whatever else is left.
func TestRolesRebuildNeedsAnotherCopyOrApproval(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 2)
	runClusters(l, lab.Replicated(spreadOut("down", 2, sim.Local)), lab.Replicated(spreadOut("failed-over", 2, sim.Local)),
		spreadOut("sole", 1, sim.Local))
	down, peer, sole := l.WaitRole("down", lab.Secondary), l.WaitRole("down", lab.Primary), l.Pods.Get("sole-db-0")
	exPrimary := l.WaitRole("failed-over", lab.Primary)
	l.Crash(down, peer, sole, exPrimary)
	l.WaitRole("failed-over", lab.Primary)
	lastCopies := map[*corev1.Pod]string{down: volumeOf(l, down), sole: volumeOf(l, sole)}
	helpers := startStuckRebuilds(t, l, lab.Rebuild(down), lab.Rebuild(sole), lab.Rebuild(exPrimary))
	require.Equal(t, lab.Primary, l.Pods.Get(exPrimary.Name).Labels[kb.LabelRole])

	b := l.StartBerth()

	t.Log("a stale label does not stop the rebuild of a crashed primary")
	l.WaitSucceed(exPrimary.Name)
	assertRebuiltOn(t, l, exPrimary, exPrimary.Spec.NodeName)

	t.Log("what may be the last copy stays")
	waitWarning(t, l, "OpsRequest/"+down.Name, "NoOtherCopy", peer.Name)
	waitWarning(t, l, "OpsRequest/"+sole.Name, "NoOtherCopy")
	requireAllStuck(t, l, helpers[:2]...)
	require.Equal(t, []string{helpers[2].Name}, targetsOf(b, "create pods/binding"))

	t.Log("until a person gives it up")
	for pod, volume := range lastCopies {
		require.Equal(t, volume, volumeOf(l, pod))
		l.Ops.Annotate(pod.Name, "berth/approve", "true")
	}
	for pod := range lastCopies {
		l.WaitSucceed(pod.Name)
		assertRebuiltOn(t, l, pod, pod.Spec.NodeName)
	}
}

func TestRolesMisplacedPodStaysInTheWayOfARebuildWithNoOtherCopy(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 4)
	l.RunCluster(lab.Replicated(spreadOut("a", 3, sim.Network)))
	requireHeldUpCopyKept(t, l, l.WaitRole("a", lab.Primary))
}

// requireHeldUpCopyKept has the replacement of one secondary take the target of the other's rebuild, while all are down.
func requireHeldUpCopyKept(t *testing.T, l *lab.Lab, primary *corev1.Pod) {
	t.Helper()
	secondaries := secondariesOf(l, primary)
	astray, lastCopy := secondaries[0], secondaries[1]
	volume := volumeOf(l, lastCopy)
	holdElsewhere(l, astray)
	placingHelpers := l.StartBerth("--disable", "repin")
	sendAstray(t, l, astray)
	placingHelpers.Stop()
	l.Crash(lastCopy) // First, so that it does not take over.
	l.Crash(primary)
	request := lab.Rebuild(lastCopy)
	request.Spec.Force, request.Spec.RebuildFrom[0].Instances[0].TargetNodeName = true, l.Pods.Get(astray.Name).Spec.NodeName
	helper := startStuckRebuilds(t, l, request)[0]

	b := l.StartBerth()

	refusal := waitWarning(t, l, "OpsRequest/"+astray.Name, "NoOtherCopy", "deletes the volumes of "+lastCopy.Name)
	requireNoWrites(t, l, b)
	l.RequireStuck(helper)

	t.Log("once that rebuild is aborted, the pod is moved")
	followAdvice(t, l, refusal)
	l.Ops.WaitPhase(request.Name, kb.Aborted)
	l.Pods.Wait(astray.Name, "is on its target", func(p *corev1.Pod) bool { return p.Spec.NodeName == astray.Spec.NodeName })
	l.Settle()
	assert.Equal(t, volume, volumeOf(l, lastCopy))
	assert.Equal(t, lastCopy.UID, l.Pods.Get(lastCopy.Name).UID)
}

func TestRolesAbortingARebuildStartsNoQueuedOneThatHasNoOtherCopy(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	l.RunCluster(lab.Replicated(spreadOut("a", 2, sim.Local)))
	requireQueuedCopyKept(t, l, l.WaitRole("a", lab.Primary))
}

// requireQueuedCopyKept queues the rebuild of a primary, onto a free node, behind a stuck one, while all replicas are down.
func requireQueuedCopyKept(t *testing.T, l *lab.Lab, primary *corev1.Pod) {
	t.Helper()
	secondary, volume := secondariesOf(l, primary)[0], volumeOf(l, primary)
	l.Crash(secondary) // First, so that it does not take over.
	l.Crash(primary)
	startStuckRebuilds(t, l, lab.Rebuild(secondary))
	queued := lab.Rebuild(primary)
	queued.Spec.RebuildFrom[0].Instances[0].TargetNodeName = freeNode(t, l, "a")
	l.Ops.Create(queued)
	l.Ops.WaitPhase(queued.Name, kb.Pending)

	runCommands(t, l, explainStall(t, l, stall{"OpsRequest/" + secondary.Name, "default", "RepelledByOldPod", []string{"NoOtherCopy"}}))

	l.Ops.WaitPhase(secondary.Name, kb.Aborted)
	l.Settle()
	assert.Nil(t, l.Ops.Find(queued.Name))
	assert.Equal(t, volume, volumeOf(l, primary))
	assert.Equal(t, primary.UID, l.Pods.Get(primary.Name).UID)
}

func secondariesOf(l *lab.Lab, primary *corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(l.DatabasePods(primary.Labels[kb.LabelInstance]), func(pod *corev1.Pod) bool { return pod.UID == primary.UID })
}

func TestRolesMoveWaitsUntilEveryOtherReplicaIsAvailable(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 4)
	l.RunCluster(lab.Replicated(lab.Database("a", 3, sim.Network, nil)))
	astray := l.WaitRole("a", lab.Secondary)
	sendAstray(t, l, astray)
	l.WaitSucceed(astray.Name)
	var peer *corev1.Pod
	for _, pod := range l.DatabasePods("a") {
		if pod.Name != astray.Name && pod.Labels[kb.LabelRole] == lab.Secondary {
			peer = pod
		}
	}
	recovery := l.Crash(peer)

	b := l.StartBerth("--move-started")

	warning := waitWarning(t, l, "OpsRequest/"+astray.Name, "ReplicaUnavailable", peer.Name)
	assert.NotContains(t, warning.Message, "kubectl delete")
	l.Settle()
	require.Empty(t, b.Did("create pods/eviction"))

	recovery()

	waitReadyOn(l, astray.Name, astray.Spec.NodeName)
	evictions := b.Did("create pods/eviction")
	require.Len(t, evictions, 1)
	assert.GreaterOrEqual(t, evictions[0].Time.Sub(readySince(l.Pods.Get(peer.Name))).Seconds(), float64(lab.MinReadySeconds))
}
