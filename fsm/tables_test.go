package fsm_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/internal/addon"
	"github.com/berth/berth/fsm/internal/database"
	"github.com/berth/berth/fsm/internal/engine"
	"github.com/berth/berth/fsm/internal/job"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/rebuild"
	"github.com/berth/berth/fsm/internal/restore"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// without builds a machine that lacks the row of an event from a state.
func without[O machine.Observation](t *testing.T, table machine.Table[O], from model.State, event string) machine.Runner {
	rows := len(table.Rows)
	table.Rows = slices.DeleteFunc(slices.Clone(table.Rows), func(row machine.Row[O]) bool { return row.From == from && row.Event == event })
	require.Len(t, table.Rows, rows-1)
	return machine.New(table)
}

func TestTakingARowOutChangesWhatIsWritten(t *testing.T) {
	pinned := func(t *testing.T) *scenario {
		s := misplaced(t)
		s.workload().Pins = store.Pins{"a-db-1": "n2"}
		return s
	}
	outdated := func(t *testing.T) *scenario {
		s := plain(t)
		s.pending(store.Policy{}).Spec.Requests.CPU = 9000
		return s
	}
	for _, c := range []struct {
		begin         func(*testing.T) *scenario
		lacking       machine.Runner
		with, without []model.Verb
	}{
		{stuckAddon, without(t, addon.Table, model.Waiting, "pod unschedulable"), []model.Verb{model.Bind}, nil},
		{stuckPreCheck, without(t, job.Table, model.Waiting, "pod unschedulable"), []model.Verb{model.SelectNode}, nil},
		{outdated, without(t, database.Table, model.Waiting, "pod gets no node"), []model.Verb{model.DeletePod}, nil},
		{stuckRestore, without(t, restore.Table, model.Waiting, "restore blocked"), []model.Verb{model.RewritePolicy}, nil},
		{repelledHelper, without(t, rebuild.Table, model.Requested, "request blocked"), []model.Verb{model.SelectNode}, nil},
		{misplaced, without(t, rebuild.Table, model.Recreated, "pod off target"), []model.Verb{model.WritePin}, nil},
		{pinned, without(t, rebuild.Table, model.Misplaced, "pin set right"), []model.Verb{model.DeletePod}, []model.Verb{model.WritePin}},
	} {
		t.Run(string(c.lacking.Name()), func(t *testing.T) {
			written := func(machines []machine.Runner) (verbs []model.Verb) {
				s := c.begin(t)
				s.machines = machines
				s.step()
				s.after(time.Minute)
				for _, a := range s.actions {
					verbs = append(verbs, a.Verb)
				}
				return verbs
			}
			machines := fsm.BuildMachines()
			assert.Equal(t, c.with, written(machines))
			machines[slices.IndexFunc(machines, func(m machine.Runner) bool { return m.Name() == c.lacking.Name() })] = c.lacking
			assert.Equal(t, c.without, written(machines))
		})
	}
}

func TestRestoreIsStillDataReadyAfterARestart(t *testing.T) {
	s := halfRepaired(t)
	s.addRestore("first")
	run(s.pod("first-0-pod"), "n1").Phase = corev1.PodSucceeded
	s.step()
	require.Equal(t, model.DataReady, s.operation().State)

	s.restore().Phase, s.restore().Progressed = "Completed", true
	s.removeJobs("first")
	for range 2 {
		s.step()
		assert.Equal(t, model.DataReady, s.operation().State)
		s.restart()
	}
}

func TestRebuildLeavesOnTargetWhenItIsBlocked(t *testing.T) {
	s := misplaced(t)
	pod := bind(s.pod("a-db-1"), "n2")
	s.step()
	require.Equal(t, model.OnTarget, s.operation().State)

	report(pod, waiting("db", "ImagePullBackOff"))
	s.explains(notScheduling(model.ImagePullFailed))
	assert.Equal(t, model.Refused, s.operation().State)

	pod.Status = nil
	s.step()
	assert.Equal(t, model.OnTarget, s.operation().State)
	assert.Nil(t, s.operation().Diagnosis)
}

func TestRepairStalledStandsUntilTheRepairMoves(t *testing.T) {
	s := stuckPreCheck(t)
	s.step()
	s.writes(model.SelectNode, "pre-check", func(a *model.Action) { s.claim("pre-check").SelectedNode = a.Node })
	s.after(6 * time.Minute)
	for i := range 12 {
		require.Equal(t, model.RepairStalled, s.operation().Diagnosis.Refusal, "look %d", i)
		if i == 8 {
			s.restart()
		}
		s.node("n3").Cordoned = i%2 == 0
		s.after(time.Minute)
	}
	stalled := slices.DeleteFunc(s.notices, func(n model.Notice) bool { return n.Reason != model.RepairStalled })
	assert.Len(t, stalled, 2, "once by each process")
}

func panicking[O machine.Observation](table machine.Table[O]) machine.Runner {
	table.Observe = func(*view.View) O { panic("an odd fact") }
	return machine.New(table)
}

func TestPanicIsToldWithItsStackAndStopsNoOtherOperation(t *testing.T) {
	s := stuckRestore(t)
	s.addAddon("redis")
	e := engine.New(s.settings, []machine.Runner{panicking(addon.Table), machine.New(restore.Table)})
	decisions := e.Step(model.Input{Now: epoch, Mode: model.Acting, Changes: changesOf(s)})
	rewrites := func(d model.Decision) bool { return d.Action != nil && d.Action.Verb == model.RewritePolicy }
	assert.True(t, slices.ContainsFunc(decisions, rewrites))

	decisions = e.Step(model.Input{Now: epoch.Add(time.Minute), Mode: model.Acting})
	require.NotEmpty(t, decisions)
	notice := decisions[0].Notice
	assert.Equal(t, model.InternalError, notice.Reason)
	assert.Contains(t, notice.Message, "an odd fact")
	assert.Contains(t, notice.Stack, "tables_test.go")
}
