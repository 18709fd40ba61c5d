package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// abort ends a running request. KubeBlocks neither cancels a rebuild nor lets a running one be deleted.
func abort(l *lab.Lab, request string) {
	l.Ops.Edit(request, func(ops *kb.OpsRequest) { ops.Spec.TimeoutSeconds = 1 })
}

func TestPinOfAnEndedRebuildIsReleased(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	runClusters(l, spreadOut("aborted", 2, sim.Network), spreadOut("deleted", 2, sim.Network), spreadOut("unseen", 2, sim.Network))
	for _, name := range []string{"aborted", "deleted", "unseen"} {
		l.Ops.Create(lab.ScaleOut(name, name, name+"-db-1", "missing"))
	}
	aborted, deleted, unseen := waitPodStuck(l, "aborted-db-2"), waitPodStuck(l, "deleted-db-2"), waitPodStuck(l, "unseen-db-2")
	abort(l, "aborted")
	abort(l, "unseen")
	l.Ops.Delete("unseen")
	l.Ops.WaitGone("unseen")
	l.Ops.WaitPhase("aborted", kb.Aborted)
	requireAllStuck(t, l, aborted, deleted, unseen)

	b := l.StartBerth()

	l.Pods.Wait("aborted-db-2", "is Ready", kube.Ready)
	assert.Empty(t, l.Pins("aborted-db"))
	l.WaitEvent("OpsRequest/aborted", "PinReleased")

	t.Log("an unfinished request keeps its pin, even once it is deleted")
	waitWarning(t, l, "OpsRequest/deleted", "TargetUnfit", "missing")
	l.Ops.Delete("deleted")
	l.RequireStuck(deleted)
	require.Equal(t, kb.Running, l.Ops.Phase("deleted"))
	require.Equal(t, map[string]string{"deleted-db-2": "missing"}, l.Pins("deleted-db"))
	followAdvice(t, l, waitWarning(t, l, "OpsRequest/deleted", "RequestDeleted"))
	l.Ops.WaitGone("deleted")
	l.Pods.Wait("deleted-db-2", "is Ready", kube.Ready)
	assert.Empty(t, l.Pins("deleted-db"))

	t.Log("a request that berth never saw proves nothing")
	advice := waitWarning(t, l, "Cluster/unseen", "PinUnclaimed")
	l.RequireStuck(unseen)
	assert.ElementsMatch(t, []string{"aborted-db-2", "deleted-db-2"}, targetsOf(b, "delete pods"))
	assert.NotContains(t, targetsOf(b, "patch instancesets"), "unseen-db")
	followAdvice(t, l, advice)
	l.Pods.Wait(unseen.Name, "is Ready", kube.Ready)
}

func TestPinsThatAPersonWroteAreOnlyReported(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	runClusters(l, spreadOut("tidy", 1, sim.Network), spreadOut("spaced", 1, sim.Network), spreadOut("broken", 1, sim.Network))
	const malformed = `{"broken-db-0": n2}`
	l.InstanceSets.Annotate("tidy-db", kb.AnnotationPins, `{"tidy-db-0":"`+freeNode(t, l, "tidy")+`"}`)
	l.InstanceSets.Annotate("spaced-db", kb.AnnotationPins, `{ "spaced-db-0": "`+freeNode(t, l, "spaced")+`" }`)
	l.InstanceSets.Annotate("broken-db", kb.AnnotationPins, malformed)

	b := l.StartBerth()

	waitWarning(t, l, "Cluster/tidy", "PinUnclaimed", "tidy-db-0")
	waitWarning(t, l, "Cluster/spaced", "PinUnclaimed", "spaced-db-0")
	waitWarning(t, l, "Cluster/broken", "PinMalformed")
	requireNoWrites(t, l, b)
	assert.Equal(t, malformed, l.InstanceSets.Get("broken-db").Annotations[kb.AnnotationPins])

	followExplanation(t, l, "cluster/broken", "PinMalformed")
	followExplanation(t, l, "cluster/tidy", "PinUnclaimed")
	followExplanation(t, l, "cluster/spaced", "PinUnclaimed")
	waitNoPins(l, "broken-db", "tidy-db", "spaced-db")
}
