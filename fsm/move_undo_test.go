package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// interruptedAfterAddingSpare has the order stopped as soon as the spare's pod has been made and changed.
func interruptedAfterAddingSpare(t *testing.T, change func(*moveStory)) *moveStory {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	order := m.orders[0]
	m.reaches(model.AddSpare)
	m.writes(model.AddSpare, "a", func(a *model.Action) {
		m.apply(a)
		change(m)
	})
	order.Stop = "The command was interrupted."
	m.orders = []model.Order{order}
	return m
}

const removesSpare = "remove the spare replica a-db-2"

func TestASpareThatAnInformerHasYetToShowIsNotRemovedUnasked(t *testing.T) {
	m := interruptedAfterAddingSpare(t, func(m *moveStory) { m.remove(m.pod("a-db-2")) })
	m.reaches(model.RemoveSpare)
	require.NoError(t, m.verify(m.actions[0]))

	m.arrives(2, "n3")
	assert.ErrorContains(t, m.verify(m.actions[0]), "a-db-2 has been made")
}

func TestASpareThatIsStartingIsGivenTimeToBeBarred(t *testing.T) {
	m := interruptedAfterAddingSpare(t, func(m *moveStory) {
		spare := m.pod("a-db-2")
		spare.Phase, spare.Ready, spare.Created = corev1.PodPending, false, store.Seconds(m.now.Unix())
	})
	assert.NotContains(t, m.takes(40*time.Second), removesSpare)
	assert.Contains(t, m.takes(40*time.Second), removesSpare, "one that does not start is removed all the same")
}

func TestASpareThatOnlyLagsStaysWhileTheStandbyLagsToo(t *testing.T) {
	m := interruptedAfterAddingSpare(t, func(m *moveStory) {
		m.says = func(a *model.Answer) {
			if !a.Primary {
				a.Position--
			}
		}
	})
	assert.NotContains(t, m.takes(time.Minute), removesSpare)
	m.says = func(*model.Answer) {}
	assert.Contains(t, m.takes(time.Minute), removesSpare)
}

func TestAMoveDoesNotEndOverAPinThatAnInformerHasYetToShow(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.reaches(model.EndMove)
	require.NoError(t, m.verify(m.actions[0]))

	m.workload().Pins = store.Pins{"a-db-2": "n3"}
	assert.ErrorContains(t, m.verify(m.actions[0]), "InstanceSet default/a-db has changed")
}

func TestABarIsNotHeldUpByAPodThatBecomesReady(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
	m.reaches(model.Bar)

	m.pod("a-db-1").ReadySince++
	require.NoError(t, m.verify(m.actions[0]))

	m.cluster().Move = nil
	require.ErrorContains(t, m.verify(m.actions[0]), "Cluster default/a has changed", "it still rests on the lease")

	m.pod("a-db-1").UID = "another"
	assert.ErrorContains(t, m.verify(m.actions[0]), "a-db-1 has changed")
}

func TestARequestThatEndsBetweenTheClaimsAndThePodIsMadeAgain(t *testing.T) {
	m := ordered(t, "a-db-1", store.RebuildInPlace, "n1", "n2", "n3")
	order := m.orders[0]
	m.reaches(model.CreateRequest)
	m.writes(model.CreateRequest, "a-db-1", m.apply)
	order.Stop = "The command was interrupted."
	m.orders = []model.Order{order}
	first := m.cluster().Move.Request
	m.reaches(model.EndRequest)
	m.writes(model.EndRequest, first, func(a *model.Action) {
		m.apply(a)
		m.claim("data-a-db-1").UID = "swapped"
	})

	steps := m.takes(20 * time.Second)

	second := m.cluster().Move.Request
	assert.NotEqual(t, first, second)
	assert.Equal(t, []string{
		"cut short OpsRequest default/" + first, "create OpsRequest " + second + ", which rebuilds pod a-db-1 on node n4",
	}, steps, "its bar is never lifted")
}

func TestAnUndoLeavesTheBarAndTheRecordToARequestThatHasYetToShow(t *testing.T) {
	for _, verb := range []model.Verb{model.LiftBar, model.EndMove} {
		m := ordered(t, "a-db-1", store.RebuildInPlace, "n1", "n2", "n3")
		order := m.orders[0]
		m.reaches(model.CreateRequest)
		unconfirmed := m.actions[0]
		order.Stop = "The command was interrupted."
		m.orders = []model.Order{order}
		m.finish(unconfirmed, model.Failed)
		m.reaches(verb)
		require.NoError(t, m.verify(m.actions[0]))

		m.apply(unconfirmed)
		assert.ErrorContains(t, m.verify(m.actions[0]), "is unfinished")
	}
}

func TestNoBarIsLeftInAClusterWhoseDeletionHangs(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
	m.reaches(model.Bar)
	m.writes(model.Bar, "a-db-1", func(a *model.Action) {
		m.apply(a)
		m.cluster().Deleting = true
	})

	m.reaches(model.EndMove)
	assert.False(t, m.barred["a-db-1"])
}

func TestASoleReplicaStaysUntilItsSparesVolumeIsSeenRetained(t *testing.T) {
	m := ordered(t, "a-db-0", store.Replace, "n1")
	m.reaches(model.AddSpare)
	m.writes(model.AddSpare, "a", func(a *model.Action) {
		m.apply(a)
		m.claim("data-a-db-1").Volume = ""
	})

	m.takes(time.Minute)

	assert.EqualValues(t, "uid-data-a-db-0", m.claim("data-a-db-0").UID)
	assert.Equal(t, "the volume of the claim data-a-db-1 to be retained", m.operation().WaitsFor)
}

func TestTheDaemonGoesOnTryingToRetainASparesVolume(t *testing.T) {
	m := ordered(t, "a-db-0", store.Replace, "n1")
	m.reaches(model.SetReclaimPolicy)
	m.restart()
	m.settings.OnlyMoves, m.settings.RecoverAfter, m.cluster().Recover = false, time.Minute, true

	refused := 0
	for range 200 {
		if m.after(time.Second); m.goesOn(model.SetReclaimPolicy) {
			m.finish(m.actions[0], model.Rejected)
			refused++
		}
	}

	require.Greater(t, refused, 5)
	assert.Equal(t, "a-db-1", m.primary, "the failures hold up no other step")
	assert.EqualValues(t, "uid-data-a-db-0", m.claim("data-a-db-0").UID)
	m.after(time.Minute)
	m.reaches(model.SetReclaimPolicy)
	assert.Empty(t, m.cluster().Move.GivenUp)
}

func TestASpareIsOnRecordAsACopyBeforeTheStandbyIsBarred(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	m.reaches(model.Bar)
	assert.Equal(t, "a-db-1", m.actions[0].Object.Name)
	assert.Equal(t, []types.UID{m.pod("a-db-2").UID}, m.cluster().Move.Filled)
}
