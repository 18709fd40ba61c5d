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

var nightly = store.Key{Kind: store.KindBackup, Namespace: home, Name: "nightly"}

// backedUp has the cluster old on the given nodes, and its Backup in a repository on n1.
func backedUp(t *testing.T, class string, nodes ...string) *scenario {
	s := newScenario(t, threeNodes()...)
	s.addDatabase("old", class, apartFrom("old"), nodes...)
	source := clone(get[*store.Cluster](s, "old"))
	s.add(
		&store.Backup{
			Meta:        meta(home, "nightly"),
			Phase:       "Completed",
			Source:      store.KeyOf(source),
			HasSnapshot: true,
			Policies:    source.Policies,
			RepoClaim:   "repo",
		},
	)
	s.provision(newClaim(home, "repo", "local"), "n1")
	return s
}

// restoring adds the cluster new, restored by annotation with the rule of old.
func restoring(t *testing.T, class string, replicas int32) *scenario {
	s := backedUp(t, class, []string{"n1", "n2", "n3"}[:replicas]...)
	cluster := s.addCluster("new", replicas, apartFrom("old"))
	cluster.Restoring = map[string]store.Key{"db": nightly}
	for i := range replicas {
		s.add(newClaim(home, fmt.Sprint("data-new-db-", i), class))
	}
	s.addRestore("first")
	return s
}

// addRestore adds the Restore that KubeBlocks makes from the Component as it is, with its Jobs and their pods.
func (s *scenario) addRestore(incarnation string) {
	component := clone(get[*store.Component](s, "new-db"))
	restore := &store.Restore{Meta: meta(home, "new-db-preparedata"), Labels: component.Labels, Owner: owner(component),
		Phase: "Running", Backup: nightly, PreparesData: true, Policy: component.Policy}
	restore.UID = meta("", incarnation).UID
	s.add(restore)
	for i := range component.Replicas {
		claim := fmt.Sprint("data-new-db-", i)
		restore.Targets = append(restore.Targets, []string{claim})
		labels := component.Labels.With(store.LabelManagedBy, "kubeblocks-dataprotection").With(store.LabelRestore, restore.Name)
		pod := s.addJob(home, fmt.Sprint(incarnation, "-", i), labels, restore, component.Policy)
		pod.Claims, pod.HeldOpen = []string{claim, "repo"}, true
	}
}

func (s *scenario) restore() *store.Restore { return get[*store.Restore](s, "new-db-preparedata") }

func (s *scenario) removeJobs(incarnation string) {
	for _, pod := range s.pods(incarnation + "-") {
		s.remove(pod, get[*store.Job](s, pod.Owner.Name))
	}
}

// setPolicy changes the rule of the cluster new, down to its Component.
func (s *scenario) setPolicy(policy store.Policy) {
	get[*store.Cluster](s, "new").Policies[0].Policy, get[*store.Component](s, "new-db").Policy = policy, policy
}

// inherit makes a rule the source's, the restored cluster's and that of its Restore.
func (s *scenario) inherit(policy store.Policy) {
	get[*store.Backup](s, "nightly").Policies[0].Policy = policy
	s.setPolicy(policy)
	s.addRestore("first")
}

// networkRepo moves the repository to where every node can mount it.
func (s *scenario) networkRepo() {
	claim := newClaim(home, "repo", "network")
	claim.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	s.provision(claim, "n1")
}

func stuckRestore(t *testing.T) *scenario { return restoring(t, "local", 1) }

// halfRepaired has the Cluster and the Component rewritten, and the old Restore still there.
func halfRepaired(t *testing.T) *scenario {
	s := stuckRestore(t)
	s.setPolicy(apartFrom("new"))
	return s
}

func TestRestoreIsRewrittenThenReplaced(t *testing.T) {
	s := stuckRestore(t)
	s.step()
	s.writes(model.RewritePolicy, "new", func(a *model.Action) {
		assert.Equal(t, []model.Edit{{From: "old", To: "new", Path: "/spec/componentSpecs/0/schedulingPolicy/affinity/podAntiAffinity/" +
			"requiredDuringSchedulingIgnoredDuringExecution/0/labelSelector/matchLabels/app.kubernetes.io~1instance"}}, a.Edits)
		get[*store.Cluster](s, "new").Policies[0].Policy = apartFrom("new")
	})
	s.after(time.Second)
	assert.Empty(t, s.actions, "a Restore made now would still be stale")

	s.setPolicy(apartFrom("new"))
	s.step()
	s.writes(model.DeleteRestore, "new-db-preparedata", func(*model.Action) { s.remove(s.restore()) })
	s.removeJobs("first")
	s.addRestore("second")
	s.provision(s.claim("data-new-db-0"), bind(s.pod("second-0-pod"), "n1").Node)
	s.after(time.Second)
	run(s.pod("second-0-pod"), "n1")
	s.after(time.Second)
	s.pod("second-0-pod").Phase, s.restore().Progressed, s.restore().Phase = corev1.PodSucceeded, true, "Completed"
	s.after(time.Second)
	s.removeJobs("second")
	s.step()
	s.addReplica(s.addWorkload("new", 1, apartFrom("new")), 0, "local").Unschedulable = false
	s.step()
	run(s.pod("new-db-0"), "n1")
	cluster := get[*store.Cluster](s, "new")
	cluster.Restoring, cluster.Phase = nil, "Running"
	s.after(time.Second)
	assert.Empty(t, s.engine.Operations())
	s.transcribed("restore")
}

func TestHalfDoneRepairResumes(t *testing.T) {
	s := halfRepaired(t)
	s.step()
	s.action(model.DeleteRestore, "new-db-preparedata")
}

func TestRestoreThatMayHaveStartedIsNeverDeleted(t *testing.T) {
	started := func(says string) finding { return refusal(model.InheritedSelector, model.RestoreStarted, says) }
	unproven := finding{model.InheritedSelector, "", model.Undecided, nil}
	variants(t, halfRepaired, map[string]variant{
		"an action has ended":   {func(s *scenario) { s.restore().Progressed = true }, started("already run")},
		"it is Completed":       {func(s *scenario) { s.restore().Phase = "Completed" }, started("already run")},
		"it has Failed":         {func(s *scenario) { s.restore().Phase = "Failed" }, finding{model.RestoreFailed, "", model.CannotFinish, nil}},
		"it has no phase":       {func(s *scenario) { s.restore().Phase = "" }, unproven},
		"this pod is a retry":   {func(s *scenario) { get[*store.Job](s, "first-0").Ended = 1 }, started("had a pod before")},
		"its claim has a node":  {func(s *scenario) { s.claim("data-new-db-0").SelectedNode = "n1" }, started("data-new-db-0")},
		"its claim is bound":    {func(s *scenario) { s.provision(s.claim("data-new-db-0"), "n1") }, started("data-new-db-0")},
		"the annotation's gone": {func(s *scenario) { get[*store.Cluster](s, "new").Restoring = nil }, started("annotation")},
		"the Backup is going":   {func(s *scenario) { get[*store.Backup](s, "nightly").Deleting = true }, started("Backup nightly")},
		"a Job is missing":      {func(s *scenario) { s.restore().Targets = append(s.restore().Targets, []string{"data-new-db-1"}) }, unproven},
		"the Job has a second pod": {func(s *scenario) {
			other := clone(s.pod("first-0-pod"))
			other.Name, other.Node, other.Phase = "first-0-earlier", "n1", corev1.PodFailed
			s.add(other)
		}, started("first-0-earlier")},
		"another Component owns it": {func(s *scenario) { s.restore().Owner.UID = "other" }, unproven},
	}, explained)
}

func TestRestoreDeletionIsCheckedLive(t *testing.T) {
	variants(t, func(t *testing.T) *scenario { s := halfRepaired(t); s.step(); return s }, map[string]func(*scenario){
		"the pod is bound":         func(s *scenario) { bind(s.pod("first-0-pod"), "n1") },
		"the pod is gone":          func(s *scenario) { s.remove(s.pod("first-0-pod")) },
		"the claim has a node":     func(s *scenario) { s.claim("data-new-db-0").SelectedNode = "n1" },
		"the Backup is gone":       func(s *scenario) { s.remove(get[*store.Backup](s, "nightly")) },
		"the annotation is gone":   func(s *scenario) { get[*store.Cluster](s, "new").Restoring = nil },
		"the Restore is a new one": func(s *scenario) { s.addRestore("second") },
		"there is another Job":     func(s *scenario) { s.addJob(home, "extra", s.pod("first-0-pod").Labels, s.restore(), store.Policy{}) },
	}, failsLiveCheck)
}

func TestRewriteIsRefused(t *testing.T) {
	hopeless := func(says ...string) finding {
		return finding{model.InheritedSelector, model.DatabaseWouldNotFit, model.CannotFinish, says}
	}
	variants(t, stuckRestore, map[string]variant{
		"the Backup has no snapshot": {func(s *scenario) {
			backup := get[*store.Backup](s, "nightly")
			backup.HasSnapshot, backup.Policies = false, nil
		}, refusal(model.InheritedSelector, model.OriginUnproven, "kubectl patch")},
		"the user added the rule": {func(s *scenario) { get[*store.Backup](s, "nightly").Policies[0].Policy = store.Policy{} },
			refusal(model.InheritedSelector, model.OriginUnproven)},
		"the user wants both clusters avoided": {func(s *scenario) {
			s.setPolicy(apart(firstTerm(apartFrom("old")), firstTerm(apartFrom("new"))))
			s.addRestore("first")
		}, manual("PodAntiAffinity", "old-db-0")},
		"the database would not fit the repository's node": {func(s *scenario) {
			get[*store.Component](s, "new-db").Requests.CPU = 2000
			s.add(filler("n1", 1000))
		}, hopeless("new-db-0", "too little free cpu")},
		"the source's sidecars would not fit": {
			func(s *scenario) { s.pod("old-db-0").Spec.Requests.CPU = 3000 },
			hopeless("too little free cpu"),
		},
		"the repository's node is cordoned": {
			func(s *scenario) { s.node("n1").Cordoned = true; s.meantToBeFragile("old") }, manual("NodeCordoned"),
		},
		"another component runs on the same policy": {func(s *scenario) {
			cluster := get[*store.Cluster](s, "new")
			cluster.Policies[0].Place, get[*store.Backup](s, "nightly").Policies[0].Place = store.Place{}, store.Place{}
			cluster.Parts = append(cluster.Parts, store.Part{Name: "proxy"})
			labels := databaseLabels("new").With(store.LabelComponent, "proxy")
			proxy := run(newPod(home, "new-proxy-0", labels, apartFrom("old")), "n2")
			proxy.Owner = &store.Owner{Kind: store.KindWorkload, Name: "new-proxy", UID: "proxy"}
			s.add(proxy, &store.Component{Meta: meta(home, "new-proxy"), Labels: labels, Replicas: 1, Policy: apartFrom("old")})
		}, refusal(model.InheritedSelector, model.WouldRollPods, "new-proxy-0", "Do not just rename")},
	}, explained)
}

func TestSeveralReplicasNeedVolumesThatCanFollow(t *testing.T) {
	for class, verdict := range map[string]model.Verdict{"local": model.CannotFinish, "zonal": model.CannotFinish} {
		restoring(t, class, 3).explains(finding{model.InheritedSelector, model.DatabaseWouldNotFit, verdict, []string{class, "What would work"}})
	}
	t.Run("a class with no evidence is taken for node-local", func(t *testing.T) {
		s := restoring(t, "network", 3)
		s.add(&store.StorageClass{Meta: meta("", "unused"), Provisioner: "lab/unused", WaitsForPod: true})
		for i := range 3 {
			s.claim(fmt.Sprint("data-new-db-", i)).Class = "unused"
		}
		s.explains(refusal(model.InheritedSelector, model.DatabaseWouldNotFit, "made none yet"))
	})
	t.Run("two replicas fit one zone", func(t *testing.T) {
		s := restoring(t, "zonal", 2)
		s.step()
		s.action(model.RewritePolicy, "new")
	})
	t.Run("node-local volumes are spread by restore pods that run together", func(t *testing.T) {
		s := restoring(t, "local", 3)
		s.networkRepo()
		s.step()
		s.action(model.RewritePolicy, "new")
	})
	t.Run("but not by pods that run in turn", func(t *testing.T) {
		s := restoring(t, "local", 3)
		s.networkRepo()
		s.removeJobs("first")
		s.addRestore("first")
		s.restore().Serial = true
		s.remove(s.pod("first-1-pod"), s.pod("first-2-pod"), get[*store.Job](s, "first-1"), get[*store.Job](s, "first-2"))
		s.explains(finding{model.InheritedSelector, model.DatabaseWouldNotFit, model.CannotFinish, nil})
	})
	t.Run("the rewrite needs the placing that follows it", func(t *testing.T) {
		s := restoring(t, "network", 3)
		s.settings.Disabled = []model.Repair{model.Place}
		s.explains(refusal(model.InheritedSelector, model.RepairDisabled, `"place"`))
	})
}

// deadlocked has a clean rule, and the first of three restore pods held open on the repository's node.
func deadlocked(t *testing.T, class string) *scenario {
	s := restoring(t, class, 3)
	s.removeJobs("first")
	s.setPolicy(apartFrom("new"))
	s.addRestore("second")
	s.provision(s.claim("data-new-db-0"), run(s.pod("second-0-pod"), "n1").Node)
	return s
}

func TestSiblingsArePlacedInOneAttempt(t *testing.T) {
	s := deadlocked(t, "network")
	s.step()
	for i := 1; i <= 2; i++ {
		claim, pod := fmt.Sprint("data-new-db-", i), fmt.Sprintf("second-%d-pod", i)
		s.writes(model.SelectNode, claim, func(a *model.Action) { s.provision(s.claim(claim), a.Node) })
		s.writes(model.Bind, pod, func(a *model.Action) { bind(s.pod(pod), a.Node) })
	}
	assert.Equal(t, 1, s.operation().Attempts)
	s.transcribed("siblings")
}

func TestSiblingsAreNotPlaced(t *testing.T) {
	deadlocked(t, "local").explains(finding{model.SiblingDeadlock, model.DatabaseWouldNotFit, model.CannotFinish, nil})
	variants(t, func(t *testing.T) *scenario { return deadlocked(t, "network") }, map[string]variant{
		"they take turns by themselves": {func(s *scenario) {
			for _, pod := range s.pods("second-") {
				pod.HeldOpen = false
			}
		}, finding{model.WaitingForSibling, "", model.Undecided, nil}},
		"a pod of the old Restore remains": {func(s *scenario) {
			old := clone(s.pod("second-1-pod"))
			old.Name, old.Owner.UID = "first-1-pod", "gone"
			s.add(old)
		}, finding{model.SiblingDeadlock, "", model.Undecided, nil}},
		"the database would lack a node": {
			func(s *scenario) { s.node("n3").Cordoned = true },
			refusal(model.SiblingDeadlock, model.DatabaseWouldNotFit, "new-db-2"),
		},
	}, explained)
}

// populated restores by spec.restore under OrderedReady: only the first database pod exists.
func populated(t *testing.T) *scenario {
	s := backedUp(t, "local", "n1", "n2", "n3")
	s.networkRepo()
	cluster := s.addCluster("new", 3, apartFrom("old"))
	cluster.Populates, cluster.Populated = &nightly, "Unknown"
	workload := s.addWorkload("new", 3, apartFrom("old"))
	workload.Ordered = true
	s.addReplica(workload, 0, "local")
	return s
}

func TestPendingDatabasePodIsReplacedOnceItsTemplateIsClean(t *testing.T) {
	s := populated(t)
	s.step()
	s.writes(model.RewritePolicy, "new", func(*model.Action) { s.setPolicy(apartFrom("new")) })
	assert.Empty(t, s.actions)
	workload := get[*store.Workload](s, "new-db")
	workload.Pod.Policy = apartFrom("new")
	s.step()
	s.writes(model.DeletePod, "new-db-0", func(*model.Action) { bind(s.addReplica(workload, 0, "local"), "n2").UID = "second" })
	s.transcribed("populator")
}

func TestPopulatedRestoreIsRefused(t *testing.T) {
	variants(t, populated, map[string]variant{
		"a node cannot reach the repository": {
			func(s *scenario) { s.provision(newClaim(home, "repo", "local"), "n1") },
			refusal(model.InheritedSelector, model.RestoreWouldNotFit, "n2"),
		},
		"the later pods would not fit": {
			func(s *scenario) { s.node("n3").Cordoned = true },
			refusal(model.InheritedSelector, model.DatabaseWouldNotFit, "new-db-2"),
		},
		"the strategy is OnDelete": {
			func(s *scenario) { get[*store.Workload](s, "new-db").Held = true },
			refusal(model.InheritedSelector, model.UpdateHeld, "kubectl delete"),
		},
	}, explained)
}

func TestStaleSelectorThatBlocksNothingIsOnlyAWarning(t *testing.T) {
	s := stuckRestore(t)
	s.removeJobs("first")
	s.restore().Phase, s.restore().Progressed = "Completed", true
	s.addDatabase("new", "local", apartFrom("old"), "n2")
	d := s.explains(manual(model.StaleSelector, `"op":"replace"`, `"value":"new"`))
	assert.False(t, d.Blocked)
	assert.Equal(t, model.Done, s.operation().State)
}

func TestHealthyRestoreDrawsNothing(t *testing.T) {
	s := halfRepaired(t)
	s.addRestore("first")
	bind(s.pod("first-0-pod"), "n1")
	s.staysQuiet()
	assert.Equal(t, model.Scheduled, s.operation().State)
}
