package fsm_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// These are the moments in which berth could give a false all-clear, or a false alarm.

func TestAReplicaIsBlockedAsSoonAsItsNodeIsDeleted(t *testing.T) {
	variants(t, anHourOn, map[string]variant{
		"the only one, on the node's own disk": {
			func(s *scenario) { s.alone("local") }, manual("NodeMissing", "a-db-0", "n1", "only copy", "keep the claim", "Backup"),
		},
		"one of two": {func(s *scenario) {
			s.provision(newClaim(home, "data-a-db-0", "local"), "n1")
			s.giveRoles("reader", "writer")
		}, manual("NodeMissing", "a-db-1 is available", "next step", "!only copy")},
		"one whose disk follows it": {func(s *scenario) { s.alone("network") }, undecided("NodeMissing", "is down", "would fit n2 and n3")},
		"one that fits no other node": {
			func(s *scenario) { s.primary().Spec.NodeSelector = pairs(hostname, "n1") }, manual("NodeMissing", "no other node"),
		},
	}, func(s *scenario, c variant) {
		c.change(s)
		s.step()
		require.Empty(s.t, s.engine.Operations())
		arrived := func() bool {
			return fsm.SightOf(s.engine, s.settings, fsm.Evidence{Now: s.now}).
				StatusOf(fsm.Query{Namespace: home, Kind: store.KindCluster, Name: "a"}).Progress.Succeeded
		}
		require.True(s.t, arrived())

		s.remove(s.node("n1"))
		s.step()

		assert.True(s.t, s.operation().Diagnosis.Blocked)
		assert.False(s.t, arrived(), "the pod still calls itself Ready")
		s.explainsNow(c.want)
	})
}

func TestANodeThatIsNotSeenIsNotAlwaysDeleted(t *testing.T) {
	variants(t, anHourOn, map[string]func(*scenario){
		"no node is in view": func(s *scenario) { s.remove(s.node("n1"), s.node("n2"), s.node("n3")) },
		"it has just joined": func(s *scenario) { starting(s.standby()).Node, s.now = "n4", epoch.Add(time.Second) },
	}, quiet)
}

func TestADatabaseIsDownAsSoonAsItsLastNodeIsNotReady(t *testing.T) {
	s := anHourOn(t)
	s.alone("local")
	s.silence("n1")
	s.now = epoch.Add(time.Second)
	s.step()
	assert.Equal(t, model.DatabaseDown, new(s.operation()).Harm())
}

func TestTheSwapOfClaimsInARebuildIsNoFaultUntilItLasts(t *testing.T) {
	for _, target := range []string{"n2", ""} {
		begin := func(t *testing.T) *scenario {
			s := rebuilding(t, "local", store.Policy{}, store.RebuildItem{Target: target, InPlace: true, Stage: store.StageHandedOver})
			if target != "" {
				s.workload().Pins = store.Pins{"a-db-1": target}
			}
			s.recreate(1, "second").Unschedulable = true
			s.claim("data-a-db-1").RebuiltBy = "r"
			return s
		}
		variants(t, begin, map[string]func(*scenario){
			"the claim is being deleted": func(s *scenario) { s.claim("data-a-db-1").Deleting = true },
			"it is missing":              func(s *scenario) { s.remove(s.claim("data-a-db-1")) },
			"it is Lost":                 func(s *scenario) { s.claim("data-a-db-1").Lost = true },
			"it has bound, and the scheduler has yet to try again": func(*scenario) {},
		}, func(s *scenario, change func(*scenario)) {
			quiet(s, change)
			s.after(time.Minute)
			require.NotNil(s.t, s.operation().Diagnosis)
			assert.True(s.t, s.operation().Diagnosis.Blocked)
		})
	}
}

func TestRepairedWaitsForThePodThatWasBlocked(t *testing.T) {
	s := halfRepaired(t)
	sentinels := s.addWorkload("new", 1, store.Policy{})
	s.remove(sentinels)
	sentinels.Name, sentinels.Labels = "new-sentinel", sentinels.Labels.With(store.LabelComponent, "sentinel")
	s.add(sentinels, &store.Component{Meta: meta(home, sentinels.Name), Labels: sentinels.Labels, Replicas: 1})
	run(s.addReplica(sentinels, 0, "network"), "n3")
	repaired := func() []model.Notice {
		return slices.DeleteFunc(slices.Clone(s.notices), func(n model.Notice) bool { return n.Reason != model.Repaired })
	}
	s.step()
	s.writes(model.DeleteRestore, "new-db-preparedata", func(*model.Action) { s.remove(s.restore()) })
	s.removeJobs("first")
	s.after(time.Second)
	assert.Empty(t, repaired(), "only a pod of another component is on a node")

	s.addRestore("second")
	s.provision(s.claim("data-new-db-0"), bind(s.pod("second-0-pod"), "n1").Node)
	s.after(time.Second)

	require.Len(t, repaired(), 1)
	assert.Equal(t, "Pod second-0-pod is on node n1.", repaired()[0].Message)
}

func TestTheEventThatDecidesIsQuoted(t *testing.T) {
	post := func(s *scenario, name, reason, message string, first, last time.Duration) {
		s.add(&store.Event{
			Meta: meta(home, name), Object: store.RefOf(s.standby()), Reason: reason, Message: message, First: at(first), Last: at(last),
		})
	}
	const mended = `MountVolume.SetUp failed for volume "scripts", configmap "a-very-long-name-for-scripts" not found`
	variants(t, anHourOn, map[string]variant{
		"an earlier trouble had more words": {func(s *scenario) {
			starting(s.standby())
			post(s, "old", "FailedMount", mended, 0, 58*time.Minute)
			post(s, "new", "FailedMount", "mount failed: exit status 32", 59*time.Minute, time.Hour)
		}, notScheduling(model.VolumeNotMounted, "exit status 32", "!scripts")},
		"the present one has no words that berth may keep": {func(s *scenario) {
			starting(s.standby())
			post(s, "old", "FailedMount", mended, 0, 10*time.Minute)
			post(s, "new", "FailedAttachVolume", "", 50*time.Minute, time.Hour)
		}, notScheduling(model.VolumeNotMounted, "FailedAttachVolume", "!scripts")},
		"the kubelet only repeats that it waits for a disk": {func(s *scenario) {
			starting(s.standby())
			post(s, "why", "FailedAttachVolume", `Multi-Attach error for volume "v"`, 0, 0)
			post(s, "echo", "FailedMount", "Unable to attach or mount volumes, timed out waiting for the condition", 2*time.Minute, time.Hour)
		}, notScheduling(model.VolumeNotMounted, "Multi-Attach")},
		"or for an image": {func(s *scenario) {
			starting(s.standby(), waiting("db", "ImagePullBackOff"))
			post(s, "why", "Failed", "pull access denied", 0, 3*time.Minute)
			post(s, "echo", "Failed", "Error: ImagePullBackOff", time.Second, time.Hour)
		}, notScheduling(model.ImagePullFailed, "pull access denied")},
	}, explainedNow)
}
