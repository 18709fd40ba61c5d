package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

func TestBackupRepelledByItsDatabaseIsExplained(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunRepo(lab.ObjectStorage)
	cluster := l.RunCluster(lab.Database("a", 1, sim.Network, lab.Repel(map[string]string{kb.LabelInstance: "a"})))
	pod := l.WaitStuckJob(l.StartBackup("nightly", cluster, lab.BackupBeside))

	b := l.StartBerth()

	waitWarning(t, l, "Backup/nightly", "RepelledByPod", "a-db-0", kb.LabelManagedBy)
	l.RequireStuck(pod)
	assert.Empty(t, written(b))
}

func TestPreCheckGetsJustTheTolerationOfItsController(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{ControllerNodes: []string{"n1"}})
	dedicate(l, "system", "n1")
	dedicate(l, "others", "n2", "n3")
	needed := corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpEqual, Value: "system", Effect: corev1.TaintEffectNoSchedule}
	l.Pods.Edit(kb.Namespace+"/kubeblocks-n1", func(pod *corev1.Pod) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: "gpu", Operator: corev1.TolerationOpExists}, needed)
	})
	finish := l.Machines.KeepRunning(func(*corev1.Pod) bool { return true })
	pod := l.WaitStuckJob(l.Repos.Create(lab.BackupRepo(sim.Network)))
	requireSwitchedOff(t, l, "tolerate", "BackupRepo/"+lab.Repo)
	l.RequireStuck(pod)

	b := l.StartBerth()

	running := l.Pods.WaitPhase(lab.Key(pod), string(corev1.PodRunning))
	assert.Equal(t, "n1", running.Spec.NodeName)
	assert.Equal(t, append(pod.Spec.Tolerations, needed), running.Spec.Tolerations)
	finish()
	l.Repos.WaitPhase(lab.Repo, kb.Ready)
	l.WaitEvent("BackupRepo/"+lab.Repo, "TolerationAdded")
	assert.Empty(t, bindings(t, b))
}

func TestAddonPodKeepsARuleAgainstAnythingButTheControllers(t *testing.T) {
	t.Parallel()
	opts, noisy := crowded(), map[string]string{"app": "noisy"}
	required := &opts.Controllers.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = append(*required, lab.Repel(noisy).Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	l := lab.New(t, opts)
	for _, node := range []string{"n1", "n2", "n3"} {
		neighbour := &corev1.Pod{ObjectMeta: lab.Meta(kb.Namespace + "/noisy-" + node), Spec: corev1.PodSpec{
			NodeName: node, Containers: []corev1.Container{{Name: "noisy", Image: "noisy"}},
		}}
		neighbour.Labels = noisy
		l.Pods.Create(neighbour)
	}
	l.EnableAddon("redis")
	pod := l.WaitUnschedulable(lab.AddonPods("redis"))

	b := l.StartBerth()

	waitWarning(t, l, "Addon/redis", "PodAntiAffinity")
	l.RequireStuck(pod)
	require.Empty(t, written(b))

	l.Pods.Delete(kb.Namespace + "/noisy-n2")

	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Equal(t, map[string]string{pod.Name: "n2"}, bindings(t, b))
}

func TestFiftyAddonsOverfillNoNode(t *testing.T) {
	t.Parallel()
	const addons, roomOnANode = 50, 7
	l := lab.New(t, crowded())
	for _, node := range []string{"n1", "n2", "n3"} {
		setAllocatable(l, node, corev1.ResourcePods, fmt.Sprint(roomOnANode+1)) // One is the controller.
	}
	finish := l.Machines.KeepRunning(func(*corev1.Pod) bool { return true })
	for i := range addons {
		l.EnableAddon(fmt.Sprint("addon-", i))
	}
	for i := range addons {
		l.WaitUnschedulable(lab.AddonPods(fmt.Sprint("addon-", i)))
	}

	b := l.StartBerth("--max-repairs-per-minute", "0")

	waitRunningPods(l, kb.LabelAddon, 3*roomOnANode)
	l.Settle()
	onNode := map[string]int{}
	for _, node := range bindings(t, b) {
		onNode[node]++
	}
	require.Equal(t, map[string]int{"n1": roomOnANode, "n2": roomOnANode, "n3": roomOnANode}, onNode)

	finish()

	for i := range addons {
		l.Addons.WaitPhase(fmt.Sprint("addon-", i), kb.Enabled)
	}
	assert.Len(t, bindings(t, b), addons)
	assert.Empty(t, l.Machines.Rejected())
}
