package e2e_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
	"github.com/berth/berth/e2e/internal/sim"
)

// strandOutdatedPod corrects an ordered cluster whose first pod fits nowhere. KubeBlocks never replaces that pod.
func strandOutdatedPod(l *lab.Lab, key string) *corev1.Pod {
	cluster := l.Clusters.Create(
		ordered(lab.Database(key, 2, sim.Network, &kb.SchedulingPolicy{NodeSelector: map[string]string{"disk": "none"}})),
	)
	pod := waitPodStuck(l, cluster.Name+"-db-0")
	l.Clusters.Edit(key, func(c *kb.Cluster) { withPolicy(c, lab.OneReplicaPerNode(c.Name)) })
	return pod
}

func TestOutdatedPendingPodIsReplacedUnlessThatIsSwitchedOff(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	pod := strandOutdatedPod(l, "a")
	l.EnableAddon("redis")

	b := l.StartBerth("--disable", "replace")

	l.Addons.WaitPhase("redis", kb.Enabled)
	waitWarning(t, l, "Cluster/a", "RepairDisabled", "replace")
	l.RequireStuck(pod)
	b.Stop()

	b = l.StartBerth()

	l.Clusters.WaitPhase("a", kb.Running)
	assert.Equal(t, []string{pod.Name}, targetsOf(b, "delete pods"))
	l.WaitEvent("Cluster/a", "PodReplaced")
}

func TestIgnoredObjectsAndNamespacesAreLeftAlone(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	l.CreateNamespace("shop")
	runClusters(l, spreadOut("a", 1, sim.Local), spreadOut("shop/b", 1, sim.Local))
	l.EnableAddon("redis")
	addon := l.WaitUnschedulable(lab.AddonPods("redis"))
	helpers := startStuckRebuilds(t, l, approved(whereTheyAre(l.Pods.Get("a-db-0"))), approved(whereTheyAre(l.Pods.Get("shop/b-db-0"))))
	l.Addons.Annotate("redis", "berth/ignore", "true")
	l.Clusters.Annotate("a", "berth/ignore", "true")
	l.Namespaces.Annotate("shop", "berth/ignore", "true")

	b := l.StartBerth()

	refusals := []*corev1.Event{
		waitWarning(t, l, "Addon/redis", "Ignored"),
		waitWarning(t, l, "OpsRequest/a", "Ignored"),
		waitWarning(t, l, "OpsRequest/b", "Ignored", "shop"),
	}
	requireAllStuck(t, l, append(helpers, addon)...)
	require.Empty(t, written(b))

	for _, refusal := range refusals {
		followAdvice(t, l, refusal)
	}

	l.Addons.WaitPhase("redis", kb.Enabled)
	l.WaitSucceed("a")
	l.WaitSucceed("shop/b")
}

func TestNamespacesLimitRepairsButNotProofs(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Nodes: lab.Nodes(1)})
	l.CreateNamespace("shop")
	runClusters(l, spreadOut("outside", 1, sim.Local), spreadOut("shop/inside", 1, sim.Local))
	setAllocatable(l, "n1", corev1.ResourcePods, "4")
	l.Occupy("n1", "1") // With the controller and the databases, the node is now full.
	helpers := startStuckRebuilds(t, l,
		approved(whereTheyAre(l.Pods.Get("outside-db-0"))), approved(whereTheyAre(l.Pods.Get("shop/inside-db-0"))))

	b := l.StartBerth("--namespaces", "shop")

	l.Eventually("berth warns", func() bool { return len(l.Events("OpsRequest/inside")) > 0 })
	requireNoWrites(t, l, b)

	l.Pods.Delete("tenant-n1")

	l.WaitSucceed("shop/inside")
	l.RequireStuck(helpers[0])
	for _, write := range b.Proxy.Requests(proxy.Request.IsWrite) {
		assert.Equal(t, "shop", write.Namespace, write.String())
	}
}

func TestAttemptCapOutlastsACrashLoop(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	l.EnableAddon("redis")
	pod := l.WaitUnschedulable(lab.AddonPods("redis"))
	b := l.PrepareBerth("--max-attempts", "2")
	isBinding := func(request proxy.Request) bool { return request.Subresource == "binding" }
	stopCrashing := b.Proxy.Before(func(request proxy.Request) int {
		if !isBinding(request) {
			return proxy.Pass
		}
		b.Kill()
		return proxy.Drop
	})
	for range 2 {
		b.Start()
		l.Eventually("berth is killed as it binds the pod", b.Exited)
	}
	stopCrashing()

	b.Start()

	exhausted := waitWarning(t, l, "Addon/redis", "AttemptsExhausted")
	l.RequireStuck(pod)
	require.Len(t, b.Proxy.Requests(isBinding), 2)

	followAdvice(t, l, exhausted)

	l.Addons.WaitPhase("redis", kb.Enabled)
}

func TestRateCapMakesRepairsWaitTheirTurn(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	addons := []string{"kafka", "mysql", "redis"}
	for _, addon := range addons {
		l.EnableAddon(addon)
	}
	for _, addon := range addons {
		l.WaitUnschedulable(lab.AddonPods(addon))
	}

	b := l.StartBerth("--max-repairs-per-minute", "2")

	waiting := l.WaitEvent("", "RateLimited").InvolvedObject.Name
	for _, addon := range slices.DeleteFunc(addons, func(name string) bool { return name == waiting }) {
		l.Addons.WaitPhase(addon, kb.Enabled)
	}
	l.RequireStuck(l.WaitUnschedulable(lab.AddonPods(waiting)))
	assert.Len(t, bindings(t, b), 2)
}
