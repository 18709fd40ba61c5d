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

// losePins makes certain what is otherwise a race. Each old pod outlasts its pin, and its node is
// left cordoned. Each pod gets a request of its own name.
func losePins(t *testing.T, l *lab.Lab, pods ...*corev1.Pod) (uncordon func()) {
	t.Helper()
	setFinalizers := func(pod *corev1.Pod, finalizers ...string) {
		l.Pods.Edit(pod.Name, func(p *corev1.Pod) { p.Finalizers = finalizers })
	}
	var targets []string
	for _, pod := range pods {
		setFinalizers(pod, "example.com/slow")
		request := lab.Rebuild(pod)
		request.Spec.Force = true
		l.Ops.Create(request)
		targets = append(targets, pod.Spec.NodeName)
	}
	for _, pod := range pods {
		l.Pods.Wait(pod.Name, "is terminating", func(p *corev1.Pod) bool { return p.DeletionTimestamp != nil })
	}
	l.Settle()
	uncordon = cordon(l, targets...)
	for _, pod := range pods {
		require.NotContains(t, l.Pins(pod.Labels[kb.LabelWorkload]), pod.Name)
		setFinalizers(pod)
	}
	return uncordon
}

// sendAstray rebuilds pods on their own nodes, and has their replacements bound to others.
func sendAstray(t *testing.T, l *lab.Lab, pods ...*corev1.Pod) {
	t.Helper()
	defer losePins(t, l, pods...)()
	for _, pod := range pods {
		l.Pods.Wait(
			pod.Name,
			"is bound elsewhere",
			func(p *corev1.Pod) bool { return p.Spec.NodeName != "" && p.Spec.NodeName != pod.Spec.NodeName },
		)
	}
}

// holdElsewhere keeps the replacements of pods from starting on other nodes than theirs, as a slow disk would.
// Without it, whether berth or the kubelet gets to one first depends on the machine's load.
func holdElsewhere(l *lab.Lab, pods ...*corev1.Pod) {
	for _, old := range pods {
		l.Machines.Hold(func(pod *corev1.Pod) bool { return pod.Name == old.Name && pod.Spec.NodeName != old.Spec.NodeName })
	}
}

func TestRebuildsThatLostTheirPinsAreRepinnedAndNoOtherEntryIsLost(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(4)})
	l.RunCluster(lab.Database("a", 3, sim.Network, nil))
	old := l.DatabasePods("a")
	l.InstanceSets.Annotate("a-db", kb.AnnotationPins, `{"a-db-7":"n1"}`)
	start := l.Machines.Hold(sim.Labelled(kb.LabelWorkload, "a-db"))
	sendAstray(t, l, old...)
	for _, pod := range l.DatabasePods("a") {
		l.Machines.Hold(sim.Only(pod))
	}
	start()
	requireSwitchedOff(t, l, "repin", "OpsRequest/a-db-0", "OpsRequest/a-db-1", "OpsRequest/a-db-2")

	l.StartBerth()

	for _, pod := range old {
		l.WaitSucceed(pod.Name)
		assertRebuiltOn(t, l, pod, pod.Spec.NodeName)
	}
	l.Settle()
	assert.Equal(t, map[string]string{"a-db-7": "n1"}, l.Pins("a-db"))
}

func TestRebuiltPodsOnEachOthersTargetsAreBothRepinned(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.RunCluster(spreadOut("a", 3, sim.Network))
	requireSwapRepaired(t, l, l.DatabasePods("a")[1:]...)
}

// requireSwapRepaired rebuilds two replicas that keep apart, and has each replacement take the other's node.
func requireSwapRepaired(t *testing.T, l *lab.Lab, old ...*corev1.Pod) {
	t.Helper()
	holdElsewhere(l, old...)
	placingHelpers := l.StartBerth("--disable", "repin")
	uncordon := losePins(t, l, old...)
	placingHelpers.Stop()
	for i, pod := range old {
		waitPodStuck(l, pod.Name)
		// The scheduler may make this choice, but cannot be made to.
		swap := &corev1.Binding{ObjectMeta: lab.Meta(pod.Name), Target: corev1.ObjectReference{Name: old[1-i].Spec.NodeName}}
		require.NoError(t, l.Client.CoreV1().Pods(pod.Namespace).Bind(t.Context(), swap, metav1.CreateOptions{}))
	}
	uncordon()
	requireSwitchedOff(t, l, "repin", "OpsRequest/"+old[0].Name, "OpsRequest/"+old[1].Name)

	b := l.StartBerth()

	for _, pod := range old {
		l.WaitSucceed(pod.Name)
		assertRebuiltOn(t, l, pod, pod.Spec.NodeName)
	}
	waitNoPins(l, old[0].Labels[kb.LabelWorkload])
	assert.ElementsMatch(t, []string{old[0].Name, old[1].Name}, targetsOf(b, "delete pods"))
}
