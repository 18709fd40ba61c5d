package fsm_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// These are the tests of safety rule 10: advice has been tried on the snapshot.

const (
	aNewNode = "new node"
	relax    = "relax"
)

func TestNewNodeIsAdvisedOnlyIfThePodWouldFitIt(t *testing.T) {
	variants(t, func(t *testing.T) *scenario {
		s := plain(t)
		s.pending(store.Policy{}).Spec.Requests.CPU, s.workload().Pod.Requests.CPU = 1000, 1000
		s.add(filler("n1", 0), filler("n2", 0), filler("n3", 0))
		return s
	}, map[string]variant{
		"it has no volume yet": {func(*scenario) {}, manual("InsufficientResources", aNewNode)},
		"its volume is in a zone": {
			func(s *scenario) { s.provision(newClaim(home, "data-a-db-0", "zonal"), "n3") },
			manual("InsufficientResources", aNewNode+" like n3"),
		},
		"its volume is on one node": {
			func(s *scenario) { s.provision(s.claim("data-a-db-0"), "n2") },
			manual("InsufficientResources", "pv-data-a-db-0", "free resources", "!"+aNewNode),
		},
		"a driver's own label ties the volume to one node": {func(s *scenario) {
			s.provision(s.claim("data-a-db-0"), "n2")
			s.node("n2").Labels["disks.example.com/node"] = "n2"
			get[*store.Volume](s, "pv-data-a-db-0").Affinity.NodeSelectorTerms[0].MatchExpressions[0].Key = "disks.example.com/node"
		}, manual("InsufficientResources", "!"+aNewNode)},
		"it selects one node": {func(s *scenario) {
			s.workload().Pod.NodeSelector, s.pod("a-db-0").Spec.NodeSelector = pairs(hostname, "n2"), pairs(hostname, "n2")
		}, manual("InsufficientResources", "!"+aNewNode)},
		"it needs more than any node has": {func(s *scenario) {
			s.pod("a-db-0").Spec.Requests.CPU, s.workload().Pod.Requests.CPU = 9000, 9000
		}, manual("InsufficientResources", "larger", "!free resources")},
	}, explained)
}

func TestAdviceClearsEveryObstacleOfTheNode(t *testing.T) {
	s := plain(t)
	s.provision(s.claim(s.pending(store.Policy{}).Claims[0]), "n2")
	s.node("n2").Cordoned, s.node("n2").Taints = true, []corev1.Taint{dataTaint}
	s.explains(manual("NodeCordoned", "kubectl uncordon node/n2", `"key":"kb-data"`, "!"+aNewNode))
}

func spreadOver(key, cluster string) store.Policy {
	selector := firstTerm(apartFrom(cluster)).LabelSelector
	rule := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector}
	return store.Policy{Spread: []corev1.TopologySpreadConstraint{rule}}
}

func TestRuleIsNotRelaxedIfEveryCopyCouldShareAMachine(t *testing.T) {
	variants(t, plain, map[string]variant{
		"two replicas and one node": {func(s *scenario) {
			s.pending(apartFrom("a"), "n1")
			s.remove(s.node("n2"), s.node("n3"))
		}, manual("PodAntiAffinity", "Keep the rule", aNewNode, "!"+relax)},
		"both volumes are on one node": {
			func(s *scenario) { s.provision(s.claim(s.pending(apartFrom("a"), "n1").Claims[0]), "n1") },
			manual("PodAntiAffinity", "Keep the rule", "!"+aNewNode, "!"+relax),
		},
		"the rule is a spread": {
			func(s *scenario) { s.provision(s.claim(s.pending(spreadOver(hostname, "a"), "n1").Claims[0]), "n1") },
			manual("TopologySpread", "Keep the rule", "!"+relax),
		},
		"the others are on several nodes": {
			func(s *scenario) { s.pending(apartFrom("a"), "n1", "n2", "n3") }, manual("PodAntiAffinity", relax, "fail together", aNewNode),
		},
	}, explained)
}

// restoredOnto has the cluster new running with its source's rule, a primary and a standby on the given nodes.
func restoredOnto(t *testing.T, class string, policy store.Policy, nodes ...string) *scenario {
	s := stuckRestore(t)
	s.inherit(policy)
	s.removeJobs("first")
	s.restore().Phase, s.restore().Progressed = "Completed", true
	s.remove(s.claim("data-new-db-0"))
	workload := s.addDatabase("new", class, policy, nodes...)
	s.runsPostgreSQL("new")
	workload.Roles = []string{"primary", "secondary"}
	for i, role := range workload.Roles {
		pod := s.pod(fmt.Sprint("new-db-", i))
		pod.Labels = pod.Labels.With(store.LabelRole, role)
	}
	return s
}

func TestReplicasThatAnInheritedRuleLetOntoOneNode(t *testing.T) {
	const patch = `"value":"new"`
	preferred := store.Policy{Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: firstTerm(apartFrom("old"))},
		},
	}}}
	together := func(says ...string) finding {
		return manual(model.StaleSelector, append(says, "new-db-0 and new-db-1", "n2")...)
	}
	policies := map[string]store.Policy{"required": apartFrom("old"), "preferred": preferred, "spread": spreadOver(hostname, "old")}
	for name, policy := range policies {
		t.Run(name, func(t *testing.T) {
			rebuilt := together("!"+patch, moveCommand+"new-db-1", "!kubectl")
			s := restoredOnto(t, "local", policy, "n2", "n2")
			s.node("n1").Cordoned = true
			s.meantToBeFragile("old")
			s.add(newNode("n4", "b"))
			assert.True(t, s.explains(rebuilt).Blocked)
			s.remove(s.node("n4"))
			s.explains(together("!"+patch, "!"+moveCommand, "no further node could take the spare"))
			assert.True(t, restoredOnto(t, "network", policy, "n2", "n2").explains(together(patch, "!"+moveCommand)).Blocked)
			assert.False(t, restoredOnto(t, "local", policy, "n2", "n3").explains(manual(model.StaleSelector, patch)).Blocked)
		})
	}
	variants(t, func(t *testing.T) *scenario { return restoredOnto(t, "local", apartFrom("old"), "n2", "n2") }, map[string]variant{
		"the primary is down": {func(s *scenario) { s.pod("new-db-0").Ready = false }, together("!kubectl", "!"+moveCommand)},
		"the engine has no roles": {func(s *scenario) {
			get[*store.Workload](s, "new-db").Roles = nil
			s.pod("new-db-0").Labels, s.pod("new-db-1").Labels = databaseLabels("new"), databaseLabels("new")
		}, together("only copy", "!kubectl", "!"+moveCommand)},
	}, explained)
}

func TestWayOutOfARequestIsOneThatKubeBlocksAccepts(t *testing.T) {
	unfit := func(t *testing.T) *scenario {
		return rebuilding(t, "network", store.Policy{}, store.RebuildItem{Target: "typo", InPlace: true})
	}
	t.Run("a running rebuild is timed out", func(t *testing.T) {
		unfit(t).explains(manual(model.TargetUnfit, "kubectl patch opsrequest/r", `{"spec":{"timeoutSeconds":1}}`, "!cancel"))
	})
	t.Run("one that has not begun is deleted", func(t *testing.T) {
		s := unfit(t)
		s.request().Phase = "Pending"
		s.explainsNow(manual(model.TargetUnfit, "kubectl delete opsrequest/r"))
	})
	t.Run("a scale-out is cancelled", func(t *testing.T) {
		s := plain(t)
		s.pending(apartFrom("a"), "n1", "n2", "n3")
		s.addRequest("grow", "HorizontalScaling", "Running").Previous = map[string]store.Scale{"db": {Replicas: new(int32(3))}}
		s.explains(manual("PodAntiAffinity", "kubectl patch opsrequest/grow", `{"spec":{"cancel":true}}`))
	})
}

func TestInheritedSelectorDoesNotHideTheNearerWayOut(t *testing.T) {
	s, inZoneB := plain(t), store.Policy{NodeSelector: pairs(zone, "b")}
	controller := run(newPod(system, "kubeblocks", "", inZoneB), "n3")
	controller.Controller, s.node("n3").Cordoned = true, true
	s.add(controller)
	s.addJob(home, "schedule", "", nil, inZoneB).StartsBackups = true
	s.explains(manual("NodeCordoned", "kubectl uncordon node/n3", "Helm value nodeSelector", "!dataProtection", "no further Backup"))
}

func TestGoingBackFromAScaleOutGivesUpNoData(t *testing.T) {
	// The replica that was added has a volume, and its node is cordoned.
	grown := func(phase string, roles ...string) func(*scenario) {
		return func(s *scenario) {
			added := s.pending(store.Policy{}, "n1")
			s.provision(newClaim(home, added.Claims[0], "local"), "n2")
			s.node("n2").Cordoned = true
			s.giveRoles(roles...)
			s.addRequest("grow", "HorizontalScaling", phase).Previous = map[string]store.Scale{"db": {Replicas: new(int32(1))}}
		}
	}
	variants(t, plain, map[string]variant{
		"the request has ended":  {grown("Aborted", "writer"), manual("NodeCordoned", "kubectl uncordon node/n2", "!replicas")},
		"no other copy is seen":  {grown("Running", "reader"), manual("NodeCordoned", "kubectl uncordon node/n2", "!cancel")},
		"the primary has a copy": {grown("Running", "writer"), manual("NodeCordoned", `{"spec":{"cancel":true}}`)},
	}, explainedNow)
}
