package fsm_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func TestControlsWithholdARepair(t *testing.T) {
	variants(t, stuckAddon, map[string]variant{
		"switched off": {
			func(s *scenario) { s.settings.Disabled = []model.Repair{model.Place} },
			refusal(model.ControllerRule, model.RepairDisabled, `"place"`),
		},
		"ignored object": {
			func(s *scenario) { get[*store.Addon](s, "redis").Ignored = true },
			refusal(model.ControllerRule, model.Ignored, "berth/ignore-"),
		},
		"ignored namespace": {
			func(s *scenario) { get[*store.Namespace](s, system).Ignored = true },
			refusal(model.ControllerRule, model.Ignored, "Namespace kb-system"),
		},
		"unreadable ledger": {
			func(s *scenario) { get[*store.Addon](s, "redis").Ledger.Unreadable = true },
			refusal(model.ControllerRule, model.LedgerUnreadable),
		},
	}, explained)
}

func TestRefusalIsToldOnce(t *testing.T) {
	s := stuckAddon(t)
	s.settings.Disabled = []model.Repair{model.Place}
	for i := range 5 {
		s.add(filler("n1", int64(1000+i)))
		s.after(time.Minute)
	}
	assert.Len(t, s.notices, 1)
}

func TestScopeStillSeesOtherNamespaces(t *testing.T) {
	s := stuckAddon(t)
	s.settings.Namespaces = []string{home}
	s.staysQuiet()

	s = stuckAddon(t)
	s.settings.Namespaces = []string{system}
	s.add(filler("n1", 0), filler("n2", 0))
	s.step()
	assert.Equal(t, "n3", s.action(model.Bind, installer).Node)
}

func TestDryRunOnlyTells(t *testing.T) {
	s := stuckAddon(t)
	s.settings.DryRun = true
	s.step()
	s.after(time.Hour)
	assert.Empty(t, s.actions)
	require.Len(t, s.notices, 2)
	assert.Equal(t,
		model.Notice{Class: model.WouldWrite, Reason: model.DryRun, Message: "Dry run: berth would bind pod " + installer + " to node n1."},
		s.notices[1])
}

func TestCrashLoopCannotResetTheAttempts(t *testing.T) {
	s := stuckAddon(t)
	s.settings.MaxAttempts = 3
	for attempt := 1; attempt <= 3; attempt++ {
		s.step()
		a := s.action(model.Bind, installer)
		assert.Equal(t, attempt, a.Charge.Entry.Attempts)
		s.charge(a)
		s.restart()
	}
	s.explains(refusal(model.ControllerRule, model.AttemptsExhausted, "berth/repairs-"))

	get[*store.Addon](s, "redis").Ledger = store.Ledger{}
	s.step()
	assert.Equal(t, 1, s.action(model.Bind, installer).Charge.Entry.Attempts, "a person can reset them")
}

func TestFailedWriteBacksOffAndCostsAnAttempt(t *testing.T) {
	s := stuckAddon(t)
	s.step()
	for attempt, pause := range []time.Duration{time.Second, 2 * time.Second} {
		a := s.action(model.Bind, installer)
		assert.Equal(t, attempt+1, a.Charge.Entry.Attempts)
		s.charge(a)
		s.finish(a, model.Failed)
		assert.Empty(t, s.actions)
		assert.Equal(t, s.now.Add(pause), s.engine.NextWake())
		s.after(pause)
	}
}

func TestARefundCountsBeforeTheInformerShowsIt(t *testing.T) {
	s := stuckAddon(t)
	s.step()
	rejected := s.action(model.Bind, installer)
	s.charge(rejected)
	s.actions = nil
	s.step(model.Result{Serial: rejected.Serial, Outcome: model.Rejected})
	s.after(time.Second)
	again := s.action(model.Bind, installer)
	assert.Equal(t, 1, again.Charge.Entry.Attempts)

	s.finish(again, model.Stale)
	s.after(time.Second)
	assert.Equal(t, 2, s.action(model.Bind, installer).Charge.Entry.Attempts, "the live ledger did hold the first")
}

func TestStaleActionCostsNothing(t *testing.T) {
	s := stuckAddon(t)
	s.settings.MaxAttempts, s.settings.RepairsPerMinute = 1, 1
	s.step()
	for range 4 {
		s.finish(s.action(model.Bind, installer), model.Stale)
		s.after(time.Second)
	}
	assert.Equal(t, 1, s.action(model.Bind, installer).Charge.Entry.Attempts)
}

func TestRepairsPerMinuteAreCapped(t *testing.T) {
	s := controllersEverywhere(t)
	s.settings.RepairsPerMinute = 2
	for i := range 5 {
		s.addAddon(fmt.Sprint("addon", i))
	}
	s.step()
	began := s.now
	require.Len(t, s.actions, 2)
	for _, a := range slices.Clone(s.actions) {
		bind(s.pod(a.Object.Name), a.Node)
		s.finish(a, model.Written)
	}
	s.after(59 * time.Second)
	assert.Empty(t, s.actions)
	assert.Equal(t, began.Add(time.Minute), s.engine.NextWake())
	s.after(time.Second)
	assert.Len(t, s.actions, 2)
}

func TestPlacementsAccountForEachOther(t *testing.T) {
	s := controllersEverywhere(t)
	s.settings.RepairsPerMinute = 0
	for i := range 50 {
		s.addAddon(fmt.Sprint("addon", i)).Spec.Requests.CPU = 1000
	}
	s.step()
	require.Len(t, s.actions, 3, "one Binding to a node at a time")

	// One pod goes before it is bound, which frees its room with no change to any node.
	s.remove(s.pod(s.actions[0].Object.Name))
	s.finish(s.actions[0], model.Stale)
	s.step()

	// No Binding is ever observed, so only the engine's own account can keep the nodes from overfilling.
	perNode := map[string]int{}
	for len(s.actions) > 0 {
		perNode[s.actions[0].Node]++
		s.finish(s.actions[0], model.Written)
	}
	assert.Equal(t, map[string]int{"n1": 4, "n2": 4, "n3": 4}, perNode)
}

func changesOf(s *scenario) []store.Change {
	var changes []store.Change
	for _, f := range s.facts {
		changes = append(changes, store.Put(clone(f)))
	}
	return changes
}

func TestNoDecisionBeforeSyncAndNoActionOnStandby(t *testing.T) {
	s := stuckAddon(t)
	e := fsm.New(s.settings)
	assert.Empty(t, e.Step(model.Input{Now: epoch, Mode: model.Syncing, Changes: changesOf(s)}))
	assert.Empty(t, e.Operations())

	standby := e.Step(model.Input{Now: epoch, Mode: model.Standby})
	require.Len(t, standby, 2)
	assert.Equal(t, model.Waiting, standby[0].Transition.To)
	assert.Equal(t, model.Blocked, standby[1].Transition.To)

	acting := e.Step(model.Input{Now: epoch, Mode: model.Acting})
	assert.True(t, slices.ContainsFunc(acting, func(d model.Decision) bool { return d.Action != nil }))
}

func TestUnrelatedChangeWakesNothing(t *testing.T) {
	s := stuckAddon(t)
	s.settings.Disabled = []model.Repair{model.Place}
	s.step()
	s.after(time.Minute)
	before := s.operation().Diagnosis

	s.add(filler("n1", 2000))
	s.after(time.Minute)
	assert.Same(t, before, s.operation().Diagnosis)
	assert.True(t, s.engine.NextWake().IsZero())

	s.node("n1").Cordoned = true
	s.after(time.Minute)
	assert.NotSame(t, before, s.operation().Diagnosis)
}

func TestResumedEngineGoesOnAlike(t *testing.T) {
	s := stuckAddon(t)
	s.step()
	text, err := json.Marshal(s.engine.Checkpoint())
	require.NoError(t, err)
	var memory fsm.Memory
	require.NoError(t, json.Unmarshal(text, &memory))
	resumed := fsm.Resume(s.settings, slices.Collect(maps.Values(s.facts)), memory)

	written := model.Result{Serial: s.actions[0].Serial, Outcome: model.Written, Charged: true}
	in := model.Input{Now: s.now, Mode: model.Acting, Results: []model.Result{written}}
	want := s.engine.Step(in)
	require.NotEmpty(t, want)
	assert.Equal(t, want, resumed.Step(in))
}

func TestDiagnosisOfManyNodesStaysSmall(t *testing.T) {
	s := stuckAddon(t)
	for i := range 500 {
		node := newNode(fmt.Sprint("m", i), "a")
		node.Taints = append(node.Taints, dataTaint)
		node.Taints[0].Value = fmt.Sprint(i % 40)
		s.add(node)
	}
	s.step()
	groups, total := s.operation().Diagnosis.Nodes, 0
	assert.Len(t, groups, 8)
	for _, group := range groups {
		total += group.Count
		assert.LessOrEqual(t, len(group.Nodes), 5)
	}
	assert.Equal(t, 503, total)
}

func TestCommandKeepsTextAsText(t *testing.T) {
	assert.Equal(t, `kubectl annotate 'x; rm -rf $HOME' 'it'"'"'s'`, model.Command{"kubectl", "annotate", "x; rm -rf $HOME", "it's"}.String())
}
