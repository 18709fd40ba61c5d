package check_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/fsm/internal/check"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

const replicaCPU = 1500

// anyWorld has a few databases on a few nodes, some of them full or cordoned. n1 may have been deleted.
func anyWorld(rng *rand.Rand) *world {
	nodes := 4 + rng.IntN(5)
	w := newWorld(nodes)
	for _, node := range all[*store.Node](w) {
		node.Labels[zone], node.Cordoned = fmt.Sprint("zone-", rng.IntN(3)), rng.IntN(8) == 0
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		free := lists.Filter(all[*store.Node](w), func(node *store.Node) bool { return w.hasRoom(node.Name) })
		rng.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
		homes := lists.Map(lists.First(free, 1+rng.IntN(3)), func(node *store.Node) string { return node.Name })
		if len(homes) == 0 {
			break
		}
		if at := rng.IntN(len(homes)); !slices.Contains(homes, "n1") && w.hasRoom("n1") {
			homes[at] = "n1"
		}
		policy := []store.Policy{{}, apartFrom(name)}[rng.IntN(2)]
		w.runningUnder(policy, name, "local", homes...).AllowSingleCopy = rng.IntN(2) == 0
		get[*store.Component](w, name+"-db").KeepsClaims = rng.IntN(3) == 0
	}
	for _, node := range all[*store.Node](w) {
		if w.hasRoom(node.Name) && rng.IntN(3) == 0 {
			w.hog(node.Name, replicaCPU)
		}
	}
	if rng.IntN(4) == 0 {
		w.lose("n1")
	}
	return w
}

func all[F store.Fact](w *world) (facts []F) {
	for _, f := range w.facts {
		if f, is := f.(F); is {
			facts = append(facts, f)
		}
	}
	slices.SortFunc(facts, func(a, b F) int { return strings.Compare(a.Metadata().Name, b.Metadata().Name) })
	return facts
}

func (w *world) podsOn(node string) []*store.Pod {
	return lists.Filter(all[*store.Pod](w), func(pod *store.Pod) bool { return pod.Node == node })
}

func (w *world) lose(node string) {
	remove[*store.Node](w, node)
	for _, pod := range w.podsOn(node) {
		if pod.Owner == nil {
			delete(w.facts, store.KeyOf(pod))
			continue
		}
		pod.Node, pod.Ready, pod.Phase, pod.Unschedulable = "", false, corev1.PodPending, true
		get[*store.Cluster](w, pod.Cluster()).Phase, get[*store.Component](w, pod.Owner.Name).Phase = "Updating", "Updating"
	}
}

func (w *world) hasRoom(node string) bool {
	free := get[*store.Node](w, node).Allocatable.CPU
	for _, pod := range w.podsOn(node) {
		free -= pod.Spec.Requests.CPU
	}
	return free >= replicaCPU
}

func (w *world) peersOf(pod *store.Pod) []*store.Pod {
	return lists.Filter(all[*store.Pod](w), func(other *store.Pod) bool { return other != pod && other.Cluster() == pod.Cluster() })
}

// takes judges a node for a replica or its spare, by arithmetic alone.
func (w *world) takes(node string, pod *store.Pod) bool {
	beside := slices.ContainsFunc(w.peersOf(pod), func(peer *store.Pod) bool { return peer.Node == node })
	return node != "n1" && !get[*store.Node](w, node).Cordoned && w.hasRoom(node) && !beside
}

func (w *world) peersInZoneOf(node string, pod *store.Pod) int {
	zoneOf := func(name string) string { return get[*store.Node](w, name).Labels[zone] }
	return len(lists.Filter(w.peersOf(pod), func(peer *store.Pod) bool { return peer.Node != "" && zoneOf(peer.Node) == zoneOf(node) }))
}

// requestOf returns the request that a move would make, as `berth check -f` would read it.
func (w *world) requestOf(t *testing.T, move check.Clearance) store.Fact {
	pod := get[*store.Pod](w, move.Object.Name)
	plan, refusal := relocate.New(w.view(), "n1").Plan(relocate.Wish{Pod: pod, From: "n1", To: move.To, Chosen: true})
	require.Nil(t, refusal)
	manifest := new(unstructured.Unstructured)
	require.NoError(t, manifest.UnmarshalJSON(relocate.RebuildRequest(plan.Record(store.ForMove, noon), plan.Group, pod, plan.Target).JSON))
	request, err := watchers.NewConverter(nil).Convert(manifest)
	require.NoError(t, err)
	return request
}

// carryOut holds each step of a move to the world as the earlier moves have left it, and counts what it has seen.
func (w *world) carryOut(t *testing.T, move check.Clearance, seen map[string]int) {
	pod := get[*store.Pod](w, move.Object.Name)
	require.Equal(t, "berth", move.Command[0], "no raw request is printed")
	require.True(t, w.takes(move.To, pod), "%s goes to %s", pod.Name, move.To)
	for _, step := range move.Steps {
		switch seen[string(step.Kind)]++; {
		case step.Kind == relocate.AddSpare:
			require.True(t, step.To != move.To && w.takes(step.To, pod), "the spare of %s goes to %s", pod.Name, step.To)
		case step.Kind == relocate.Switchover && step.To == "":
			successor := w.peersOf(pod)[0]
			pod.Labels, successor.Labels = successor.Labels, pod.Labels
		case string(step.Kind) == string(check.RebuildInPlace):
			f := w.checker().Check(w.requestOf(t, move))
			require.Equal(t, check.EndsWell, f.Ending, "%s: %v", pod.Name, f.Sentences())
		}
	}
	if pod.Node == "" {
		seen["a lost replica"]++
	} else if own := w.peersInZoneOf("n1", pod); w.peersInZoneOf(move.To, pod) > own {
		seen["a narrower spread"]++
		require.Contains(t, move.Why, "less well spread")
		for _, node := range all[*store.Node](w) {
			require.False(t, w.takes(node.Name, pod) && w.peersInZoneOf(node.Name, pod) <= own, "%s would keep the spread", node.Name)
		}
	}
	pod.Node, pod.Ready, pod.Phase, pod.Unschedulable = move.To, true, corev1.PodRunning, false
	w.claim(pod.Claims[0], "local", move.To)
	if !w.hasRoom(move.To) {
		seen["a last free place"]++
	}
}

func TestAnyPlansHoldTogether(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(300) {
		w := anyWorld(rand.New(rand.NewPCG(seed, 0)))
		plan, err := w.checker().Plan(firstNode)
		require.NoError(t, err, "seed %d", seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			for _, move := range plan.Moves {
				w.carryOut(t, move, seen)
			}
		})
	}
	for _, what := range []string{
		"AddSpare", "Switchover", "Replace", "RebuildInPlace", "a lost replica", "a narrower spread", "a last free place",
	} {
		assert.GreaterOrEqual(t, seen[what], 10, what)
	}
}

func TestTheLastFreeNodeIsTakenByWhatIsOnItsWayThere(t *testing.T) {
	for name, begin := range map[string]func(*world){
		"a recorded move": func(w *world) {
			get[*store.Cluster](w, "b").Move = &store.Move{Component: "b-db", Part: "db", Pod: "b-db-1", From: "n4", To: "n3", Way: store.Replace}
		},
		"its spare": func(w *world) {
			get[*store.Cluster](w, "b").Move = &store.Move{Component: "b-db", Part: "db", Pod: "b-db-1", Spare: "b-db-2", SpareNode: "n3"}
		},
		"somebody's rebuild": func(w *world) {
			theirs := request("RebuildInstance", "b")
			theirs.Phase, theirs.Rebuilds = "Running", []store.RebuildItem{{Part: "db", Instance: "b-db-1", Target: "n3", InPlace: true}}
			w.add(theirs)
		},
	} {
		w := newWorld(4)
		w.running("a", "local", "n2", "n1").AllowSingleCopy = true
		w.running("b", "local", "n2", "n4")
		w.hog("n3", replicaCPU)
		w.hog("n4", replicaCPU)
		_, moves := w.plan(t, selectPod("a-db-1", ""))
		require.Equal(t, []string{"Replace a-db-1 n3"}, moves)

		begin(w)
		_, moves = w.plan(t, selectPod("a-db-1", ""))
		assert.Empty(t, moves, name)
	}
}
