package placement_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

func TestWhatIfLeavesTheWorldAsItWas(t *testing.T) {
	const taken = "InsufficientResources+HostPort+PodAntiAffinity"
	big := func(name, node string) *store.Pod { return pod(name, on(node), db, cpu(4000), port("", "", 80)) }
	p := pod("p", cpu(1), port("", "", 80), awayFrom(term("app=db", host)))

	stored := world(big("x", "a1"))
	moved := stored.With(big("x", "a2"))
	joined, left := moved.With(big("y", "b1")), moved.Without(pod("x"))

	assert.Equal(t, taken+" ok ok", verdicts(t, stored, p))
	assert.Equal(t, "ok "+taken+" ok", verdicts(t, moved, p))
	assert.Equal(t, "ok "+taken+" "+taken, verdicts(t, joined, p))
	assert.Equal(t, "ok ok ok", verdicts(t, left, p))
	assert.Equal(t, "ok ok "+taken, verdicts(t, left.With(big("x", "a1"), big("x", "b1")), p), "the later pod wins")
	assert.Equal(t, "ok ok ok", verdicts(t, left.With(big("p", "a1")), p), "a pod is not in its own way")
}

func TestWithClaimReplacesAStoredOne(t *testing.T) {
	stored := world(class(), claim("data"))
	selected := stored.WithClaim(claim("data", func(c *store.Claim) { c.SelectedNode = "b1" }))
	assert.Equal(t, "ClaimSelected ClaimSelected ok", verdicts(t, selected, user))
	assert.Equal(t, "ok ok ok", verdicts(t, stored, user))
}

func TestCheckOfAMissingNode(t *testing.T) {
	fit := world().Check(pod("p"), "gone")
	assert.Equal(t, "gone", fit.Node.Name)
	assert.Equal(t, []placement.Blocker{{Reason: placement.NodeMissing, Summary: "does not exist"}}, fit.Blockers)
}

func TestBlockersNameWhatDecides(t *testing.T) {
	apart := func() podOption { return awayFrom(term("app=db", zone)) }
	x, y, z := pod("x", on("a1"), db, apart()), pod("y", on("a2"), db, apart(), cpu(3500)), pod("z", on("a2"), awayFrom(term("app", host)))
	a2 := node("a2", tainted("pool", "db", "NoSchedule"))
	p := pod("p", db, apart(), cpu(2000), mounting("data"), spreading("app=db", zone))
	w := world(a2, y, z, claim("data", boundTo("pv")), volume("pv", tiedTo(host, "b1"))).With(x)

	both := []*store.Pod{x, y}
	const inZone = "is in a topology.kubernetes.io/zone that has "
	assert.Equal(t, []placement.Blocker{
		{Reason: placement.Taint, Summary: "has the taint pool=db:NoSchedule", Taint: &a2.Taints[0]},
		{Reason: placement.VolumeElsewhere, Object: store.Key{Kind: store.KindVolume, Name: "pv"},
			Summary: "cannot reach the volume pv of the claim data, which needs kubernetes.io/hostname=b1"},
		{Reason: placement.Insufficient, Summary: "has too little free cpu", Short: "cpu: needs 2, 500m free"},
		{Reason: placement.PodAntiAffinity, Pods: both, Term: &p.Spec.Repulsions()[0],
			Summary: inZone + "a pod matching app=db, which the pod's anti-affinity forbids"},
		{Reason: placement.RepelledByPod, Pods: []*store.Pod{z}, Term: &z.Spec.Repulsions()[0],
			Summary: "has a pod whose anti-affinity forbids pods matching app"},
		{Reason: placement.RepelledByPod, Pods: both, Term: &y.Spec.Repulsions()[0],
			Summary: inZone + "a pod whose anti-affinity forbids pods matching app=db"},
		{Reason: placement.TopologySpread, Pods: both, Spread: &p.Spec.Spread[0],
			Summary: inZone + "too many pods matching app=db for a skew of at most 1"},
	}, w.Check(p, "a2").Blockers)
}

func TestAVerdictIsWokenOnlyByWhatItRead(t *testing.T) {
	read := map[store.Topic]struct{}{}
	snap := snapshot(class(), claim("data"), &store.CSINode{Meta: store.Meta{Name: "a1"}, Limits: map[string]int32{"csi": 1}},
		claim("held"), pod("x", on("a1"), mounting("held")))
	require.False(t, placement.On(snap.Noting(read)).Check(user, "a1").OK())
	wakes := func(f store.Fact) bool {
		return slices.ContainsFunc(store.Delta{After: f}.Topics(nil), func(topic store.Topic) bool {
			_, wasRead := read[topic]
			return wasRead
		})
	}

	for _, f := range (facts{node("a1"), claim("data"), class(), pod("y", on("a1")), pod("far/y", nominated("a1")),
		pod("far/y", on("b1"), awayFrom(term("", zone, inNamespaces("ns"))))}) {
		assert.True(t, wakes(f), store.KeyOf(f))
	}
	namespace := &store.Namespace{Meta: store.Meta{Name: "ns"}}
	for _, f := range (facts{node("b1"), claim("held"), volume("pv"), pod("unbound"), pod("far/y", on("a1")), namespace}) {
		assert.False(t, wakes(f), store.KeyOf(f))
	}
}
