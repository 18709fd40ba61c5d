package forecast

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/internal/view"
)

var seeds = flag.Uint64("seeds", 500, "how many examples to compare with brute force")

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomRules(random *rand.Rand) []rule {
	one := func(spread bool) rule {
		return rule{Spread: spread, ByZone: random.IntN(3) == 0, WholeCluster: random.IntN(4) == 0}
	}
	return pick(random, nil, []rule{one(false)}, []rule{one(false)}, []rule{one(true)}, []rule{one(false), one(true)})
}

func randomComponent(random *rand.Rand, nodes int) exampleComponent {
	c := exampleComponent{
		Replicas: 1 + random.IntN(3), CPU: random.IntN(3), RestoreCPU: pick(random, 0, 0, 1), Rules: randomRules(random),
		Class:   pick(random, local, local, zonal, zonal, network, immediateZonal, immediateNetwork),
		Restore: pick(random, noRestorePods, noRestorePods, serial, parallel, heldOpen),
	}
	if c.Restore == noRestorePods && random.IntN(2) == 0 {
		for range 1 + random.IntN(c.Replicas) {
			c.RollsFrom = append(c.RollsFrom, random.IntN(nodes))
		}
	}
	return c
}

// randomExample draws until an example is small enough for brute force.
func randomExample(random *rand.Rand) example {
	const mostEndings = 100_000
	for {
		e := example{Repository: pick(random, "", "", "", local, zonal, network)}
		zones, roomy := 1+random.IntN(3), random.IntN(4) == 0
		for range 2 + random.IntN(5) {
			node := exampleNode{Zone: random.IntN(zones), CPU: pick(random, 1, 2, 2, 3, 4, 16), Lookalike: random.IntN(8) == 0}
			if roomy {
				node.CPU = pick(random, 0, 16, 16, 16, 20)
			}
			e.Nodes = append(e.Nodes, node)
		}
		for i := range pick(random, 1, 2, 2, 3) {
			c := randomComponent(random, len(e.Nodes))
			c.Later = i > 0 && len(c.RollsFrom) == 0 && random.IntN(4) == 0
			e.Components = append(e.Components, c)
		}
		// Chance alone seldom gives the restore pods that berth must place.
		if first := &e.Components[0]; random.IntN(6) == 0 {
			e.Repository, first.Class, first.Restore, first.RollsFrom = local, network, heldOpen, nil
		}
		if e.endings() <= mostEndings {
			return e
		}
	}
}

// endings estimates how many ways brute force has to go.
func (e example) endings() float64 {
	endings, replicas := 1.0, 0
	for _, c := range e.Components {
		for i := range c.Replicas {
			replicas++
			choices := float64(replicas * len(e.Nodes))
			endings *= choices
			if c.Class == immediateZonal {
				endings *= choices
			}
			if c.Restore != noRestorePods || i < len(c.RollsFrom) {
				endings *= choices / 2
			}
		}
	}
	return endings
}

// method says by which means Ask answers a question.
func method(s *search) string {
	switch {
	case s.hasRoomToSpare():
		return "counting"
	case len(s.independentParts()) > 1:
		return "parts"
	}
	return "search"
}

func TestProofAgreesWithBruteForce(t *testing.T) {
	occurred := map[string]int{}
	for seed := range *seeds {
		e := randomExample(rand.New(rand.NewPCG(seed, 0)))
		v, q := e.question()
		answer, by := Ask(v, q), method(newSearch(v, q, nil))
		require.False(t, answer.Undecided, "seed %d: %+v", seed, e)
		assert.Equal(t, newBruteForce(e).alwaysEndsWell(), answer.Proven(), "seed %d, by %s: %+v", seed, by, e)

		outcome := map[bool]string{true: "proven", false: "failing"}[answer.Proven()]
		occurred[outcome+" by "+by]++
		if answer.NeedsPlace {
			occurred["proven with berth's placing"]++
		}
		if slices.ContainsFunc(q.Replicas, func(r FutureReplica) bool { return r.Outgoing != nil }) {
			occurred[outcome+" with rolling pods"]++
		}
		if answer.Failure != nil {
			occurred[fmt.Sprint("failure of kind ", answer.Failure.Kind)]++
		}
	}
	t.Log(occurred)
	for _, kind := range []string{
		"proven by counting", "proven by parts", "proven by search", "failing by parts", "failing by search",
		"proven with berth's placing", "proven with rolling pods", "failing with rolling pods",
		fmt.Sprint("failure of kind ", RestorePodUnschedulable), fmt.Sprint("failure of kind ", DatabaseUnschedulable),
		fmt.Sprint("failure of kind ", RestorePodCannotAttach),
	} {
		assert.GreaterOrEqual(t, occurred[kind], 5, kind)
	}
}

// unevenNodes have between least and 15 more free cores, in three zones.
func unevenNodes(count, least int) []exampleNode {
	random := rand.New(rand.NewPCG(1, 0))
	nodes := make([]exampleNode, count)
	for n := range nodes {
		nodes[n] = exampleNode{Zone: n % 3, CPU: least + random.IntN(16)}
	}
	return nodes
}

func TestLargeRestoresAreProven(t *testing.T) {
	apart, spread := rule{}, rule{Spread: true, ByZone: true}
	of := func(replicas int, class string, mode restoreMode, rules ...rule) []exampleComponent {
		return []exampleComponent{{Replicas: replicas, CPU: 2, Class: class, Restore: mode, Rules: rules}}
	}
	many, some := unevenNodes(1000, 2), unevenNodes(60, 0)
	for name, e := range map[string]example{
		"5 replicas on zonal volumes":              {Nodes: many, Components: of(5, zonal, heldOpen, apart)},
		"5 replicas restored in turn":              {Nodes: many, Components: of(5, zonal, serial, apart)},
		"3 replicas on local volumes":              {Nodes: many, Components: of(3, local, heldOpen, apart)},
		"3 replicas spread over the zones":         {Nodes: many, Components: of(3, zonal, heldOpen, apart, spread)},
		"3 replicas, one to a zone":                {Nodes: many, Components: of(3, zonal, heldOpen, rule{ByZone: true})},
		"3 replicas on volumes that bind at once":  {Nodes: many, Components: of(3, immediateZonal, serial, apart)},
		"5 replicas from a repository on one node": {Nodes: many, Components: of(5, network, heldOpen, apart), Repository: local},
		"16 shards of 2":                           {Nodes: some, Components: slices.Repeat(of(2, zonal, heldOpen, apart), 16)},
	} {
		t.Run(name, func(t *testing.T) {
			answer := Ask(e.question())
			assert.False(t, answer.Undecided)
			assert.True(t, answer.Proven())
		})
	}
}

func TestEveryZoneIsTried(t *testing.T) {
	for lone := range 9 {
		e := example{Nodes: slices.Repeat([]exampleNode{{CPU: 4}}, 9)}
		e.Components = []exampleComponent{{Replicas: 2, CPU: 1, Class: zonal, Restore: serial, Rules: []rule{{}}}}
		require.True(t, Ask(e.question()).Proven())

		e.Nodes[lone].Zone = 1
		failure := Ask(e.question()).Failure
		require.NotNil(t, failure)
		assert.Equal(t, []string{nodeName(lone)}, failure.VolumeNodes)
	}
}

func TestRestorePodMayBePutWhereItMustWaitForTheRepository(t *testing.T) {
	// The second restore pod may go to the small node, wait there for the repository's disk, and make its volume there.
	e := example{Nodes: []exampleNode{{CPU: 8}, {CPU: 1}}, Repository: network}
	e.Components = []exampleComponent{{Replicas: 2, CPU: 2, Class: local, Restore: parallel}}
	v, q := e.question()
	q.Replicas[0].RestorePod = view.On(q.Replicas[0].RestorePod, nodeName(0))
	failure := Ask(v, q).Failure
	require.NotNil(t, failure)
	assert.Equal(t, DatabaseUnschedulable, failure.Kind)
}

func TestAnswerIsUndecidedPastTheBudget(t *testing.T) {
	// Every pod fits, since all take one core and the nodes have just enough. Only trying each way can show that.
	e := example{Nodes: []exampleNode{{CPU: 2}, {CPU: 3}, {CPU: 4}, {CPU: 5}, {CPU: 6}}}
	for range 10 {
		spread := []rule{{Spread: true, ByZone: true}}
		e.Components = append(e.Components, exampleComponent{Replicas: 2, CPU: 1, Class: network, Rules: spread})
	}
	assert.Equal(t, Prospect{Undecided: true}, Ask(e.question()))

	e.Components = e.Components[:2]
	v, q := e.question()
	left := Budget
	require.True(t, ask(v, q, &left).Proven())
	tooLittle := (Budget - left) / 2
	assert.Equal(t, Prospect{Undecided: true}, ask(v, q, &tooLittle))
}

func TestASearchEndsOnceNobodyWaitsForIt(t *testing.T) {
	e := example{Nodes: unevenNodes(9, 2)}
	e.Components = []exampleComponent{{Replicas: 3, CPU: 1, Class: network, Rules: []rule{{Spread: true, ByZone: true}}}}
	require.True(t, Ask(e.question()).Proven())

	v, q := e.question()
	done := make(chan struct{})
	close(done)
	v.Done = done
	assert.Equal(t, Prospect{Undecided: true}, Ask(v, q))
}
