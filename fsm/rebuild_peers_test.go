package fsm_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// rebuiltTogether has three replicas that keep apart, on n1, n2 and n3, which are their targets.
// The first ones have been rebuilt, have lost their pins, and are bound to the given nodes, not yet started.
func rebuiltTogether(t *testing.T, nodes ...string) *scenario {
	s := newScenario(t, threeNodes()...)
	s.addDatabase("a", "network", apartFrom("a"), "n1", "n2", "n3")
	request := &store.Request{Meta: meta(home, "r"), Type: "RebuildInstance", Cluster: "a", Phase: "Running", Force: true}
	s.add(request)
	for i, node := range nodes {
		pod := bind(s.recreate(i, fmt.Sprint("second-", i)), node)
		request.Rebuilds = append(request.Rebuilds,
			store.RebuildItem{Part: "db", Instance: pod.Name, Target: fmt.Sprint("n", i+1), InPlace: true, Stage: store.StageHandedOver})
	}
	return s
}

func swapped(t *testing.T) *scenario { return rebuiltTogether(t, "n2", "n1") }

// carryOutRepins makes each write that berth asks for, and has KubeBlocks make a deleted pod again. It returns the writes.
func (s *scenario) carryOutRepins() (made []string) {
	for s.step(); len(s.actions) > 0; s.after(time.Second) {
		a := s.actions[0]
		if s.verify(a) != nil {
			s.finish(a, model.Stale)
			continue
		}
		s.charge(a)
		if a.Verb == model.WritePin {
			s.pin(a)
			made = append(made, "pin "+a.Pod+" to "+a.Node)
		} else {
			require.Equal(s.t, model.DeletePod, a.Verb)
			s.recreate(slices.Index([]string{"a-db-0", "a-db-1", "a-db-2"}, a.Object.Name), "third-"+a.Object.Name)
			made = append(made, "delete "+a.Object.Name)
		}
		s.finish(a, model.Written)
	}
	return made
}

func (s *scenario) diagnosisOf(instance string) *model.Diagnosis {
	s.t.Helper()
	operations := s.engine.Operations()
	at := slices.IndexFunc(operations, func(op model.Operation) bool { return op.ID.Kind == store.KindRequest && op.ID.Part == instance })
	require.GreaterOrEqual(s.t, at, 0, s.describe())
	require.NotNil(s.t, operations[at].Diagnosis, s.describe())
	return operations[at].Diagnosis
}

func TestReplacementsOnEachOthersTargetsAreAllPinnedBeforeAnyIsDeleted(t *testing.T) {
	for name, nodes := range map[string][]string{"two have swapped": {"n2", "n1"}, "three are in a cycle": {"n2", "n3", "n1"}} {
		t.Run(name, func(t *testing.T) {
			made := rebuiltTogether(t, nodes...).carryOutRepins()
			require.Len(t, made, 2*len(nodes))
			for i := range nodes {
				assert.Contains(t, made[:len(nodes)], fmt.Sprintf("pin a-db-%d to n%d", i, i+1))
				assert.Contains(t, made[len(nodes):], fmt.Sprint("delete a-db-", i))
			}
		})
	}
}

func TestReplacementIsRepinnedThoughAnotherRebuiltPodIsOnItsTarget(t *testing.T) {
	variants(t, swapped, map[string]func(*scenario){
		"it is unbound, and would take the other's target": func(s *scenario) { s.pod("a-db-0").Node = "" },
		"the other is terminating":                         func(s *scenario) { s.pod("a-db-1").Deleting = true },
		"the other has a request of its own": func(s *scenario) {
			other := &store.Request{Meta: meta(home, "q"), Type: "RebuildInstance", Cluster: "a", Phase: "Running", Force: true}
			s.request().Rebuilds, other.Rebuilds = s.request().Rebuilds[:1], s.request().Rebuilds[1:]
			s.add(other)
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		assert.Subset(s.t, s.carryOutRepins(), []string{"pin a-db-0 to n1", "delete a-db-0"})
	})
}

func TestReplacementStaysWhileThePodOnItsTargetIsNotToLeave(t *testing.T) {
	variants(t, swapped, map[string]func(*scenario){
		"that pod has started":             func(s *scenario) { s.pod("a-db-1").Started = true },
		"that pod is not being rebuilt":    func(s *scenario) { s.request().Rebuilds = s.request().Rebuilds[:1] },
		"that pod has no target":           func(s *scenario) { s.request().Rebuilds[1].Target = "" },
		"that pod cannot be pinned":        func(s *scenario) { s.request().Rebuilds[1].Unpinned = true },
		"that pod does not fit its target": func(s *scenario) { s.request().Rebuilds[1].Target = "n3" },
		"that pod's volume ties it there":  func(s *scenario) { s.provision(newClaim(home, "data-a-db-1", "local"), "n1") },
		"that pod is old, and comes back": func(s *scenario) {
			s.pod("a-db-1").Deleting, s.request().Rebuilds[1].Stage = true, store.StagePreparing
		},
		"the target is full, even without it": func(s *scenario) { s.workload().Pod.Requests.CPU = 100; s.add(filler("n1", 0)) },
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		assert.Empty(s.t, s.carryOutRepins())
		s.after(time.Minute)
		assert.Empty(s.t, s.actions)
		assert.Equal(s.t, model.TargetUnfit, s.diagnosisOf("a-db-0").Reason)
	})
}

func TestReplacementIsNotDeletedForATargetWhosePodBerthMayNotMove(t *testing.T) {
	s := swapped(t)
	s.pod("a-db-1").Ignored = true
	assert.Equal(t, []string{"pin a-db-0 to n1"}, s.carryOutRepins())
	s.after(10 * time.Minute)
	assert.Empty(t, s.actions)
	d := s.diagnosisOf("a-db-0")
	assert.Equal(t, model.RepairStalled, d.Refusal)
	assert.Contains(t, d.Advice, "the repair of a-db-1")
}

func TestPodOnTheTargetIsCheckedLive(t *testing.T) {
	s := swapped(t)
	s.workload().Pins = store.Pins{"a-db-0": "n1", "a-db-1": "n2"}
	s.step()
	at := slices.IndexFunc(s.actions, func(a *model.Action) bool { return a.Verb == model.DeletePod && a.Object.Name == "a-db-0" })
	require.GreaterOrEqual(t, at, 0, s.describe())
	deletion := s.actions[at]
	require.NoError(t, s.verify(deletion))
	s.pod("a-db-1").Started = true
	require.ErrorContains(t, s.verify(deletion), "a-db-1 has started")
	s.remove(s.pod("a-db-1"))
	require.NoError(t, s.verify(deletion))
}

func TestPinnedReplacementWaitsForARebuiltPodToLeaveItsTarget(t *testing.T) {
	s := swapped(t)
	s.workload().Pins, s.pod("a-db-1").Deleting = store.Pins{"a-db-0": "n1", "a-db-1": "n2"}, true
	s.recreate(0, "third").Unschedulable = true
	s.explainsNow(undecided(model.TargetUnfit, "a-db-1 to make way", "!relax", "!abort"))
}
