package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// repelledHelper rebuilds a-db-1 onto its own node, where it repels its helper.
func repelledHelper(t *testing.T) *scenario {
	s := rebuilding(t, "local", apartFrom("a"), store.RebuildItem{Target: "n2", InPlace: true, Stage: store.StagePreparing})
	helper := newPod(home, rebuildHelper, "", apartFrom("a"))
	helper.Owner, helper.Spec.NodeSelector, helper.Claims = owner(s.request()), pairs(hostname, "n2"), []string{"rebuild-uid-r-db-data-0"}
	s.add(helper, newClaim(home, helper.Claims[0], "local"))
	return s
}

func TestHelperIsPlacedBesideThePodThatItReplaces(t *testing.T) {
	variants(t, func(t *testing.T) *scenario {
		s := repelledHelper(t)
		s.workload().Pod.Requests.CPU = 1000
		s.step()
		s.writes(model.SelectNode, "rebuild-uid-r-db-data-0", func(a *model.Action) { s.provision(s.claim(a.Object.Name), a.Node) })
		s.action(model.Bind, rebuildHelper)
		return s
	}, map[string]func(*scenario){
		"unless that has become the primary": func(s *scenario) {
			s.pod("a-db-1").Labels = s.pod("a-db-1").Labels.With(store.LabelRole, "primary")
		},
		"unless the successor's room has gone": func(s *scenario) { s.add(filler("n2", 500)) },
	}, failsLiveCheck)
}

func TestPinThatCameTooLateIsReleased(t *testing.T) {
	s := startedElsewhere(t)
	s.workload().Pins = store.Pins{"a-db-1": "n2"}
	s.step()
	assert.Empty(t, s.actions)
	s.after(10 * time.Second)
	s.writes(model.ReleasePin, "a-db", s.unpin)
	s.explains(manual(model.WrongNode))
	for _, notice := range s.notices {
		assert.NotEqual(t, model.Repaired, notice.Reason)
	}
}

func TestHelperStaysBlocked(t *testing.T) {
	variants(t, repelledHelper, map[string]variant{
		"the old pod is the primary": {func(s *scenario) { s.pod("a-db-1").Labels = s.pod("a-db-1").Labels.With(store.LabelRole, "leader") },
			refusal(model.RepelledByOldPod, model.HoldsPrimaryRole)},
		"it is Ready and the request is not forced": {
			func(s *scenario) { s.request().Force = false },
			refusal(model.RepelledByOldPod, model.InstanceHealthy),
		},
		"the old pod opts out": {
			func(s *scenario) { s.pod("a-db-1").Ignored = true },
			refusal(model.RepelledByOldPod, model.Ignored),
		},
		"its InstanceSet opts out": {func(s *scenario) { s.workload().Ignored = true }, refusal(model.RepelledByOldPod, model.Ignored)},
		"the helper has failed": {
			func(s *scenario) { bind(s.pod(rebuildHelper), "n2").Phase = corev1.PodFailed },
			finding{model.HelperFailed, "", model.NotScheduling, nil},
		},
		"the request has been deleted": {
			func(s *scenario) { s.request().Deleting = true },
			refusal(model.RepelledByOldPod, model.RequestDeleted, "timeoutSeconds"),
		},
		"the request is old": {
			func(s *scenario) { s.now = s.now.Add(time.Hour) },
			refusal(model.RepelledByOldPod, model.NeedsApproval, "berth/approve=true"),
		},
		"the release takes no pin": {
			func(s *scenario) { s.request().Rebuilds[0].Unpinned = true },
			refusal(model.RepelledByOldPod, model.PinUnsupported),
		},
		"the successor would not fit": {
			func(s *scenario) { s.workload().Pod.Requests.CPU = 1000; s.add(filler("n2", 500)) },
			manual(model.TargetUnfit, "needs 1"),
		},
		"another replica is on the target": {func(s *scenario) { s.pod("a-db-0").Node = "n2" }, manual(model.TargetUnfit, "a-db-0")},
		"with no target, the successor would not fit": {func(s *scenario) {
			s.request().Rebuilds[0].Target, s.pod(rebuildHelper).Spec.NodeSelector, s.node("n3").Cordoned = "", nil, true
			s.workload().Pod.Requests.CPU = 1000
			s.add(filler("n2", 500))
		}, refusal(model.RepelledByOldPod, model.DatabaseWouldNotFit)},
	}, explained)
}

func TestTemplateIsReadFromThePodsName(t *testing.T) {
	s := repelledHelper(t)
	old := s.pod("a-db-1")
	s.remove(old)
	old.Name, s.request().Rebuilds[0].Instance = "a-db-big-0", "a-db-big-0"
	s.workload().Templates = []store.InstanceTemplate{{Name: "big", Requests: &store.Resources{CPU: 2000}}}
	s.add(old, filler("n2", 1000))
	s.explains(manual(model.TargetUnfit, "needs 2"))
}

func TestHandOverWithNoNewPodIsExplained(t *testing.T) {
	stalled := finding{model.HandOverStalled, "", model.NotScheduling, nil}
	variants(t, misplaced, map[string]variant{
		"none is made":               {func(s *scenario) { s.remove(s.pod("a-db-1")) }, stalled},
		"the old one's node is dead": {func(s *scenario) { s.pod("a-db-1").Deleting, s.node("n3").Ready = true, false }, stalled},
	}, explained)
}

func TestApprovedRequestIsUnblocked(t *testing.T) {
	s := repelledHelper(t)
	s.request().Approved = true
	s.after(48 * time.Hour)
	s.action(model.SelectNode, "rebuild-uid-r-db-data-0")
}

func TestUnfitTargetIsToldAtOnce(t *testing.T) {
	for _, inPlace := range []bool{true, false} {
		variants(t, func(t *testing.T) *scenario {
			return rebuilding(t, "zonal", store.Policy{}, store.RebuildItem{Target: "n3", InPlace: inPlace})
		}, map[string]variant{
			"missing":  {func(s *scenario) { s.remove(s.node("n3")) }, manual(model.TargetUnfit, "does not exist")},
			"cordoned": {func(s *scenario) { s.node("n3").Cordoned = true }, manual(model.TargetUnfit, "kubectl uncordon node/n3")},
			"tainted":  {func(s *scenario) { s.node("n3").Taints = []corev1.Taint{dataTaint} }, manual(model.TargetUnfit, "kb-data")},
			"full":     {func(s *scenario) { s.workload().Pod.Requests.CPU = 100; s.add(filler("n3", 0)) }, manual(model.TargetUnfit, "cpu")},
			"outside the class's zones": {func(s *scenario) {
				get[*store.StorageClass](s, "zonal").AllowedTopologies = []corev1.TopologySelectorTerm{{
					MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: zone, Values: []string{"a"}}}}}
			}, manual(model.TargetUnfit, "zonal")},
		}, func(s *scenario, c variant) {
			c.change(s)
			s.step()
			s.after(300 * time.Millisecond)
			assert.Len(s.t, s.notices, 1)
			c.want.says = append(c.want.says, "It would fit n1 and n2")
			s.explains(c.want)
		})
	}
}

// mislabelled scales out onto n3, whose hostname label is ip-3.
func mislabelled(t *testing.T) *scenario {
	s := rebuilding(t, "network", apartFrom("a"), store.RebuildItem{Target: "n3", Stage: store.StageScalingOut, NewPod: "a-db-2"})
	s.node("n3").Labels[hostname], s.workload().Pins = "ip-3", store.Pins{"a-db-2": "n3"}
	s.recreate(2, "first").Unschedulable = true
	return s
}

func TestPinByLabelIsReleasedOnlyOnceTheReplacementIsOnTarget(t *testing.T) {
	s := mislabelled(t)
	s.step()
	s.writes(model.WritePin, "a-db", s.pin)
	s.writes(model.DeletePod, "a-db-2", func(*model.Action) { s.recreate(2, "second") })
	s.after(time.Second)
	assert.Empty(t, s.actions)
	bind(s.pod("a-db-2"), "n3")
	s.step()
	s.writes(model.ReleasePin, "a-db", s.unpin)
	s.transcribed("hostname")
}

func TestOnlyARebuildInPlaceIsSaidToSwapClaims(t *testing.T) {
	lacksClaim := func(s *scenario, pod *store.Pod) *scenario {
		pod.Node, pod.Unschedulable, pod.Claims = "", true, []string{"absent"}
		return s
	}
	inPlace, scaledOut := misplaced(t), mislabelled(t)
	lacksClaim(inPlace, inPlace.pod("a-db-1")).explains(undecided(model.TargetUnfit, "absent", "swapping"))
	lacksClaim(scaledOut, scaledOut.pod("a-db-2")).explains(undecided(model.TargetUnfit, "absent", "!swapping"))
}

func TestSharedHostnameLabelIsNotPinned(t *testing.T) {
	s := mislabelled(t)
	twin := newNode("n4", "b")
	twin.Labels[hostname] = "ip-3"
	s.add(twin)
	s.explains(refusal(model.HostnameMismatch, model.PinUnsupported))
}

func TestMisnamedPinOfATemplatedInstanceIsExplained(t *testing.T) {
	s := mislabelled(t)
	s.pod("a-db-1").Labels = s.pod("a-db-1").Labels.With(store.LabelTemplate, "big")
	s.explains(manual(model.PinMisnamed, "big"))
}

func TestHelperWithTheWrongHostname(t *testing.T) {
	begin := func(t *testing.T) *scenario {
		s := repelledHelper(t)
		s.node("n2").Labels[hostname] = "ip-2"
		return s
	}
	s := begin(t)
	s.step()
	assert.Equal(t, "ip-2", s.action(model.ReplaceHelper, rebuildHelper).Node)

	variants(t, begin, map[string]variant{
		"the later re-pin is off": {
			func(s *scenario) { s.settings.Disabled = []model.Repair{model.Repin} },
			refusal(model.HostnameMismatch, model.RepairDisabled),
		},
		"the old pod is healthy": {func(s *scenario) { s.request().Force = false }, refusal(model.HostnameMismatch, model.InstanceHealthy)},
		"it is a Restore's": {func(s *scenario) {
			bare := s.pod(rebuildHelper)
			restore := &store.Restore{Meta: meta(home, "rebuild-uid-r-preparedata-r-db-0"), Owner: bare.Owner, PreparesData: true, Phase: "Running"}
			s.remove(bare)
			s.add(restore)
			s.addJob(home, "restore", labelled(store.LabelManagedBy, "kubeblocks-dataprotection"), restore, bare.Spec.Policy).Claims = bare.Claims
		}, manual(model.HostnameMismatch, "targetNodeName ip-2")},
	}, explained)
}
