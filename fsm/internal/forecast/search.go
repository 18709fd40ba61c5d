package forecast

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// search tries every order and every choice of node. It passes over an arrangement that is like one already seen.
type search struct {
	Question
	view *view.View
	// pods are those without a node.
	pods []*store.Pod
	grouping
	shapes []int
	// base has the replicas' claims and none of their pods; start also has what is already bound.
	base  placement.World
	start arrangement

	seen   map[string]Prospect
	budget *int
}

// grouping is the nodes that the pods of a question cannot tell apart.
type grouping struct {
	groups  []placement.NodeClass
	groupOf map[string]int
}

func groupingOf(groups []placement.NodeClass) grouping {
	nodes := 0
	for _, group := range groups {
		nodes += len(group.Nodes)
	}
	g := grouping{groups, make(map[string]int, nodes)}
	for i, group := range groups {
		for _, node := range group.Nodes {
			g.groupOf[node.Name] = i
		}
	}
	return g
}

func newSearch(v *view.View, q Question, budget *int) *search {
	s := &search{Question: q, view: v, budget: budget, seen: map[string]Prospect{}}
	s.start = arrangement{world: q.World}
	for _, r := range q.Replicas {
		s.pods = append(s.pods, r.unplaced()...)
		s.start.replicas = append(s.start.replicas, &progress{volumeNodes: make([]string, len(r.Claims))})
		for _, claim := range r.Claims {
			s.start.world = s.withClaim(s.start.world, claim)
		}
	}
	s.base = s.start.world
	if s.alike == nil {
		s.alike = new(grouping)
	}
	if s.alike.groupOf == nil {
		*s.alike = groupingOf(s.base.Alike(s.distinguishing()))
	}
	s.grouping = *s.alike
	for i := range q.Replicas {
		s.start = s.asItStands(s.start, i)
	}
	return s
}

// distinguishing returns every pod whose rules or needs can tell nodes apart, those that are bound included.
func (s *search) distinguishing() []*store.Pod {
	pods := append([]*store.Pod{s.Populator}, s.following...)
	for _, r := range s.Replicas {
		pods = append(pods, r.RestorePod, r.Database, r.Outgoing)
	}
	return lists.Filter(pods, func(pod *store.Pod) bool { return pod != nil })
}

// withClaim adds a claim. One that binds without a pod, to a volume that any node can use, is bound at once.
func (s *search) withClaim(world placement.World, claim *store.Claim) placement.World {
	if s.bindsByItself(claim) && world.Reach(claim.Class).Reach == placement.Free {
		return world.Provisioned(claim, nil)
	}
	return world.WithClaim(claim)
}

// bindsByItself holds for a claim that is yet to be made, in a class that does not wait for a pod.
func (s *search) bindsByItself(claim *store.Claim) bool {
	class := store.Get[*store.StorageClass](s.view.Snap, "", claim.Class)
	return claim.UID == "" && !claim.Bound && class != nil && !class.WaitsForPod && class.Dynamic()
}

// asItStands takes in the choices that have been made for a replica already.
func (s *search) asItStands(a arrangement, i int) arrangement {
	r := s.Replicas[i]
	for claim, c := range r.Claims {
		if node := s.view.Node(c.SelectedNode); node != nil {
			a = s.provisioned(a, i, claim, node)
		}
	}
	if r.RestorePod != nil && r.RestorePod.Node != "" {
		a = s.withRestorePod(a, i, s.nodeNamed(r.RestorePod.Node))
	}
	if r.Database.Node != "" {
		a = s.withDatabase(a, i, s.nodeNamed(r.Database.Node))
	}
	if r.Outgoing != nil {
		a.world = a.world.With(r.Outgoing)
	}
	return a
}

// nodeNamed also stands in for a node that has gone from under its pod.
func (s *search) nodeNamed(name string) *store.Node {
	if node := s.view.Node(name); node != nil {
		return node
	}
	return &store.Node{Meta: store.Meta{Name: name}}
}

func (s *search) run() Prospect {
	s.shapes = s.numberShapes(s.base)
	return s.from(s.start)
}

// candidates returns the nodes in use, and one other of each group. Crowding fails soonest, so those in use come first.
func (s *search) candidates(used []string) []string {
	nodes := lists.Filter(used, func(node string) bool { return s.view.Node(node) != nil })
	for _, group := range s.groups {
		if unused := lists.Find(group.Nodes, func(node *store.Node) bool { return !slices.Contains(used, node.Name) }); unused != nil {
			nodes = append(nodes, unused.Name)
		}
	}
	return nodes
}

// move is one pod's or one claim's turn.
type move struct {
	// next holds the arrangements that it may lead to. With none, the pod waits. Each is a copy of the world,
	// so it is made only when its turn comes: a search holds one for each replica, and not one for each replica and node.
	next []func() arrangement
	// byBerth is whether berth picks among them, and not the scheduler.
	byBerth bool
	// failure is certain if next is not empty or fatal is set. Otherwise it comes true only if no other pod can move.
	failure *DeadEnd
	fatal   bool
}

// from answers for everything that can follow an arrangement.
func (s *search) from(a arrangement) Prospect {
	*s.budget -= len(s.Replicas) / replicasPerCost
	key, used, movers := s.survey(a)
	if answer, seen := s.seen[key]; seen {
		return answer
	}
	answer := s.tryEachMove(a, movers, s.candidates(used))
	s.seen[key] = answer
	return answer
}

func (s *search) tryEachMove(a arrangement, movers []int, nodes []string) Prospect {
	var answer Prospect
	var waiting *DeadEnd
	moved := false
	for _, i := range movers {
		if !s.spend() {
			return Prospect{Undecided: true}
		}
		m := s.moveOf(a, i, nodes)
		switch {
		case m.fatal:
			return Prospect{Failure: m.failure}
		case len(m.next) == 0:
			if waiting == nil {
				waiting = m.failure
			}
			continue
		}
		after := s.after(m)
		if !after.Proven() {
			return after
		}
		moved, answer.NeedsPlace = true, answer.NeedsPlace || after.NeedsPlace
	}
	if !moved {
		answer.Failure = waiting
	}
	return answer
}

// survey returns an arrangement's key, the nodes in use, and the replicas that are worth moving: those that have yet to
// get a node, unless an earlier one is just like them.
func (s *search) survey(a arrangement) (key string, used []string, movers []int) {
	footprints, met := make([]footprint, len(s.Replicas)), map[[2]string]bool{}
	for i := range s.Replicas {
		if footprints[i] = s.footprintOf(a, i); a.replicas[i].databaseNode != "" {
			continue
		}
		if likeness := [2]string{footprints[i].text, strings.Join(footprints[i].nodes, " ")}; !met[likeness] {
			met[likeness], movers = true, append(movers, i)
		}
	}
	key, used = s.key(footprints)
	return key, used, movers
}

// spend charges one move to the budget, and reports whether that covers it.
func (s *search) spend() bool {
	*s.budget -= 1 + len(s.groupOf)/100
	if s.view.Abandoned() {
		*s.budget = -1
	}
	return *s.budget >= 0
}

// after answers for a move: the scheduler's must end well whatever it picks, and berth's for one pick.
func (s *search) after(m move) Prospect {
	var all, first Prospect
	for i, next := range m.next {
		answer := s.from(next())
		switch {
		case answer.Undecided:
			return answer
		case m.byBerth && answer.Proven():
			return Prospect{NeedsPlace: true}
		case !m.byBerth && !answer.Proven():
			return answer
		case i == 0:
			first = answer
		}
		all.NeedsPlace = all.NeedsPlace || answer.NeedsPlace
	}
	if m.byBerth {
		return first
	}
	return all
}
