package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// losesStandby deletes the standby's node, which leaves its pod Pending on the old volume.
func (m *moveStory) losesStandby() {
	m.remove(m.node("n2"))
	m.addReplica(m.workload(), 1, "local")
	m.cluster().Phase, get[*store.Component](m.scenario, "a-db").Phase = "Updating", "Updating"
}

func TestAnUndoKeepsASpareWhoseCopyIsUnderWayWhileTheStandbyIsLost(t *testing.T) {
	var copied func() uint64
	m := interruptedAfterAddingSpare(t, func(m *moveStory) {
		m.losesStandby()
		m.says = of("a-db-2", func(a *model.Answer) { isEmpty(a); a.Copied = copied() })
	})

	copied = func() uint64 { return uint64(m.now.Sub(epoch).Seconds()) }
	assert.NotContains(t, m.takes(3*time.Minute), removesSpare)

	last := copied()
	copied = func() uint64 { return last }
	assert.Contains(t, m.takes(3*time.Minute), removesSpare, "a copy that has come to a stand holds up no undo")
}

// undoThatCannotEnd has a run give up beside a filled spare, which is the only copy of the primary.
func undoThatCannotEnd(t *testing.T) *moveStory {
	m := interruptedAfterAddingSpare(t, (*moveStory).losesStandby)
	require.NotContains(t, m.takes(time.Minute), removesSpare)
	require.NotEmpty(t, m.cluster().Move.GivenUp)
	m.restart()
	m.settings.Mover = "another"
	return m
}

// runsAgain hands the engine what `berth move` would now plan for the standby.
func (m *moveStory) runsAgain() model.Order {
	checker := fsm.NewChecker(m.snapshot(), m.now, model.DefaultSettings(), fsm.Gaps{})
	plan, err := checker.Plan(fsm.Selection{Pod: store.KeyOf(m.pod("a-db-1"))})
	require.NoError(m.t, err)
	require.Len(m.t, plan.Moves, 1)
	m.orders = []model.Order{*plan.Moves[0].Order}
	return m.orders[0]
}

func TestALostReplicaWhoseMoveCannotBeUndoneIsMovedByTheNextRun(t *testing.T) {
	m := undoThatCannotEnd(t)
	m.now = m.now.Add(time.Minute)

	assert.False(t, m.runsAgain().Undoes)

	m.reaches(model.CreateRequest)
	assert.Empty(t, m.cluster().Move.GivenUp)
	assert.Len(t, m.pods("a-db-"), 3, "the spare stays until the replica is a copy again")
}

func TestALostReplicaIsMovedByTheNextRunThoughTheSpareIsNotOnRecordAsACopy(t *testing.T) {
	m := undoThatCannotEnd(t)
	m.cluster().Move.Filled, m.now = nil, m.now.Add(time.Minute)

	assert.False(t, m.runsAgain().Undoes)

	m.reaches(model.CreateRequest)
	assert.Len(t, m.pods("a-db-"), 3)
}

func TestAnUndoThatCanEndComesBeforeTheMoveOfALostReplica(t *testing.T) {
	m := undoThatCannotEnd(t)
	spare := m.pod("a-db-2")
	spare.Phase, spare.Ready, m.now = corev1.PodPending, false, m.now.Add(time.Minute)

	assert.True(t, m.runsAgain().Undoes)

	assert.Contains(t, m.takes(2*time.Minute), removesSpare)
}

func TestARunThatWasAgreedToAsAnUndoDeletesNoVolume(t *testing.T) {
	m := undoThatCannotEnd(t)

	assert.True(t, m.runsAgain().Undoes, "the first run's lease has yet to end")

	assert.Equal(t, []string{"take up the unfinished move of pod a-db-1"}, m.takes(2*time.Minute))
}
