package placement_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// A World indexes a small namespace only once it has been asked a few times.
func TestAWorldThatHasBeenAskedOftenAnswersLikeANewOne(t *testing.T) {
	const instance = store.LabelCluster
	labels := []store.Labels{instance + "=a", instance + "=b", "app=db," + instance + "=a", "app=db", ""}
	selectors := []string{instance + "=a", instance + " in (b)", instance + " in (a,b)", instance + " notin (a)", "app=db",
		"app," + instance + "=b"}
	random := rand.New(rand.NewPCG(1, 2))
	some := func(name string, options ...podOption) *store.Pod {
		options = append(options, labelled(labels[random.IntN(len(labels))]))
		selected, key := selectors[random.IntN(len(selectors))], []string{host, zone}[random.IntN(2)]
		rules := []podOption{awayFrom(term(selected, key)), awayFrom(term(selected, key)), near(term(selected, key)), spreading(selected, key)}
		return pod(name, append(options, rules[random.IntN(len(rules))])...)
	}
	for range 100 {
		var stored []store.Fact
		for i := range 4 {
			stored = append(stored, some(fmt.Sprint("x", i), on([]string{"a1", "a2", "b1"}[random.IntN(3)])))
		}
		snap := snapshot(stored...)
		asked := placement.On(snap)
		for range 8 {
			p := some("p")
			require.Equal(t, placement.On(snap).Diagnose(p), asked.Diagnose(p))
		}
	}
}

func TestAlikeJudgesEachPodThatAnyRuleOrVolumeTellsApart(t *testing.T) {
	first, second := pod("p", labelled("name=p"), mounting("p")), pod("q", labelled("name=q"), mounting("q"))
	groups := func(more ...store.Fact) int {
		return len(world(append([]store.Fact{class(), claim("p"), claim("q")}, more...)...).Alike([]*store.Pod{first, second}))
	}
	assert.Equal(t, 1, groups())
	assert.Equal(t, 2, groups(pod("x", on("a1"), awayFrom(term("name=q", host)))))
	assert.Equal(t, 2, groups(claim("q", boundTo("pv")), volume("pv", tiedTo(host, "b1"))))
	assert.Equal(t, 2, groups(claim("q", func(c *store.Claim) { c.SelectedNode = "b1" })))
}

func TestACacheThatIsToldOfEachEditAnswersLikeANewWorld(t *testing.T) {
	facts := slices.Collect(snapshot(class(), claim("p")).Facts())
	s, random := store.New(facts...), rand.New(rand.NewPCG(3, 4))
	nodes := slices.Collect(store.All[*store.Node](s.Snapshot()))
	p := pod("p", labelled("app=db"), mounting("p"), awayFrom(term("app=db", zone)), spreading("app=db", host))
	var cache placement.Cache
	for range 300 {
		node := *nodes[random.IntN(len(nodes))]
		node.Labels, node.MaxPods = maps.Clone(node.Labels), 1+random.Int64N(3)
		node.Labels[zone] = fmt.Sprint(random.IntN(3))
		change := store.Put([]store.Fact{
			&node,
			pod(fmt.Sprint("x", random.IntN(4)), labelled("app=db"), on(node.Name)),
			&store.CSINode{Meta: node.Meta, Limits: map[string]int32{class().Provisioner: random.Int32N(2)}},
		}[random.IntN(3)])
		if random.IntN(4) == 0 {
			change.Fact = nil
		}
		for _, edit := range s.Apply([]store.Change{change}) {
			cache.Forget(edit)
		}
		require.Equal(t, placement.On(s.Snapshot()).Diagnose(p), cache.On(s.Snapshot()).Diagnose(p))
	}
}
