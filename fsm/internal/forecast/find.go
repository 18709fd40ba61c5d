package forecast

import (
	"slices"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Completion is one way for every replica of a question to get a node.
type Completion struct {
	// Bindings are the pods on their nodes, in the order in which they get them.
	Bindings []*store.Pod
	// Databases holds each replica's database pod on its node, and World has them all.
	Databases []*store.Pod
	World     placement.World
}

// Find looks for choices of the scheduler by which every replica gets a node, and that pass a test. The test must not
// tell apart nodes or replicas that the question's pods cannot. It returns nil if there are none; decided is false if
// the Budget ran out first. Only with byBerth does it count on berth to bind restore pods.
func Find(v *view.View, q Question, byBerth bool, wanted func(*Completion) bool) (found *Completion, decided bool) {
	budget := Budget
	f := finder{search: newSearch(v, q, &budget), byBerth: byBerth, wanted: wanted, visited: map[string]bool{}}
	f.shapes = f.numberShapes(f.base)
	found = f.after(f.start)
	return found, found != nil || budget >= 0
}

type finder struct {
	*search
	byBerth bool
	wanted  func(*Completion) bool
	visited map[string]bool
}

func (f finder) after(a arrangement) *Completion {
	*f.budget -= len(f.Replicas) / replicasPerCost
	key, used, movers := f.survey(a)
	if f.visited[key] {
		return nil
	}
	f.visited[key] = true
	if !slices.ContainsFunc(a.replicas, func(p *progress) bool { return p.databaseNode == "" }) {
		return f.judged(a)
	}
	nodes := f.candidates(used)
	for _, i := range movers {
		if !f.spend() {
			return nil
		}
		m := f.moveOf(a, i, nodes)
		if m.byBerth && !f.byBerth {
			continue
		}
		for _, next := range m.next {
			if found := f.after(next()); found != nil || *f.budget < 0 {
				return found
			}
		}
	}
	return nil
}

func (f finder) judged(a arrangement) *Completion {
	c := &Completion{Bindings: a.bindings, World: a.world}
	for i, r := range f.Replicas {
		c.Databases = append(c.Databases, view.On(r.Database, a.replicas[i].databaseNode))
	}
	if f.wanted(c) {
		return c
	}
	return nil
}

// Start returns the world in which the first pod of a question is scheduled: with every claim, and none of the new pods.
// A volume that is made without a pod is taken to be within reach of every node.
func Start(v *view.View, q Question) placement.World {
	s, world := search{view: v}, q.World
	for _, r := range q.Replicas {
		for _, claim := range r.Claims {
			if s.bindsByItself(claim) {
				world = world.Provisioned(claim, nil)
			} else {
				world = world.WithClaim(claim)
			}
		}
		if r.Outgoing != nil {
			world = world.With(r.Outgoing)
		}
	}
	return world
}

// Serially returns a question as it would be if the volumes were filled one after another.
func Serially(q Question) Question { return eachReplica(func(r *FutureReplica) { r.Serial = true })(q) }

// Alternatives names the other ways to restore for which a question is proven.
func Alternatives(v *view.View, q Question) wording.OtherWays {
	return Outlook{view: v, question: q}.working()
}
