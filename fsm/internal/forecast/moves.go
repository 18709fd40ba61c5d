package forecast

import (
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// moveOf returns the next turn of a replica whose database pod has no node. It is empty while KubeBlocks holds that back.
func (s *search) moveOf(a arrangement, i int, nodes []string) move {
	r := s.Replicas[i]
	unplaced := func(j int) bool { return a.replicas[j].databaseNode == "" }
	if r.Later && s.anyReplica(func(j int) bool { return !s.Replicas[j].Later && unplaced(j) }) {
		return move{}
	}
	if s.anyReplica(func(j int) bool { return s.Replicas[j].Stage < r.Stage && unplaced(j) }) {
		return move{}
	}
	for claim, c := range r.Claims {
		if s.bindsByItself(a.world.Claim(c.Namespace, c.Name)) {
			return s.bindClaim(a, i, claim, nodes)
		}
	}
	if s.awaitsRestorePod(a, i) {
		earlier := func(j int) bool {
			return s.Replicas[j].Component == r.Component && s.Replicas[j].RestoreTurn < r.RestoreTurn && s.awaitsRestorePod(a, j)
		}
		if r.Serial && s.anyReplica(earlier) {
			return move{}
		}
		return s.scheduleRestorePod(a, i, nodes)
	}
	// A rolling update stops no pod while another of its component has no node.
	heldBack := s.anyReplica(func(j int) bool {
		other := s.Replicas[j]
		rollsLater := s.awaitsRoll(a, i) && !s.awaitsRoll(a, j) && unplaced(j)
		comesFirst := other.Turn > 0 && other.Turn < r.Turn && unplaced(j)
		return other.Component == r.Component && (s.awaitsRestorePod(a, j) || rollsLater || comesFirst)
	})
	if heldBack {
		return move{}
	}
	// Until the pod is back, one of another component can take its place.
	if s.awaitsRoll(a, i) {
		return move{next: []func() arrangement{func() arrangement { return s.withoutOutgoing(a, i) }}}
	}
	return s.scheduleDatabase(a, i, nodes)
}

// bindClaim lets the provisioner make a volume wherever its class allows.
func (s *search) bindClaim(a arrangement, i, claim int, nodes []string) move {
	r := s.Replicas[i]
	m := move{failure: s.failure(a, DatabaseUnschedulable, i, r.Database, a.world)}
	allows := a.world.ClassAllows(r.Claims[claim].Class)
	for _, name := range nodes {
		if node := s.view.Node(name); allows(node) {
			m.next = append(m.next, func() arrangement { return s.provisioned(a, i, claim, node) })
		}
	}
	return m
}

func (s *search) scheduleRestorePod(a arrangement, i int, nodes []string) move {
	pod, siblings := s.Replicas[i].RestorePod, s.siblings(a, i)
	world := a.world.With(siblings...)
	fits := s.view.FitsAmong(world, pod, nodes)
	unattachable := fits.BlockedOnlyBy(view.Is(placement.AttachedElsewhere))
	if pod.HeldOpen && len(unattachable) > 0 {
		failure := s.failure(a, RestorePodCannotAttach, i, pod, world)
		failure.Node = unattachable[0]
		return move{failure: failure, fatal: true}
	}
	var m move
	// The scheduler does not look at attachments. A pod that it puts there starts once the sibling has finished.
	options := slices.Concat(fits.Fitting(), unattachable)
	switch {
	case len(options) > 0:
	case pod.HeldOpen:
		taken := lists.Map(siblings, func(sibling *store.Pod) *store.Node { return s.nodeNamed(sibling.Node) })
		options, m.byBerth = ApartFirst(pod, fits.FreedBy(world, pod, siblings...), taken), true
	default:
		options = s.view.FitsAmong(a.world, pod, nodes).Fitting() // it waits until its siblings have finished
	}
	if len(options) == 0 {
		m.failure = s.failure(a, RestorePodUnschedulable, i, pod, world)
	}
	for _, node := range nodesOf(options) {
		m.next = append(m.next, func() arrangement { return s.withRestorePod(a, i, node) })
	}
	return m
}

func (s *search) scheduleDatabase(a arrangement, i int, nodes []string) move {
	r := s.Replicas[i]
	options := s.view.FitsAmong(a.world, r.Database, nodes).Fitting()
	if len(options) == 0 {
		return move{failure: s.failure(a, DatabaseUnschedulable, i, r.Database, a.world)}
	}
	if bad := s.beyondPopulator(r, options); bad.Node != nil {
		failure := s.failure(a, PopulatorCannotRun, i, r.Database, a.world)
		failure.Node = bad
		return move{failure: failure, fatal: true}
	}
	var m move
	for _, node := range nodesOf(options) {
		m.next = append(m.next, func() arrangement { return s.withDatabase(a, i, node) })
	}
	return m
}

func nodesOf(fits view.Fits) []*store.Node {
	return lists.Map(fits, func(fit placement.Fit) *store.Node { return fit.Node })
}

// beyondPopulator returns one of a database pod's options from which the repository cannot be read, or the zero Fit.
func (s *search) beyondPopulator(r FutureReplica, options view.Fits) placement.Fit {
	if s.Populator == nil || lists.Every(r.Claims, func(c *store.Claim) bool { return c.Bound }) {
		return placement.Fit{}
	}
	outOfReach := view.Is(placement.VolumeElsewhere, placement.ClaimMissing)
	for _, fit := range s.view.FitsAmong(s.base, s.Populator, options.NodeNames()) {
		if slices.ContainsFunc(fit.Blockers, outOfReach) {
			return placement.Fit{Node: fit.Node, Blockers: lists.Filter(fit.Blockers, outOfReach)}
		}
	}
	return placement.Fit{}
}

func (s *search) failure(a arrangement, kind FailureKind, i int, pod *store.Pod, world placement.World) *DeadEnd {
	f := &DeadEnd{Kind: kind, Replica: s.Replicas[i], Pod: pod, World: world, Bindings: a.bindings}
	for claim, node := range a.replicas[i].volumeNodes {
		if node != "" {
			f.Tied = s.Replicas[i].Claims[claim]
		}
	}
	for _, p := range a.replicas {
		f.VolumeNodes = append(f.VolumeNodes, lists.Filter(p.volumeNodes, func(node string) bool { return node != "" })...)
	}
	f.VolumeNodes = lists.SortedUnique(f.VolumeNodes)
	return f
}
