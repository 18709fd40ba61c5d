package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// abandoned has a scale-out onto a missing node that was aborted, its pin, and the pod that waits on it.
func abandoned(t *testing.T) *scenario {
	s := rebuilding(t, "network", apartFrom("a"), store.RebuildItem{Target: "typo", Stage: store.StageScalingOut, NewPod: "a-db-2"})
	s.request().Phase, s.workload().Pins, s.workload().Revisions["a-db-2"] = "Aborted", store.Pins{"a-db-2": "typo"}, "r1"
	s.recreate(2, "first").Unschedulable = true
	return s
}

func TestAbandonedPinIsReleasedAndItsPodReplaced(t *testing.T) {
	s := abandoned(t)
	s.step()
	s.writes(model.ReleasePin, "a-db", s.unpin)
	s.writes(model.DeletePod, "a-db-2", func(*model.Action) { s.remove(s.pod("a-db-2")) })
	run(s.recreate(2, "second"), "n3")
	s.after(time.Second)
	assert.Empty(t, s.engine.Operations())
	s.transcribed("abandoned")
}

func TestPinOfADeletedRequest(t *testing.T) {
	t.Run("that berth never knew is only reported", func(t *testing.T) {
		s := abandoned(t)
		s.remove(s.request())
		assert.True(t, s.explains(manual(model.PinUnclaimed, `"op":"remove"`, "kubectl delete pod/a-db-2")).Blocked)
	})
	t.Run("that berth saw is released, and the ledger carries that over a restart", func(t *testing.T) {
		s := abandoned(t)
		s.request().Phase = "Running"
		s.step()
		assert.Empty(t, s.actions)
		s.remove(s.request())
		s.step()
		s.writes(model.ReleasePin, "a-db", s.unpin)
		s.restart()
		s.step()
		s.action(model.DeletePod, "a-db-2")
	})
}

func TestPinIsKept(t *testing.T) {
	variants(t, abandoned, map[string]variant{
		"the request named another node": {func(s *scenario) { s.request().Rebuilds[0].Target = "n3" }, manual(model.PinUnclaimed)},
		"the pod would fit nowhere": {
			func(s *scenario) { s.node("n3").Cordoned = true },
			refusal(model.PinAbandoned, model.DatabaseWouldNotFit),
		},
		"the annotation is malformed": {func(s *scenario) {
			s.workload().Pins, s.workload().PinsUnreadable = nil, true
			s.remove(s.pod("a-db-2"))
		}, manual(model.PinMalformed)},
		"it is malformed and a pod waits": {
			func(s *scenario) { s.workload().Pins, s.workload().PinsUnreadable = nil, true },
			manual(model.PinMalformed),
		},
		"another rebuild is unfinished": {func(s *scenario) {
			other := store.RebuildItem{Part: "db", Instance: "a-db-0", InPlace: true}
			s.add(&store.Request{Meta: meta(home, "next"), Cluster: "a", Phase: "Running", Rebuilds: []store.RebuildItem{other}})
		}, finding{model.PinAbandoned, "", model.Undecided, []string{"OpsRequest next"}}},
	}, explained)
}

func TestReleaseIsCheckedAgainstALiveListOfRequests(t *testing.T) {
	s := abandoned(t)
	s.step()
	failsLiveCheck(s, func(s *scenario) {
		again := clone(s.request())
		again.Name, again.Phase = "again", "Running"
		s.add(again)
	})
}

func TestPersonsPinForARunningPodBlocksNothing(t *testing.T) {
	s := newScenario(t, threeNodes()...)
	s.addDatabase("a", "network", store.Policy{}, "n1").Pins = store.Pins{"a-db-0": "n2", "a-db-7": "n3"}
	d := s.explains(manual(model.PinUnclaimed, `"value":"{\"a-db-7\":\"n3\"}"`))
	assert.False(t, d.Blocked)
}
