package fsm_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// copying has both pods of a restore with correct rules at work, three hours after the epoch.
func copying(t *testing.T) *scenario {
	s := restoring(t, "network", 2)
	s.networkRepo()
	s.inherit(store.Policy{})
	for i, node := range []string{"n1", "n2"} {
		report(run(s.pod(fmt.Sprintf("first-%d-pod", i)), node), running("restore"), running("restore-manager"))
		s.provision(s.claim(fmt.Sprint("data-new-db-", i)), node)
	}
	s.now = epoch.Add(3 * time.Hour)
	return s
}

func finishCopy(pod *store.Pod) {
	pod.Status.Containers[0] = store.ContainerStatus{Name: "restore", State: store.ContainerTerminated, Since: at(time.Hour)}
}

// startDatabase ends the Restore in a phase, and has the database running on its volumes.
func (s *scenario) startDatabase(phase string) {
	s.removeJobs("first")
	s.restore().Phase, s.restore().Progressed, s.restore().Completed = phase, true, at(time.Hour)
	s.addDatabase("new", "network", store.Policy{}, "n1", "n2")
}

func (s *scenario) addPostReady(phase string) *store.Restore {
	restore := clone(s.restore())
	restore.Meta, restore.PreparesData, restore.Phase, restore.Targets = meta(home, "new-db-postready"), false, phase, nil
	s.add(restore)
	return restore
}

func TestRestoreThatDoesNotGetOn(t *testing.T) {
	failed := func(says ...string) finding { return finding{model.RestoreFailed, "", model.CannotFinish, says} }
	cannotPull := func(s *scenario) { starting(s.pod("first-1-pod"), waiting("restore", "ImagePullBackOff")) }
	notBegun := func(s *scenario) { s.removeJobs("first"); s.remove(s.restore()) }
	variants(t, copying, map[string]variant{
		"an image cannot be pulled": {cannotPull, notScheduling(model.ImagePullFailed, "first-1-pod")},
		"and a dump lacks the Restore": {
			func(s *scenario) { cannotPull(s); s.remove(s.restore()) }, notScheduling(model.ImagePullFailed, "first-1-pod"),
		},
		"a quota refuses a pod": {func(s *scenario) {
			s.remove(s.pod("first-1-pod"))
			s.addEvent(get[*store.Job](s, "first-1"), "FailedCreate", "exceeded quota: team")
		}, notScheduling(model.PodNotCreated, "first-1", "team")},
		"one Job has failed while the other copies": {func(s *scenario) {
			job := get[*store.Job](s, "first-1")
			job.Finished, job.Failed, s.pod("first-1-pod").Phase = true, true, corev1.PodFailed
		}, failed("Job first-1", "kubectl logs pod/first-1-pod")},
		"the sidecars are never told to stop": {
			func(s *scenario) { finishCopy(s.pod("first-0-pod")); finishCopy(s.pod("first-1-pod")) },
			notScheduling(model.RestoreHeldOpen, "restore-manager", "!kubectl delete"),
		},
		"the postReady Restore has failed": {
			func(s *scenario) { s.startDatabase("Completed"); s.addPostReady("Failed") }, failed("new-db-postready", "Keep clients away"),
		},
		"its pod cannot start": {func(s *scenario) {
			s.startDatabase("Completed")
			labels := labelled(store.LabelCluster, "new", store.LabelManagedBy, "kubeblocks-dataprotection")
			starting(bind(s.addJob(home, "load", labels, s.addPostReady("Running"), store.Policy{}), "n1"), waiting("load", "ErrImagePull"))
		}, notScheduling(model.ImagePullFailed, "load-pod")},
		"the database was started after the Restore had failed": {
			func(s *scenario) { s.startDatabase("Failed") }, failed("new-db-0", "new-db-preparedata", "Keep clients away"),
		},
		"the Backup does not exist": {
			func(s *scenario) { notBegun(s); s.remove(get[*store.Backup](s, "nightly")) }, notScheduling(model.BackupUnusable, "nightly"),
		},
		"the Backup has failed": {
			func(s *scenario) { notBegun(s); get[*store.Backup](s, "nightly").Phase = "Failed" },
			notScheduling(model.BackupUnusable, "nightly", "Failed"),
		},
		"the Restore makes no Job": {
			func(s *scenario) { s.removeJobs("first"); s.restore().LastWord.Reason = "WaitForBackupRepo" },
			undecided(model.Unrecognised, "new-db-preparedata", "WaitForBackupRepo"),
		},
	}, explainedNow)
}

func TestLongRestoreDrawsNothing(t *testing.T) {
	variants(t, copying, map[string]func(*scenario){
		"both pods copy":                 func(*scenario) {},
		"one waits for the other to end": func(s *scenario) { finishCopy(s.pod("first-0-pod")) },
		"a dump lacks the Jobs":          func(s *scenario) { s.remove(get[*store.Job](s, "first-0"), get[*store.Job](s, "first-1")) },
		"it failed, but the volumes have been rebuilt since": func(s *scenario) {
			s.startDatabase("Failed")
			s.claim("data-new-db-0").Created, s.claim("data-new-db-1").Created = at(2*time.Hour), at(2*time.Hour)
		},
	}, quiet)
}
