package relocate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func TestEachKindOfDisk(t *testing.T) {
	const x, y = "Replace x-db-2 ", "Replace y-db-2 "
	second := func(s *site) { s.database("y", corev1.LabelHostname, "a1", "a2", "a3") }
	template := func(s *site) *store.ClaimTemplate { return &inSite[*store.Component](s, "x-db").Claims[0] }
	old := func(s *site) *store.Claim { return inSite[*store.Claim](s, "data-x-db-2") }
	lose := func(s *site) {
		delete(s.facts, store.KeyOf(inSite[*store.Node](s, "a3")))
		pod := inSite[*store.Pod](s, "x-db-2")
		pod.Node, pod.Ready, pod.Phase, pod.Unschedulable = "", false, corev1.PodPending, true
	}
	rebuilding := func(s *site) {
		s.database("z", corev1.LabelHostname, "a1", "a2")
		s.add(&store.Request{
			Meta: siteMeta("shop", "rebuild"), Type: "RebuildInstance", Cluster: "z", Phase: "Running",
			Rebuilds: []store.RebuildItem{{Part: "db", Instance: "z-db-1", Target: "a5", InPlace: true}},
		})
	}
	// x has its replicas on a1, a2 and a3. a3 is cleared, and a4 and a5 are empty.
	for name, c := range map[string]struct {
		change func(*site)
		moves  []string
		says   string
	}{
		"made on demand": {func(*site) {}, []string{x + "a4"}, ""},
		"spread by room": {second, []string{x + "a4", y + "a5"}, ""},

		"static":                 {func(s *site) { s.offer("a5", 20) }, []string{x + "a5"}, ""},
		"static, too small":      {func(s *site) { s.offer("a5", 19) }, nil, "needs an existing one"},
		"static, beside a peer":  {func(s *site) { s.offer("a1", 20) }, nil, "has no Available volume of 20Gi"},
		"static, one for two":    {func(s *site) { second(s); s.offer("a5", 50) }, []string{x + "a5"}, "has no Available volume"},
		"static, two for two":    {func(s *site) { second(s); s.offer("a5", 20); s.offer("a5", 20) }, []string{x + "a5", y + "a5"}, ""},
		"static, node gone":      {func(s *site) { lose(s); s.offer("a5", 20) }, []string{"RebuildInPlace x-db-2 a5"}, ""},
		"static, for a rebuild":  {func(s *site) { rebuilding(s); s.offer("a5", 20) }, nil, "has no Available volume"},
		"static, below the last": {func(s *site) { old(s).Capacity *= 9; s.offer("a5", 20) }, nil, "which is smaller than that of data-x-db-2"},
		"static, the larger of two nodes": {
			func(s *site) { old(s).Capacity *= 9; s.offer("a4", 20); s.offer("a4", 180); s.offer("a5", 180) }, []string{x + "a5"}, "",
		},
		"static, reserved for its name": {
			func(s *site) { s.offer("a4", 20); s.offer("a5", 20).Offer.For = &store.Ref{Key: store.KeyOf(old(s))} },
			nil, "Remove that volume's claimRef",
		},

		"capacity for one":       {func(s *site) { second(s); s.publish("a5", 39) }, []string{x + "a5"}, "has no 20Gi free"},
		"capacity for two":       {func(s *site) { second(s); s.publish("a5", 40) }, []string{x + "a5", y + "a5"}, ""},
		"capacity for a rebuild": {func(s *site) { rebuilding(s); s.publish("a5", 39) }, nil, "has no 20Gi free"},
		"capacity for a recorded move": {func(s *site) {
			s.database("z", corev1.LabelHostname, "a1", "a2")
			inSite[*store.Cluster](s, "z").Move = &store.Move{Component: "z-db", Pod: "z-db-1", From: "a2", To: "a5"}
			s.publish("a5", 39)
		}, nil, "has no 20Gi free"},
		"a driver on one node": {
			func(s *site) { s.add(&store.CSINode{Meta: siteMeta("", "a5"), Drivers: []string{s.class.Provisioner}}) }, []string{x + "a5"}, "",
		},
		"a driver on no target": {
			func(s *site) { s.add(&store.CSINode{Meta: siteMeta("", "a3"), Drivers: []string{s.class.Provisioner}}) }, nil,
			"does not run the storage driver",
		},
		"TopoLVM on a node that is down": {func(s *site) {
			inSite[*store.Volume](s, "pv-x-db-2").Driver, inSite[*store.Node](s, "a3").Ready = "topolvm.io", false
		}, nil, "TopoLVM deletes the claim data-x-db-2 with the Node"},

		"bound at once":           {func(s *site) { s.class.WaitsForPod = false }, nil, "could be on any node"},
		"Longhorn's strict-local": {func(s *site) { s.class.WaitsForPod, s.class.MadeOnAttach = false, true }, []string{x + "a4"}, ""},
		"listing every node":      {func(s *site) { s.volume("pv-x-db-2", "a1", "a2", "a3", "a4", "a5") }, nil, ""},

		"another class":         {func(s *site) { template(s).Class = "other" }, nil, `a new one would have "other"`},
		"the default class":     {func(s *site) { template(s).Class, s.class.Default = "", true }, []string{x + "a4"}, ""},
		"no default any longer": {func(s *site) { template(s).Class = "" }, nil, `a new one would have ""`},
		"an expanded claim":     {func(s *site) { old(s).Bytes++ }, nil, "would be smaller"},
		"a larger template":     {func(s *site) { template(s).Bytes++ }, nil, "would be larger"},
		"larger, for a lost one": {
			func(s *site) { template(s).Bytes++; lose(s) }, []string{"RebuildInPlace x-db-2 a4"}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite("a1", "a2", "a3", "a4", "a5")
			s.database("x", corev1.LabelHostname, "a1", "a2", "a3")
			c.change(s)
			moves, said := s.clear(t, "a3")
			assert.Equal(t, c.moves, moves, said)
			assert.Contains(t, said, c.says)
		})
	}
}

func TestASpareUsesUpAStaticVolumeThatIsRetained(t *testing.T) {
	for retained, moved := range map[bool]int{false: 2, true: 1} {
		s := newSite("a1", "a2", "a3", "a4", "a5")
		s.database("x", corev1.LabelHostname, "a1", "a2")
		s.database("y", corev1.LabelHostname, "a1", "a2")
		for _, node := range []string{"a3", "a4", "a5"} {
			s.offer(node, 20).Retained = retained
		}
		moves, said := s.clear(t, "a2")
		assert.Len(t, moves, moved, said)
	}
}

func TestOneReplicaInEachZoneStaysSo(t *testing.T) {
	s := newSite("a1", "a2", "b1", "c1", "c2")
	component := s.database("x", corev1.LabelTopologyZone, "a1", "b1", "c1")
	moves, _ := s.clear(t, "c1")
	assert.Equal(t, []string{"Replace x-db-2 c2"}, moves)
	moves, _ = s.clear(t, "b1")
	assert.Empty(t, moves)

	component.KeepsClaims = true
	moves, said := s.clear(t, "c1")
	assert.Equal(t, []string{"RebuildInPlace x-db-2 c2"}, moves)
	assert.Contains(t, said, "needs berth's daemon")

	s.settings.Disabled = []model.Repair{model.Place}
	moves, said = s.clear(t, "c1")
	assert.Empty(t, moves)
	assert.Contains(t, said, "needs a helper pod")
}

func TestANodeThatIsAboutToBeRemovedIsTheLastResort(t *testing.T) {
	s := newSite("a1", "a2", "a3", "a4", "a5")
	s.database("x", corev1.LabelHostname, "a1", "a2", "a3")
	inSite[*store.Node](s, "a4").Taints = []corev1.Taint{{Key: "idle", Effect: corev1.TaintEffectPreferNoSchedule}}
	moves, _ := s.clear(t, "a3")
	assert.Equal(t, []string{"Replace x-db-2 a5"}, moves)
	moves, _ = s.clear(t, "a3", "a5")
	assert.Equal(t, []string{"Replace x-db-2 a4"}, moves)
}
