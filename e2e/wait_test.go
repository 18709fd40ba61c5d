package e2e_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
	"github.com/berth/berth/e2e/internal/sim"
)

// waiting is a `berth wait` in the background, behind a proxy of its own.
type waiting struct {
	*proxy.Proxy
	done   chan struct{}
	result lab.Result
	err    error
}

// startWaiting returns once the command watches pods.
func startWaiting(t *testing.T, l *lab.Lab, object string) *waiting {
	t.Helper()
	front, err := proxy.Start(l.Config)
	require.NoError(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, controlplane.WriteKubeconfig(kubeconfig, front.Config(l.Config.BearerToken)))
	w := &waiting{Proxy: front, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		w.result, w.err = lab.Run(t.Context(), kubeconfig, "wait", object, "-o", "json")
	}()
	t.Cleanup(func() {
		<-w.done
		front.Close()
	})
	l.Eventually("berth wait watches pods", func() bool { return len(front.Requests(watchesPods)) > 0 || w.ended() })
	require.False(t, w.ended(), "berth wait %s ended at once", object)
	return w
}

func watchesPods(r proxy.Request) bool { return r.Verb == "watch" && r.Resource.Resource == "pods" }

func (w *waiting) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// requireSucceeded returns what the command printed.
func (w *waiting) requireSucceeded(t *testing.T, l *lab.Lab) string {
	t.Helper()
	l.Eventually("berth wait ends", w.ended)
	require.NoError(t, w.err)
	requireResult(t, w.result, 0, "Succeeded")
	assert.Empty(t, w.Requests(proxy.Request.IsWrite))
	return w.result.Stdout
}

func requireResult(t *testing.T, result lab.Result, code int, want string) {
	t.Helper()
	var outcome struct{ Result string }
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &outcome), result.Stderr)
	require.Equal(t, want, outcome.Result, result.Stdout)
	require.Equal(t, code, result.ExitCode)
}

// requireGivesUp runs `berth wait`, which must exit 1, and returns what it printed.
func requireGivesUp(t *testing.T, l *lab.Lab, want string, args ...string) string {
	t.Helper()
	result := l.Command(append([]string{"wait", "-o", "json"}, args...)...)
	requireResult(t, result, 1, want)
	return result.Stdout
}

func TestRestoreIsWaitedForThroughBrokenWatches(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Clusters.Create(l.RestoredCluster("new", backupBesideItsSource(l), kb.Parallel))
	l.RequireStuck(l.WaitUnschedulable(lab.RestorePods("new")))

	t.Log("with no daemon, nothing repairs it")
	printed := requireGivesUp(t, l, "TimedOut", "cluster/new", "--timeout", "10s")
	assert.Contains(t, printed, "InheritedSelector")
	assert.NotContains(t, printed, lab.Password)

	t.Log("one wait has its watches broken once, and the other for good")
	broken, blind := startWaiting(t, l, "cluster/new"), startWaiting(t, l, "cluster/new")
	blind.Before(func(r proxy.Request) int {
		if r.Verb == "watch" {
			return proxy.Drop
		}
		return proxy.Pass
	})
	broken.DropWatches()
	blind.DropWatches()
	start := l.Machines.Hold(sim.Named("new-db-0"))
	l.StartBerth()
	l.Pods.Wait("new-db-0", "is bound", func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
	l.Settle()
	require.False(t, broken.ended() || blind.ended(), "the pod has not started")
	// The other may rightly give up on watches, and list instead.
	l.Eventually("the watch that broke once is opened again", func() bool { return len(broken.Requests(watchesPods)) > 1 })

	start()

	for _, w := range []*waiting{broken, blind} {
		assert.Contains(t, w.requireSucceeded(t, l), l.NodeOf("new-db-0"))
	}
	requireRestored(t, l, "new")
}

func TestRebuildHelperIsWaitedForUntilThePodIsOnItsTarget(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	runClusters(l, spreadOut("a", 2, sim.Local), spreadOut("sole", 1, sim.Local), lab.Database("astray", 2, sim.Network, nil))
	old, astray := l.Pods.Get("a-db-1"), l.Pods.Get("astray-db-1")
	sendAstray(t, l, astray)
	startStuckRebuilds(t, l, whereTheyAre(old), whereTheyAre(l.Pods.Get("sole-db-0")))
	l.WaitSucceed(astray.Name)

	t.Log("KubeBlocks's Succeed is no success on the wrong node")
	printed := requireGivesUp(t, l, "Failed", "ops/"+astray.Name, "--timeout", "2m")
	assert.Contains(t, printed, "StartedOnWrongNode")
	assert.Contains(t, printed, l.NodeOf(astray.Name))

	t.Log("a rebuild that needs a person is not waited for")
	assert.Contains(t, requireGivesUp(t, l, "Blocked", "ops/sole", "--blocked-for", "1s", "--timeout", "2m"), "NoOtherCopy")

	w := startWaiting(t, l, "ops/a")
	l.StartBerth()

	assert.Contains(t, w.requireSucceeded(t, l), old.Spec.NodeName)
	assertRebuiltOn(t, l, old, old.Spec.NodeName)
	assert.Equal(t, kb.Succeed, l.Ops.Phase("a"))
}
