package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

var firstNode = check.Selection{Object: store.Key{Kind: store.KindNode, Name: "n1"}}

func selectPod(name, to string) check.Selection {
	return check.Selection{Object: store.Key{Kind: store.KindPod, Name: name}, To: to}
}

func (w *world) plan(t *testing.T, s check.Selection) (plan check.NodeForecast, moves []string) {
	t.Helper()
	if s.Object.Kind == store.KindPod {
		s.Object = store.KeyOf(get[*store.Pod](w, s.Object.Name))
	}
	plan, err := w.checker().Plan(s)
	require.NoError(t, err)
	return plan, lists.Map(plan.Moves, func(m check.Move) string { return fmt.Sprint(m.Kind, " ", m.Object.Name, " ", m.To) })
}

func TestAPlanHoldsOnlyRequestsForWhatIsSelected(t *testing.T) {
	w := newWorld(4)
	w.running("a", "local", "n2", "n1")
	w.running("b", "local", "n2", "n1")
	w.running("c", "network", "n1", "n2")

	plan, moves := w.plan(t, firstNode)
	assert.Equal(t, []string{"RebuildByScaleOut a-db-1 n3", "RebuildByScaleOut b-db-1 n4"}, moves)
	assert.Contains(t, string(plan.Moves[0].Manifest), `"labels":{"berth/made-for":"move"},"annotations":{"berth/moves":"n1/a-db-1"}`)

	assert.Contains(t, string(plan.Moves[0].Manifest), `"inPlace":false`, "KubeBlocks 1.0 requires it")

	get[*store.Component](w, "a-db").MergesPolicies = true
	plan, moves = w.plan(t, selectPod("a-db-1", "n4"))
	assert.NotContains(t, string(plan.Moves[0].Manifest), "inPlace", "KubeBlocks 0.9 trips over it")
	assert.Equal(t, []string{"RebuildByScaleOut a-db-1 n4"}, moves)

	for selection, cause := range map[*check.Selection]string{
		{Object: store.Key{Kind: store.KindPod, Name: "x"}}:           "no pod",
		{Object: store.Key{Kind: store.KindNode, Name: "n9"}}:         "no node",
		{Object: store.KeyOf(get[*store.Pod](w, "a-db-1")), To: "n9"}: "no node",
		{Object: store.KeyOf(get[*store.Pod](w, "a-db-1")), To: "n1"}: "already",
	} {
		_, err := w.checker().Plan(*selection)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAnAgreedPlanIsNotChangedBehindTheUsersBack(t *testing.T) {
	w := newWorld(4)
	w.running("a", "local", "n2", "n1")
	agreed, _ := w.plan(t, firstNode)
	selection := firstNode
	selection.Agreed = agreed.Moves
	w.running("later", "local", "n2", "n1")
	_, moves := w.plan(t, selection)
	assert.Equal(t, []string{"RebuildByScaleOut a-db-1 n3"}, moves)

	get[*store.Node](w, "n3").Cordoned = true
	plan, moves := w.plan(t, selection)
	assert.Empty(t, moves, "n4 would do, but was not agreed")
	assert.Contains(t, plan.Replicas[0].Unmoved, "Node n3 is cordoned")

	get[*store.Node](w, "n3").Cordoned, get[*store.Pod](w, "a-db-0").Ready = false, false
	_, moves = w.plan(t, selection)
	assert.Empty(t, moves, "the primary has failed since")
}

func TestAnEarlierMoveIsFoundAndFollowedUntilItsReplicaIsAvailable(t *testing.T) {
	w := newWorld(3)
	w.running("a", "local", "n2", "n3")
	earlier := request("RebuildInstance", "a")
	earlier.MadeFor, earlier.Moves, earlier.Phase, earlier.Created = store.ForMove, "n1/a-db-1", "Running", 0
	earlier.Rebuilds = []store.Rebuild{{Part: "db", Instance: "a-db-1", Target: "n3", InPlace: true}}
	w.add(earlier)
	pod := get[*store.Pod](w, "a-db-1")

	begun := w.checker().Begun(firstNode)
	require.Len(t, begun, 1)
	assert.Equal(t, begun, w.checker().Begun(check.Selection{Object: store.KeyOf(pod)}))
	assert.Empty(t, w.checker().Begun(check.Selection{Object: store.Key{Kind: store.KindNode, Name: "n3"}}))

	earlier.Phase = "Succeed"
	assert.Empty(t, w.checker().Awaited(begun[0]))
	assert.Len(t, w.checker().Begun(check.Selection{Object: store.KeyOf(pod)}), 1, "so that it is not moved twice")
	assert.Empty(t, w.checker().Begun(check.Selection{Object: store.KeyOf(pod), To: "n1"}), "but it may be moved on")
	pod.Labels = pod.Labels.With(store.LabelRole, "")
	assert.Contains(t, w.checker().Awaited(begun[0]), "to be available")

	released := &store.Volume{Meta: meta("", "pv-old"), ReleasedFrom: &store.Key{Namespace: pod.Namespace, Name: "data-a-db-1"}}
	w.add(released, &store.Volume{Meta: meta("", "pv-other"), ReleasedFrom: &store.Key{Namespace: pod.Namespace, Name: "data-a-db-11"}})
	notes := strings.Join(w.checker().Aftermath(begun[0]), " ")
	assert.Contains(t, notes, "pv-old")
	assert.NotContains(t, notes, "pv-other")

	earlier.Phase = "Failed"
	assert.Empty(t, w.checker().Begun(firstNode))
}

func TestNothingIsMovedThatKubeBlocksWouldNotReplace(t *testing.T) {
	for name, halt := range map[string]func(*store.Cluster, *store.Workload){
		"being deleted": func(cluster *store.Cluster, _ *store.Workload) { cluster.Deleting = true },
		"stopped":       func(cluster *store.Cluster, _ *store.Workload) { cluster.Stopped = true },
		"paused":        func(_ *store.Cluster, workload *store.Workload) { workload.Paused = true },
	} {
		w := newWorld(3)
		halt(w.running("a", "local", "n2", "n1"), get[*store.Workload](w, "a-db"))
		plan, moves := w.plan(t, firstNode)
		assert.Empty(t, moves, name)
		assert.Contains(t, plan.Replicas[0].Unmoved, name)
	}
}

func TestADiskIsFoundOnANodeThatLacksItsDriversLabel(t *testing.T) {
	const driver = "disks.example.com/node"
	w := newWorld(3)
	w.running("a", "local", "n2", "n1")
	get[*store.Volume](w, "pv-data-a-db-1").Affinity.NodeSelectorTerms[0].MatchExpressions[0].Key = driver
	pod := get[*store.Pod](w, "a-db-1")
	pod.Node, pod.Ready, pod.Phase, pod.Unschedulable = "", false, "Pending", true

	plan, _ := w.plan(t, firstNode)
	assert.Len(t, plan.Replicas, 1, "the node is not clear")

	remove[*store.Node](w, "n1")
	_, moves := w.plan(t, firstNode)
	assert.Equal(t, []string{"RebuildInPlace a-db-1 n3"}, moves)
}
