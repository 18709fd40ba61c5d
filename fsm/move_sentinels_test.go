package fsm_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// sentinelStory moves the standby of a Redis that two Sentinels watch.
type sentinelStory struct {
	*moveStory
	// known holds the replicas that each Sentinel lists.
	known map[string][]string
	// upstream holds the pod that a replica follows, unless that is the primary.
	upstream map[string]string
}

func watchedRedis(t *testing.T) *sentinelStory {
	m := &sentinelStory{known: map[string][]string{}, upstream: map[string]string{}}
	m.moveStory = ordered(t, "a-db-1", store.Replace, "n1", "n2")
	get[*store.ComponentDefinition](m.scenario, "pg").ServiceKind = "redis"
	sentinels := m.addWorkload("watch", 2, store.Policy{})
	sentinels.Labels = sentinels.Labels.With(store.LabelCluster, "a").With(store.LabelComponent, "sentinel")
	m.add(&store.ComponentDefinition{Meta: meta("", "sentinel"), Service: store.Service{ServiceKind: "redis-sentinel"}},
		&store.Component{Meta: meta(home, sentinels.Name), Labels: sentinels.Labels, Replicas: 2, Runtime: store.Runtime{Definition: "sentinel"}})
	for ordinal := range 2 {
		m.known[run(m.addReplica(sentinels, ordinal, "network"), "n1").Name] = []string{"a-db-1"}
	}
	m.says = m.answer
	return m
}

func (m *sentinelStory) answer(a *model.Answer) {
	a.Server = a.Pod.Name
	known, watches := m.known[a.Pod.Name]
	if !watches {
		if a.Upstream = m.upstream[a.Pod.Name]; a.Upstream == "" && !a.Primary {
			a.Upstream = m.primary
		}
		return
	}
	a.Watch = &model.Watch{Primary: m.primary, Address: m.primary, Peers: []model.Watched{{Server: "the other"}}}
	for _, pod := range known {
		a.Watch.Replicas = append(a.Watch.Replicas, model.Watched{Server: pod, Pod: pod, Barred: m.barred[pod], Down: len(m.pods(pod)) == 0})
	}
}

func TestASpareThatStillFollowsAFormerPrimaryIsRedirectedBeforeTheReplicaGoes(t *testing.T) {
	m := watchedRedis(t)
	m.reaches(model.AddSpare)
	m.upstream["a-db-2"] = "a-db-1"

	m.reaches(model.CorrectMembers)
	assert.False(t, m.cluster().Move.TakenOffline)
	m.writes(model.CorrectMembers, "a-db-2", func(a *model.Action) {
		assert.Equal(t, "redis-follow", a.Execs[0].Program)
		assert.Equal(t, []string{"a-db", "a-db-0"}, a.Execs[0].Args)
		delete(m.upstream, "a-db-2")
	})
	m.reaches(model.TakeOffline)
}

func TestAnUndoResetsEachSentinelInTurn(t *testing.T) {
	m := watchedRedis(t)
	order, sentinels := m.orders[0], slices.Sorted(maps.Keys(m.known))
	m.reaches(model.AddSpare)
	m.writes(model.AddSpare, "a", m.apply)
	for _, sentinel := range sentinels {
		m.known[sentinel] = []string{"a-db-1", "a-db-2"}
	}
	order.Stop = "The command was interrupted."
	m.orders = []model.Order{order}

	for _, sentinel := range sentinels {
		m.reaches(model.CorrectMembers)
		assert.NotEmpty(t, m.cluster().Move.GivenUp)
		m.writes(model.CorrectMembers, sentinel, func(*model.Action) { m.known[sentinel] = nil })
		assert.Empty(t, m.takes(10*time.Second), "%s has yet to find the standby again", sentinel)
		m.known[sentinel] = []string{"a-db-1"}
	}

	assert.Equal(t, []string{endsTheMove}, m.takes(time.Minute))
	m.endsAsFound(2)
}

func TestASentinelThatFindsTheSpareJustBeforeItGoesIsReset(t *testing.T) {
	for name, answersAreLate := range map[string]bool{"after its answer": false, "while its answer is on the way": true} {
		t.Run(name, func(t *testing.T) {
			m := watchedRedis(t)
			order, sentinel := m.orders[0], slices.Min(slices.Collect(maps.Keys(m.known)))
			m.reaches(model.AddSpare)
			m.writes(model.AddSpare, "a", m.apply)
			order.Stop = "The command was interrupted."
			m.orders = []model.Order{order}
			m.reaches(model.RemoveSpare)
			spare := m.pod("a-db-2")
			m.writes(model.RemoveSpare, "a", func(a *model.Action) {
				m.apply(a)
				spare.Deleting = true
				m.add(spare)
			})
			m.reaches(model.Ask)

			goes := func() { m.remove(spare); m.after(100 * time.Millisecond) }
			if answersAreLate {
				goes()
			}
			m.answersAsFound()
			if m.known[sentinel] = []string{"a-db-1", "a-db-2"}; !answersAreLate {
				goes()
			}

			m.reaches(model.CorrectMembers)
			m.writes(model.CorrectMembers, sentinel, func(*model.Action) { m.known[sentinel] = []string{"a-db-1"} })
			assert.Equal(t, []string{endsTheMove}, m.takes(time.Minute))
		})
	}
}
