package e2e_test

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// rebuildRuns is how often the in-place rebuild is repeated, with berth and without.
func rebuildRuns(t *testing.T) int {
	t.Helper()
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("BERTH_E2E_REBUILDS"), "6"))
	require.NoError(t, err, "BERTH_E2E_REBUILDS")
	require.Positive(t, runs, "BERTH_E2E_REBUILDS")
	return runs
}

// rebuildOnOwnNode rebuilds a-db-0 where it is, and reports whether the request succeeded with the pod elsewhere.
func rebuildOnOwnNode(t *testing.T, l *lab.Lab, run int) (misplaced bool) {
	t.Helper()
	l.Clusters.WaitPhase("a", kb.Running)
	old := l.Pods.Get("a-db-0")
	l.RunOps(lab.InPlace(fmt.Sprint("rebuild-", run), "a", old.Name, old.Spec.NodeName))
	rebuilt := l.Pods.Get("a-db-0")
	require.NotEqual(t, old.UID, rebuilt.UID)
	return rebuilt.Spec.NodeName != old.Spec.NodeName
}

// patience bounds the extra runs. The fault is a race, and a test that never met it proves nothing.
const patience = 60

func TestRebuildOnOwnNodeGoesAstrayWithoutBerth(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Machines.SetAttachDelay(0)
	l.RunCluster(lab.Database("a", 1, sim.Network, nil))

	runs, wrong := 0, 0
	for ; runs < rebuildRuns(t) || wrong == 0 && runs < patience; runs++ {
		if rebuildOnOwnNode(t, l, runs) {
			wrong++
		}
	}

	t.Logf("without berth: %d of %d rebuilds succeeded on the wrong node", wrong, runs)
	assert.Positive(t, wrong)
}

// berth has two seconds to win this race, so it runs before the parallel scenarios, which would starve it.
func TestRebuildOnOwnNodeStaysThere(t *testing.T) {
	l := lab.New(t, lab.Options{})
	l.RunCluster(lab.Database("a", 1, sim.Network, nil))
	b := l.StartBerth()
	replaced := func() int { return len(b.Did("delete pods")) }

	runs, wrong := 0, 0
	for ; runs < rebuildRuns(t) || wrong+replaced() == 0 && runs < patience; runs++ {
		if rebuildOnOwnNode(t, l, runs) {
			wrong++
		}
		l.Eventually("no pin is left", func() bool { return len(l.Pins("a-db")) == 0 })
	}

	t.Logf("with berth: %d of %d rebuilds succeeded on the wrong node; it replaced %d pods", wrong, runs, replaced())
	assert.Zero(t, wrong)
	assert.Positive(t, replaced())
	l.Settle()
	assert.Empty(t, l.Pins("a-db"))
}
