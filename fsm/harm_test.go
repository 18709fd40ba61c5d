package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type harmCase struct {
	change func(*scenario)
	want   model.Harm
}

func hasHarm(s *scenario, c harmCase) {
	s.t.Helper()
	c.change(s)
	s.step()
	var harms []model.Harm
	for _, op := range s.engine.Operations() {
		if op.Diagnosis != nil {
			harms = append(harms, op.Harm())
		}
	}
	require.NotEmpty(s.t, harms, s.describe())
	for _, harm := range harms {
		assert.Equal(s.t, c.want, harm, s.describe())
	}
}

func (s *scenario) primary() *store.Pod { return s.pod("a-db-0") }

// alone leaves the primary as the only replica, with its volume of a class.
func (s *scenario) alone(class string) {
	s.remove(s.standby())
	s.workload().Replicas, get[*store.Component](s, "a-db").Replicas = 1, 1
	s.provision(newClaim(home, "data-a-db-0", class), "n1")
}

func (s *scenario) setPhase(phase string) { get[*store.Cluster](s, "a").Phase = phase }

// unschedulable makes a replica a new pod that fits nowhere.
func unschedulable(pod *store.Pod) {
	starting(pod).Node, pod.Unschedulable, pod.Spec.Requests.CPU = "", true, 64000
}

func TestHarmOfADatabase(t *testing.T) {
	crash := func(pod *store.Pod) { report(pod, crashing("db")) }
	voters := func(s *scenario) {
		s.workload().Replicas = 3
		run(s.addReplica(s.workload(), 2, "network"), "n3").Status = &store.PodStatus{}
		s.giveRoles("leader", "follower", "follower")
	}
	variants(t, anHourOn, map[string]harmCase{
		"the node with the only disk is deleted": {func(s *scenario) { s.alone("local"); s.remove(s.node("n1")) }, model.DataAtRisk},
		"and its pod has been made again": {
			func(s *scenario) { s.alone("local"); s.remove(s.node("n1")); unschedulable(s.primary()) }, model.DataAtRisk,
		},
		"the only claim is Lost": {
			func(s *scenario) { s.alone("network"); unschedulable(s.primary()); s.claim("data-a-db-0").Lost = true }, model.DataAtRisk,
		},
		"the only replica keeps its data in the pod, on a silent node": {
			func(s *scenario) { s.alone("network"); s.primary().Claims = nil; s.silence("n1") }, model.DataAtRisk,
		},
		"one disk is gone, and the other replica crashes": {func(s *scenario) {
			s.provision(newClaim(home, "data-a-db-0", "local"), "n1")
			s.remove(s.node("n1"))
			crash(s.standby())
		}, model.DataAtRisk},

		"the node with the only disk is not Ready": {func(s *scenario) { s.alone("local"); s.silence("n1") }, model.DatabaseDown},
		"the only node is deleted, and the disk follows the pod": {
			func(s *scenario) { s.alone("network"); s.remove(s.node("n1")) }, model.DatabaseDown,
		},
		"the primary crashes, and nobody takes over": {func(s *scenario) { crash(s.primary()) }, model.DatabaseDown},
		"no replica is the primary":                  {func(s *scenario) { s.giveRoles("reader", "reader") }, model.DatabaseDown},
		"no pod can be made": {func(s *scenario) {
			s.remove(s.primary(), s.standby())
			s.addEvent(s.workload(), "FailedCreate", "exceeded quota: team")
		}, model.DatabaseDown},
		"a leader has lost its majority": {func(s *scenario) { voters(s); s.silence("n2"); s.silence("n3") }, model.DatabaseDown},
		"a pod that once ran is made again, and fails": {func(s *scenario) {
			s.alone("network")
			s.setPhase("Failed")
			starting(s.primary(), waiting("db", "ImagePullBackOff")).Created = at(30 * time.Minute)
		}, model.DatabaseDown},

		"the standby crashes":         {func(s *scenario) { crash(s.standby()) }, model.Degraded},
		"the standby has taken over":  {func(s *scenario) { crash(s.primary()); s.giveRoles("writer", "writer") }, model.Degraded},
		"a leader keeps its majority": {func(s *scenario) { voters(s); s.silence("n3") }, model.Degraded},
		"a dump holds none of the nodes": {
			func(s *scenario) { s.remove(s.node("n1"), s.node("n2"), s.node("n3")); crash(s.standby()) }, model.Degraded,
		},
		"the standby's disk is gone": {
			func(s *scenario) { s.provision(newClaim(home, "data-a-db-1", "local"), "n2"); s.remove(s.node("n2")) }, model.Degraded,
		},

		"a replica that is being added fits nowhere": {func(s *scenario) {
			s.addRequest("grow", "HorizontalScaling", "Running").Previous = map[string]store.Scale{"db": {Replicas: new(int32(1))}}
			unschedulable(s.standby())
		}, model.OperationStuck},
		"a new database fits nowhere": {
			func(s *scenario) { s.alone("network"); s.setPhase("Creating"); unschedulable(s.primary()) }, model.OperationStuck,
		},
		"a new database has a wrong image": {func(s *scenario) {
			s.alone("network")
			s.setPhase("Failed")
			starting(s.primary(), waiting("db", "ImagePullBackOff"))
		}, model.OperationStuck},
		"a pod does not let its Cluster stop": {func(s *scenario) {
			s.alone("network")
			s.setPhase("Stopping")
			s.primary().Deleting, s.primary().DeletedAt = true, at(0)
		}, model.OperationStuck},
		"a request has failed": {
			func(s *scenario) { s.addRequest("restart", "Restart", "Failed").Completed = at(time.Hour) }, model.OperationStuck,
		},
	}, hasHarm)
}

func TestHarmOfARebuild(t *testing.T) {
	begin := func(t *testing.T) *scenario {
		s := rebuilding(t, "network", store.Policy{}, store.RebuildItem{Target: "n3", InPlace: true, Stage: store.StagePreparing})
		s.giveRoles("writer", "reader")
		s.node("n3").Taints = []corev1.Taint{dataTaint}
		return s
	}
	variants(t, begin, map[string]harmCase{
		"both replicas are up":       {func(*scenario) {}, model.OperationStuck},
		"its replica is down":        {func(s *scenario) { s.standby().Ready = false }, model.Degraded},
		"it would wipe the only one": {func(s *scenario) { s.remove(s.primary()); s.workload().Replicas = 1 }, model.DataAtRisk},
	}, hasHarm)
}

func TestHarmOfARestore(t *testing.T) {
	variants(t, stuckRestore, map[string]harmCase{
		"its pod is blocked": {func(*scenario) {}, model.OperationStuck},
		"it has failed":      {func(s *scenario) { s.removeJobs("first"); s.restore().Phase = "Failed" }, model.OperationStuck},
		"it has failed, and the database runs": {func(s *scenario) {
			s.removeJobs("first")
			s.restore().Phase, get[*store.Cluster](s, "new").Phase = "Failed", "Running"
			run(s.addReplica(s.addWorkload("new", 1, store.Policy{}), 0, "local"), "n2")
		}, model.DataAtRisk},
	}, hasHarm)
}

func TestHarmFollowsTheOtherReplicas(t *testing.T) {
	s := anHourOn(t)
	hasHarm(s, harmCase{func(s *scenario) { report(s.standby(), crashing("db")) }, model.Degraded})
	hasHarm(s, harmCase{func(s *scenario) { s.primary().Ready = false }, model.DatabaseDown})
	hasHarm(s, harmCase{func(s *scenario) { s.primary().Ready = true }, model.Degraded})
}
