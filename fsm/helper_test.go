package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const installer = "install-redis-addon-pod"

func controllerRule() store.Policy {
	return apart(term(hostname, "app.kubernetes.io/name", "kubeblocks"))
}

// controllersEverywhere has a controller on each of three nodes, kept apart by required anti-affinity.
func controllersEverywhere(t *testing.T) *scenario {
	s := newScenario(t, threeNodes()...)
	for _, node := range []string{"n1", "n2", "n3"} {
		pod := run(newPod(system, "kubeblocks-"+node, labelled("app.kubernetes.io/name", "kubeblocks"), controllerRule()), node)
		pod.Controller = true
		s.add(pod)
	}
	return s
}

func (s *scenario) addAddon(name string) *store.Pod {
	s.add(&store.Addon{Meta: meta("", name), Phase: "Enabling"})
	return s.addJob(system, "install-"+name+"-addon", labelled(store.LabelAddon, name, store.LabelManagedBy, "kubeblocks"), nil,
		controllerRule())
}

func stuckAddon(t *testing.T) *scenario {
	s := controllersEverywhere(t)
	s.addAddon("redis").Spec.Requests.CPU = 500
	return s
}

func stuckPreCheck(t *testing.T) *scenario {
	s := controllersEverywhere(t)
	repo := &store.BackupRepo{Meta: meta("", "repo")}
	s.add(repo, newClaim(system, "pre-check", "local"))
	s.addJob(system, "pre-check", "", repo, controllerRule()).Claims = []string{"pre-check"}
	return s
}

func TestAddonIsPlacedAndProgressesOnlyOnItsPod(t *testing.T) {
	s := stuckAddon(t)
	s.add(filler("n1", 1000), filler("n3", 2000))
	s.step()
	assert.Equal(t, "n2", s.action(model.Bind, installer).Node, "the node with most headroom")
	s.writes(model.Bind, installer, func(*model.Action) {})
	s.step()
	assert.Equal(t, model.Placing, s.operation().State, "a write is no progress")

	bind(s.pod(installer), "n2")
	s.step()
	run(s.pod(installer), "n2")
	s.after(time.Second)
	s.pod(installer).Phase = corev1.PodSucceeded
	s.after(time.Second)
	assert.Empty(t, s.engine.Operations())
	assert.True(t, s.engine.NextWake().IsZero())
	s.transcribed("addon")
}

func TestAddonKeepsEveryOtherConstraint(t *testing.T) {
	variants(t, stuckAddon, map[string]func(*scenario){
		"node selector": func(s *scenario) { s.pod(installer).Spec.NodeSelector = pairs(zone, "b") },
		"taint and cordon": func(s *scenario) {
			s.node("n1").Taints, s.node("n2").Cordoned = []corev1.Taint{dataTaint}, true
		},
		"room and readiness": func(s *scenario) {
			s.add(filler("n1", 400), filler("n3", 500))
			s.node("n2").Ready = false
		},
		"a nominated pod": func(s *scenario) {
			nominee := filler("n1", 0)
			nominee.Node, nominee.Nominated = "", "n1"
			s.add(nominee, filler("n2", 0), filler("n3", 500))
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		s.step()
		assert.Equal(s.t, "n3", s.action(model.Bind, installer).Node)
	})
}

func TestAddonIsNotPlaced(t *testing.T) {
	variants(t, stuckAddon, map[string]variant{
		"the rule is against other pods": {func(s *scenario) {
			for _, pod := range s.pods("kubeblocks-") {
				pod.Controller = false
			}
		}, manual("PodAntiAffinity", "kubeblocks-n1")},
		"the controllers do not carry the rule": {func(s *scenario) {
			for _, pod := range s.pods("kubeblocks-") {
				pod.Spec.Affinity = nil
			}
		}, manual("PodAntiAffinity")},
		"a second rule is the user's": {func(s *scenario) {
			s.pod(installer).Spec.Policy = apart(firstTerm(controllerRule()), term(zone, "app", "batch"))
			s.add(
				run(newPod(system, "batch-a", labelled("app", "batch"), store.Policy{}), "n1"),
				run(newPod(system, "batch-b", labelled("app", "batch"), store.Policy{}), "n3"),
			)
		}, manual("PodAntiAffinity", "batch-a")},
		"no node has room": {
			func(s *scenario) { s.add(filler("n1", 1), filler("n2", 1), filler("n3", 1)) },
			manual("InsufficientResources", "needs 500m"),
		},
		"another scheduler": {
			func(s *scenario) { s.pod(installer).Spec.SchedulerName = "volcano" },
			refusal("PodAntiAffinity", model.OtherScheduler, "volcano"),
		},
		"it is nominated": {func(s *scenario) { s.pod(installer).Nominated = "n1" }, finding{model.Preempting, "", model.Undecided, nil}},
		"an unmodelled constraint": {func(s *scenario) { s.pod(installer).Spec.Unmodelled = []string{"resourceClaims"} },
			finding{"Unmodelled", "", model.Undecided, []string{"resourceClaims"}}},
		"the addon is being disabled again": {
			func(s *scenario) { get[*store.Addon](s, "redis").Phase = "Disabling" },
			refusal(model.ControllerRule, model.HarmfulIfLate),
		},
		"berth finds a fit": {
			func(s *scenario) { s.remove(s.pod("kubeblocks-n2")) },
			finding{model.SchedulerDisagrees, "", model.Undecided, []string{"fits n2"}},
		},
		"the Addon is gone": {
			func(s *scenario) { s.remove(get[*store.Addon](s, "redis")) },
			finding{model.ControllerRule, "", model.Undecided, nil},
		},
	}, explained)
}

func TestPodThatTheSchedulerHasNotJudgedIsLeftAlone(t *testing.T) {
	s := stuckAddon(t)
	s.pod(installer).Unschedulable = false
	s.staysQuiet()
}

func TestJobOfAnotherOwnerIsNoOperation(t *testing.T) {
	s := controllersEverywhere(t)
	s.addJob(system, "report", "", nil, controllerRule())
	s.staysQuiet()
	assert.Empty(t, s.engine.Operations())
}

func TestBindingIsCheckedLive(t *testing.T) {
	variants(t, func(t *testing.T) *scenario { s := stuckAddon(t); s.step(); return s }, map[string]func(*scenario){
		"the node has filled": func(s *scenario) { s.add(filler("n1", 100)) },
		"a pod that it must avoid has come": func(s *scenario) {
			s.add(run(newPod(system, "lookalike", labelled("app.kubernetes.io/name", "kubeblocks"), store.Policy{}), "n1"))
		},
		"the node is cordoned":   func(s *scenario) { s.node("n1").Cordoned = true },
		"the pod is bound":       func(s *scenario) { bind(s.pod(installer), "n2") },
		"the pod is another one": func(s *scenario) { s.pod(installer).UID = "other" },
		"the pod is gone":        func(s *scenario) { s.remove(s.pod(installer)) },
		"the Addon opts out":     func(s *scenario) { get[*store.Addon](s, "redis").Ignored = true },
	}, failsLiveCheck)
}

func TestClaimIsBoundBeforeThePod(t *testing.T) {
	s := stuckPreCheck(t)
	claim := s.claim("pre-check")
	s.step()
	s.writes(model.SelectNode, "pre-check", func(a *model.Action) { claim.SelectedNode = a.Node })
	s.after(time.Second)
	assert.Empty(t, s.actions, "it waits for the volume")

	claim.SelectedNode = "" // the provisioner gives up on n1
	s.step()
	s.writes(model.SelectNode, "pre-check", func(a *model.Action) { s.provision(claim, a.Node) })
	s.writes(model.Bind, "pre-check-pod", func(a *model.Action) { bind(s.pod("pre-check-pod"), a.Node) })
	assert.Equal(t, "n2", s.operation().Node)
	s.transcribed("pre-check")
}

func TestSelectedNodeIsKept(t *testing.T) {
	s := stuckPreCheck(t)
	s.claim("pre-check").SelectedNode = "n3"
	s.step()
	assert.Empty(t, s.actions)
	assert.Contains(t, s.operation().Diagnosis.Advice, "on n3")
}

func TestRepairThatWaitsInVainSaysSo(t *testing.T) {
	s := stuckPreCheck(t)
	s.claim("pre-check").SelectedNode = "n3"
	s.explains(refusal(model.ControllerRule, model.RepairStalled, "provisioner"))
	s.provision(s.claim("pre-check"), "n3")
	s.step()
	s.action(model.Bind, "pre-check-pod")
}

func TestProvisioningThatFailsEverywhereIsRefused(t *testing.T) {
	s := stuckPreCheck(t)
	s.step()
	for range 3 {
		s.writes(model.SelectNode, "pre-check", func(a *model.Action) { s.claim("pre-check").SelectedNode = a.Node })
		s.claim("pre-check").SelectedNode = ""
		s.after(time.Second)
	}
	s.explains(refusal(model.ControllerRule, model.ProvisioningFailed, "n1, n2 and n3"))
}

func TestClaimGetsNoNode(t *testing.T) {
	class := func(s *scenario) *store.StorageClass { return get[*store.StorageClass](s, "local") }
	variants(t, stuckPreCheck, map[string]variant{
		"a static class":  {func(s *scenario) { class(s).Provisioner = "kubernetes.io/no-provisioner" }, manual("StaticVolume", "pre-check")},
		"immediate":       {func(s *scenario) { class(s).WaitsForPod = false }, finding{"ClaimUnbound", "", model.NotScheduling, nil}},
		"a missing class": {func(s *scenario) { s.remove(class(s)) }, manual("StorageClassMissing", "local")},
		"a missing claim": {func(s *scenario) { s.remove(s.claim("pre-check")) }, manual("ClaimMissing", "pre-check")},
		"no capacity left": {
			func(s *scenario) { s.add(&store.CSIDriver{Meta: meta("", "lab/local"), PublishesCapacity: true}) },
			manual("StorageCapacity"),
		},
	}, explained)
}
