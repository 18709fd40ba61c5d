package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// homesInTurns returns the nodes of the replicas in a random order, some at a time.
func (m *recoveryModel) homesInTurns(atOnce int) [][]string {
	var nodes []string
	for _, i := range m.rng.Perm(m.replicas) {
		nodes = append(nodes, m.homes[m.member(i)])
	}
	return slices.Collect(slices.Chunk(nodes, atOnce))
}

// drainReplacesNodes replaces the node of each replica, one or two at a time.
func drainReplacesNodes(w *world) goal {
	m := newMove(w, anyEngine(w), inTurn(w, 1, 2, 2, 3), w.chance(0.3))
	return repaired(m.drain(store.DrainMove, m.homesInTurns(pick(w, 1, 2))...).done)
}

// drainBlueGreen cordons most nodes together, and then drains those with a replica.
func drainBlueGreen(w *world) goal {
	m := anyMove(w, 2)
	d := m.drain(store.DrainMove, m.homesInTurns(1)...)
	for i := 1; i <= 4; i++ {
		d.cordon(fmt.Sprint("n", i), true)
	}
	return repaired(func() bool {
		for name, count := range d.replaced {
			if count > 1 {
				w.fail(movesOnce, "%s has been moved %d times", name, count)
			}
		}
		return d.done()
	})
}

// drainForces has a drainer that removes the node after a while, as a cloud takes back a Spot instance. If no move has
// begun by then, recovery is left to bring the replica back.
func drainForces(w *world) goal {
	m := anyMove(w, 2, 3)
	d := m.drain(store.DrainMove, []string{m.homes[m.anyMember()]})
	d.forceAfter, m.settings.RecoverAfter = w.upTo(inTurn(w, 10*time.Second, 40*time.Second, 2*time.Minute))+time.Second, 20*time.Second
	edit(w, m.clusterFact(), func(c *store.Cluster) { c.Recover = true })
	g := m.recovered()
	g.reached = d.done
	return g
}

// drainReboots has nodes that return with their disks, and perhaps a failover in between.
func drainReboots(w *world) goal {
	m := anyMove(w, 2, 3)
	d := m.drain(store.DrainProtect, m.homesInTurns(1)...)
	if w.chance(0.5) {
		m.atAnyStep(m.switchRoles)
	}
	return repaired(func() bool { return d.done() && len(d.replaced) == 0 })
}

// drainEnds has a person stop the drain of the primary's node, and uncordon it, at any step of the move.
func drainEnds(w *world) goal {
	m := anyMove(w, 1, 2, 3)
	d := m.drain(store.DrainMove, []string{m.homes[m.leader]})
	m.atAnyStep(func() {
		for _, run := range d.draining {
			w.saw(drainCalledOff)
			d.callOff(run)
		}
	})
	return repaired(d.done)
}

// drainWithoutTarget has no node to move to. berth must hold the drain and say so, until a person lets the node go.
func drainWithoutTarget(w *world) goal {
	m := anyMove(w, 2)
	for i := 3; i <= 7; i++ {
		w.remove(get[*store.Node](w, fmt.Sprint("n", i)))
	}
	node := m.homes[m.member(1)]
	d := m.drain(store.DrainMove, []string{node})
	if inTurn(w, false, true) || w.control {
		return goal{reached: d.done, reasons: []model.Reason{model.DatabaseWouldNotFit}}
	}
	w.after(5*time.Minute, func() {
		w.saw(nodeLetGo)
		edit(w, get[*store.Node](w, node), func(n *store.Node) { n.LetGo = true })
	})
	return repaired(func() bool { return d.begun && len(d.draining) == 0 })
}
