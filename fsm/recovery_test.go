package fsm_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const recoverAfter = 15 * time.Minute

// lostNodeOf has the node of a cluster's standby deleted, and the standby Pending on its volume. Only n3 is free.
func lostNodeOf(t *testing.T, class string) *scenario {
	s := newScenario(t, threeNodes()...)
	s.settings.RecoverAfter, s.settings.Mover = recoverAfter, "daemon"
	s.node("n2").Labels[zone] = "c"
	s.addDatabase("a", class, apartFrom("a"), "n1", "n2")
	s.giveRoles("writer")
	s.runsPostgreSQL("a")
	s.addReplica(s.workload(), 1, class)
	s.remove(s.node("n2"))
	cluster := get[*store.Cluster](s, "a")
	cluster.Recover, cluster.Phase, get[*store.Component](s, "a-db").Phase = true, "Updating", "Updating"
	return s
}

func lostDisk(t *testing.T) *scenario { return lostNodeOf(t, "local") }

func dueForRecovery(t *testing.T) *scenario {
	s := lostDisk(t)
	s.step()
	s.after(recoverAfter)
	return s
}

func (s *scenario) recovery() model.Operation {
	s.t.Helper()
	for _, op := range s.engine.Operations() {
		if op.Machine == "recovery" {
			return op
		}
	}
	require.FailNow(s.t, "no recovery is shown", s.describe())
	return model.Operation{}
}

// beginsMove lets the due recovery begin its move, up to the request.
func (s *scenario) beginsMove() *model.Action {
	s.t.Helper()
	s.answers()
	s.records(model.BeginMove)
	s.records(model.TakeUpMove)
	s.answers()
	return s.action(model.CreateRequest, "a-db-1")
}

// recovers lets the due request be made, and returns it.
func (s *scenario) recovers() (request *store.Request) {
	s.t.Helper()
	s.writes(model.CreateRequest, "a-db-1", func(a *model.Action) {
		request = &store.Request{
			Meta: meta(home, a.Request), Type: "RebuildInstance", Cluster: "a", Phase: "Running", MadeFor: store.ForRecovery,
			Rebuilds: []store.RebuildItem{{Part: "db", Instance: "a-db-1", Target: a.Node, InPlace: true}},
		}
		request.Created = store.Seconds(s.now.Unix())
		s.add(request)
	})
	return request
}

func TestALostReplicaIsRebuiltAfterTheWaitAndFollowedToItsEnd(t *testing.T) {
	s := lostDisk(t)
	s.step()
	s.after(recoverAfter - time.Second)
	assert.Empty(t, s.actions)
	assert.Equal(t, model.WillRepair, s.operation().Diagnosis.Verdict, "a wait that is longer than a stall is no stall")
	require.Len(t, s.notices, 1)
	assert.Contains(t, s.notices[0].Message, "once the node has been gone for 15m")
	assert.Contains(t, s.notices[0].Message, "rebuild this replica on n3")

	s.after(time.Second)
	a := s.beginsMove()
	assert.JSONEq(t, fmt.Sprintf(`{"apiVersion": "operations.kubeblocks.io/v1alpha1", "kind": "OpsRequest",
		"metadata": {"name": %q, "namespace": "default", "labels": {"berth/made-for": "recovery"},
			"annotations": {"berth/moves": "n2/a-db-1"}},
		"spec": {"type": "RebuildInstance", "clusterName": "a", "rebuildFrom": [
			{"componentName": "db", "inPlace": true, "instances": [{"name": "a-db-1", "targetNodeName": "n3"}]}]}}`, a.Request), string(a.Manifest))
	request := s.recovers()
	assert.Equal(t, model.Requested, s.recovery().State)

	request.Rebuilds[0].Stage = store.StageHandedOver
	s.claim("data-a-db-1").UID = "new"
	s.provision(s.claim("data-a-db-1"), "n3")
	pod := bind(s.recreate(1, "rebuilt"), "n3")
	pod.Created = request.Created
	s.step()
	assert.Equal(t, model.OnTarget, s.recovery().State)

	run(pod, "n3")
	s.giveRoles("writer", "reader")
	request.Phase, get[*store.Cluster](s, "a").Phase, get[*store.Component](s, "a-db").Phase = "Succeed", "Running", "Running"
	s.after(time.Second)
	s.answers(of("a-db-1", isSilent))
	assert.Empty(t, s.actions, "Ready and a role do not end it")
	s.after(2 * time.Second)
	s.answers()
	s.records(model.NoteMove)
	s.records(model.EndMove)
	assert.Empty(t, s.engine.Operations())
	assert.Empty(t, s.actions)
	s.transcribed("recovery")
}

func TestANodeThatReturnsCancelsTheWait(t *testing.T) {
	s := lostDisk(t)
	s.step()
	s.after(recoverAfter - time.Minute)
	back := newNode("renamed", "c")
	back.Labels[hostname], back.Ready = "n2", false
	s.add(back)
	s.after(time.Second)
	s.remove(back)
	s.after(time.Second)
	s.after(recoverAfter - time.Minute)
	assert.Empty(t, s.actions, "the wait began again")
	s.after(2 * time.Minute)
	s.beginsMove()
}

func TestANewPodBeginsTheWaitAgain(t *testing.T) {
	s := lostDisk(t)
	s.step()
	s.after(recoverAfter - time.Minute)
	s.pod("a-db-1").UID = "after-an-unseen-return"
	s.after(time.Second)
	s.after(recoverAfter - time.Minute)
	assert.Empty(t, s.actions)
	s.after(2 * time.Minute)
	s.beginsMove()
}

// withAnotherLostNode adds an application whose own disk was on the deleted node n9.
func withAnotherLostNode(s *scenario) {
	s.add(newNode("n9", "a"))
	s.provision(newClaim("other", "cache", "local"), "n9")
	s.remove(s.node("n9"))
	pod := newPod("other", "cache-0", "", store.Policy{})
	pod.Claims = []string{"cache"}
	s.add(pod)
}

func TestWhatRecoveryLeavesToAPerson(t *testing.T) {
	const gone, command = model.Reason("NodeMissing"), moveCommand + "a-db-1"
	cluster := func(s *scenario) *store.Cluster { return get[*store.Cluster](s, "a") }
	variants(t, lostDisk, map[string]variant{
		"the daemon has not opted in":  {func(s *scenario) { s.settings.RecoverAfter = 0 }, manual(gone, command)},
		"the Cluster has not opted in": {func(s *scenario) { cluster(s).Recover = false }, manual(gone, command)},
		"the primary is down":          {func(s *scenario) { s.pod("a-db-0").Ready = false }, refusal(gone, model.NoOtherCopy, "only copy")},
		"no replica is the primary":    {func(s *scenario) { s.giveRoles("reader") }, refusal(gone, model.NoOtherCopy)},
		"no top role": {
			func(s *scenario) { s.isVouchedFor(); s.workload().PrimaryRoles = nil }, refusal(gone, model.NoOtherCopy, "no primary"),
		},
		"the only replica": {
			func(s *scenario) { s.remove(s.pod("a-db-0")); s.workload().Replicas = 1 }, refusal(gone, model.NoOtherCopy, "only replica"),
		},
		"stopped":       {func(s *scenario) { cluster(s).Stopped = true }, refusal(gone, model.ClusterBusy, "stopped")},
		"being deleted": {func(s *scenario) { cluster(s).Deleting = true }, refusal(gone, model.ClusterBusy, "being deleted")},
		"another request": {
			func(s *scenario) {
				s.add(&store.Request{Meta: meta(home, "grow"), Type: "Restart", Cluster: "a", Phase: "Running"})
			},
			refusal(gone, model.ClusterBusy, "OpsRequest grow"),
		},
		"an unknown engine": {
			func(s *scenario) { get[*store.ComponentDefinition](s, "pg").ServiceKind = "other" }, refusal(gone, model.EngineUnknown),
		},
		"two nodes of four have gone": {withAnotherLostNode, refusal(gone, model.TooManyNodesGone, "n2 and n9", command)},
		"no target":                   {func(s *scenario) { s.node("n3").Cordoned = true }, refusal(gone, model.DatabaseWouldNotFit)},
		"ignored":                     {func(s *scenario) { cluster(s).Ignored = true }, refusal(gone, model.Ignored)},
		"KubeBlocks would reject it":  {func(s *scenario) { cluster(s).Phase = "Running" }, refusal(gone, model.RepairStalled, "unhealthy")},
		"the node is only NotReady": {func(s *scenario) {
			s.add(newNode("n2", "c"))
			s.node("n2").Ready = false
		}, manual("NodeNotReady", "does not recover this replica by itself")},
		"the node is NotReady, and tainted for it": {func(s *scenario) {
			s.add(newNode("n2", "c"))
			s.node("n2").Ready, s.node("n2").Taints = false, []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: "NoSchedule"}}
		}, manual("Taint", "does not recover this replica by itself")},
		"the node is back, and its storage driver is not": {func(s *scenario) {
			const driver = "disks.example.com/node"
			s.node("n1").Labels[driver] = "n1"
			for _, f := range s.facts {
				if volume, is := f.(*store.Volume); is && volume.Name == s.claim("data-a-db-1").Volume {
					volume.Affinity.NodeSelectorTerms[0].MatchExpressions[0].Key = driver
				}
			}
			s.add(newNode("n2", "c"))
		}, manual(gone, "Node n2 exists", "keep the claim")},
	}, explained)

	lostNodeOf(t, "zonal").explains(manual(gone, "keep the claim", "does not recover this replica by itself"))
}

func TestARefusalThatLapsesForAMomentStillHolds(t *testing.T) {
	s := lostDisk(t)
	withAnotherLostNode(s)
	s.step()
	s.after(recoverAfter)
	s.remove(s.facts[store.Key{Kind: store.KindPod, Namespace: "other", Name: "cache-0"}])
	s.after(time.Second)
	s.after(10 * time.Second)
	s.answers()
	assert.Empty(t, s.actions, "its StatefulSet may be about to make it again")
	s.after(time.Minute)
	s.beginsMove()
}

func TestTwoNodesOfManyAreNotTooMany(t *testing.T) {
	s := lostDisk(t)
	withAnotherLostNode(s)
	for i := range 16 {
		s.add(newNode(fmt.Sprint("spare-", i), "a"))
	}
	s.step()
	s.after(recoverAfter)
	s.beginsMove()
}

func TestRecoveryWaitsForTheEngineToShowAPrimary(t *testing.T) {
	variants(t, dueForRecovery, map[string]func(*model.Answer){
		"it is silent":     isSilent,
		"it is empty":      func(a *model.Answer) { isEmpty(a); a.Primary = false },
		"it is no primary": func(a *model.Answer) { a.Primary = false },
	}, func(s *scenario, change func(*model.Answer)) {
		s.answers(change)
		assert.Empty(s.t, s.actions)
		assert.Equal(s.t, model.NotProven, s.recovery().Diagnosis.Refusal)
		s.after(10 * time.Second)
		s.answers()
		s.after(time.Minute)
		s.beginsMove()
	})
}

func TestRecoveryIsProvenAgainLive(t *testing.T) {
	withSpareNode := func(t *testing.T) *scenario {
		s, spare := lostDisk(t), newNode("spare", "a")
		spare.Cordoned = true
		s.add(spare)
		s.step()
		s.after(recoverAfter)
		return s
	}
	both := map[string]func(*scenario){
		"the node returns":       func(s *scenario) { s.add(newNode("n2", "c")) },
		"it has another name":    returnsRenamed,
		"the primary fails":      func(s *scenario) { s.pod("a-db-0").Ready = false },
		"the primary steps down": func(s *scenario) { s.giveRoles("reader") },
		"the target is cordoned": func(s *scenario) { s.node("n3").Cordoned = true },
		"the opt-in is removed":  func(s *scenario) { get[*store.Cluster](s, "a").Recover = false },
	}
	beforeTheMove := map[string]func(*scenario){
		"another node goes":           func(s *scenario) { s.remove(s.node("spare")) },
		"a sibling's recovery begins": func(s *scenario) { get[*store.Cluster](s, "a").Move = &store.Move{Pod: "a-proxy-0"} },
	}
	beforeTheRequest := map[string]func(*scenario){
		"the InstanceSet is paused": func(s *scenario) { s.workload().Paused = true },
		"the component is well":     func(s *scenario) { get[*store.Component](s, "a-db").Phase = "Running" },
		"a request is made":         func(s *scenario) { s.add(&store.Request{Meta: meta(home, "theirs"), Cluster: "a"}) },
	}
	maps.Copy(beforeTheMove, both)
	maps.Copy(beforeTheRequest, both)
	variants(t, withSpareNode, beforeTheMove, func(s *scenario, change func(*scenario)) {
		s.answers()
		s.action(model.BeginMove, "a")
		failsLiveCheck(s, change)
	})
	variants(t, withSpareNode, beforeTheRequest, func(s *scenario, change func(*scenario)) {
		s.beginsMove()
		failsLiveCheck(s, change)
	})
}

func TestARecoveryThatIsNoLongerWantedIsUndone(t *testing.T) {
	variants(t, dueForRecovery, map[string]func(*scenario){
		"the opt-in is removed":  func(s *scenario) { get[*store.Cluster](s, "a").Recover = false },
		"the Cluster is ignored": func(s *scenario) { get[*store.Cluster](s, "a").Ignored = true },
		"the node returns":       func(s *scenario) { s.add(newNode("n2", "c")) },
		"it has another name":    returnsRenamed,
	}, func(s *scenario, change func(*scenario)) {
		request := s.beginsMove()
		change(s)
		s.finish(request, model.Stale)
		s.undoesMove()
	})
}

func TestAReplicaWhoseNodeGoesInMidMoveIsLeftToThatMove(t *testing.T) {
	s := lostDisk(t)
	cluster := get[*store.Cluster](s, "a")
	cluster.Move = &store.Move{
		Holder: "another", Renewed: store.Seconds(s.now.Unix()), For: store.ForDrain, Way: store.Replace,
		Cluster: cluster.UID, Component: "a-db", Part: "db", Pod: "a-db-1", From: "n2", To: "n3", Found: store.Size{Replicas: 2},
	}
	s.step()
	s.after(10 * time.Second)

	assert.Equal(t, model.Requested, s.recovery().State)
	assert.Nil(t, s.recovery().Diagnosis)
}

func returnsRenamed(s *scenario) {
	back := newNode("renamed", "c")
	back.Labels[hostname] = "n2"
	s.add(back)
}

func TestAnOutageDoesNotCostARecoveryItsMove(t *testing.T) {
	s := dueForRecovery(t)
	s.beginsMove()
	for s.now.Sub(epoch) < recoverAfter+3*time.Minute {
		s.finish(s.action(model.CreateRequest, "a-db-1"), model.Rejected)
		for len(s.actions) == 0 || s.actions[0].Verb != model.CreateRequest {
			switch {
			case len(s.actions) == 0:
				s.after(time.Second)
			case s.actions[0].Verb == model.Ask:
				s.answers()
			default:
				s.records(model.RenewMove)
			}
		}
	}
	s.recovers()
	assert.Equal(t, model.Requested, s.recovery().State)
}

// undoesMove expects that the move is given up and its record removed, with no other write.
func (s *scenario) undoesMove() {
	s.t.Helper()
	s.after(2 * time.Second)
	s.answers()
	s.records(model.NoteMove)
	s.records(model.EndMove)
}

func TestEachLossGetsOneRequest(t *testing.T) {
	variants(t, dueForRecovery, map[string]func(*scenario, *store.Request){
		"it fails":      func(_ *scenario, request *store.Request) { request.Phase = "Failed" },
		"it is aborted": func(_ *scenario, request *store.Request) { request.Phase = "Aborted" },
		"it is deleted": func(s *scenario, request *store.Request) { s.remove(request) },
		"it fails, and the ledger is lost": func(s *scenario, request *store.Request) {
			request.Phase, get[*store.Cluster](s, "a").Ledger = "Failed", store.Ledger{}
		},
	}, func(s *scenario, end func(*scenario, *store.Request)) {
		s.beginsMove()
		end(s, s.recovers())
		s.undoesMove()
		for range 2 {
			s.step()
			s.after(2 * time.Hour)
			assert.Empty(s.t, s.actions)
			d := s.recovery().Diagnosis
			assert.Equal(s.t, model.RecoveryFailed, d.Refusal)
			assert.Len(s.t, d.Commands, 1)
			s.restart()
		}
	})
}

func TestATargetsRoomGoesToOneRebuild(t *testing.T) {
	s := lostDisk(t)
	s.workload().Pod.Requests.CPU = 3000
	s.addDatabase("b", "local", store.Policy{}, "n1")
	s.pod("b-db-0").Spec.Requests.CPU = 3000
	s.add(&store.Request{
		Meta: meta(home, "theirs"), Type: "RebuildInstance", Cluster: "b", Phase: "Running",
		Rebuilds: []store.RebuildItem{{Part: "db", Instance: "b-db-0", Target: "n3", InPlace: true}},
	})
	s.step()
	s.after(recoverAfter)
	assert.Empty(t, s.actions)
	assert.Equal(t, model.DatabaseWouldNotFit, s.recovery().Diagnosis.Refusal)
}
