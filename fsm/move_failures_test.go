package fsm_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func TestAMoveWhoseLastTryWasMadeUnconfirmedHasNotFailed(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
	for range 5 {
		m.reaches(model.EndMove)
		m.cluster().Move.Renewed = store.Seconds(m.now.Unix())
		m.finish(m.actions[0], model.Failed)
	}
	for range 10 { // the informer lags, so no renewal gets past its live read
		m.after(time.Second)
		if m.goesOn(model.RenewMove) {
			m.finish(m.actions[0], model.Stale)
		}
	}
	m.cluster().Move = nil

	m.takes(time.Minute)
	assert.Equal(t, model.Done, m.state())
}

func TestAMoveGoesOnThoughNoStepIsEverConfirmed(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2")
	for range 300 {
		if m.after(time.Second); len(m.actions) == 0 {
			continue
		}
		if a := m.actions[0]; a.Verb == model.Ask {
			m.answersAsFound()
		} else {
			m.apply(a)
			m.finish(a, model.Failed)
		}
	}

	assert.Equal(t, model.Done, m.state())
	assert.Equal(t, "n4", m.pod("a-db-1").Node)
	m.endsAsFound(2)
}

// failsEach lets the move go on for some minutes, in which every write with one verb fails, and counts those.
func (m *moveStory) failsEach(verb model.Verb) (failures int) {
	m.t.Helper()
	for range 200 {
		if m.after(time.Second); m.goesOn(verb) {
			failures++
			m.finish(m.actions[0], model.Failed)
		}
	}
	return failures
}

func TestAnEmptyReplicaIsBarredHoweverOftenTheBarOrItsRecordFails(t *testing.T) {
	for name, c := range map[string]struct {
		nodes        []string
		moved, empty string
		madeBy       model.Verb
	}{
		"the replacement":           {[]string{"n1", "n2", "n3"}, "a-db-1", "a-db-1", model.BringOnline},
		"the spare of a sole pod":   {[]string{"n1"}, "a-db-0", "a-db-1", model.AddSpare},
		"the spare beside two pods": {[]string{"n1", "n2"}, "a-db-1", "a-db-2", model.AddSpare},
	} {
		for _, failing := range []model.Verb{model.Bar, model.NoteMove} {
			t.Run(name+"/"+string(failing), func(t *testing.T) {
				m := ordered(t, c.moved, store.Replace, c.nodes...)
				m.reaches(c.madeBy)
				m.says = of(c.empty, isEmpty)
				m.writes(c.madeBy, "a", m.apply)
				if failing == model.NoteMove {
					m.cluster().Move.Bars = nil // as if the old pod had been lost, and so never barred
				}

				assert.Greater(t, m.failsEach(failing), 5)
				m.takes(time.Minute)
				assert.True(t, m.barred[c.empty])
			})
		}
	}
}

func TestASpareThatWasTakenIsBroughtBackHoweverOftenAStepFails(t *testing.T) {
	for _, failing := range []model.Verb{model.NoteMove, model.ReserveVolume} {
		t.Run(string(failing), func(t *testing.T) {
			m := ordered(t, "a-db-0", store.Replace, "n1")
			m.reaches(model.SetReclaimPolicy)
			volume := func() *store.Volume { return get[*store.Volume](m.scenario, "pv-data-a-db-1") }
			m.writes(model.SetReclaimPolicy, volume().Name, func(*model.Action) { volume().Retained = true })
			m.reaches(model.BringOnline)
			claim := store.KeyOf(m.claim("data-a-db-1"))
			m.scale(store.Size{Replicas: 1}) // a sync from Git: the primary goes, and the first replica returns empty
			volume().ReleasedFrom = &claim
			m.says = func(a *model.Answer) { a.Following = false }

			assert.Greater(t, m.failsEach(failing), 5)
			m.now = m.now.Add(time.Minute)
			m.reaches(model.ReserveVolume)
			assert.Empty(t, m.cluster().Move.GivenUp)
			assert.True(t, m.barred["a-db-0"])
		})
	}
}

func TestACommandThatCannotBeginSaysNothingWasWrittenOnlyIfThatIsCertain(t *testing.T) {
	for outcome, reason := range map[model.Outcome]model.Reason{model.Rejected: model.MoveUndone, model.Failed: model.MoveInterrupted} {
		m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
		for range 5 {
			m.reaches(model.BeginMove)
			m.finish(m.actions[0], outcome)
		}
		m.takes(time.Minute)

		require.Equal(t, model.Refused, m.state())
		assert.Equal(t, reason, m.operation().Diagnosis.Reason)
	}
}

func TestACommandStoppedBeforeItsRecordShowsIsUnfinished(t *testing.T) {
	m := ordered(t, "a-db-1", store.Replace, "n1", "n2", "n3")
	order := m.orders[0]
	m.reaches(model.BeginMove)
	m.finish(m.actions[0], model.Written)
	order.Stop = "The command was interrupted."
	m.orders = []model.Order{order}
	m.after(time.Second)
	m.after(time.Second)

	assert.Equal(t, model.MoveInterrupted, m.operation().Diagnosis.Reason)
}
