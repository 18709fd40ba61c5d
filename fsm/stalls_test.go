package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// These are the stalls of pods and Jobs that do not lie in where a pod may run.

// anHourOn has the primary a-db-0 on n1 and the standby a-db-1 on n2, an hour after the epoch.
func anHourOn(t *testing.T) *scenario {
	s := plain(t)
	s.addDatabase("a", "network", store.Policy{}, "n1", "n2")
	s.giveRoles("writer", "reader")
	for _, pod := range s.pods("a-db-") {
		pod.Status = &store.PodStatus{}
	}
	s.now = epoch.Add(time.Hour)
	return s
}

func (s *scenario) standby() *store.Pod { return s.pod("a-db-1") }

func explainedNow(s *scenario, c variant) {
	s.t.Helper()
	c.change(s)
	assert.True(s.t, s.explainsNow(c.want).Blocked)
}

func quiet(s *scenario, change func(*scenario)) {
	s.t.Helper()
	change(s)
	s.step()
	s.after(10 * time.Second)
	assert.Empty(s.t, s.notices)
	for _, op := range s.engine.Operations() {
		assert.Nil(s.t, op.Diagnosis, s.describe())
	}
}

func TestBoundPodThatDoesNotRun(t *testing.T) {
	variants(t, anHourOn, map[string]variant{
		"its image cannot be pulled": {
			func(s *scenario) { report(s.standby(), waiting("db", "ImagePullBackOff")) },
			notScheduling(model.ImagePullFailed, "a-db-1", "container db", "example.com/db:9", "ImagePullBackOff", "a-db-0"),
		},
		"that of an init container": {
			func(s *scenario) {
				starting(s.standby(), asInit(waiting("setup", "ErrImagePull")), waiting("db", "PodInitializing"))
			},
			notScheduling(model.ImagePullFailed, "init container setup", "ErrImagePull"),
		},
		"a Secret is missing": {func(s *scenario) {
			s.addEvent(starting(s.standby(), waiting("db", "CreateContainerConfigError")), "Failed", `secret "account" not found`)
		}, notScheduling(model.ContainerNotCreated, "CreateContainerConfigError", `secret "account"`)},
		"its command is missing": {
			func(s *scenario) { report(s.standby(), waiting("db", "RunContainerError")) },
			notScheduling(model.ContainerNotCreated, "RunContainerError", "!Secret"),
		},
		"a sidecar crashes": {
			func(s *scenario) { report(s.standby(), running("db"), crashing("exporter")) },
			notScheduling(model.ContainerCrashing, "exit code 3", "kubectl logs pod/a-db-1", "--container=exporter --previous"),
		},
		"an init container has just crashed again": {func(s *scenario) {
			report(s.standby(), store.ContainerStatus{Name: "setup", Init: true, State: store.ContainerTerminated, ExitCode: 2, Restarts: 9})
		}, notScheduling(model.ContainerCrashing, "init container setup", "exit code 2", "!--previous")},
		"it is Ready for a moment before each crash": {func(s *scenario) {
			killed := crashing("db")
			killed.LastReason = "OOMKilled"
			report(s.standby(), killed).Status.NotReadySince = at(time.Hour)
		}, notScheduling(model.ContainerCrashing, "OOMKilled", "memory")},
		"a volume cannot be attached": {
			func(s *scenario) { s.addEvent(starting(s.standby()), "FailedAttachVolume", "Multi-Attach error") },
			notScheduling(model.VolumeNotMounted, "FailedAttachVolume", "Multi-Attach error"),
		},
		"the Event is about an earlier pod of its name": {
			func(s *scenario) { s.addEvent(starting(s.standby()), "FailedMount", "").Object.UID = "earlier" },
			undecided(model.PodNotStarting, "!FailedMount"),
		},
		"the Event has expired": {func(s *scenario) { starting(s.standby()) }, undecided(model.PodNotStarting, "kubectl describe pod/a-db-1")},
		"it gets no network": {
			func(s *scenario) { s.addEvent(starting(s.standby()), "FailedCreatePodSandBox", "") },
			notScheduling(model.PodNotStarting, "FailedCreatePodSandBox"),
		},
		"a Job's pod holds its disk": {func(s *scenario) {
			run(s.addJob(home, "copy", "", nil, store.Policy{}), "n3").Claims = starting(s.standby()).Claims
		}, undecided("AttachedElsewhere", "copy-pod", "!kubectl delete")},
		"an init container never ends": {
			func(s *scenario) { report(s.standby(), asInit(running("setup"))) }, undecided(model.PodNotStarting, "--container=setup"),
		},
		"it never becomes Ready": {func(s *scenario) { report(s.standby(), running("db")) }, undecided(model.PodNotReady, "--container=db")},
		"it was evicted": {func(s *scenario) {
			report(s.standby()).Phase, s.standby().Status.Reason = corev1.PodFailed, "Evicted"
		}, notScheduling(model.PodFailed, "Evicted")},
		"the primary was evicted, and has no claim": {func(s *scenario) {
			primary := report(s.pod("a-db-0"))
			primary.Phase, primary.Status.Reason, primary.Claims = corev1.PodFailed, "Evicted", nil
		}, notScheduling(model.PodFailed, "may start empty", "only copy", "!keeps its volumes")},
		"it does not terminate": {
			func(s *scenario) { s.standby().Deleting, s.standby().DeletedAt = true, at(0) }, undecided(model.PodNotTerminating, "!--force"),
		},
	}, explainedNow)
}

func TestStallIsDatedByTheObjectsAndHasItsOwnMachine(t *testing.T) {
	s := anHourOn(t)
	report(s.standby(), crashing("db")).Status.NotReadySince = at(7 * time.Minute)
	for range 2 {
		s.after(time.Minute)
		assert.Equal(t, model.Machine("database-pod"), s.operation().Machine)
		assert.Equal(t, at(7*time.Minute).Time(), s.operation().Since)
		s.restart()
	}
	run(s.standby(), "n2").Status = &store.PodStatus{}
	s.step()
	assert.Empty(t, s.engine.Operations())
}

func (s *scenario) silence(node string) {
	s.node(node).Ready, s.node(node).NotReadySince = false, at(0)
}

func TestReplicaOnANodeThatIsNotReady(t *testing.T) {
	down := func(says ...string) finding {
		return manual("NodeNotReady", append(says, "!"+moveCommand, "!RebuildInstance", "!kubectl delete")...)
	}
	variants(t, anHourOn, map[string]variant{
		"a standby":   {func(s *scenario) { s.silence("n2") }, down("a-db-1", "n2", "a-db-0 is available", "switched off")},
		"the primary": {func(s *scenario) { s.silence("n1") }, down("a-db-0", "was the writer", "no other replica")},
		"the primary, after a failover": {
			func(s *scenario) { s.silence("n1"); s.giveRoles("writer", "writer") }, down("was the writer", "a-db-1 has taken over"),
		},
		"the only replica, Terminating": {
			func(s *scenario) { s.silence("n2"); s.removePeer(); s.standby().Deleting = true }, down("Terminating", "only copy"),
		},
		"one whose volume is on that node": {func(s *scenario) {
			s.silence("n1")
			s.provision(newClaim(home, "data-a-db-0", "local"), "n1")
		}, down("only copy", "!force")},
		"one that has no claim": {func(s *scenario) {
			s.silence("n1")
			s.pod("a-db-0").Claims = nil
		}, down("Do not force", "may start empty", "only copy", "!switched off")},
	}, explainedNow)
}

// unbind makes the standby a new pod that the scheduler has not turned down, with a claim that has no volume.
func (s *scenario) unbind(selectedNode string) *store.Claim {
	starting(s.standby()).Node, s.standby().Status.Scheduled = "", 0
	claim := newClaim(home, "data-a-db-1", "network")
	claim.SelectedNode = selectedNode
	s.add(claim)
	return claim
}

func TestPodThatGetsNoVolumeOrNoScheduler(t *testing.T) {
	silent := notScheduling(model.VolumeNotProvisioned, "data-a-db-1", "lab/network", "!"+aNewNode)
	variants(t, anHourOn, map[string]variant{
		"the provisioner never answers": {func(s *scenario) { s.unbind("n2") }, silent},
		"it fails": {
			func(s *scenario) {
				s.addEvent(s.unbind(""), "ProvisioningFailed", "rpc error: code = ResourceExhausted")
			},
			notScheduling(model.VolumeNotProvisioned, "ResourceExhausted"),
		},
		"it has given up, and the Event has expired": {func(s *scenario) { s.unbind(""); s.standby().Status.Scheduled = at(0) }, silent},
		"a snapshot is not copied in half a day": {func(s *scenario) {
			s.unbind("n2").Source, s.now = &store.Key{Kind: "VolumeSnapshot", Name: "snap"}, epoch.Add(12*time.Hour)
		}, undecided(model.VolumeNotProvisioned, "snap")},
		"no scheduler looks at it": {func(s *scenario) { s.unbind("") }, undecided(model.PodNotScheduled, "default-scheduler")},
	}, explainedNow)
}

func TestDatabasePodThatIsNeverMade(t *testing.T) {
	refusedWith := func(message string, says ...string) variant {
		return variant{
			func(s *scenario) { s.addEvent(s.workload(), "FailedCreate", message) },
			notScheduling(model.PodNotCreated, append(says, message, "a-db-1")...),
		}
	}
	variants(t, func(t *testing.T) *scenario { s := anHourOn(t); s.remove(s.standby()); return s }, map[string]variant{
		"a quota":      refusedWith("exceeded quota: team", "ResourceQuota"),
		"a LimitRange": refusedWith("maximum memory usage per Container is 1Gi", "LimitRange"),
		"Pod Security": refusedWith(`violates PodSecurity "restricted:latest"`, "Pod Security"),
		"a webhook":    refusedWith(`admission webhook "policy.example.com" denied the request`),
		"the Event is on the Component": {
			func(s *scenario) { s.addEvent(get[*store.Component](s, "a-db"), "Warning", "exceeded quota: team") },
			notScheduling(model.PodNotCreated, "team"),
		},
		"no Event says why, and the Cluster is still called Running": {func(*scenario) {}, undecided(model.PodNotCreated, "a-db-1")},
		"a request waits for it": {
			func(s *scenario) { s.addRequest("grow", "HorizontalScaling", "Running") }, undecided(model.PodNotCreated, "a-db-1"),
		},
		"there is not even an InstanceSet": {func(s *scenario) {
			s.remove(s.pod("a-db-0"), s.workload())
			component := get[*store.Component](s, "a-db")
			component.Phase, component.LastWord.Reason = "Creating", "DefinitionUnavailable"
		}, undecided(model.Unrecognised, "DefinitionUnavailable")},
	}, explainedNow)
}

// backingUp adds a Running Backup of the cluster a, whose pod is at work on n1.
func backingUp(t *testing.T) *scenario {
	s := anHourOn(t)
	labels := labelled(store.LabelCluster, "a", store.LabelManagedBy, "kubeblocks-dataprotection", store.LabelBackup, "nightly")
	run(s.addJob(home, "backup", labels, s.addBackup("Running"), store.Policy{}), "n1").Status = &store.PodStatus{}
	return s
}

func (s *scenario) backupJob() *store.Job { return get[*store.Job](s, "backup") }

func TestBackupThatDoesNotGetOn(t *testing.T) {
	cannotMount := func(s *scenario) { s.addEvent(starting(s.pod("backup-pod")), "FailedMount", "") }
	variants(t, backingUp, map[string]variant{
		"its pod cannot mount the repository": {cannotMount, notScheduling(model.VolumeNotMounted, "backup-pod")},
		"and a dump lacks its Job": {
			func(s *scenario) { cannotMount(s); s.remove(s.backupJob()) }, notScheduling(model.VolumeNotMounted, "backup-pod"),
		},
		"a quota refuses its pod": {func(s *scenario) {
			s.remove(s.pod("backup-pod"))
			s.addEvent(s.backupJob(), "FailedCreate", "exceeded quota: team")
		}, notScheduling(model.PodNotCreated, "Job backup", "team")},
		"its failed pod is not tried again": {func(s *scenario) {
			report(s.pod("backup-pod")).Phase, s.backupJob().Ended = corev1.PodFailed, 1
		}, undecided(model.PodNotCreated, "Job backup")},
		"its Job has failed, and it is still Running": {func(s *scenario) {
			s.pod("backup-pod").Phase, s.backupJob().Finished, s.backupJob().Failed = corev1.PodFailed, true, true
		}, undecided(model.Unrecognised, "nightly", "Job backup", "failed")},
		"it has had no Job for half a day": {func(s *scenario) {
			s.remove(s.pod("backup-pod"), s.backupJob())
			s.now = epoch.Add(12 * time.Hour)
		}, undecided(model.Unrecognised, "nightly")},
		"it is continuous, and has no pod": {func(s *scenario) {
			s.remove(s.pod("backup-pod"), s.backupJob())
			get[*store.Backup](s, "nightly").Continuous = true
			s.step()
			s.after(time.Minute)
		}, undecided(model.PodNotCreated, "no logs are being archived")},
		"it never begins": {func(s *scenario) {
			s.remove(s.pod("backup-pod"), s.backupJob())
			get[*store.Backup](s, "nightly").Phase = "New"
		}, undecided(model.Unrecognised, "nightly", "New")},
	}, explainedNow)
}

func TestAddonThatCannotPullItsInstaller(t *testing.T) {
	s := stuckAddon(t)
	starting(bind(s.pod(installer), "n1"), waiting("helm", "ImagePullBackOff"))
	s.explains(notScheduling(model.ImagePullFailed, "example.com/helm:9"))
	assert.Equal(t, model.AddonInstall, s.operation().Machine)
}

func TestWhatIsOnlySlowOrIsOverDrawsNothing(t *testing.T) {
	variants(t, anHourOn, map[string]func(*scenario){
		"an image has been pulled for 20 seconds": func(s *scenario) {
			starting(s.standby(), waiting("db", "ContainerCreating"))
			s.now = epoch.Add(20 * time.Second)
		},
		"one pull has failed": func(s *scenario) {
			starting(s.standby(), waiting("db", "ErrImagePull"))
			s.now = epoch.Add(20 * time.Second)
		},
		"a disk is on its way from another node": func(s *scenario) {
			s.now = epoch.Add(90 * time.Second)
			s.addEvent(starting(s.standby()), "FailedAttachVolume", "Multi-Attach error")
		},
		"a Ready pod once failed to mount": func(s *scenario) { s.addEvent(s.standby(), "FailedMount", "") },
		"a node has missed a heartbeat":    func(s *scenario) { s.silence("n2"); s.now = epoch.Add(20 * time.Second) },
		"a pod is about to be made again":  func(s *scenario) { s.remove(s.standby()); s.workload().LastWord.At = at(time.Hour) },
		"a snapshot has been copied for an hour": func(s *scenario) {
			s.unbind("n2").Source = &store.Key{Kind: "VolumeSnapshot", Name: "snap"}
		},
		"the cluster is Stopped": func(s *scenario) {
			s.remove(s.pod("a-db-0"), s.standby())
			get[*store.Cluster](s, "a").Phase = "Stopped"
		},
		"a Backup failed long ago": func(s *scenario) { s.addBackup("Failed") },
		"a continuous Backup runs for ever": func(s *scenario) {
			s.addBackup("Running").Continuous, s.now = true, epoch.Add(1000*time.Hour)
			labels := labelled(store.LabelCluster, "a", store.LabelManagedBy, "kubeblocks-dataprotection", store.LabelBackup, "nightly")
			archiver := &store.Pod{Meta: meta(home, "nightly-0"), Labels: labels, Spec: new(store.PodSpec)}
			archiver.Owner = &store.Owner{Kind: "StatefulSet", Name: "nightly"}
			s.add(run(archiver, "n1"))
		},
		"a deletion has just begun": func(s *scenario) {
			cluster := get[*store.Cluster](s, "a")
			cluster.Deleting, cluster.DeletedAt = true, at(55*time.Minute)
		},
		"a change has just been made": func(s *scenario) { get[*store.Cluster](s, "a").Unobserved = true },
		"a repository has just been made": func(s *scenario) {
			s.add(&store.BackupRepo{Meta: store.Meta{Name: "s3", Created: at(time.Hour)}, Phase: "PreChecking"})
		},
	}, quiet)
	t.Run("a backup has been at work for a day", func(t *testing.T) {
		quiet(backingUp(t), func(s *scenario) { s.now = epoch.Add(24 * time.Hour) })
	})
}

func TestScheduledBackupWhosePodIsRefused(t *testing.T) {
	s := anHourOn(t)
	job := &store.Job{Meta: meta(home, "nightly-29000000"), StartsBackups: true}
	s.add(job)
	s.addEvent(job, "FailedCreate", "exceeded quota: team")
	assert.True(t, s.explainsNow(notScheduling(model.PodNotCreated, job.Name, "exceeded quota")).Blocked)
}
