package fsm_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// These are the tests of safety rule 9: no write and no advice loses a volume unless another copy is seen.

const moveCommand = "berth move pod/"

func (s *scenario) removePeer() {
	s.remove(s.pod("a-db-0"))
	s.workload().Replicas = 1
	delete(s.workload().Revisions, "a-db-0")
}

func (s *scenario) alsoRebuildPeer(stage store.Stage) {
	peer := store.RebuildItem{Part: "db", Instance: "a-db-0", InPlace: true, Stage: stage}
	s.request().Rebuilds = append(s.request().Rebuilds, peer)
}

func (s *scenario) addBackup(phase string) *store.Backup {
	source := store.Key{Kind: store.KindCluster, Namespace: home, Name: "a"}
	backup := &store.Backup{Meta: meta(home, "nightly"), Phase: phase, Source: source}
	s.add(backup)
	return backup
}

func TestRebuildIsNotHelpedWithoutAnotherCopy(t *testing.T) {
	noCopy := func(says ...string) finding {
		return refusal(model.RepelledByOldPod, model.NoOtherCopy, append(says, "a-db-1", "berth/approve=true", `"timeoutSeconds":1`)...)
	}
	variants(t, repelledHelper, map[string]variant{
		"it is the only replica":       {(*scenario).removePeer, noCopy("only replica", "no Completed Backup")},
		"the peer is down":             {func(s *scenario) { s.pod("a-db-0").Ready = false }, noCopy("a-db-0")},
		"the peer is terminating":      {func(s *scenario) { s.pod("a-db-0").Deleting = true }, noCopy("a-db-0")},
		"the peer has no pod":          {func(s *scenario) { s.remove(s.pod("a-db-0")) }, noCopy("a-db-0")},
		"the peer's node is silent":    {func(s *scenario) { s.node("n1").Ready = false }, noCopy("a-db-0")},
		"the peer has no role":         {func(s *scenario) { s.giveRoles("", "reader") }, noCopy("a-db-0")},
		"the peer is not the primary":  {func(s *scenario) { s.giveRoles("reader", "reader") }, noCopy("primary")},
		"the request wipes the peer":   {func(s *scenario) { s.alsoRebuildPeer(store.StagePreparing) }, noCopy("also rebuilds a-db-0")},
		"it has just emptied the peer": {func(s *scenario) { s.alsoRebuildPeer(store.StageSucceeded) }, noCopy("also rebuilds a-db-0")},
		"the peer has not been Ready for long enough": {func(s *scenario) {
			s.workload().MinReadySeconds, s.pod("a-db-0").ReadySince = 3600, at(0)
		}, noCopy("a-db-0")},
		"its Backup has failed": {func(s *scenario) {
			s.removePeer()
			s.request().Rebuilds[0].Backup = s.addBackup("Failed").Name
		}, noCopy()},
		"there is a Backup that it does not name": {func(s *scenario) {
			s.removePeer()
			s.addBackup("Completed").Created = at(-72 * time.Hour)
		}, noCopy("nightly", "3d")},
	}, explained)
}

func TestRebuildIsHelpedWithAnotherCopy(t *testing.T) {
	variants(t, repelledHelper, map[string]func(*scenario){
		"the peer is the primary": func(s *scenario) { s.giveRoles("writer", "reader") },
		"the old pod's label is from before a failover": func(s *scenario) {
			s.giveRoles("writer", "writer")
			s.pod("a-db-1").Ready = false
		},
		"no role ranks above another": func(s *scenario) {
			s.giveRoles("writer", "writer")
			s.workload().PrimaryRoles = nil
		},
		"it restores a Completed Backup": func(s *scenario) {
			s.removePeer()
			s.request().Rebuilds[0].Backup = s.addBackup("Completed").Name
		},
		"a person has approved the loss": func(s *scenario) {
			s.removePeer()
			s.request().Approved = true
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		s.step()
		s.action(model.SelectNode, "rebuild-uid-r-db-data-0")
	})
}

func TestPrimaryLabelCountsUntilAnotherReplicaHasTakenOver(t *testing.T) {
	variants(t, repelledHelper, map[string]variant{
		"both are Ready": {func(s *scenario) { s.giveRoles("writer", "writer") }, refusal(model.RepelledByOldPod, model.HoldsPrimaryRole)},
		"the peer is still a standby": {func(s *scenario) {
			s.giveRoles("reader", "writer")
			s.pod("a-db-1").Ready = false
		}, refusal(model.RepelledByOldPod, model.HoldsPrimaryRole)},
	}, explained)
}

func TestPeerIsNoProofWhereTheEngineHasNoRoles(t *testing.T) {
	s := repelledHelper(t)
	s.step()
	require.Len(t, s.actions, 1)
	assert.Contains(t, s.operation().Diagnosis.Advice, "cannot tell")

	s.giveRoles("writer", "reader")
	s.step()
	assert.NotContains(t, s.operation().Diagnosis.Advice, "cannot tell")
}

func TestOtherCopyIsCheckedLive(t *testing.T) {
	variants(t, func(t *testing.T) *scenario {
		s := repelledHelper(t)
		s.giveRoles("writer", "reader")
		s.step()
		return s
	}, map[string]func(*scenario){
		"the primary has crashed":      func(s *scenario) { s.pod("a-db-0").Ready = false },
		"the primary has gone":         func(s *scenario) { s.remove(s.pod("a-db-0")) },
		"the primary has stepped down": func(s *scenario) { s.giveRoles("reader") },
		"its node has gone silent":     func(s *scenario) { s.node("n1").Ready = false },
		"another request wipes it": func(s *scenario) {
			s.addRequest("other", "RebuildInstance", "Pending").Rebuilds = []store.RebuildItem{{Part: "db", Instance: "a-db-0", InPlace: true}}
		},
	}, failsLiveCheck)
}

func TestAdviceDoesNotClearTheWayToLosingTheOnlyCopy(t *testing.T) {
	variants(t, func(t *testing.T) *scenario { s := repelledHelper(t); s.removePeer(); return s }, map[string]variant{
		"the target is cordoned": {
			func(s *scenario) { s.node("n2").Cordoned = true; s.meantToBeFragile("a") }, refusal(model.TargetUnfit, model.NoOtherCopy, "!uncordon"),
		},
		"the helper has failed": {
			func(s *scenario) { bind(s.pod(rebuildHelper), "n2").Phase = corev1.PodFailed },
			refusal(model.HelperFailed, model.NoOtherCopy, "!kubectl delete"),
		},
	}, explained)
}

// lostNode has a-db-0 on n1, and a-db-1 Pending because its local volume was on n3, which has been deleted.
func lostNode(t *testing.T) *scenario {
	s := plain(t)
	s.provision(s.claim(s.pending(apartFrom("a"), "n1").Claims[0]), "n3")
	s.remove(s.node("n3"))
	s.giveRoles("writer", "")
	s.runsPostgreSQL("a")
	return s
}

func TestAMoveIsAdvisedOnlyWithAPrimaryElsewhere(t *testing.T) {
	onlyCopy := refusal("NodeMissing", model.NoOtherCopy, "bring the node back", "only copy", "!"+moveCommand)
	variants(t, lostNode, map[string]variant{
		"the primary is available": {func(*scenario) {}, manual("NodeMissing", moveCommand+"a-db-1", "has not been asked yet", "!kubectl")},
		"the release is 0.9": {
			func(s *scenario) { get[*store.Component](s, "a-db").MergesPolicies = true }, manual("NodeMissing", moveCommand),
		},
		"the engine is unknown": {
			func(s *scenario) { get[*store.ComponentDefinition](s, "pg").ServiceKind = "other" },
			manual("NodeMissing", store.AnnotationReadyHoldsData, "--without-copy", "!\n"+moveCommand),
		},
		"its owner vouches for an unknown engine": {
			(*scenario).isVouchedFor,
			manual("NodeMissing", "\n"+moveCommand, "takes the word of"),
		},
		"requests are out of view": {
			func(s *scenario) { s.settings.Forbidden = []store.Kind{store.KindRequest} },
			manual("NodeMissing", "every OpsRequest", "!"+moveCommand),
		},
		"no node would take it":  {func(s *scenario) { s.node("n2").Cordoned = true }, manual("NodeMissing", "!"+moveCommand)},
		"it is the only replica": {(*scenario).removePeer, onlyCopy},
		"the primary is down":    {func(s *scenario) { s.pod("a-db-0").Ready = false }, onlyCopy},
		"the peer is a standby":  {func(s *scenario) { s.giveRoles("reader") }, onlyCopy},
		"an engine that is not asked has no roles": {func(s *scenario) {
			s.isVouchedFor()
			s.workload().Roles, s.workload().PrimaryRoles = nil, nil
			s.pod("a-db-0").Labels = databaseLabels("a")
		}, onlyCopy},
		"only a zone has no node": {func(s *scenario) {
			s.add(newNode("n3", "b"))
			s.provision(newClaim(home, "data-a-db-1", "zonal"), "n3")
			s.remove(s.node("n3"))
		}, manual("NodeMissing", zone+"=b", "keep the claim", "!"+moveCommand)},
		"the node is only not Ready": {func(s *scenario) {
			s.add(newNode("n3", "b"))
			s.node("n3").Ready = false
		}, manual("NodeNotReady", "n3", "!"+moveCommand)},
	}, explained)
}

func TestRunningReplicaIsNotStoppedWhileAnotherIsUnavailable(t *testing.T) {
	wait := refusal(model.WrongNode, model.ReplicaUnavailable, "a-db-2", "!kubectl delete")
	for _, moveStarted := range []bool{false, true} {
		t.Run(fmt.Sprint("move-started=", moveStarted), func(t *testing.T) {
			variants(t, func(t *testing.T) *scenario { return thirdOfThree(t, moveStarted) }, map[string]variant{
				"it is not Ready":    {func(s *scenario) { s.pod("a-db-2").Ready = false }, wait},
				"it has no pod":      {func(s *scenario) { s.remove(s.pod("a-db-2")); s.workload().LastWord.At = at(time.Hour) }, wait},
				"its node is silent": {func(s *scenario) { s.node("n4").Ready = false }, wait},
				"it has no role":     {func(s *scenario) { s.giveRoles("writer", "reader", "") }, wait},
				"it has only just become Ready": {func(s *scenario) {
					s.workload().MinReadySeconds, s.pod("a-db-2").ReadySince, s.pod("a-db-0").ReadySince = 3600, at(0), at(-time.Hour)
				}, wait},
			}, explained)
		})
	}
}

// thirdOfThree has a rebuilt pod running on the wrong node, beside two healthy replicas.
func thirdOfThree(t *testing.T, moveStarted bool) *scenario {
	s := startedElsewhere(t)
	s.settings.MoveStarted, s.workload().Replicas, s.workload().Revisions["a-db-2"] = moveStarted, 3, "r1"
	s.add(newNode("n4", "b"))
	run(s.addReplica(s.workload(), 2, "network"), "n4")
	return s
}

func TestRunningReplicaIsStoppedOnlyOnTheEnginesWord(t *testing.T) {
	variants(t, func(t *testing.T) *scenario { return thirdOfThree(t, true) }, map[string]func(*model.Answer){
		"a-db-2 is no copy":            of("a-db-2", isEmpty),
		"no answer from a-db-0":        of("a-db-0", isSilent),
		"because it is the primary":    func(a *model.Answer) { a.Primary = a.Pod.Name == "a-db-1" },
		"each claim to be the primary": of("a-db-2", func(a *model.Answer) { a.Primary = true }),
	}, func(s *scenario, change func(*model.Answer)) {
		s.giveRoles("writer", "reader", "reader")
		s.step()
		s.answers(change)
		assert.Empty(s.t, s.actions)
		assert.Equal(s.t, model.NotProven, s.operation().Diagnosis.Refusal)
		assert.Contains(s.t, s.operation().Diagnosis.Advice, strings.ReplaceAll(path.Base(s.t.Name()), "_", " "))
	})
}

func TestEvictionIsCheckedLive(t *testing.T) {
	variants(t, func(t *testing.T) *scenario {
		s := thirdOfThree(t, true)
		s.giveRoles("writer", "reader", "reader")
		s.step()
		s.answers()
		s.writes(model.WritePin, "a-db", s.pin)
		s.action(model.Evict, "a-db-1")
		return s
	}, map[string]func(*scenario){
		"a peer has crashed":        func(s *scenario) { s.pod("a-db-2").Ready = false },
		"a peer has gone":           func(s *scenario) { s.remove(s.pod("a-db-2")) },
		"a peer's node is silent":   func(s *scenario) { s.node("n4").Ready = false },
		"it has become the primary": func(s *scenario) { s.pod("a-db-1").Labels = s.pod("a-db-1").Labels.With(store.LabelRole, "primary") },
	}, failsLiveCheck)
}
