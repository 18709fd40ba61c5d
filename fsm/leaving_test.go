package fsm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var (
	karpenterTaint = corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}
	upgradeTaint   = corev1.Taint{Key: "eks.amazonaws.com/nodegroup", Value: "unschedulable", Effect: corev1.TaintEffectNoSchedule}
)

// meantToBeFragile is for a scenario that is about something else than the last copy which it has on a leaving node.
func (s *scenario) meantToBeFragile(cluster string) {
	get[*store.Cluster](s, cluster).Fragile = store.ParseFragile("node")
}

func (s *scenario) onOwnDisks() {
	s.provision(newClaim(home, "data-a-db-0", "local"), s.primary().Node)
	s.provision(newClaim(home, "data-a-db-1", "local"), s.standby().Node)
}

func TestALeavingNodeWithALastCopyIsToldOf(t *testing.T) {
	type leaving struct {
		change func(*scenario)
		says   string
	}
	variants(t, anHourOn, map[string]leaving{
		"a taint":  {func(s *scenario) { s.alone("local"); s.node("n1").Taints = []corev1.Taint{karpenterTaint} }, "its only replica"},
		"a cordon": {func(s *scenario) { s.alone("local"); s.node("n1").Cordoned = true }, "Node n1 is cordoned"},
		"both nodes": {func(s *scenario) {
			s.onOwnDisks()
			s.node("n1").Cordoned, s.node(s.standby().Node).Cordoned = true, true
		}, "a-db-0 and a-db-1"},
	}, func(s *scenario, c leaving) {
		c.change(s)
		assert.Equal(s.t, model.DataAtRisk, s.explains(manual(model.LastCopyLeaving, "the last copy of a-db", c.says)).Harm)

		for _, name := range []string{"n1", "n2", "n3"} {
			s.node(name).Cordoned, s.node(name).Taints = false, nil
		}
		s.step()
		s.after(model.LongPatience)
		assert.Empty(s.t, s.engine.Operations())
	})
}

func TestALeavingNodeThatTakesNoDataIsNot(t *testing.T) {
	variants(t, anHourOn, map[string]func(*scenario){
		"it has a standby":     func(s *scenario) { s.onOwnDisks(); s.primary().Node, s.standby().Node = s.standby().Node, "n1" },
		"the volume follows":   func(s *scenario) { s.alone("network") },
		"it is meant to be so": func(s *scenario) { s.alone("local"); s.meantToBeFragile("a") },
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		s.node("n1").Cordoned = true
		s.staysQuiet()
	})
}

func TestAPrimaryOnALeavingNodeGetsAWarning(t *testing.T) {
	s := anHourOn(t)
	s.onOwnDisks()
	s.node("n1").Cordoned = true
	assert.False(t, s.explains(manual(model.PrimaryLeaving, "would evict pod a-db-0, which is the writer", "newest writes")).Blocked)
}

func TestAMajorityOnLeavingNodesGetsAWarning(t *testing.T) {
	s := anHourOn(t)
	s.giveRoles("leader", "follower")
	s.node("n1").Cordoned = true
	assert.False(t, s.explains(manual(model.MajorityLeaving, "1 of 2 voters", "berth check node/n1")).Blocked)
}

func TestNoTolerationOfADrainersTaintIsAdvised(t *testing.T) {
	s := anHourOn(t)
	s.onOwnDisks()
	pod := s.standby()
	s.node(pod.Node).Taints = []corev1.Taint{upgradeTaint}
	starting(pod).Node, pod.Unschedulable = "", true
	s.explains(manual("Taint", "is about to go", "!toleration", "!no simple change"))
}
