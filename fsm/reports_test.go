package fsm_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// These are failures that users of KubeBlocks and of its neighbours have reported, each reduced to a few facts.

func plain(t *testing.T) *scenario { return newScenario(t, threeNodes()...) }

// pending adds the cluster a with a replica on each of the nodes, and one more that is unschedulable.
func (s *scenario) pending(policy store.Policy, nodes ...string) *store.Pod {
	workload := s.addDatabase("a", "local", policy, nodes...)
	pod := s.addReplica(workload, len(nodes), "local")
	workload.Replicas++
	workload.Revisions[pod.Name] = "r1"
	get[*store.Cluster](s, "a").Parts[0].Replicas++
	return pod
}

// taintedJob adds a Job of the cluster a, whose database tolerates the taint that every node has.
func (s *scenario) taintedJob(label string) {
	s.taintAll(dataTaint)
	s.addDatabase("a", "local",
		store.Policy{Tolerations: append(toleration(dataTaint), corev1.Toleration{Key: "gpu", Operator: corev1.TolerationOpExists})}, "n1")
	s.addJob(home, "job", databaseLabels("a").With(label, "yes"), nil, store.Policy{})
}

func TestHelperBorrowsJustTheTolerationThatItLacks(t *testing.T) {
	for name, c := range map[string]struct {
		begin func(*testing.T) *scenario
		pod   string
	}{
		"a pre-check, from the controller": {func(t *testing.T) *scenario {
			s := stuckPreCheck(t)
			s.taintAll(dataTaint)
			s.pod("kubeblocks-n1").Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			return s
		}, "pre-check-pod"},
		"a post-provision Job, from the database": {func(t *testing.T) *scenario {
			s := plain(t)
			s.taintedJob("kubeblocks.io/post-provision-job")
			return s
		}, "job-pod"},
		"a restore pod, from its Component": {func(t *testing.T) *scenario {
			s := stuckRestore(t)
			s.inherit(store.Policy{})
			s.setPolicy(store.Policy{Tolerations: toleration(dataTaint)})
			s.taintAll(dataTaint)
			return s
		}, "first-0-pod"},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.begin(t)
			s.step()
			assert.Equal(t, toleration(dataTaint), s.action(model.AddToleration, c.pod).Tolerations)
		})
	}
}

func TestOutdatedPendingPodsAreReplacedOneAtATime(t *testing.T) {
	begin := func(t *testing.T) *scenario {
		s := plain(t)
		s.pending(store.Policy{}, "n1").Spec.NodeSelector = pairs("pool", "typo")
		s.addReplica(s.workload(), 2, "local").Spec.NodeSelector = pairs("pool", "typo")
		s.workload().Revisions = pairs("a-db-0", "r2", "a-db-1", "r2", "a-db-2", "r2")
		s.step()
		return s
	}
	s := begin(t)
	assert.Empty(t, s.actions, "a release that replaces them itself goes first")
	s.after(10 * time.Second)
	s.writes(model.DeletePod, "a-db-1", func(*model.Action) { s.remove(s.pod("a-db-1")) })
	assert.Empty(t, s.actions)
	pod := bind(s.recreate(1, "second"), "n2")
	pod.Labels = pod.Labels.With(store.LabelRevision, "r2")
	s.step()
	s.action(model.DeletePod, "a-db-2")

	s = begin(t)
	s.workload().Held = true
	s.explains(refusal(model.OutdatedPod, model.UpdateHeld))
}

func TestCorrectionsThatLeaveTheRevisionAreSeenToo(t *testing.T) {
	variants(t, plain, map[string]func(*scenario){
		"a toleration": func(s *scenario) {
			s.pending(store.Policy{})
			s.taintAll(dataTaint)
			s.workload().Pod.Tolerations = toleration(dataTaint)
		},
		"smaller requests": func(s *scenario) { s.pending(store.Policy{}).Spec.Requests.CPU = 9000 },
	}, func(s *scenario, correct func(*scenario)) {
		correct(s)
		s.step()
		s.after(10 * time.Second)
		s.action(model.DeletePod, "a-db-0")
	})
}

func TestReportedFailuresAreExplained(t *testing.T) {
	variants(t, plain, map[string]variant{
		"a switchover would run late": {
			func(s *scenario) { s.taintedJob("kubeblocks.io/switchover-job") },
			refusal(model.MissingToleration, model.HarmfulIfLate),
		},
		"a node is unwell, and the database tolerates that": {func(s *scenario) {
			s.taintedJob("kubeblocks.io/post-provision-job")
			s.taintAll(corev1.Taint{Key: corev1.TaintNodeDiskPressure, Effect: corev1.TaintEffectNoSchedule})
			s.pod("a-db-0").Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		}, manual("Taint")},
		"database pods tolerate nothing": {func(s *scenario) {
			s.pending(store.Policy{})
			s.taintAll(dataTaint)
		}, manual("Taint", `"path":"/spec/componentSpecs/0/schedulingPolicy/tolerations"`, `"key":"kb-data"`)},
		"an addon's own pods lack the installer's tolerations": {func(s *scenario) {
			s.taintAll(dataTaint)
			s.add(&store.Addon{Meta: meta("", "loki")}, newPod(system, "loki-0", labelled(store.LabelCluster, "kb-addon-loki"), store.Policy{}))
		}, manual("Taint", "spec.install.tolerations", "Addon loki")},
		"a deletion Job's inherited selector excludes the repository": {func(s *scenario) {
			onN1 := store.Policy{NodeSelector: pairs(hostname, "n1")}
			controller, backup := run(newPod(system, "kubeblocks", "", onN1), "n1"), &store.Backup{Meta: meta(home, "nightly")}
			controller.Controller, backup.Deleting = true, true
			s.add(controller, backup)
			s.provision(newClaim(home, "repo", "local"), "n2")
			s.addJob(home, "delete", labelled(store.LabelManagedBy, "kubeblocks-dataprotection"), backup, onN1).Claims = []string{"repo"}
		}, manual("VolumeElsewhere", "Helm value nodeSelector", "off n2")},
		"the database's rule repels its own backup": {func(s *scenario) {
			s.addDatabase("a", "local", apart(term(hostname, store.LabelCluster, "a")), "n1")
			backup := &store.Backup{Meta: meta(home, "nightly")}
			s.add(backup)
			s.addJob(home, "backup", labelled(store.LabelCluster, "a", store.LabelManagedBy, "kubeblocks-dataprotection"), backup,
				store.Policy{NodeSelector: pairs(hostname, "n1")})
		}, manual("RepelledByPod", "a-db-0")},
		"a continuous backup holds the disk": {func(s *scenario) {
			bind(s.pending(store.Policy{}), "n2")
			s.provision(newClaim(home, "data-a-db-0", "network"), "n1")
			holder := run(newPod(home, "log-backup-0", "", store.Policy{}), "n1")
			holder.Claims = []string{"data-a-db-0"}
			s.add(holder)
		}, manual("AttachedElsewhere", "log-backup-0 holds on n1")},
		"an aborted scale-out leaves its replicas": {func(s *scenario) {
			s.pending(store.Policy{}, "n1").Spec.Requests.CPU = 9000
			s.workload().Pod.Requests.CPU = 9000
			s.add(
				&store.Request{
					Meta:     meta(home, "grow"),
					Cluster:  "a",
					Phase:    "Aborted",
					Previous: map[string]store.Scale{"db": {Replicas: new(int32(1))}},
				},
			)
		}, manual("InsufficientResources", "needs 9", "OpsRequest grow", `"path":"/spec/componentSpecs/0/replicas","value":1`)},
		"a policy edit stops at the Cluster": {func(s *scenario) {
			s.pending(store.Policy{NodeSelector: pairs("pool", "a")})
			get[*store.Cluster](s, "a").Policies[0].Policy.NodeSelector = pairs("pool", "b")
		}, manual(model.PolicyNotApplied, "Component a-db", "0.9.2")},
		"the volume's node is gone": {func(s *scenario) {
			s.provision(s.claim(s.pending(store.Policy{}).Claims[0]), "n3")
			s.remove(s.node("n3"))
		}, refusal("NodeMissing", model.NoOtherCopy, "node n3", "bring the node back")},
		"the volume was made outside the template's zone": {func(s *scenario) {
			s.pending(store.Policy{NodeSelector: pairs(zone, "b")})
			s.provision(newClaim(home, "data-a-db-0", "zonal"), "n1")
		}, manual("VolumeElsewhere", "pv-data-a-db-0", "n1 and n2")},
		"a local snapshot is wanted on another node": {func(s *scenario) {
			s.claim(s.pending(store.Policy{}).Claims[0]).Source = &store.Key{Kind: "VolumeSnapshot", Name: "snap"}
		}, manual(model.SnapshotElsewhere, "file-based")},
		"the populator and the pod wait for each other": {func(s *scenario) {
			claim := s.claim(s.pending(store.Policy{}).Claims[0])
			claim.Volume = "filled"
			s.add(newClaim(home, "kb-populate-"+string(claim.UID), "local"))
		}, finding{model.PopulatorDeadlock, "", model.NotScheduling, []string{"circular"}}},
		"the restore annotation was ignored": {func(s *scenario) {
			s.addDatabase("a", "local", store.Policy{}, "n1")
			get[*store.Cluster](s, "a").Restoring = map[string]store.Key{"db": nightly}
			s.add(&store.Backup{Meta: meta(home, "nightly"), Phase: "Completed", HasVolumes: true})
		}, finding{model.DataNotRestored, "", model.CannotFinish, []string{"spec.restore"}}},
		"the populator's claim vanished under its Job": {func(s *scenario) {
			s.addDatabase("a", "local", store.Policy{}, "n1")
			restore := &store.Restore{Meta: meta(home, "kb-populate-x"), Labels: databaseLabels("a"), Phase: "Running", PreparesData: true}
			s.add(restore)
			s.addJob(home, "populate", labelled(store.LabelManagedBy, "kubeblocks-dataprotection"), restore, store.Policy{}).Claims = []string{
				"kb-populate-x",
			}
		}, finding{model.DataNotRestored, "", model.CannotFinish, []string{"Do not create the claim"}}},
		"one rule keeps all shards apart, and one shard is whole": {func(s *scenario) {
			s.addShards([]string{"n1", "n2"}, []string{"n3", ""})
		}, manual("PodAntiAffinity", "4 pods apart", "only 3 nodes", `component-name","value":""`)},
	}, explained)
}

func TestReportedRestoreHazardsAreRefused(t *testing.T) {
	variants(t, stuckRestore, map[string]variant{
		"the restore pod ignores the template's zone": {func(s *scenario) {
			inB := apartFrom("old")
			inB.NodeSelector = pairs(zone, "b")
			get[*store.Component](s, "new-db").Templates = []store.InstanceTemplate{{Name: "far", Replicas: 1, Policy: &inB}}
			get[*store.Component](s, "new-db").MergesPolicies, s.restore().Template = true, "far"
		}, finding{model.InheritedSelector, model.DatabaseWouldNotFit, model.CannotFinish, nil}},
		"the restore pod is repelled by a rule that the user meant": {func(s *scenario) {
			s.inherit(apart(term(hostname, store.LabelComponent, "db")))
		}, manual("PodAntiAffinity", "old-db-0")},
	}, explained)
}

func TestReportedRebuildStallsAreLeftThenExplained(t *testing.T) {
	t.Run("the claim is made again without its volume", func(t *testing.T) {
		s := misplaced(t)
		s.pod("a-db-1").Node = "n2"
		s.add(newClaim(home, "data-a-db-1", "local"))
		s.staysQuiet()
		s.explains(finding{model.HandOverStalled, "", model.NotScheduling, nil})
	})
	t.Run("the old pod is never removed", func(t *testing.T) {
		s := rebuilding(t, "network", store.Policy{}, store.RebuildItem{Target: "n3", Stage: store.StageScalingOut, NewPod: "a-db-2"})
		run(s.recreate(2, "first"), "n3")
		s.staysQuiet()
		s.explains(finding{model.OldPodRemains, "", model.NotScheduling, []string{"placement is fine"}})
	})
}

func TestPodOutsideAPreferenceIsNoFinding(t *testing.T) {
	s := plain(t)
	s.addDatabase("a", "local", store.Policy{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "kb-data", Operator: corev1.NodeSelectorOpExists}}}}},
	}}}, "n1")
	s.staysQuiet()
}

// An Event carries the cause and the advice, and not the origin.
func TestTheAdviceOnARepelledBackupNamesTheLabelToSelect(t *testing.T) {
	s := plain(t)
	s.addDatabase("a", "local", apart(term(hostname, store.LabelCluster, "a")), "n1")
	backup := &store.Backup{Meta: meta(home, "nightly")}
	s.add(backup)
	labels := labelled(store.LabelCluster, "a", store.LabelManagedBy, "kubeblocks-dataprotection")
	s.addJob(home, "backup", labels, backup, store.Policy{NodeSelector: pairs(hostname, "n1")})

	assert.Contains(t, s.explains(manual("RepelledByPod")).Advice, store.LabelManagedBy+"=kubeblocks")
}

// addShards adds the cluster a, whose rule keeps all its pods apart. Each shard lists the nodes of its two pods; "" is none.
func (s *scenario) addShards(shards ...[]string) {
	policy := apart(term(hostname, store.LabelCluster, "a"))
	s.addCluster("a", 2, policy)
	s.remove(get[*store.Component](s, "a-db"))
	for i, nodes := range shards {
		workload := s.addWorkload("a", 2, policy)
		s.remove(workload)
		workload.Meta = meta(home, fmt.Sprint("a-db-s", i))
		workload.Labels = workload.Labels.With(store.LabelSharding, "db").With(store.LabelComponent, fmt.Sprint("db-s", i))
		component := &store.Component{Meta: workload.Meta, Labels: workload.Labels, Policy: policy}
		if !slices.Contains(nodes, "") {
			component.Phase = "Running"
		}
		s.add(workload, component)
		for ordinal, node := range nodes {
			if pod := s.addReplica(workload, ordinal, "local"); node != "" {
				s.provision(s.claim(run(pod, node).Claims[0]), node)
			}
		}
	}
}

// KubeBlocks restarts no pod of a shard that lacks a replica, so the old rule would stay on every node.
func TestNoPatchIsOfferedForARuleThatTheRunningPodsWouldKeep(t *testing.T) {
	s := plain(t)
	s.addShards([]string{"n1", ""}, []string{"n2", ""}, []string{"n3", ""})

	d := s.explains(manual("PodAntiAffinity", "6 pods apart", "only 3 nodes", "would not help now"))

	assert.Empty(t, d.Commands)
}

func TestARuleThatAlsoKeepsAShardsCopiesApartIsNotToBeRelaxed(t *testing.T) {
	s := plain(t)
	s.addShards([]string{"n1", ""}, []string{"n2", ""}, []string{"n3", ""})
	s.explains(manual("PodAntiAffinity"))

	for _, op := range s.engine.Operations() {
		if op.Diagnosis != nil {
			assert.NotContains(t, op.Diagnosis.Advice, "relax", op.Pod)
			assert.Contains(t, op.Diagnosis.Advice, "Keep the rule", op.Pod)
		}
	}
}
