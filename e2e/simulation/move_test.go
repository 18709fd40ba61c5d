package simulation

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

// The pace of `berth move`: how often it reads the cluster, and how long it bears with an obstacle.
const (
	lookEvery = 5 * time.Second
	settleFor = 2 * time.Minute
)

// mover stands in for the loop of `berth move node/n2`. The plan, and the test of each step's effect, are real.
type mover struct {
	*recoveryModel
	selection fsm.Selection
	// begun is the step whose effect is awaited, if any.
	begun  *fsm.Move
	giveUp time.Time
	// disturbance happens before the read that plans step number disturbAt.
	disturbance     func()
	step, disturbAt int
	done            bool
}

// moveOffNode moves a primary or a standby, by scale-out or in place. Roles may change before any step.
func moveOffNode(w *world) goal {
	m := &mover{recoveryModel: newRecovery(w, local), selection: fsm.Selection{Object: store.Key{Kind: store.KindNode, Name: lostHost}}}
	movable := true
	switch pick(w, "", "", "", "", "", "", "sole replica", "no top role") {
	case "sole replica":
		m.replicas, m.old, m.leader, m.selection.Object.Name, movable = 1, member(rebuilt, 0), member(rebuilt, 0), "n1", false
	case "no top role":
		m.roles, movable = pick(w, equalRoles, noRoles), false
	}
	m.start()
	if w.chance(0.5) {
		create(w, &store.ComponentDefinition{Meta: store.Meta{Name: "engine"}, Phase: "Available", MaxReplicas: int32(m.replicas)})
		edit(w, m.component(), func(c *store.Component) { c.Definition = "engine" })
	}
	if movable && w.chance(0.7) {
		returns := w.chance(0.5)
		m.disturbance, m.disturbAt = pick(w, m.switchRoles, func() { m.failPrimary(returns) }), w.rng.IntN(2)
		m.noFailover = w.chance(0.3)
	}
	if !w.control {
		w.after(time.Second, m.agree)
	}
	return goal{reached: func() bool { return m.done && m.finished() }, calledOff: func() bool {
		return !m.done && (!movable || w.seen[rolesSwitched] || w.seen[peerWentDown])
	}}
}

func (m *mover) read() *fsm.Checker {
	var facts []store.Fact
	for _, kind := range m.kinds {
		facts = append(facts, m.list(kind)...)
	}
	return fsm.NewChecker(store.New(facts...).Snapshot(), m.now, m.settings, fsm.Gaps{})
}

func (m *mover) plan() []fsm.Move {
	plan, err := m.read().Plan(m.selection)
	if err != nil {
		m.fail(getsRepaired, "there is no plan: %v", err)
	}
	return plan.Moves
}

func (m *mover) agree() {
	m.selection.Agreed = where(m.plan(), func(move fsm.Move) bool { return move.Kind != fsm.Switchover })
	if len(m.selection.Agreed) > 0 {
		m.nextStep()
	}
}

func (m *mover) nextStep() {
	if m.disturbance != nil && m.step == m.disturbAt {
		m.disturbance()
	}
	m.step, m.begun, m.giveUp = m.step+1, nil, m.now.Add(settleFor)
	m.after(m.upTo(pick(m.world, 10*time.Millisecond, lookEvery)), m.look)
}

func (m *mover) look() {
	switch {
	case m.begun == nil:
		if moves := m.plan(); len(moves) > 0 && !m.begin(moves[0]) {
			return
		}
	case !get[*store.Request](m.world, m.begun.Request).Ended():
		m.giveUp = m.now.Add(settleFor)
	case m.read().Awaited(*m.begun) != "":
	case m.begun.Kind == fsm.Switchover:
		m.nextStep()
		return
	default:
		m.done = true
		return
	}
	if m.now.Before(m.giveUp) {
		m.after(lookEvery, m.look)
	}
}

// begin reports false if the request exists already, at which `berth move` stops.
func (m *mover) begin(move fsm.Move) bool {
	request := m.parseRequest(move.Manifest)
	if get[*store.Request](m.world, request.Name) != nil {
		return false
	}
	m.tracef("berth move CREATES %s", move.Manifest)
	m.begun = &move
	if request.Type == "Switchover" {
		m.switchOver(request, move.Manifest)
		return true
	}
	m.checkRebuild(get[*store.Pod](m.world, request.Rebuilds[0].Instance))
	m.submit(request)
	return true
}

func (m *mover) checkRebuild(old *store.Pod) {
	switch leads := m.pods[old.UID].leads && old.Ready; {
	case leads && old.Labels.Get(store.LabelRole) == primary:
		m.fail(primaryKept, "berth move rebuilds %s, which is the primary", old.Name)
	case !m.primaryHasCopy(old.Name, m.databasePods(), all[*store.Node](m.world)):
		m.fail(copyKept, "berth move rebuilds %s, and no available primary has a copy", old.Name)
	case !m.othersAvailable(old.Name, m.databasePods()):
		m.fail(copyKept, "berth move rebuilds %s while another replica is unavailable", old.Name)
	case leads:
		m.saw(roleUnreported)
	}
}

// switchOver has KubeBlocks report success whether or not the engine has promoted the candidate.
func (m *mover) switchOver(request *store.Request, text json.RawMessage) {
	var manifest struct {
		Spec struct {
			Switchover []struct{ CandidateName string }
		}
	}
	if err := json.Unmarshal(text, &manifest); err != nil || len(manifest.Spec.Switchover) != 1 {
		m.fail(provenFirst, "the simulation cannot read the request %s", text)
		return
	}
	request.Phase = "Running"
	create(m.world, request)
	m.after(m.upTo(lookEvery), func() { m.endRequest(request.Name, "Succeed") })
	m.after(m.upTo(3*lookEvery), func() {
		pods := m.databasePods()
		named := func(p *store.Pod) bool { return p.Ready && p.Name == manifest.Spec.Switchover[0].CandidateName }
		if at := slices.IndexFunc(pods, named); at >= 0 {
			m.promote(pods[at])
		}
	})
}
