package e2e_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// crowded has a manager replica on every node, and a rule that keeps a second one off each.
func crowded() lab.Options { return lab.Options{Controllers: lab.OneControllerPerNode()} }

// bindings maps each pod that berth bound to its node.
func bindings(t *testing.T, b *lab.Berth) map[string]string {
	t.Helper()
	nodes := map[string]string{}
	for _, request := range b.Did("create pods/binding") {
		var binding corev1.Binding
		require.NoError(t, json.Unmarshal(request.Body, &binding))
		nodes[request.Name] = binding.Target.Name
	}
	return nodes
}

func TestAddonIsInstalledAndUninstalled(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	l.EnableAddon("redis")
	install := l.WaitUnschedulable(lab.AddonPods("redis"))
	l.RequireStuck(install)
	require.Equal(t, kb.Enabling, l.Addons.Phase("redis"))

	b := l.StartBerth()

	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Contains(t, bindings(t, b), install.Name)
	l.WaitEvent("Addon/redis", "PodBound")

	t.Log("without berth, the uninstall sticks too")
	b.Stop()
	l.DisableAddon("redis")
	uninstall := l.WaitUnschedulable(batchv1.JobNameLabel + "=uninstall-redis-addon")
	l.RequireStuck(uninstall)
	require.Equal(t, kb.Disabling, l.Addons.Phase("redis"))

	b.Start()

	l.Addons.WaitPhase("redis", kb.Disabled)
	assert.Contains(t, bindings(t, b), uninstall.Name)
	assert.Len(t, bindings(t, b), 2)
	assert.Empty(t, b.Did("delete pods"))
}

func TestAddonPodKeepsEveryOtherConstraint(t *testing.T) {
	t.Parallel()
	// Each node but the last breaks one constraint. The last is the least attractive: it has the least room to spare.
	opts := crowded()
	for _, name := range []string{"a-unselected", "b-wrong-arch", "c-tainted", "d-cordoned", "e-full", "f-not-ready", "g-fit"} {
		node := sim.Node(name, "zone-1")
		node.Labels["pool"], node.Labels[corev1.LabelArchStable] = "system", "amd64"
		opts.Nodes = append(opts.Nodes, node)
	}
	opts.Controllers.NodeSelector = map[string]string{"pool": "system"}
	opts.Controllers.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"amd64"}},
		}}},
	}}
	l := lab.New(t, opts)
	l.Occupy("g-fit", "7") // The kubelets have admitted the controllers by now, whatever their nodes become.
	l.Nodes.Edit("a-unselected", func(n *corev1.Node) { n.Labels["pool"] = "databases" })
	l.Nodes.Edit("b-wrong-arch", func(n *corev1.Node) { n.Labels[corev1.LabelArchStable] = "arm64" })
	l.Nodes.Edit("c-tainted", func(n *corev1.Node) {
		n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	})
	l.Nodes.Edit("d-cordoned", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	l.Nodes.Edit("e-full", func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("1") }, "status")
	l.Nodes.Edit("f-not-ready", func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse }, "status")
	l.Nodes.Edit("g-fit", func(n *corev1.Node) { n.Spec.Unschedulable = true })
	l.EnableAddon("redis")
	pod := l.WaitUnschedulable(lab.AddonPods("redis"))

	t.Log("while no node will do, berth only explains")
	b := l.StartBerth()
	l.Eventually("berth warns", func() bool { return len(l.Events("Addon/redis")) > 0 })
	l.RequireStuck(pod)
	require.Empty(t, b.Repairs())

	t.Log("the scheduler still refuses the node that is uncordoned")
	b.Stop()
	l.Nodes.Edit("g-fit", func(n *corev1.Node) { n.Spec.Unschedulable = false })
	l.RequireStuck(pod)

	b.Start()

	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Equal(t, map[string]string{pod.Name: "g-fit"}, bindings(t, b))
}

func TestAddonPodWaitsForRoom(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	l.Apply(`
apiVersion: v1
kind: LimitRange
metadata: {namespace: kb-system, name: defaults}
spec:
  limits: [{type: Container, defaultRequest: {ephemeral-storage: 2Gi}}]
`)
	setDisk := func(node, size string) {
		l.Nodes.Edit(node, func(n *corev1.Node) {
			n.Status.Allocatable[corev1.ResourceEphemeralStorage] = resource.MustParse(size)
		}, "status")
	}
	for _, node := range []string{"n1", "n2", "n3"} {
		setDisk(node, "1Gi")
	}
	b := l.StartBerth()
	l.EnableAddon("redis")
	pod := l.WaitUnschedulable(lab.AddonPods("redis"))
	require.Equal(t, "2Gi", pod.Spec.Containers[0].Resources.Requests.StorageEphemeral().String())
	l.RequireStuck(pod)
	require.Empty(t, b.Repairs())

	setDisk("n2", "2Gi")

	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Equal(t, map[string]string{pod.Name: "n2"}, bindings(t, b))
}

func TestAddonRetryPodIsPlaced(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	l.EnableAddon("redis")
	first := l.WaitUnschedulable(lab.AddonPods("redis"))
	l.Machines.Fail(sim.Only(first))
	// A manager that sees a failure and no active pod fails the Addon at once, so it has to be away.
	l.StopKubeBlocks()
	b := l.StartBerth()
	l.Pods.WaitPhase(lab.Key(first), string(corev1.PodFailed))
	b.Stop()
	retry := l.WaitUnschedulable(lab.AddonPods("redis"))
	l.RequireStuck(retry)

	b.Start()

	l.Jobs.Wait("kb-system/install-redis-addon", "succeeds", func(job *batchv1.Job) bool { return job.Status.Succeeded == 1 })
	l.StartKubeBlocks()
	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Contains(t, bindings(t, b), retry.Name)
	assert.Len(t, bindings(t, b), 2)
}
