package forecast

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// hasRoomToSpare proves a large restore without a search: each pod has more nodes, wherever its volumes are made,
// than all the others together could keep it off. False proves nothing.
func (s *search) hasRoomToSpare() bool {
	if s.Populator != nil || slices.ContainsFunc(s.distinguishing(), needsSearch) || s.volumesDefyCounting() {
		return false
	}
	for i, r := range s.Replicas {
		if s.view.Abandoned() || r.Outgoing != nil || s.sharesAttachment(r) || !s.replicaHasRoom(i) {
			return false
		}
	}
	return true
}

// volumesDefyCounting holds if a volume can be used up by something other than a database pod on its own node.
func (s *search) volumesDefyCounting() bool {
	restores := slices.ContainsFunc(s.Replicas, func(r FutureReplica) bool { return r.RestorePod != nil })
	return slices.ContainsFunc(s.groups, func(g placement.NodeClass) bool { return g.SharesVolumes || g.ShortOfVolumes && restores })
}

// needsSearch holds for a pod with constraints that counting cannot bound.
func needsSearch(pod *store.Pod) bool {
	hard := func(rule corev1.TopologySpreadConstraint) bool {
		return rule.WhenUnsatisfiable != corev1.ScheduleAnyway
	}
	return len(pod.Spec.Attractions()) > 0 || len(pod.Spec.HostPorts) > 0 || slices.ContainsFunc(pod.Spec.Spread, hard)
}

// sharesAttachment reports whether a restore pod mounts, beside its siblings, a claim that only one node can attach.
func (s *search) sharesAttachment(r FutureReplica) bool {
	if r.RestorePod == nil || r.Serial {
		return false
	}
	return slices.ContainsFunc(r.RestorePod.Claims, func(name string) bool {
		claim := s.base.Claim(r.RestorePod.Namespace, name)
		if claim == nil || slices.ContainsFunc(r.Claims, func(own *store.Claim) bool { return own.Name == name }) {
			return false
		}
		return !slices.Contains(claim.AccessModes, corev1.ReadWriteMany) && !slices.Contains(claim.AccessModes, corev1.ReadOnlyMany)
	})
}

func (s *search) replicaHasRoom(i int) bool {
	r := s.Replicas[i]
	if r.Database.Node != "" {
		return true
	}
	var databases, besideRestorePod []*store.Pod
	for j, other := range s.Replicas {
		if j == i {
			continue
		}
		databases = append(databases, other.Database)
		if other.Component != r.Component {
			besideRestorePod = append(besideRestorePod, other.Database)
		}
		if other.RestorePod != nil && other.Restore == r.Restore && !r.Serial {
			besideRestorePod = append(besideRestorePod, other.RestorePod)
		}
	}
	homes := s.fitsOnSample(r.Database)
	if !s.awaitsRestorePod(s.start, i) {
		return s.outnumbers(homes, r.Database, databases)
	}
	options := s.fitsOnSample(r.RestorePod)
	if !s.outnumbers(options, r.RestorePod, besideRestorePod) {
		return false
	}
	byDomain := map[string]view.Fits{}
	for _, home := range homes {
		domain := s.domainOf(r, home.Node)
		byDomain[domain] = append(byDomain[domain], home)
	}
	domains := lists.SortedUnique(lists.Map(options, func(option placement.Fit) string { return s.domainOf(r, option.Node) }))
	return lists.Every(domains, func(domain string) bool { return s.outnumbers(byDomain[domain], r.Database, databases) })
}

// fitsOnSample returns nodes that a pod fits at the start. While no choice has been made, the nodes of a group are still
// alike, so a few more of each than there are pods stand for the rest.
func (s *search) fitsOnSample(pod *store.Pod) view.Fits {
	chosen := s.anyReplica(func(i int) bool {
		p := s.start.replicas[i]
		return p.restoreNode+p.databaseNode+strings.Join(p.volumeNodes, "") != ""
	})
	var sample []string
	for _, group := range s.groups {
		for _, node := range lists.First(group.Nodes, 2*len(s.pods)+1) {
			sample = append(sample, node.Name)
		}
	}
	// Judging nodes one by one costs several times as much for each.
	if chosen || 4*len(sample) > len(s.groupOf) {
		return s.view.Fits(s.start.world, pod).Fitting()
	}
	return s.view.FitsAmong(s.start.world, pod, sample).Fitting()
}

// domainOf is equal for nodes that can all use the new volumes of a replica that were made for any one of them.
func (s *search) domainOf(r FutureReplica, node *store.Node) string {
	domain := ""
	for _, claim := range r.Claims {
		if !s.start.world.Claim(claim.Namespace, claim.Name).Bound {
			domain += s.base.Reach(claim.Class).Domain(node) + "\n"
		}
	}
	return domain
}

// outnumbers reports whether other pods cannot keep a pod off all of some nodes. One that repels it can deny it a
// whole domain. The rest deny it a node only by filling that.
func (s *search) outnumbers(nodes view.Fits, pod *store.Pod, others []*store.Pod) bool {
	denied, fillers := 0, 0
	for _, other := range others {
		keys := s.repellingKeys(pod, other)
		if len(keys) == 0 {
			fillers++
		}
		for _, key := range keys {
			denied += largestDomain(nodes, key)
		}
		// A pod that repels it also takes up room, on a node that may lack the label.
		if len(keys) > 0 && !lists.Every(nodes, func(fit placement.Fit) bool { return fit.Node.Labels[keys[0]] != "" }) {
			fillers++
		}
	}
	costs := lists.Map(nodes, func(fit placement.Fit) int { return max(1, s.groups[s.groupOf[fit.Node.Name]].Holds) })
	slices.Sort(costs)
	for _, cost := range costs[:max(0, len(costs)-denied)] {
		if fillers -= cost; fillers < 0 {
			return true
		}
	}
	return false
}

// repellingKeys returns the topology keys by which either of two pods keeps away from the other.
func (s *search) repellingKeys(a, b *store.Pod) []string {
	var keys []string
	for _, pair := range [][2]*store.Pod{{a, b}, {b, a}} {
		for _, term := range pair[0].Spec.Repulsions() {
			if s.base.Selects(pair[0], &term, pair[1]) {
				keys = append(keys, term.TopologyKey)
			}
		}
	}
	return lists.SortedUnique(keys)
}

func largestDomain(nodes view.Fits, key string) int {
	sizes := map[string]int{"": 0}
	for _, fit := range nodes {
		if value, labelled := fit.Node.Labels[key]; labelled {
			sizes[value]++
		}
	}
	return slices.Max(slices.Collect(maps.Values(sizes)))
}

// independentParts splits the replicas by component if no component can be in another's way, as with shards that each
// keep only their own pods apart, on nodes with room for all.
func (s *search) independentParts() [][]FutureReplica {
	if lists.Every(s.Replicas, func(r FutureReplica) bool { return r.Component == s.Replicas[0].Component }) {
		return nil
	}
	all := s.distinguishing()
	for _, group := range s.groups {
		fits := func(pod *store.Pod) bool { return s.view.Check(s.base, pod, group.Nodes[0].Name).OK() }
		if group.Holds < len(all) && slices.ContainsFunc(s.pods, fits) {
			return nil
		}
	}
	var parts [][]FutureReplica
	for _, r := range s.Replicas {
		if s.view.Abandoned() {
			return nil
		}
		if slices.ContainsFunc(r.Claims, s.bindsByItself) {
			return nil // its pods fit no node yet, so the room that they need has not been checked
		}
		if slices.ContainsFunc(s.Replicas, func(other FutureReplica) bool { return other.Component != r.Component && s.relates(r, other) }) {
			return nil
		}
		at := slices.IndexFunc(parts, func(part []FutureReplica) bool { return part[0].Component == r.Component })
		if at < 0 {
			at, parts = len(parts), append(parts, nil)
		}
		parts[at] = append(parts[at], r)
	}
	return parts
}

// relates reports whether a rule or a port of one replica's pods may bear on those of another.
func (s *search) relates(r, other FutureReplica) bool {
	for _, pod := range []*store.Pod{r.RestorePod, r.Database, r.Outgoing} {
		for _, neighbour := range []*store.Pod{other.RestorePod, other.Database, other.Outgoing} {
			if pod != nil && neighbour != nil && s.bearsOn(pod, neighbour) {
				return true
			}
		}
	}
	return false
}

func (s *search) bearsOn(pod, neighbour *store.Pod) bool {
	spreads := func(rule corev1.TopologySpreadConstraint) bool {
		selector, err := metav1.LabelSelectorAsSelector(rule.LabelSelector)
		return rule.WhenUnsatisfiable != corev1.ScheduleAnyway && (err != nil || selector.Matches(neighbour.Labels))
	}
	sharesPorts := len(pod.Spec.HostPorts) > 0 && len(neighbour.Spec.HostPorts) > 0
	return sharesPorts || len(pod.Spec.Attractions()) > 0 || len(s.repellingKeys(pod, neighbour)) > 0 ||
		slices.ContainsFunc(pod.Spec.Spread, spreads)
}
