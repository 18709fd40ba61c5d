package fsm_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// waitingForRoom has six installs that wait for room, which has just come.
func waitingForRoom(t *testing.T, nodesPerStep int) *scenario {
	s := controllersEverywhere(t)
	s.settings.DryRun, s.settings.NodesPerStep = true, nodesPerStep
	for i := range 6 {
		s.addAddon(fmt.Sprint("waiting", i)).Spec.Requests.CPU = 100
	}
	full := filler("n1", 0)
	s.add(full, filler("n2", 0), filler("n3", 0))
	s.step()
	require.Zero(t, repairable(s))
	s.remove(full)
	s.step()
	return s
}

func repairable(s *scenario) (count int) {
	for _, op := range s.engine.Operations() {
		if op.Diagnosis.Verdict == model.WillRepair {
			count++
		}
	}
	return count
}

func TestOperationsThatTheClusterAtLargeWakesTakeTurns(t *testing.T) {
	assert.Equal(t, 6, repairable(waitingForRoom(t, 0)), "the control: with no bound, one step takes them all")

	s := waitingForRoom(t, 6)
	s.addAddon("new").Spec.Requests.CPU = 100
	s.now = s.engine.NextWake()
	s.step()
	assert.Equal(t, 1, repairable(s), "a new operation goes first, and alone")
	for _, want := range []int{3, 5, 7} {
		s.now = s.engine.NextWake()
		s.step()
		assert.Equal(t, want, repairable(s))
	}
}

func TestOnlyKubeBlocksOwnUnschedulablePodIsTracked(t *testing.T) {
	s := controllersEverywhere(t)
	foreign, own := newPod("other", "foreign", "", store.Policy{}), newPod("other", "own", "", store.Policy{})
	foreign.Unschedulable, own.Unschedulable, own.Labels = true, true, labelled(store.LabelManagedBy, "kubeblocks")
	s.add(foreign, own)
	s.step()
	assert.Empty(t, s.engine.Reads(model.ID{Key: store.KeyOf(foreign)}))
	assert.NotEmpty(t, s.engine.Reads(model.ID{Key: store.KeyOf(own)}))
}
