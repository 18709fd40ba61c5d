package fsm_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// These are the ways in which real engines, clouds and admission differ from the plainest cluster.

func acts(verb model.Verb, object string) func(*scenario, func(*scenario)) {
	return func(s *scenario, change func(*scenario)) {
		s.t.Helper()
		change(s)
		s.step()
		s.action(verb, object)
	}
}

// useClass puts the restored cluster's claims in a new class that has no volume yet.
func (s *scenario) useClass(name string) *store.StorageClass {
	class := &store.StorageClass{Meta: meta("", name), Provisioner: "lab/" + name, WaitsForPod: true}
	s.add(class)
	for i := range get[*store.Component](s, "new-db").Replicas {
		s.claim(fmt.Sprint("data-new-db-", i)).Class = name
	}
	return class
}

func TestReachOfAClassNeedsEvidence(t *testing.T) {
	begin := func(t *testing.T) *scenario { return restoring(t, "local", 2) }
	t.Run("allowedTopologies is none", func(t *testing.T) {
		s := begin(t)
		zoneA := []corev1.TopologySelectorLabelRequirement{{Key: zone, Values: []string{"a"}}}
		s.useClass("new").AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: zoneA}}
		s.explains(refusal(model.InheritedSelector, model.DatabaseWouldNotFit, "node-local"))
	})
	variants(t, begin, map[string]func(*scenario){
		"the driver's topology keys are": func(s *scenario) {
			s.add(&store.CSINode{Meta: meta("", "n1"), TopologyKeys: map[string][]string{s.useClass("new").Provisioner: {zone}}})
		},
		"so is a volume tied by any label that nodes share": func(s *scenario) {
			for _, node := range []string{"n1", "n2", "n3"} {
				s.node(node).Labels["region"] = "a"
			}
			volume := newVolume("sample", "zonal", s.node("n1"))
			volume.Class, volume.Affinity.NodeSelectorTerms[0].MatchExpressions[0].Key = s.useClass("new").Name, "region"
			s.add(volume)
		},
	}, acts(model.RewritePolicy, "new"))
}

// inTurn makes the Restore Serial, so that only its first Job and claim exist.
func (s *scenario) inTurn() {
	s.restore().Serial = true
	for i := 1; i < len(s.restore().Targets); i++ {
		job := fmt.Sprint("first-", i)
		s.remove(s.pod(job+"-pod"), get[*store.Job](s, job), s.claim(fmt.Sprint("data-new-db-", i)))
	}
}

func TestSmallZoneIsTriedHoweverManyNodesAreElsewhere(t *testing.T) {
	begin := func(t *testing.T) *scenario {
		s := restoring(t, "zonal", 2)
		s.networkRepo()
		s.inTurn()
		for i := 2; i < 9; i++ {
			s.add(newNode(fmt.Sprint("n", i+1), "a"))
			run(s.addReplica(get[*store.Workload](s, "old-db"), i, "zonal"), fmt.Sprint("n", i+1))
		}
		return s
	}
	acts(model.RewritePolicy, "new")(begin(t), func(*scenario) {})

	s := begin(t)
	s.node("n7").Labels[zone] = "b"
	s.explains(finding{model.InheritedSelector, model.DatabaseWouldNotFit, model.CannotFinish, []string{"n7"}})
}

func TestRestoresOfRealEnginesAreRewritten(t *testing.T) {
	variants(t, func(t *testing.T) *scenario { return restoring(t, "network", 3) }, map[string]func(*scenario){
		"the Restore completed with no Job": func(s *scenario) {
			s.removeJobs("first")
			s.restore().Phase = "Completed"
			workload := s.addWorkload("new", 3, apartFrom("old"))
			for i := range 3 {
				s.addReplica(workload, i, "network")
			}
		},
		"a continuous Backup has since failed": func(s *scenario) {
			backup := get[*store.Backup](s, "nightly")
			backup.Phase, backup.Continuous = "Failed", true
		},
		"later claims will bind without a pod": func(s *scenario) {
			s.networkRepo()
			s.inTurn()
			get[*store.StorageClass](s, "network").WaitsForPod = false
			s.provision(s.claim("data-new-db-0"), "n1")
		},
		"a second Component is made only when the first is Running": func(s *scenario) { s.addLaterPart(1) },
	}, acts(model.RewritePolicy, "new"))

	t.Run("unless that Component would not fit", func(t *testing.T) {
		s := restoring(t, "network", 3)
		s.addLaterPart(9000)
		s.explains(refusal(model.InheritedSelector, model.DatabaseWouldNotFit, "new-cache-0"))
	})
}

// addLaterPart makes the rule Cluster-wide, and adds a part whose Component does not exist yet.
func (s *scenario) addLaterPart(cpu int64) {
	cluster := get[*store.Cluster](s, "new")
	cluster.Policies[0].Place, get[*store.Backup](s, "nightly").Policies[0].Place = store.Place{}, store.Place{}
	cluster.Parts = append(cluster.Parts, store.Part{Name: "cache", Replicas: 1, Spec: &store.PartSpec{Requests: store.Resources{CPU: cpu}}})
	cluster.Restoring["cache"] = nightly
	get[*store.Component](s, "new-db").Phase = "Creating"
	s.add(newNode("n4", "b"))
}

func TestPlacingOnACloud(t *testing.T) {
	t.Run("GKE's scheduler has the default rules", func(t *testing.T) {
		acts(model.Bind, installer)(stuckAddon(t), func(s *scenario) {
			s.pod(installer).Spec.SchedulerName = "gke.io/optimize-utilization-scheduler"
		})
	})
	t.Run("a node that the autoscaler means to remove comes last", func(t *testing.T) {
		s := stuckAddon(t)
		s.add(filler("n1", 1000), filler("n3", 600))
		s.node("n2").Taints = []corev1.Taint{{Key: "DeletionCandidateOfClusterAutoscaler", Effect: corev1.TaintEffectPreferNoSchedule}}
		s.step()
		assert.Equal(t, "n1", s.action(model.Bind, installer).Node)
	})
}

// backupOnTaintedNodes has a backup pod that tolerates nothing, of a database on n1 that has the given tolerations.
func backupOnTaintedNodes(t *testing.T, taint corev1.Taint, tolerations ...corev1.Toleration) *scenario {
	s := plain(t)
	s.taintAll(taint)
	s.addDatabase("a", "local", store.Policy{Tolerations: tolerations}, "n1")
	s.meantToBeFragile("a")
	backup := s.addBackup("Running")
	backup.Component = "db"
	s.addJob(home, "backup", labelled(store.LabelCluster, "a", store.LabelManagedBy, "kubeblocks-dataprotection"), backup, store.Policy{})
	return s
}

func TestOnlyATolerationThatWasMeantIsLent(t *testing.T) {
	anyTaint := corev1.Toleration{Operator: corev1.TolerationOpExists}
	t.Run("that of the pool which the database is on", func(t *testing.T) {
		s := backupOnTaintedNodes(t, dataTaint, anyTaint)
		s.step()
		assert.Equal(t, toleration(dataTaint), s.action(model.AddToleration, "backup-pod").Tolerations)
	})
	t.Run("each that is added is named", func(t *testing.T) {
		s := backupOnTaintedNodes(t, dataTaint, anyTaint)
		for _, name := range []string{"n1", "n2", "n3"} {
			s.node(name).Taints = append(s.node(name).Taints, corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule})
		}
		s.step()
		assert.Len(t, s.action(model.AddToleration, "backup-pod").Tolerations, 2)
		assert.Regexp(t, "taints "+dataTaint.Key+" and gpu, .* add those 2 tolerations", s.notices[0].Message)
	})
	for _, key := range []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "node.cilium.io/agent-not-ready"} {
		t.Run("not "+key, func(t *testing.T) {
			taint := corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
			backupOnTaintedNodes(t, taint, anyTaint).explains(manual("Taint", key, "!toleration"))
		})
	}
	t.Run("not that of nodes which it is not on", func(t *testing.T) {
		s := backupOnTaintedNodes(t, corev1.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}, anyTaint)
		s.node("n1").Taints, s.node("n1").Cordoned = nil, true
		s.explains(manual("Taint", "!toleration"))
	})
	t.Run("not one that admission added", func(t *testing.T) {
		s := backupOnTaintedNodes(t, dataTaint)
		s.pod("a-db-0").Spec.Tolerations = toleration(dataTaint)
		s.explains(manual("Taint"))
	})
	t.Run("not another component's", func(t *testing.T) {
		s := backupOnTaintedNodes(t, dataTaint)
		proxy := clone(s.workload())
		proxy.Meta, proxy.Replicas, proxy.Labels = meta(home, "a-proxy"), 0, proxy.Labels.With(store.LabelComponent, "proxy")
		proxy.Pod.Tolerations = toleration(dataTaint)
		s.add(proxy)
		s.explains(manual("Taint"))
	})
}

func TestInjectedSidecarDoesNotMakeAPodOutdated(t *testing.T) {
	begin := func(templateCPU int64) *scenario {
		s := plain(t)
		s.add(filler("n1", 1050), filler("n2", 1050), filler("n3", 1050))
		spec := s.pending(store.Policy{}).Spec
		spec.Requests.CPU, spec.Containers = 1100, map[string]store.Resources{"db": {CPU: 1000}, "mesh": {CPU: 100}}
		s.workload().Pod.Requests.CPU, s.workload().Pod.Containers = templateCPU, map[string]store.Resources{"db": {CPU: templateCPU}}
		return s
	}
	begin(1000).explains(manual("InsufficientResources", "needs 1100m"))
	begin(990).explains(manual("InsufficientResources")) // a new pod would get the sidecar too

	s := begin(900)
	s.step()
	s.after(10 * time.Second)
	s.action(model.DeletePod, "a-db-0")
}

func TestRejectedWriteCostsNoAttempt(t *testing.T) {
	s := stuckAddon(t)
	s.step()
	for range 3 * s.settings.MaxAttempts {
		a := s.action(model.Bind, installer)
		assert.Equal(t, 1, a.Charge.Entry.Attempts)
		s.actions = nil
		s.step(model.Result{Serial: a.Serial, Outcome: model.Rejected, Detail: "500 InternalError"})
		assert.Empty(t, s.actions)
		s.after(time.Minute)
	}
	assert.Contains(t, s.notices[len(s.notices)-1].Message, "500 InternalError")
}
