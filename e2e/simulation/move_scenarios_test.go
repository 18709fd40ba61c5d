package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// slowCopy outlasts the time that berth waits for a step which shows no progress.
const slowCopy = model.StallAfter + time.Minute

var (
	primaryMachineDied = fault("the primary's machine dies during a move")
	promotionRefused   = fault("the engine refuses to promote a replica that berth has barred")
	crashedDuringCopy  = fault("the only replica crashes while its spare is empty")
	tookTurns          = fault("a second mover finds a move under way")
)

// newMove has a database from n1 on, of seven nodes. Its first pod is the primary. It moves in place if it allows no fewer replicas.
func newMove(w *world, engine string, replicas int, inPlace bool) *recoveryModel {
	m := newDatabase(w, local, 7)
	m.replicas, m.leader, m.old, m.engine = replicas, member(rebuilt, 0), "", engine
	w.faultsEnd = w.faultsEnd.Add(w.upTo(time.Minute))
	w.kubelets.workTime, w.kubelets.stopTime = time.Second, min(w.kubelets.stopTime, 5*time.Second)
	m.start()
	if inPlace {
		edit(w, get[*store.ComponentDefinition](w, definition), func(d *store.ComponentDefinition) {
			d.MinReplicas, d.MaxReplicas = int32(replicas), 9
		})
	}
	return m
}

func anyEngine(w *world) string { return pick(w, redis, postgreSQL) }

func anyMove(w *world, replicas ...int) *recoveryModel {
	return newMove(w, anyEngine(w), pick(w, replicas...), w.chance(0.3))
}

func (m *recoveryModel) anyMember() string { return m.member(m.rng.IntN(m.replicas)) }

// noteStep lets happen what has been waiting for a step of the move.
func (m *recoveryModel) noteStep(verb model.Verb) {
	m.triggers = slices.DeleteFunc(m.triggers, func(fires func(model.Verb) bool) bool { return fires(verb) })
}

// onStep lets something happen once, soon after the first write that is of one of some verbs.
func (m *recoveryModel) onStep(within time.Duration, happen func(), verbs ...model.Verb) {
	m.triggers = append(m.triggers, func(verb model.Verb) bool {
		if !slices.Contains(verbs, verb) {
			return false
		}
		m.after(m.upTo(within), happen)
		return true
	})
}

// atAnyStep lets something happen once, during or after any write of the move.
func (m *recoveryModel) atAnyStep(happen func()) {
	left := m.rng.IntN(pick(m.world, 8, 24))
	m.triggers = append(m.triggers, func(model.Verb) bool {
		if left--; left < 0 {
			m.after(m.upTo(pick(m.world, time.Millisecond, time.Second, 5*time.Second)), happen)
		}
		return left < 0
	})
}

func moved(people ...*person) goal {
	return goal{reached: func() bool {
		return each(people, (*person).satisfied) && people[0].readyPods() == people[0].replicas
	}}
}

// moveHealthy moves any replica while a client writes. Two replicas may go without a spare, by their owner's word.
func moveHealthy(w *world) goal {
	m := newMove(w, inTurn(w, redis, postgreSQL), inTurn(w, 1, 2, 3), w.chance(0.3))
	if m.replicas == 2 && w.chance(0.3) {
		edit(w, m.clusterFact(), func(c *store.Cluster) { c.AllowSingleCopy = true })
		for _, name := range []string{"n4", "n5", "n6", "n7"} {
			w.remove(get[*store.Node](w, name))
		}
	}
	return moved(m.person("one", pick(w, m.leader, m.anyMember())).comes(time.Second))
}

// moveSlowCopy moves the standby and then the primary of a Redis whose new replicas are Ready long before they hold a row.
// Or the only replica crashes while the spare is still empty.
func moveSlowCopy(w *world) goal {
	m := newMove(w, redis, inTurn(w, 2, 2, 2, 1), false)
	if m.data.copyTime = 30 * time.Second; m.replicas == 2 {
		return moved(m.person("one", m.member(1), m.leader).comes(time.Second))
	}
	m.data.copyTime = slowCopy
	m.onStep(time.Millisecond, func() {
		w.after(slowCopy-20*time.Second, func() {
			w.saw(crashedDuringCopy)
			m.data.copyTime = 30 * time.Second
			m.failPrimary(true)
		})
	}, model.AddSpare)
	return moved(m.person("one", m.leader).comes(time.Second))
}

// movePrimaryDies deletes the primary's node during a standby's move. The person then moves the lost replica too.
func movePrimaryDies(w *world) goal {
	m := anyMove(w, 2, 2, 3)
	p := m.person("one", m.member(1))
	m.atAnyStep(func() {
		w.saw(primaryMachineDied)
		m.lose(m.homes[m.leader])
		// The move may end before the lost replica is Pending, and the person then comes back for that one.
		w.after(podGC+time.Minute, p.run)
	})
	return moved(p.comes(time.Second))
}

// moveSynced applies the unchanged manifest during the move, and again once it has ended.
func moveSynced(w *world) goal {
	m := anyMove(w, 1, 1, 2, 2, 3)
	marked := w.chance(0.5)
	if marked {
		edit(w, m.clusterFact(), func(c *store.Cluster) { c.SyncedBy = "Argo CD" })
	}
	m.atAnyStep(m.sync)
	m.onStep(time.Second, m.sync, pick(w, model.TakeOffline, model.EndMove))
	p := m.person("one", m.anyMember()).comes(5 * time.Second)
	unguarded := marked && m.replicas == 1 && !w.webhook
	if unguarded {
		p.runsLeft = 4
	}
	g := moved(p)
	g.calledOff = func() bool {
		return m.clusterFact().Move == nil && (unguarded && len(p.told) > 0 || w.seen[emptyLed])
	}
	return g
}

// movePromoted has somebody try to promote the replica that moves, often just after its replacement has been asked for.
func movePromoted(w *world) goal {
	m := newMove(w, anyEngine(w), pick(w, 2, 3), w.chance(0.7))
	name := m.member(1)
	promote := func() {
		switch pod := get[*store.Pod](w, name); {
		case m.data.switchTo(pod):
			w.saw(rolesSwitched)
		case m.data.serverOf(pod) != nil && m.data.serverOf(pod).barred:
			w.saw(promotionRefused)
		}
	}
	m.onStep(10*time.Millisecond, promote, model.CreateRequest, model.TakeOffline)
	m.atAnyStep(promote)
	return moved(m.person("one", name).comes(time.Second))
}

func moveTwoAtOnce(w *world) goal {
	m := anyMove(w, 3)
	first, second := m.person("one", m.member(1)).comes(time.Second), m.person("two", m.member(2))
	if w.chance(0.5) {
		return moved(first, second.comes(time.Second))
	}
	m.onStep(5*time.Second, func() {
		w.saw(tookTurns)
		second.run()
	}, model.BeginMove)
	return moved(first, second)
}

// moveKilled kills or interrupts the command at any step, and kills it inside a handover.
func moveKilled(w *world) goal {
	m := anyMove(w, 1, 2, 3)
	p := m.person("one", m.anyMember()).comes(time.Second)
	m.atAnyStep(pick(w, p.kill, p.interrupt))
	m.onStep(time.Second, p.kill, model.HandOver)
	return moved(p)
}

func moveTargetCordoned(w *world) goal {
	when, replicas := inTurn(w, "the request", "the spare", "any step"), inTurn(w, 3, 2, 2, 2)
	m := newMove(w, anyEngine(w), replicas, when == "the request")
	p := m.person("one", m.anyMember()).comes(time.Second)
	if replicas == 3 || w.chance(0.4) {
		p.to = "n5"
	}
	cordon := func() {
		if record := m.clusterFact().Move; record != nil && record.To != "" {
			w.saw(nodeCordoned)
			edit(w, get[*store.Node](w, record.To), func(n *store.Node) { n.Cordoned = true })
		}
	}
	switch when {
	case "the spare":
		m.onStep(time.Second, cordon, model.AddSpare)
	case "the request":
		m.onStep(time.Microsecond, cordon, model.CreateRequest)
	default:
		m.atAnyStep(cordon)
	}
	return moved(p)
}

// moveAfterRecovery has a person move a replica that the daemon is about to recover.
func moveAfterRecovery(w *world) goal {
	m := newRecovery(w, local)
	m.optIn()
	m.lose(lostHost)
	p := m.person("one", m.old)
	m.nearDeadline(func() { p.comes(0) })
	return moved(p)
}

// moveUnproven has three Ready replicas with the right labels, of which the engine does not bear one out.
func moveUnproven(w *world) goal {
	flaw := inTurn(w, "empty", "behind", "cut off", "mute", "rival", "no Sentinels")
	engine := anyEngine(w)
	if flaw == "empty" || flaw == "no Sentinels" {
		engine = redis
	}
	m := newMove(w, engine, 3, false)
	switch s := m.data.serverOf(get[*store.Pod](w, m.member(2))); flaw {
	case "empty":
		s.rows, s.filled, s.cutOff = nil, false, true
	case "no Sentinels":
		m.data.sentinels.mute = 2
	default:
		s.stuck, s.cutOff, s.mute, s.rival = flaw == "behind", flaw == "cut off", flaw == "mute", flaw == "rival"
	}
	m.data.writeRow()
	p := m.person("one", m.member(1)).comes(10 * time.Second)
	p.runsLeft, w.faultsEnd = 1, w.now
	return goal{reached: p.satisfied, forbidden: copyKept, calledOff: func() bool { return p.told[model.NotProven] }}
}

// Just after the spare has handed its role back, neither it nor the other standby follows the new primary yet.
func TestASpareStaysUntilTheOthersFollowTheNewPrimary(t *testing.T) {
	assert.NoError(t, simulateRound(movePrimaryDies, 4146, 66, options{}).err())
}

func TestARequestIsCutShortAgainAfterAStaleTry(t *testing.T) {
	assert.NoError(t, simulateRound(moveTargetCordoned, 467, 6, options{}).err())
}

func TestARequestThatIsDeletedAtOnceIsNotMadeAgain(t *testing.T) {
	w := simulateRound(recoveryRequestLost, 663, 9, options{})
	require.NoError(t, w.err())
	assert.False(t, w.seen[requestMadeAgain])
}
