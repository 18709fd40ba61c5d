package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const short = "StorageCapacity"

func static(c *store.StorageClass) { c.Provisioner = "kubernetes.io/no-provisioner" }

func available(name, node string, bytes int64, changes ...func(*store.Offer)) *store.Volume {
	return volume(name, tiedTo(host, node), func(v *store.Volume) { v.Offer = changed(&store.Offer{Bytes: bytes}, changes) })
}

func published(bytes int64, nodes string) facts {
	return facts{
		class(), &store.CSIDriver{Meta: store.Meta{Name: "csi"}, PublishesCapacity: true},
		&store.Capacity{Meta: store.Meta{Name: "pool"}, Class: "fast", Bytes: bytes, Topology: selector(nodes)},
	}
}

func TestAvailableVolumes(t *testing.T) {
	with := func(more ...store.Fact) facts {
		return append(facts{class(static), claim("data"), claim("log")}, more...)
	}
	reserved := func(name string) func(*store.Offer) {
		return func(o *store.Offer) { o.For = &store.Ref{Key: store.KeyOf(claim(name))} }
	}
	const onA2 = short + " ok " + short
	both := pod("p", mounting("data", "log"))
	cases{
		"one that fits":        {with(available("v", "a2", 2*gi)), user, onA2},
		"a byte short":         {with(available("v", "a2", 2*gi-1)), user, thrice("StaticVolume")},
		"a block device":       {with(available("v", "a2", 2*gi, func(o *store.Offer) { o.Block = true })), user, thrice("StaticVolume")},
		"another access mode":  {with(available("v", "a2", 2*gi), claim("data", modes(corev1.ReadWriteMany))), user, thrice("StaticVolume")},
		"reserved for another": {with(available("v", "a2", 2*gi, reserved("log"))), user, thrice("StaticVolume")},
		"reserved for it":      {with(available("u", "a1", 2*gi), available("v", "a2", 2*gi, reserved("data"))), user, onA2},
		"two claims": {
			with(available("u", "a1", 9*gi), available("v", "a2", 2*gi), available("w", "a2", 2*gi)), both, short + " ok " + short + "+" + short,
		},
		"the sum of two claims": {append(published(3*gi, ""), claim("data"), claim("log")), both, thrice(short)},
	}.run(t)
}

func TestAPlannedVolumeIsTakenUntilItsClaimIsReplaced(t *testing.T) {
	for _, supply := range []facts{{class(static), available("v", "a2", 3*gi)}, published(3*gi, host+"=a2")} {
		before := world(append(supply, claim("data"))...)
		after := before.Provisioned(claim("x"), node("a2"))
		for _, taken := range []placement.World{after, after.Settled()} {
			assert.Equal(t, thrice(short), verdicts(t, taken, user))
			assert.Equal(t, short+" ok "+short, verdicts(t, taken.WithClaim(claim("x")), user))
			assert.Equal(t, short+" ok "+short, verdicts(t, before, user))
		}
	}
}

func TestAVolumeThatListsSeveralNodesIsNoNodesOwnDisk(t *testing.T) {
	for want, nodes := range map[placement.Reach][]string{
		placement.NodeLocal: {"a1", "gone"}, placement.Listed: {"a1", "b1"}, placement.Free: {"a1", "a2", "b1"},
	} {
		assert.Equal(t, want, world().VolumeReach(volume("v", tiedTo(host, nodes...))), nodes)
	}
}

func TestSettlingChangesNoVerdict(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		one := func(names ...string) string { return names[r.IntN(len(names))] }
		rule := func() string { return one(store.LabelCluster+"=x", store.LabelCluster+"=y", store.LabelCluster) }
		anyPod := func() *store.Pod {
			p := pod(one("p", "q", "r", "s", "far/p"), labelled(store.LabelsOf(map[string]string{store.LabelCluster: one("x", "y")})))
			for _, option := range []podOption{
				on(one("a1", "a2", "b1")), on(one("a1", "a2", "b1")), nominated("a2"), cpu(2500), port("", "", 80), mounting(one("c", "d", "e")),
				awayFrom(term(rule(), one(host, zone), inNamespaces("ns"))), near(term(rule(), zone)), spreading(rule(), zone),
			} {
				if r.IntN(2) == 0 {
					option(p)
				}
			}
			return p
		}
		supply := published(5*gi, zone+"=a")
		if seed%2 == 0 {
			supply = facts{class(static), available("u", "a1", 2*gi), available("v", "a2", 2*gi), available("w", "a2", 2*gi)}
		}
		plain := world(append(supply, anyPod(), anyPod(), anyPod(), claim("c"), claim("d"), claim("e"))...)
		settled := plain
		for step := range 30 {
			p, c, n := anyPod(), claim(one("c", "d", "e"), modes(corev1.ReadWriteOnce)), node(one("a1", "a2", "b1"))
			change := []func(placement.World) placement.World{
				func(w placement.World) placement.World { return w.With(p) },
				func(w placement.World) placement.World { return w.With(p).Provisioned(c, n) },
				func(w placement.World) placement.World { return w.Without(p).WithClaim(c) },
			}[r.IntN(3)]
			if plain, settled = change(plain), change(settled); r.IntN(2) == 0 {
				settled = settled.Settled()
			}
			asked := anyPod()
			require.Equal(t, outline(plain.Diagnose(asked)), outline(settled.Diagnose(asked)), "seed %d, step %d", seed, step)
		}
	}
}

// outline leaves out the order of a node's blockers.
func outline(fits []placement.Fit) (lines []string) {
	for _, fit := range fits {
		lines = append(lines, fmt.Sprint(fit.Node.Name, fit.Headroom))
		for _, b := range fit.Blockers {
			lines = append(lines, fmt.Sprint(fit.Node.Name, b.Summary, b.Short, b.Pods))
		}
	}
	slices.Sort(lines)
	return lines
}
