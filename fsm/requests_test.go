package fsm_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// about returns the one diagnosis of the operations whose chain holds a request.
func (s *scenario) about(request string) *model.Diagnosis {
	s.t.Helper()
	s.step()
	key := store.Key{Kind: store.KindRequest, Namespace: home, Name: request}
	found := slices.DeleteFunc(s.engine.Operations(), func(op model.Operation) bool { return op.Diagnosis == nil || op.Subject.Key != key })
	if len(found) == 0 {
		return nil
	}
	require.Len(s.t, found, 1, s.describe())
	return found[0].Diagnosis
}

func TestEachTypeOfRequestIsLinkedToThePodThatHoldsIt(t *testing.T) {
	for _, kind := range []string{"HorizontalScaling", "VerticalScaling", "Restart", "Upgrade", "Start", "Switchover", "Reconfiguring"} {
		t.Run(kind, func(t *testing.T) {
			s := anHourOn(t)
			s.addRequest("r", kind, "Running").Parts = []string{"db"}
			report(s.standby(), crashing("db"))
			s.explainsNow(notScheduling(model.ContainerCrashing, "a-db-1", "OpsRequest r"))
			require.NotNil(t, s.about("r"))
			assert.Contains(t, s.about("r").Chain, store.KeyOf(s.standby()))
		})
	}
	t.Run("of a shard", func(t *testing.T) {
		s := anHourOn(t)
		s.addRequest("r", "Restart", "Running").Parts = []string{"shards"}
		report(s.standby(), crashing("db")).Labels = s.standby().Labels.With(store.LabelSharding, "shards")
		assert.Equal(t, model.ContainerCrashing, s.about("r").Reason)
	})
	t.Run("and so is a second request that was forced", func(t *testing.T) {
		s := anHourOn(t)
		s.addRequest("first", "Restart", "Running")
		s.addRequest("forced", "VerticalScaling", "Running").Created = at(time.Minute)
		report(s.standby(), crashing("db"))
		for _, reason := range []model.Reason{model.ContainerCrashing, model.PodNotCreated} {
			for _, request := range []string{"first", "forced"} {
				require.NotNil(t, s.about(request), request)
				assert.Equal(t, reason, s.about(request).Reason)
			}
			s.remove(&store.Pod{Meta: meta(home, "a-db-1")})
		}
	})
	t.Run("but not to another component's", func(t *testing.T) {
		s := anHourOn(t)
		request := s.addRequest("r", "Restart", "Running")
		request.Parts, request.Started = []string{"proxy"}, at(time.Hour)
		report(s.standby(), crashing("db"))
		assert.Nil(t, s.about("r"))
	})
}

func (s *scenario) expand(resize string) {
	s.addRequest("r", "VolumeExpansion", "Running")
	claim := s.claim("data-a-db-1")
	claim.Labels, claim.Capacity, claim.Resize = databaseLabels("a"), claim.Bytes/2, resize
}

func TestRequestThatDoesNotGetOn(t *testing.T) {
	missing := &store.Key{Kind: store.KindBackup, Namespace: home, Name: "typo"}
	rebuild := func(s *scenario, phase string, item store.RebuildItem) {
		item.Part, item.InPlace = "db", true
		s.addRequest("r", "RebuildInstance", phase).Rebuilds = []store.RebuildItem{item}
	}
	variants(t, anHourOn, map[string]variant{
		"the storage refuses to expand": {
			func(s *scenario) { s.expand("ControllerResizeInfeasible") }, notScheduling(model.ExpansionFailed, "data-a-db-1", "keep the claim"),
		},
		"no resizer answers": {func(s *scenario) { s.expand("") }, undecided(model.ExpansionFailed, "data-a-db-1", "resizer")},
		"the file system does not grow": {
			func(s *scenario) {
				s.expand("FileSystemResizePending")
				s.addEvent(s.standby(), "FileSystemResizeFailed", "")
			},
			undecided(model.ExpansionFailed, "file system", "Pod a-db-1", "FileSystemResizeFailed"),
		},
		"a restarted pod reports no role": {
			func(s *scenario) { s.addRequest("r", "Restart", "Running"); s.standby().Labels = databaseLabels("a") },
			undecided(model.Unrecognised, "a-db-1", "role"),
		},
		"a switchover stands still": {
			func(s *scenario) { s.addRequest("r", "Switchover", "Running").LastWord.Reason = "SwitchoverStarted" },
			undecided(model.Unrecognised, "SwitchoverStarted"),
		},
		"only the Component says why": {func(s *scenario) {
			s.addRequest("r", "Upgrade", "Running")
			get[*store.Component](s, "a-db").LastWord.Reason = "PreCheckFailed"
		}, undecided(model.Unrecognised, "Component a-db", "PreCheckFailed")},
		"it waits for a Stopped cluster": {
			func(s *scenario) {
				s.addRequest("r", "Restart", "Pending")
				get[*store.Cluster](s, "a").Phase = "Stopped"
			},
			undecided(model.Unrecognised, "Stopped", "kubectl describe opsrequest/r"),
		},
		"it has failed": {func(s *scenario) {
			request := s.addRequest("r", "Upgrade", "Failed")
			request.Completed, request.LastWord.Reason = at(50*time.Minute), "ValidateFailed"
		}, finding{model.RequestFailed, "", model.CannotFinish, []string{"ValidateFailed"}}},
		"a restore names no Backup that exists": {
			func(s *scenario) { s.addRequest("r", "Restore", "Creating").Backup = missing }, notScheduling(model.BackupUnusable, "typo"),
		},
		"although it is Running": {
			func(s *scenario) { s.addRequest("r", "Restore", "Running").Backup = missing }, notScheduling(model.BackupUnusable, "typo"),
		},
		"a rebuild names no Backup that exists": {
			func(s *scenario) { rebuild(s, "Running", store.RebuildItem{Instance: "a-db-1", Backup: "typo"}) },
			notScheduling(model.BackupUnusable, "typo", `"timeoutSeconds":1`),
		},
		"a rebuild names no pod that exists": {
			func(s *scenario) { rebuild(s, "Creating", store.RebuildItem{Instance: "a-db-7"}) },
			notScheduling(model.InstanceMissing, "a-db-7", "a-db-0 and a-db-1", "kubectl delete opsrequest/r"),
		},
		"a hand-over stalled before berth started": {func(s *scenario) {
			rebuild(s, "Running", store.RebuildItem{Instance: "a-db-1", Stage: store.StageHandedOver})
			s.remove(s.standby())
			s.addEvent(s.workload(), "FailedCreate", "exceeded quota: team")
		}, notScheduling(model.HandOverStalled, "a-db-1", "team")},
	}, explainedNow)
}

func TestRebuildOfAPodThatIsOnlyAbsentNamesTheRightPod(t *testing.T) {
	s := anHourOn(t)
	s.addRequest("r", "RebuildInstance", "Creating").Rebuilds = []store.RebuildItem{{Part: "db", Instance: "a-db-1", InPlace: true}}
	s.remove(s.standby())
	require.NotNil(t, s.about("r"))
	assert.Equal(t, model.Unrecognised, s.about("r").Reason)
}

func TestQueuedRequest(t *testing.T) {
	behind := func(t *testing.T, kind, phase string) (*scenario, *store.Request) {
		s := anHourOn(t)
		s.addRequest("later", "Restart", "Pending").Created = at(59 * time.Minute)
		get[*store.Cluster](s, "a").Queue = []string{"ahead", "later"}
		return s, s.addRequest("ahead", kind, phase)
	}
	queued := func(s *scenario, says string) {
		d := s.about("later")
		require.NotNil(s.t, d)
		assert.Equal(s.t, model.Queued, d.Reason)
		assert.Contains(s.t, textOf(d), "berth explain opsrequest/ahead")
		assert.Contains(s.t, d.Cause, says)
	}
	t.Run("is blocked by what blocks the one ahead", func(t *testing.T) {
		s, _ := behind(t, "Upgrade", "Running")
		report(s.standby(), waiting("db", "ImagePullBackOff"))
		queued(s, "a-db-1")
	})
	t.Run("even if that has not begun", func(t *testing.T) {
		s, _ := behind(t, "Upgrade", "Pending")
		queued(s, "not started")
	})
	t.Run("only waits behind one that gets on", func(t *testing.T) {
		s, ahead := behind(t, "Upgrade", "Running")
		ahead.Started = at(55 * time.Minute)
		assert.Nil(t, s.about("later"))
	})
	t.Run("such as the rebuild of a broken pod", func(t *testing.T) {
		s, ahead := behind(t, "RebuildInstance", "Running")
		ahead.Started, ahead.Rebuilds = at(55*time.Minute), []store.RebuildItem{{Part: "db", Instance: "a-db-1", InPlace: true}}
		report(s.standby(), crashing("db"))
		assert.Nil(t, s.about("later"))
	})
	t.Run("does not wait for an expansion", func(t *testing.T) {
		s, _ := behind(t, "VolumeExpansion", "Running")
		assert.Nil(t, s.about("later"))
	})
}

func TestRequestThatIsSlowOrOverDrawsNothing(t *testing.T) {
	variants(t, anHourOn, map[string]func(*scenario){
		"a long roll has just brought a pod back": func(s *scenario) {
			s.addRequest("r", "Restart", "Running")
			s.standby().ReadySince = at(58 * time.Minute)
		},
		"a restart has just deleted its first pod": func(s *scenario) {
			s.addRequest("r", "Restart", "Running").Started = at(59 * time.Minute)
			s.remove(s.standby())
		},
		"a Job copies data to a new replica": func(s *scenario) {
			s.addRequest("r", "HorizontalScaling", "Running")
			run(s.addJob(home, "copy", databaseLabels("a"), nil, store.Policy{}), "n3")
		},
		"a volume has been growing for two minutes": func(s *scenario) { s.expand("Resizing"); s.now = epoch.Add(2 * time.Minute) },
		"it succeeded":       func(s *scenario) { s.addRequest("r", "Restart", "Succeed") },
		"it failed long ago": func(s *scenario) { s.addRequest("r", "Restart", "Failed").Completed = at(-24 * time.Hour) },
		"it failed, and was made again": func(s *scenario) {
			s.addRequest("r", "Restart", "Failed").Completed = at(50 * time.Minute)
			s.addRequest("again", "Restart", "Succeed").Created = at(55 * time.Minute)
		},
	}, quiet)
}
