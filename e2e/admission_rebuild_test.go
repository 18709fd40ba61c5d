package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// rebuildUntilAstray is the control. It returns the number of rebuilds that it took.
func rebuildUntilAstray(t *testing.T, l *lab.Lab) int {
	t.Helper()
	for run := range patience {
		if rebuildOnOwnNode(t, l, run) {
			t.Logf("the control: rebuild %d succeeded on the wrong node", run+1)
			return run + 1
		}
	}
	require.FailNow(t, "the fault never struck")
	return 0
}

// requireRebuildsStay goes on until KubeBlocks has made a pod without its pin at least once.
func requireRebuildsStay(t *testing.T, l *lab.Lab, first int) (lastPinned string) {
	t.Helper()
	runs, wrong, pinned := 0, 0, 0
	for ; runs < rebuildRuns(t) || pinned+wrong == 0 && runs < patience; runs++ {
		if rebuildOnOwnNode(t, l, first+runs) {
			wrong++
		}
		if l.Pods.Get("a-db-0").Annotations[lab.AnnotationAdmitted] == "PodPinned" {
			pinned, lastPinned = pinned+1, fmt.Sprint("rebuild-", first+runs)
		}
	}
	t.Logf("%d of %d rebuilds succeeded on the wrong node; %d pods were pinned at admission", wrong, runs, pinned)
	require.Zero(t, wrong)
	require.Positive(t, pinned)
	return lastPinned
}

func TestAdmissionKeepsARebuildOnItsNode(t *testing.T) {
	t.Parallel()
	nodes := lab.Nodes(4)
	nodes[3].Labels[corev1.LabelHostname], nodes[3].Spec.Unschedulable = "host-4", true
	l := lab.New(t, lab.Options{Nodes: nodes})
	l.Machines.SetAttachDelay(0)
	runClusters(l, lab.Database("a", 1, sim.Network, nil), spreadOut("apart", 2, sim.Local))
	first := rebuildUntilAstray(t, l)
	log := filepath.Join(l.Dir, "events.jsonl")

	b := l.StartAdmitting("--event-log", log)

	l.WaitEvent("OpsRequest/"+requireRebuildsStay(t, l, first), "PodPinned")
	assert.Empty(t, b.Did("delete pods"))

	// TestKubeBlocksRebuilds and TestRebuildOntoANodeWhoseHostnameIsNotItsName have the controls of these two.
	t.Log("a helper that the old pod would repel")
	own := l.NodeOf("apart-db-1")
	l.RunOps(lab.InPlace("repelled", "apart", "apart-db-1", own))
	assert.Equal(t, own, l.NodeOf("apart-db-1"))
	assert.Equal(t, lab.OneReplicaPerNode("apart").Affinity, l.Pods.Get("apart-db-1").Spec.Affinity)
	l.WaitEvent("OpsRequest/repelled", "RuleWaived")

	t.Log("a target whose hostname label is not its name")
	cordon(l, "n4")()
	l.Clusters.WaitPhase("apart", kb.Running)
	l.RunOps(lab.InPlace("mislabelled", "apart", "apart-db-1", "n4"))
	assert.Equal(t, "n4", l.NodeOf("apart-db-1"))
	l.WaitEvent("OpsRequest/mislabelled", "HostnameCorrected")

	assert.Empty(t, b.Did("delete pods"))
	assert.Empty(t, bindings(t, b))
	requireReplays(t, l, b, log, "PodPinned", "RuleWaived", "HostnameCorrected")
}

func TestAdmissionPolicyKeepsARebuildOnItsNodeWithNoBerth(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{APIServerFlags: lab.PolicyFlags})
	l.Machines.SetAttachDelay(0)
	l.RunCluster(lab.Database("a", 1, sim.Network, nil))
	first := rebuildUntilAstray(t, l)

	l.InstallPinPolicy()

	requirePolicyPinsOnlyForARunningRequest(t, l)
	requireRebuildsStay(t, l, first)

	t.Log("a pod that is made after its request has succeeded")
	rebuilt := l.Pods.Get("a-db-0")
	l.Pods.Delete(rebuilt.Name)
	restarted := l.Pods.Wait(rebuilt.Name, "is made again", func(pod *corev1.Pod) bool { return pod.UID != rebuilt.UID })
	assert.NotContains(t, restarted.Annotations, lab.AnnotationAdmitted)
}

// requirePolicyPinsOnlyForARunningRequest writes a request's status itself, and submits a pod as a dry run.
func requirePolicyPinsOnlyForARunningRequest(t *testing.T, l *lab.Lab) {
	t.Helper()
	l.StopKubeBlocks()
	defer l.StartKubeBlocks()
	request := lab.InPlace("probe", "probe", "probe-db-0", "n2")
	request.Labels = map[string]string{kb.LabelOpsType: kb.OpsRebuild, "ops.kubeblocks.io/ops-type": kb.OpsRebuild}
	l.Ops.Create(request)
	report := func(phase, progress string) {
		l.Ops.Edit("probe", func(ops *kb.OpsRequest) {
			ops.Status.Phase = phase
			ops.Status.Components = map[string]kb.ComponentProgress{
				lab.Component: {ProgressDetails: []kb.Progress{{ObjectKey: "Pod/probe-db-0", Status: progress}}},
			}
		}, "status")
	}
	selects := func(change func(*corev1.Pod)) string {
		pod := &corev1.Pod{ObjectMeta: lab.Meta("probe-db-0"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db"}}}}
		pod.Labels = map[string]string{kb.LabelManagedBy: "kubeblocks"}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "workloads.kubeblocks.io/v1", Kind: "InstanceSet", Name: "probe-db", UID: "1"}}
		change(pod)
		return l.DryRun(pod).Spec.NodeSelector[corev1.LabelHostname]
	}
	// The API server learns of requests and namespaces by a watch.
	comesToSelect := func(hostname string) {
		l.Eventually("the pod selects the hostname "+hostname, func() bool { return selects(func(*corev1.Pod) {}) == hostname })
	}
	for _, end := range [][2]string{
		{kb.Succeed, "Processing"}, {kb.Failed, "Processing"}, {kb.Aborted, "Processing"}, {kb.Cancelled, "Processing"},
		{"Pending", "Pending"}, {kb.Running, kb.Succeed}, {kb.Running, kb.Failed},
	} {
		report(kb.Running, "Processing")
		comesToSelect("n2")
		report(end[0], end[1])
		comesToSelect("")
	}
	report(kb.Running, "Processing")
	comesToSelect("n2")
	assert.Equal(t, "n2", selects(func(p *corev1.Pod) {
		p.Spec.NodeSelector, p.Annotations = map[string]string{"a": "b"}, map[string]string{"a": "b"}
	}))
	assert.Equal(t, "n3", selects(func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "n3"} }))
	assert.Empty(t, selects(func(p *corev1.Pod) { p.Name = "probe-db-1" }))
	assert.Empty(t, selects(func(p *corev1.Pod) { p.Namespace = kb.Namespace }))
	assert.Empty(t, selects(func(p *corev1.Pod) { p.Annotations = map[string]string{"berth/ignore": "true"} }))
	for name, annotate := range map[string]func(key, annotation, value string){"probe": l.Ops.Annotate, "default": l.Namespaces.Annotate} {
		annotate(name, "berth/ignore", "true")
		comesToSelect("")
		annotate(name, "berth/ignore", "false")
		comesToSelect("n2")
	}
	l.Ops.Delete("probe")
	comesToSelect("")
}

func TestAdmissionFailsOpenWhenBerthIsKilled(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	l.RunCluster(lab.Database("a", 1, sim.Network, nil))
	b := l.StartAdmitting()
	target := l.NodeOf("a-db-0")
	offTarget := func(pod *corev1.Pod) bool { return pod.Name == "a-db-0" && pod.Spec.NodeName != target }
	// The daemon does not move a pod that has started, so a misplaced one is slow to.
	l.Machines.Hold(offTarget)
	l.Machines.SetAttachDelay(0)

	random := rand.New(rand.NewPCG(1, 2))
	var addons []string
	for round := range rebuildRuns(t) {
		name := fmt.Sprint("round-", round)
		l.Clusters.WaitPhase("a", kb.Running)
		// The first round finds berth dead, and the others lose it at any moment.
		if round == 0 {
			b.Kill()
		}
		l.EnableAddon(name)
		l.Ops.Create(lab.InPlace(name, "a", "a-db-0", target))
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		b.Kill()
		l.Eventually("the addon's pod is admitted", func() bool {
			return len(l.Pods.List(lab.AddonPods(name))) > 0 || l.Addons.Phase(name) == kb.Enabled
		})
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		b.Start()

		l.Addons.WaitPhase(name, kb.Enabled)
		l.WaitSucceed(name)
		require.Equal(t, target, l.NodeOf("a-db-0"))
		b.WaitReady()
		addons = append(addons, name)
	}

	waived := slices.DeleteFunc(l.Events(""), func(e *corev1.Event) bool { return e.Reason != "RuleWaived" })
	t.Logf("%d kills: the daemon bound %d pods and replaced %d; %d changes at admission have their Event",
		len(addons), len(bindings(t, b)), len(b.Did("delete pods")), len(waived))
	assert.NotEmpty(t, bindings(t, b), "something slipped through")
}
