//go:build data

package data

import (
	"context"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// estate is a Redis with Sentinel, a PostgreSQL and an etcd, which is the last.
type estate []*database

func newEstate(t *testing.T) estate {
	t.Helper()
	e := estate{
		order(t, shape{product: redisEngine{}}), order(t, shape{product: postgresEngine{}}),
		order(t, shape{product: etcdProduct{}, replicas: 3}),
	}
	together(t, e, func(d *database) { d.load(t) })
	return e
}

// endure has something done while each database takes writes, and then requires every row, and every Cluster as it was.
func (e estate) endure(t *testing.T, disturb func()) {
	t.Helper()
	before, writers := map[*database]state{}, map[*database]*writer{}
	for _, d := range e {
		d.waitRunning(t)
		before[d], writers[d] = d.observe(t), d.write(t)
	}
	outage := e[len(e)-1].watchMajority(t)

	disturb()

	inEach(t, e, (*database).component, func(t *testing.T, d *database) {
		require.NoError(t, retry(patience, func() error {
			return unless(get(t, kb.Clusters, d.namespace, d.name).Annotations[annotationMove] == "", "a move has not ended")
		}))
		writers[d].stop(t)
		d.requireAsFound(t, before[d])
	})
	assert.Less(t, outage(), electionTime, "the longest time for which etcd had no majority")
}

func (e estate) podsOn(t *testing.T, nodes ...string) (pods []*corev1.Pod) {
	t.Helper()
	for _, d := range e {
		for _, pod := range d.observe(t).pods {
			if slices.Contains(nodes, pod.Spec.NodeName) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

func TestNodesClearedByOneCommand(t *testing.T) {
	require.GreaterOrEqual(t, len(nodes), 5, "three members need three nodes that stay")
	e := estate{
		order(t, shape{product: redisEngine{}, oneOn: nodes[0], sentinelOn: nodes[0]}), order(t, shape{product: etcdProduct{}, replicas: 3}),
	}
	together(t, e, func(d *database) { d.load(t) })
	redis, members := e[0], e[1]
	cleared := slices.Compact([]string{redis.primary(t).Spec.NodeName, members.primary(t).Spec.NodeName})
	for _, sentinel := range redis.sentinelPods(t) {
		if len(cleared) < 2 && !slices.Contains(cleared, sentinel.Spec.NodeName) {
			cleared = append(cleared, sentinel.Spec.NodeName)
		}
	}
	isCleared := func(pod *corev1.Pod) bool { return slices.Contains(cleared, pod.Spec.NodeName) }
	require.True(t, slices.ContainsFunc(redis.sentinelPods(t), isCleared))
	sole := order(t, shape{product: postgresEngine{}, replicas: 1, oneOn: cleared[0]}).load(t)
	require.Contains(t, cleared, sole.primary(t).Spec.NodeName)
	e = estate{redis, sole, members}
	t.Logf("%v hold %d replicas", cleared, len(e.podsOn(t, cleared...)))

	e.endure(t, func() {
		run := startBerth(t, "move", "node/"+cleared[0], "node/"+cleared[1], "--yes")
		require.True(t, soon(3*patience, run.Exited), "berth has not exited")
		assert.Zero(t, run.ExitCode(), "berth's exit code")
		assert.Empty(t, e.podsOn(t, cleared...))
	})
}

func drain(t *testing.T, node string) {
	t.Helper()
	kubectl(t, "", "drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout="+(2*patience).String())
}

// replaceNodes does what the upgrade of a node pool does, to some nodes at a time.
func replaceNodes(t *testing.T, all []string, atOnce int) {
	t.Helper()
	for batch := range slices.Chunk(all, atOnce) {
		began := time.Now()
		together(t, batch, func(node string) {
			t.Cleanup(func() { kubectl(t, "", "uncordon", node) })
			drain(t, node)
			nodeCommand(t, "wipe", node)
			kubectl(t, "", "uncordon", node)
		})
		t.Logf("%v replaced in %s", batch, time.Since(began).Round(time.Second))
	}
}

const release = "berth-data"

// installBerth puts it beside KubeBlocks's manager, on a node that is not replaced.
func installBerth(t *testing.T, e estate, mode string) (namespace string, helm func(...string)) {
	t.Helper()
	manager := list(t, kube.Pods, "", controllers)[0]
	helm = func(args ...string) {
		out, err := exec.Command("helm", append(args, "--namespace", manager.Namespace, "--wait")...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	var namespaces []string
	for _, d := range e {
		namespaces = append(namespaces, d.namespace)
	}
	repository, tag, _ := strings.Cut(setting("IMAGE", "berth:local"), ":")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(kubectl(t, "", "-n", manager.Namespace, "logs", "-l", "app.kubernetes.io/name=berth", "--tail=100"))
		}
		helm("uninstall", release, "--ignore-not-found")
	})
	helm("install", release, "../../deploy/helm/berth",
		"--set", "onDrain="+mode+",log.format=text,namespaces={"+strings.Join(namespaces, ",")+"}",
		"--set-string", "image.repository="+repository+",image.tag="+tag,
		"--set-string", `nodeSelector.kubernetes\.io/hostname=`+hostnames[manager.Spec.NodeName])
	e.requireBudgets(t, 4)
	return manager.Namespace, helm
}

func (e estate) requireBudgets(t *testing.T, count int) {
	t.Helper()
	require.NoError(t, retry(settling, func() error {
		var names []string
		for _, d := range e {
			names = append(names, strings.Fields(kubectl(t, "", "-n", d.namespace, "get", "poddisruptionbudgets", "-o", "name"))...)
		}
		return unless(len(names) == count, "the budgets are %v", names)
	}))
}

// killAtRandom kills berth's pods every 20 to 80 seconds, until stop is called.
func killAtRandom(t *testing.T, namespace string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var killing sync.WaitGroup
	kills := 0
	killing.Go(func() {
		for random := rand.New(rand.NewPCG(1, 2)); ; kills++ {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Duration(20+random.IntN(60)) * time.Second):
				kubectl(t, "", "-n", namespace, "delete", "pods", "-l", "app.kubernetes.io/name=berth", "--force", "--grace-period=0")
			}
		}
	})
	return func() {
		cancel()
		killing.Wait()
		t.Logf("berth was killed %d times", kills)
		assert.Positive(t, kills)
	}
}

func TestNodesReplaced(t *testing.T) {
	e := newEstate(t)
	namespace, helm := installBerth(t, e, "move")
	// A replica that is moved to a node whose turn is still to come moves again.
	rotate := func(t *testing.T, atOnce int) { e.endure(t, func() { replaceNodes(t, nodes, atOnce) }) }

	passed := t.Run("one-at-a-time", func(t *testing.T) { rotate(t, 1) }) &&
		t.Run("berth-killed-at-random", func(t *testing.T) {
			defer killAtRandom(t, namespace)()
			rotate(t, 1)
		}) &&
		t.Run("two-at-once", func(t *testing.T) { rotate(t, 2) })
	require.True(t, passed)

	helm("upgrade", release, "../../deploy/helm/berth", "--reuse-values", "--set", "onDrain=off")
	e.requireBudgets(t, 0)
}

// The nodes come back with their disks, so no replica moves, and each primary hands over before it is evicted.
func TestNodesRebooted(t *testing.T) {
	e := newEstate(t)
	installBerth(t, e, "protect")
	before := map[*database]state{}
	for _, d := range e {
		before[d] = d.observe(t)
	}

	e.endure(t, func() {
		for _, node := range nodes {
			t.Cleanup(func() { kubectl(t, "", "uncordon", node) })
			drain(t, node)
			kill(t, node, "start")()
			kubectl(t, "", "uncordon", node)
		}
		// No further drain waits for the last node's pods, and its reboot is not over until they are back.
		together(t, e, func(d *database) { d.waitRunning(t) })
	})

	for _, d := range e {
		assert.Equal(t, before[d].claims, d.observe(t).claims, "a volume has been replaced")
	}
}

func TestNodesReplacedWithoutBerth(t *testing.T) {
	d := order(t, shape{product: postgresEngine{}}).load(t)
	pods := d.pods(t)

	replaceNodes(t, []string{pods[0].Spec.NodeName, pods[1].Spec.NodeName}, 1)

	d.requireNoRows(t)
}
