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

// These are the tests of safety rule 9 for a rebuild that goes on only because the pod of another is moved.

// inTheWayOfARebuild has the replacement of a-db-0 bound to n4 instead of n1, where it repels the helper of a-db-1.
// The primary, a-db-2, is available.
func inTheWayOfARebuild(t *testing.T) *scenario {
	s := rebuiltTogether(t, "n4")
	s.add(newNode("n4", "b"))
	s.giveRoles("", "reader", "writer")
	s.request().Rebuilds = append(s.request().Rebuilds,
		store.RebuildItem{Part: "db", Instance: "a-db-1", Target: "n4", InPlace: true, Stage: store.StagePreparing})
	helper := newPod(home, "rebuild-uid-r-r-db-1", "", apartFrom("a"))
	helper.Owner, helper.Spec.NodeSelector = owner(s.request()), pairs(hostname, "n4")
	s.add(helper)
	return s
}

func (s *scenario) removeSecondHelper() { s.remove(s.pod("rebuild-uid-r-r-db-1")) }

func (s *scenario) scaleOutSecond() {
	s.removeSecondHelper()
	s.request().Rebuilds[1] = store.RebuildItem{Part: "db", Instance: "a-db-1", Target: "n4", Stage: store.StageScalingOut, NewPod: "a-db-3"}
	s.workload().Pins = store.Pins{"a-db-3": "n4"}
}

var waysToBeHeldUp = map[string]func(*scenario){
	"its helper is stuck":               func(*scenario) {},
	"its helper is not made yet":        (*scenario).removeSecondHelper,
	"its helper's claim is missing":     func(s *scenario) { s.pod("rebuild-uid-r-r-db-1").Claims = []string{"rebuild-uid-r-db-data-1"} },
	"its new pod is not made yet":       (*scenario).scaleOutSecond,
	"its new pod is stuck":              func(s *scenario) { s.scaleOutSecond(); s.recreate(3, "added").Unschedulable = true },
	"its new pod is not judged yet":     func(s *scenario) { s.scaleOutSecond(); s.recreate(3, "added") },
	"its old pod is not made again yet": func(s *scenario) { s.remove(s.pod("a-db-1")) },
	"neither that nor its helper is":    func(s *scenario) { s.removeSecondHelper(); s.remove(s.pod("a-db-1")) },
	"a terminating pod has its room too": func(s *scenario) {
		leaving := filler("n4", 0)
		leaving.Deleting, s.pod("rebuild-uid-r-r-db-1").Spec.Requests.CPU = true, 100
		s.add(leaving)
	},
	"its helper will fit where its successor will not": func(s *scenario) {
		s.removeSecondHelper()
		s.pod("a-db-1").Spec.Requests.CPU = 2000
		s.add(filler("n4", 1000))
	},
	"it has no target, and no other node": func(s *scenario) {
		s.scaleOutSecond()
		s.request().Rebuilds[1].Target, s.workload().Pins = "", nil
		s.provision(s.claim(s.recreate(3, "added").Claims[0]), "n4")
		s.provision(newClaim(home, "data-a-db-3", "local"), "n4")
	},
}

func TestReplacementStaysInTheWayOfARebuildThatHasNoOtherCopy(t *testing.T) {
	variants(t, inTheWayOfARebuild, waysToBeHeldUp, func(s *scenario, holdUp func(*scenario)) {
		holdUp(s)
		s.pod("a-db-2").Ready = false
		s.step()
		require.Empty(s.t, s.actions)
		d := s.diagnosisOf("a-db-0")
		assert.Equal(s.t, model.NoOtherCopy, d.Refusal)
		assert.Contains(s.t, d.Advice, "that of a-db-1, by OpsRequest "+home+"/r")
		assert.Contains(s.t, d.Advice, "deletes the volumes of a-db-1")

		s.pod("a-db-2").Ready = true
		assert.Subset(s.t, s.carryOutRepins(), []string{"pin a-db-0 to n1", "delete a-db-0"})
	})
}

func TestReplacementIsMovedWhereThatCostsNoOtherRebuildItsData(t *testing.T) {
	variants(t, inTheWayOfARebuild, map[string]func(*scenario){
		"the loss is approved":           func(s *scenario) { s.request().Approved = true },
		"the other restores a Backup":    func(s *scenario) { s.request().Rebuilds[1].Backup = s.addBackup("Completed").Name },
		"the other's helper has a node":  func(s *scenario) { bind(s.pod("rebuild-uid-r-r-db-1"), "n4") },
		"the other stays stuck anyway":   func(s *scenario) { s.node("n4").Cordoned = true },
		"the other's volumes are gone":   func(s *scenario) { s.request().Rebuilds[1].Stage = store.StageHandedOver },
		"the other's rebuild has failed": func(s *scenario) { s.request().Rebuilds[1].Stage = store.StageFailed },
		"another pod is in the other's way": func(s *scenario) {
			s.request().Rebuilds[1].Target, s.pod("rebuild-uid-r-r-db-1").Spec.NodeSelector = "n3", pairs(hostname, "n3")
		},
	}, func(s *scenario, change func(*scenario)) {
		s.pod("a-db-2").Ready = false
		change(s)
		assert.Subset(s.t, s.carryOutRepins(), []string{"pin a-db-0 to n1", "delete a-db-0"})
	})
}

func TestReplacementStaysInTheWayOfThePrimarysRebuildFromABackup(t *testing.T) {
	s := inTheWayOfARebuild(t)
	s.giveRoles("", "writer", "reader")
	s.request().Rebuilds[1].Backup = s.addBackup("Completed").Name
	assert.Empty(t, s.carryOutRepins())
	d := s.diagnosisOf("a-db-0")
	assert.Equal(t, model.HoldsPrimaryRole, d.Refusal)
	assert.Contains(t, d.Advice, "Pod a-db-0 must stay")
}

func TestCopyOfAHeldUpRebuildIsCheckedLive(t *testing.T) {
	s := inTheWayOfARebuild(t)
	s.workload().Pins = store.Pins{"a-db-0": "n1"}
	s.step()
	deletion := s.action(model.DeletePod, "a-db-0")
	require.NoError(t, s.verify(deletion))
	s.pod("a-db-2").Ready = false
	require.ErrorContains(t, s.verify(deletion), "no other copy")
}

// addRebuildShortOfRoom has the only replica of Cluster b rebuilt on n3, where its helper needs some thousandths of a CPU.
func (s *scenario) addRebuildShortOfRoom(needs int64) {
	s.addDatabase("b", "network", store.Policy{}, "n1")
	request := &store.Request{Meta: meta(home, "q"), Type: "RebuildInstance", Cluster: "b", Phase: "Running", Force: true,
		Rebuilds: []store.RebuildItem{{Part: "db", Instance: "b-db-0", Target: "n3", InPlace: true, Stage: store.StagePreparing}}}
	helper := newPod(home, "rebuild-uid-q-q-db-0", "", store.Policy{})
	helper.Owner, helper.Spec.NodeSelector, helper.Spec.Requests.CPU = owner(request), pairs(hostname, "n3"), needs
	s.add(request, helper)
}

func TestReplacementKeepsTheRoomThatAnotherClustersRebuildLacks(t *testing.T) {
	variants(t, misplaced, map[string]func(*scenario){
		"it has not started":  func(*scenario) {},
		"it has started":      func(s *scenario) { *s = *startedElsewhere(s.t) },
		"berth may move that": func(s *scenario) { *s = *startedElsewhere(s.t); s.settings.MoveStarted = true },
		"so does another that is to leave": func(s *scenario) {
			s.request().Rebuilds = append(s.request().Rebuilds,
				store.RebuildItem{Part: "db", Instance: "a-db-0", Target: "n1", InPlace: true, Stage: store.StageHandedOver})
			bind(s.recreate(0, "also"), "n3").Spec.Requests.CPU = 2000
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		s.pod("a-db-1").Spec.Requests.CPU = 2000
		s.addRebuildShortOfRoom(3000)
		s.step()
		s.after(time.Minute)
		assert.Empty(s.t, s.actions)
		d := s.diagnosisOf("a-db-1")
		assert.Equal(s.t, model.NoOtherCopy, d.Refusal)
		assert.Contains(s.t, d.Advice, "deletes the volumes of b-db-0")
		assert.NotContains(s.t, textOf(d), "kubectl delete")
	})
}

func TestApprovalOfOneRebuildDoesNotClearTheWayForAnother(t *testing.T) {
	variants(t, repelledHelper, map[string]func(*scenario){
		"by a repair": func(*scenario) {},
		"by advice":   func(s *scenario) { bind(s.pod(rebuildHelper), "n2").Phase = corev1.PodFailed },
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		s.request().Approved = true
		other := s.addRequest("q", "RebuildInstance", "Running")
		other.Rebuilds = []store.RebuildItem{{Part: "db", Instance: "a-db-0", Target: "n2", InPlace: true, Stage: store.StagePreparing}}
		s.step()
		require.Empty(s.t, s.actions)
		assert.Contains(s.t, s.diagnosisOf("a-db-1").Advice, "Pod a-db-1 must stay")
		assert.Contains(s.t, textOf(s.diagnosisOf("a-db-1")), "kubectl patch opsrequest/q ")

		other.Phase = "Aborted"
		s.step()
		assert.Empty(s.t, s.diagnosisOf("a-db-1").Refusal)
	})
}

func TestOldPodKeepsTheRoomThatAnotherClustersRebuildLacks(t *testing.T) {
	s := repelledHelper(t)
	s.pod("a-db-1").Spec.Requests.CPU = 2000
	s.addRebuildShortOfRoom(3000)
	get[*store.Request](s, "q").Rebuilds[0].Target, s.pod("rebuild-uid-q-q-db-0").Spec.NodeSelector = "n2", pairs(hostname, "n2")
	s.step()
	require.Empty(t, s.actions)
	assert.Contains(t, s.diagnosisOf("a-db-1").Advice, "deletes the volumes of b-db-0")
}

func TestReplacementIsMovedThoughAnotherRebuildWantsMoreRoomThanItsNodeHas(t *testing.T) {
	s := misplaced(t)
	s.pod("a-db-1").Spec.Requests.CPU = 2000
	s.addRebuildShortOfRoom(5000)
	assert.Equal(t, []string{"pin a-db-1 to n2", "delete a-db-1"}, s.carryOutRepins())
}
