package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var firstNode = check.Selection{Nodes: []string{"n1"}}

func selectPod(name, to string) check.Selection {
	return check.Selection{Pod: store.Key{Kind: store.KindPod, Namespace: home, Name: name}, To: to}
}

func (w *world) plan(t *testing.T, s check.Selection) (plan check.NodeForecast, moves []string) {
	t.Helper()
	plan, err := w.checker().Plan(s)
	require.NoError(t, err)
	return plan, lists.Map(plan.Moves, func(m check.Clearance) string { return fmt.Sprint(m.Kind, " ", m.Object.Name, " ", m.To) })
}

func TestAPlanHoldsOnlyMovesOfWhatIsSelected(t *testing.T) {
	w := newWorld(4)
	w.running("a", "local", "n2", "n1")
	w.running("b", "local", "n2", "n1")
	w.running("c", "network", "n2", "n1")

	plan, moves := w.plan(t, firstNode)
	assert.Equal(t, []string{"Replace a-db-1 n3", "Replace b-db-1 n3"}, moves, "n4 is in the zone of the primaries")
	assert.Equal(t, &model.Order{
		Cluster: store.KeyOf(get[*store.Cluster](w, "a")), Pod: "a-db-1", Way: store.Replace, To: "n3", Avoid: []string{"n1"},
		Claims: map[string]types.UID{"data-a-db-1": "uid-data-a-db-1"},
	}, plan.Moves[0].Order)

	plan, moves = w.plan(t, selectPod("a-db-1", "n4"))
	assert.Equal(t, []string{"Replace a-db-1 n4"}, moves)
	assert.True(t, plan.Moves[0].Order.Chosen)

	get[*store.Component](w, "a-db").MergesPolicies = true
	plan, moves = w.plan(t, selectPod("a-db-1", "n4"))
	assert.Empty(t, moves)
	assert.Contains(t, plan.Replicas[0].Unmoved, "KubeBlocks 1.0 or later")

	for cause, selection := range map[string]check.Selection{
		"no pod":                 selectPod("x", ""),
		`there is no node "n9",`: {Nodes: []string{"n1", "n9"}},
		"--to: there is no node": selectPod("a-db-1", "n9"),
		"already":                selectPod("a-db-1", "n1"),
		"no node has the labels": {Labels: labels.SelectorFromSet(labels.Set{zone: "c"})},
	} {
		_, err := w.checker().Plan(selection)
		assert.ErrorContains(t, err, cause)
	}
}

func TestNodesThatAreClearedTogetherAreNoTargets(t *testing.T) {
	w := newWorld(6)
	w.running("a", "local", "n2", "n1")
	_, moves := w.plan(t, check.Selection{Nodes: []string{"n1", "n3"}})
	assert.Equal(t, []string{"Replace a-db-1 n5"}, moves)

	plan, moves := w.plan(t, check.Selection{Labels: labels.SelectorFromSet(labels.Set{zone: "a"})})
	require.Len(t, moves, 1, "no node is left in its zone")
	assert.Contains(t, plan.Moves[0].Why, "less well spread, with 2 replicas in the zone b")
}

func TestAnEarlierMoveIsTakenUpAndNotPlannedAgain(t *testing.T) {
	w := newWorld(4)
	cluster := w.running("a", "local", "n2", "n3")
	cluster.Move = &store.Move{Component: "a-db", Part: "db", Pod: "a-db-1", From: "n1", To: "n3", Way: store.Replace, SpareNode: "n4"}

	for _, selection := range []check.Selection{firstNode, selectPod("a-db-1", ""), {Nodes: []string{"n4"}}} {
		plan, moves := w.plan(t, selection)
		require.Equal(t, []string{"Replace a-db-1 n3"}, moves)
		assert.Contains(t, plan.Moves[0].Why, "taken up where it stands")
	}
	plan, moves := w.plan(t, selectPod("a-db-0", ""))
	require.Equal(t, []string{"Replace a-db-0 "}, moves)
	assert.Contains(t, plan.Moves[0].Why, "once the move of a-db-1 has ended")

	cluster.Move.GivenUp = "It was interrupted."
	plan, _ = w.plan(t, firstNode)
	assert.Contains(t, plan.Moves[0].Why, "undone")

	cluster.Move = nil
	_, moves = w.plan(t, firstNode)
	assert.Empty(t, moves, "so that it is not moved twice")
}

func TestTheVolumesThatAMoveLeavesBehindAreNamed(t *testing.T) {
	w := newWorld(3)
	w.running("a", "local", "n2", "n3")
	w.add(&store.Volume{Meta: meta("", "pv-old"), ReleasedFrom: &store.Key{Namespace: home, Name: "data-a-db-1"}},
		&store.Volume{Meta: meta("", "pv-other"), ReleasedFrom: &store.Key{Namespace: home, Name: "data-a-db-11"}})

	notes := strings.Join(w.checker().Aftermath(check.Clearance{Object: selectPod("a-db-1", "").Pod}), " ")
	assert.Contains(t, notes, "pv-old")
	assert.NotContains(t, notes, "pv-other")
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
