package fsm_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const rebuildHelper = "rebuild-uid-r-r-db-0"

// rebuilding has a-db-0 on n1 and a-db-1 on n2, and a request to rebuild a-db-1.
func rebuilding(t *testing.T, class string, policy store.Policy, item store.RebuildItem) *scenario {
	s := newScenario(t, threeNodes()...)
	s.addDatabase("a", class, policy, "n1", "n2")
	item.Part, item.Instance = "db", "a-db-1"
	s.add(
		&store.Request{
			Meta:     meta(home, "r"),
			Type:     "RebuildInstance",
			Cluster:  "a",
			Phase:    "Running",
			Force:    true,
			Rebuilds: []store.RebuildItem{item},
		},
	)
	return s
}

func (s *scenario) request() *store.Request { return get[*store.Request](s, "r") }

func (s *scenario) workload() *store.Workload { return get[*store.Workload](s, "a-db") }

// giveRoles gives the engine the roles writer, which is its top one, and reader, and labels its pods in order.
func (s *scenario) giveRoles(roles ...string) {
	s.workload().Roles, s.workload().PrimaryRoles = []string{"writer", "reader"}, []string{"writer"}
	for i, role := range roles {
		if role != "" {
			pod := s.pod(fmt.Sprint("a-db-", i))
			pod.Labels = pod.Labels.With(store.LabelRole, role)
		}
	}
}

// recreate makes a pod of the workload as KubeBlocks does, with the pin that is there.
func (s *scenario) recreate(ordinal int, uid string) *store.Pod {
	pod := s.addReplica(s.workload(), ordinal, "network")
	pod.UID, pod.Unschedulable = meta("", uid).UID, false
	if pin := s.workload().Pins[pod.Name]; pin != "" {
		pod.Spec.NodeSelector = pairs(hostname, pin)
	}
	return pod
}

func (s *scenario) pin(a *model.Action) {
	pins := store.Pins{}
	maps.Copy(pins, s.workload().Pins)
	pins[a.Pod] = a.Node
	s.workload().Pins = pins
}

func (s *scenario) unpin(*model.Action) { s.workload().Pins = nil }

// misplaced has the pin cleared early, and the new pod bound to n3 instead of n2, not yet started.
func misplaced(t *testing.T) *scenario {
	s := rebuilding(t, "network", store.Policy{}, store.RebuildItem{Target: "n2", InPlace: true, Stage: store.StageHandedOver})
	bind(s.recreate(1, "second"), "n3")
	return s
}

func TestLostPinIsWrittenAgainUntilThePodIsOnTarget(t *testing.T) {
	s := rebuilding(t, "network", store.Policy{}, store.RebuildItem{Target: "n2", InPlace: true, Stage: store.StagePreparing})
	s.step()
	s.request().Rebuilds[0].Stage, s.pod("a-db-1").Deleting = store.StageHandedOver, true
	s.after(time.Second)
	assert.Equal(t, model.Requested, s.operation().State, "the old pod on the target is not the replacement")
	s.remove(s.pod("a-db-1"))
	s.after(time.Second)

	bind(s.recreate(1, "second"), "n3")
	s.after(time.Second)
	s.writes(model.WritePin, "a-db", func(*model.Action) {})
	assert.Empty(t, s.actions, "the entry must come back through the informer first")
	s.workload().Pins = store.Pins{"a-db-1": "n2"}
	s.step()
	s.writes(model.DeletePod, "a-db-1", func(*model.Action) { s.remove(s.pod("a-db-1")) })

	s.unpin(nil) // lost again
	s.recreate(1, "third")
	s.after(time.Second)
	s.writes(model.WritePin, "a-db", s.pin)
	s.writes(model.DeletePod, "a-db-1", func(*model.Action) { s.recreate(1, "fourth") })
	bind(s.pod("a-db-1"), "n2")
	s.after(time.Second)
	s.unpin(nil)
	run(s.pod("a-db-1"), "n2")
	s.request().Phase = "Succeed"
	s.after(time.Second)
	assert.Empty(t, s.engine.Operations())
	s.transcribed("rebuild")
}

// The rebuilt claim can be Lost until the volume controller's next sync. Once it binds, the pod starts within seconds.
func TestLostPinIsMendedWhileTheRebuiltClaimIsStillLost(t *testing.T) {
	s := misplaced(t)
	pod, claim := s.pod("a-db-1"), s.claim("data-a-db-1")
	pod.Node, pod.Unschedulable = "", true
	claim.RebuiltBy, claim.Bound, claim.Lost = "r", false, true
	s.step()

	require.NoError(t, s.verify(s.action(model.WritePin, "a-db")))
	s.writes(model.WritePin, "a-db", s.pin)
	require.NoError(t, s.verify(s.action(model.DeletePod, "a-db-1")))
}

func TestPodIsNotTakenForAMisplacedReplacement(t *testing.T) {
	variants(t, misplaced, map[string]func(*scenario){
		"the volumes are not handed over": func(s *scenario) { s.request().Rebuilds[0].Stage = store.StagePreparing },
		"the progress is not understood":  func(s *scenario) { s.request().Rebuilds[0].Stage = store.StageUnknown },
		"it is terminating":               func(s *scenario) { s.pod("a-db-1").Deleting = true },
		"it is older than the request":    func(s *scenario) { s.pod("a-db-1").Created-- },
		"it is on the target":             func(s *scenario) { s.pod("a-db-1").Node = "n2" },
		"there is no target":              func(s *scenario) { s.request().Rebuilds[0].Target = "" },
		"the request has ended":           func(s *scenario) { s.request().Phase = "Aborted" },
		"it can go nowhere else": func(s *scenario) {
			s.pod("a-db-1").Node = ""
			s.provision(newClaim(home, "data-a-db-1", "local"), "n2")
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		s.staysQuiet()
	})
}

func TestRepinIsRefused(t *testing.T) {
	variants(t, misplaced, map[string]variant{
		"it has started": {
			func(s *scenario) { s.pod("a-db-1").Started = true },
			manual(model.WrongNode, "on n2", "started on n3", "--move-started"),
		},
		"its node is not Ready": {func(s *scenario) { s.node("n3").Ready = false }, refusal(model.PinLost, model.NodeUnreachable)},
		"the target is full": {
			func(s *scenario) { s.workload().Pod.Requests.CPU = 100; s.add(filler("n2", 0)) },
			manual(model.TargetUnfit, "n1 and n3"),
		},
		"its volume is in zone b": {
			func(s *scenario) { s.provision(newClaim(home, "data-a-db-1", "zonal"), "n3") },
			manual(model.TargetUnfit, "pv-data-a-db-1"),
		},
		"its claim is selected for zone b": {func(s *scenario) {
			claim := newClaim(home, "data-a-db-1", "zonal")
			claim.SelectedNode = "n3"
			s.add(claim)
		}, manual(model.TargetUnfit)},
		"the release takes no pin": {
			func(s *scenario) { s.request().Rebuilds[0].Unpinned = true },
			refusal(model.PinLost, model.PinUnsupported, "0.9.0"),
		},
		"the instance API is on": {func(s *scenario) { s.workload().InstanceAPI, s.workload().Pins = true, store.Pins{"a-db-1": "n2"} },
			manual(model.PinUnsupported, "enableInstanceAPI", `"op":"remove"`)},
		"the instance API is on, and no pin is written": {func(s *scenario) { s.workload().InstanceAPI = true },
			manual(model.PinUnsupported, "there is none for this pod", "!Removing it")},
		"the pins are malformed": {func(s *scenario) { s.workload().PinsUnreadable = true }, manual(model.PinMalformed)},
		"the workload is paused": {func(s *scenario) { s.workload().Paused = true }, refusal(model.PinLost, model.UpdateHeld)},
		"its Cluster is ignored": {func(s *scenario) { get[*store.Cluster](s, "a").Ignored = true }, refusal(model.PinLost, model.Ignored)},
	}, explained)
}

func TestPinIsCheckedLive(t *testing.T) {
	variants(t, func(t *testing.T) *scenario {
		s := misplaced(t)
		s.pod("a-db-1").Node = ""
		s.step()
		s.action(model.WritePin, "a-db")
		s.pod("a-db-1").Node = "n3" // which makes the pin no less right
		return s
	}, map[string]func(*scenario){
		"the pod is on the target": func(s *scenario) { s.pod("a-db-1").Node = "n2" },
		"the pod has started":      func(s *scenario) { s.pod("a-db-1").Started = true },
		"it was the old pod":       func(s *scenario) { s.pod("a-db-1").Deleting = true },
		"the claim has moved":      func(s *scenario) { s.claim("data-a-db-1").SelectedNode = "n3" },
		"the claim has been lost":  func(s *scenario) { s.claim("data-a-db-1").Lost = true },
		"another pin has come":     func(s *scenario) { s.workload().Pins = store.Pins{"a-db-0": "n3"} },
	}, failsLiveCheck)
}

func TestPodDeletionIsCheckedLive(t *testing.T) {
	variants(t, func(t *testing.T) *scenario {
		s := misplaced(t)
		s.workload().Pins = store.Pins{"a-db-1": "n2"}
		s.step()
		s.action(model.DeletePod, "a-db-1")
		return s
	}, map[string]func(*scenario){
		"a container has started": func(s *scenario) { s.pod("a-db-1").Started = true },
		"the pin is lost":         func(s *scenario) { s.unpin(nil) },
		"the request has ended":   func(s *scenario) { s.request().Phase = "Aborted" },
		"the claim is another":    func(s *scenario) { s.claim("data-a-db-1").Volume = "other" },
		"its node is lost":        func(s *scenario) { s.node("n3").Ready = false },
	}, failsLiveCheck)
}

// startedElsewhere is what KubeBlocks calls a success.
func startedElsewhere(t *testing.T) *scenario {
	s := misplaced(t)
	run(s.pod("a-db-1"), "n3")
	s.runsPostgreSQL("a")
	s.request().Phase, s.request().Completed, s.request().Rebuilds[0].Stage = "Succeed", store.Seconds(epoch.Unix()), store.StageSucceeded
	return s
}

func TestAWrongNodeIsToldOnceThoughThePodIsSeenToGoAndCome(t *testing.T) {
	s := startedElsewhere(t)
	pod := s.pod("a-db-1")
	s.step()
	s.after(5 * time.Second)
	assert.Len(t, s.notices, 1)

	s.remove(pod)
	s.step()
	s.add(pod)
	s.step()
	s.after(5 * time.Second)

	assert.Len(t, s.notices, 1)
}

func TestStartedPodIsMovedOnlyUnderTheFlag(t *testing.T) {
	startedElsewhere(t).explains(manual(model.WrongNode, "delete the request", "kubectl delete pod/a-db-1"))

	s := startedElsewhere(t)
	s.settings.MoveStarted = true
	s.giveRoles("writer", "reader")
	s.step()
	s.answers()
	s.writes(model.WritePin, "a-db", s.pin)
	s.finish(s.action(model.Evict, "a-db-1"), model.Deferred)
	s.after(time.Second)
	s.answers()
	s.writes(model.Evict, "a-db-1", func(*model.Action) { s.pod("a-db-1").Deleting = true })
	s.after(time.Second)
	assert.Empty(t, s.actions, "the pin stays for the next pod")
	bind(s.recreate(1, "third"), "n1").Created += 10 // it misses the pin
	s.after(time.Second)
	s.writes(model.DeletePod, "a-db-1", func(*model.Action) { bind(s.recreate(1, "fourth"), "n2").Created += 11 })
	s.transcribed("move-started")

	variants(t, func(t *testing.T) *scenario { s := startedElsewhere(t); s.settings.MoveStarted = true; return s }, map[string]variant{
		"a primary":   {func(s *scenario) { s.giveRoles("reader", "writer") }, refusal(model.WrongNode, model.HoldsPrimaryRole)},
		"no role yet": {func(s *scenario) { s.giveRoles("writer", "") }, finding{model.WrongNode, "", model.Undecided, nil}},
		"data may still be loading": {func(s *scenario) { s.request().Phase, s.request().Rebuilds[0].Stage = "Running", store.StageHandedOver },
			finding{model.WrongNode, "", model.Undecided, nil}},
		"the only replica": {func(s *scenario) { s.workload().Replicas = 1 }, refusal(model.WrongNode, model.HoldsPrimaryRole)},
		"an unknown engine": {
			func(s *scenario) { get[*store.ComponentDefinition](s, "pg").ServiceKind = "other" }, refusal(model.WrongNode, model.EngineUnknown),
		},
		"long ago": {func(s *scenario) { s.now = s.now.Add(2 * time.Hour) }, refusal(model.WrongNode, model.NeedsApproval)},
	}, explained)
}

func TestLaterPodIsNoConcernOfAFinishedRebuild(t *testing.T) {
	s := startedElsewhere(t)
	s.pod("a-db-1").Created += 60
	s.staysQuiet()
}

func TestTheOldPodIsNotTakenForItsReplacementWhileThePodInformerLags(t *testing.T) {
	for name, test := range map[string]struct {
		// pod and claim are when they were made, in seconds after the request.
		pod, claim store.Seconds
		rebuiltBy  string
		isNew      bool
	}{
		"it restarted during the rebuild":        {pod: 10, claim: 60, rebuiltBy: "r"},
		"it is as old as the request":            {pod: 0, claim: 1, rebuiltBy: "r"},
		"it is as old as its claim":              {pod: 60, claim: 60, rebuiltBy: "r", isNew: true},
		"another API server stamped the claim":   {pod: 59, claim: 60, rebuiltBy: "r", isNew: true},
		"the workload made the claim, as on 1.2": {pod: 10, claim: 60, isNew: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := rebuilding(t, "network", store.Policy{}, store.RebuildItem{Target: "n3", InPlace: true, Stage: store.StageHandedOver})
			pod, claim := s.pod("a-db-1"), s.claim("data-a-db-1")
			pod.Created, claim.Created, claim.RebuiltBy = s.request().Created+test.pod, s.request().Created+test.claim, test.rebuiltBy
			s.step()
			s.after(time.Minute)
			want := model.Requested
			if test.isNew {
				want = model.Refused
			}
			assert.Equal(t, want, s.operation().State)
		})
	}
}
