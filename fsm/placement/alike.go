package placement

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/store"
)

// maxSums bounds how many combinations of the pods' requests tell nodes apart. Past it, any difference in room does.
const maxSums = 256

// NodeClass is nodes that some pods cannot tell apart, in order of name.
type NodeClass struct {
	Nodes []*store.Node
	// Holds is how many of the pods each node has room for, whichever of them they are.
	Holds int
	// ShortOfVolumes is whether the pods could use up the Available volumes or the published capacity of a node,
	// and SharesVolumes whether they could do so from other nodes. Holds leaves the latter out.
	ShortOfVolumes, SharesVolumes bool
}

// Alike groups the nodes so that, wherever the pods and their new volumes are put, swapping two nodes of a group
// changes no verdict on any of the pods. A search over placements then needs only one empty node of each group.
func (w World) Alike(pods []*store.Pod) []NodeClass {
	if len(pods) == 0 {
		return nil
	}
	w = w.Without(pods...)
	nodes := w.tables.allNodes(w.snap).rows
	distinct := w.distinct(pods)
	verdicts := make([][]Fit, len(distinct))
	for i, pod := range distinct {
		verdicts[i] = w.Diagnose(pod)
	}
	labels, room, demands := w.labelTraits(distinct), w.newRoomTraits(pods), w.demands(pods)
	var groups []NodeClass
	var traits []byte
	at := map[string]int{}
	for i, node := range nodes {
		traits = traits[:0]
		for _, fits := range verdicts {
			traits = appendVerdict(traits, fits[i])
		}
		for _, trait := range labels {
			traits = append(trait(traits, i, node), 0)
		}
		holds := 0
		traits, holds = room.appendTo(traits, i, node)
		short, shares := false, false
		for _, d := range demands {
			s := d.stockAt(node, len(pods))
			traits, holds = append(append(traits, s.trait...), 0), min(holds, s.holds)
			short, shares = short || s.trait != "", shares || s.shared
		}
		number, seen := at[string(traits)]
		if !seen {
			number, at[string(traits)] = len(groups), len(groups)
			groups = append(groups, NodeClass{Holds: holds, ShortOfVolumes: short, SharesVolumes: shares})
		}
		group := &groups[number]
		group.Nodes, group.Holds = append(group.Nodes, node), min(group.Holds, holds)
	}
	return groups
}

func appendVerdict(traits []byte, fit Fit) []byte {
	for _, b := range fit.Blockers {
		traits = append(append(traits, b.Summary...), 1)
	}
	return append(traits, 0)
}

// A trait appends one thing that can be seen of the node at a position.
type trait func(traits []byte, at int, node *store.Node) []byte

// labelTraits returns what the pods' rules and new volumes can see of a node's labels.
func (w World) labelTraits(pods []*store.Pod) []trait {
	var traits []trait
	var keys, classes []string
	for _, pod := range pods {
		for _, term := range slices.Concat(pod.Spec.Attractions(), pod.Spec.Repulsions()) {
			keys = append(keys, term.TopologyKey)
		}
		for _, rule := range pod.Spec.Spread {
			keys = append(keys, rule.TopologyKey)
		}
		traits = append(traits, w.spreadTraits(pod)...)
		for _, name := range pod.Claims {
			if claim := w.Claim(pod.Namespace, name); claim != nil && !claim.Bound {
				classes = append(classes, claim.Class)
			}
		}
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		traits = append(traits, w.domainTrait(key))
	}
	for _, class := range slices.Compact(slices.Sorted(slices.Values(classes))) {
		traits = append(traits, w.classTrait(class))
	}
	return traits
}

// domainTrait makes no difference between nodes that each have a domain to themselves, as by hostname.
func (w World) domainTrait(key string) trait {
	nodes := w.tables.allNodes(w.snap)
	column, counts := nodes.column(key), nodes.labelCounts(key)
	return func(traits []byte, at int, _ *store.Node) []byte {
		switch label := column[at]; {
		case !label.set:
			return append(traits, "unlabelled"...)
		case len(counts) == len(column) || counts[label.value] == 1:
			return append(traits, "alone"...)
		default:
			return append(append(traits, '='), label.value...)
		}
	}
}

// spreadTraits tell nodes apart by the pods that a spread constraint already counts there.
func (w World) spreadTraits(pod *store.Pod) []trait {
	if len(pod.Spec.Spread) == 0 {
		return nil
	}
	p := newProbe(w, pod)
	p.prepare()
	var traits []trait
	for _, s := range p.spreads {
		column := p.allNodes().column(s.key)
		traits = append(traits, func(traits []byte, at int, node *store.Node) []byte {
			return binary.AppendUvarint(traits, uint64(len(s.around(node, column[at]))))
		})
	}
	return traits
}

func (w World) classTrait(class string) trait {
	reach, allows := w.Reach(class), w.ClassAllows(class)
	var columns [][]label
	for _, key := range reach.Keys {
		columns = append(columns, w.tables.allNodes(w.snap).column(key))
	}
	return func(traits []byte, at int, node *store.Node) []byte {
		traits = strconv.AppendBool(traits, allows(node))
		if slices.ContainsFunc(columns, func(column []label) bool { return !column[at].set }) {
			if reach.zones(node) { // by the present name of a deprecated label
				return append(traits, reach.Domain(node)...)
			}
			return traits
		}
		for _, column := range columns {
			traits = append(append(traits, column[at].value...), ',')
		}
		return append(traits, 1)
	}
}

// ClassAllows returns the test for the nodes that a StorageClass may make volumes for.
func (w World) ClassAllows(name string) func(*store.Node) bool {
	class := store.Get[*store.StorageClass](w.snap, "", name)
	if class == nil || len(class.AllowedTopologies) == 0 {
		return everywhere
	}
	selector, p := nodeaffinity.NewLazyErrorNodeSelector(allowedNodes(class)), new(probe)
	return func(node *store.Node) bool {
		allowed, _ := selector.Match(p.asAPINode(node)) // an invalid topology is a blocker of its own
		return allowed
	}
}

// roomTraits tells nodes apart by which combinations of the pods they have room for.
type roomTraits struct {
	probe *probe
	loads []*store.Load
	slots []slots
	// sums is the load of each combination, or nil if there are too many. largest is the most that any one pod adds.
	sums    []store.Load
	largest store.Load
	count   int
}

func (w World) newRoomTraits(pods []*store.Pod) *roomTraits {
	r := &roomTraits{probe: newProbe(w, pods[0]), sums: []store.Load{{}}, count: len(pods)}
	r.loads, r.slots = w.tables.allLoads(w.snap), w.tables.allSlots(w.snap)
	r.probe.seatGuests()
	for _, pod := range pods {
		r.largest = larger(r.largest, store.Load{}.With(pod, 1))
		for _, sum := range r.sums {
			more := sum.With(pod, 1)
			if !slices.ContainsFunc(r.sums, func(known store.Load) bool { return sameLoad(known, more) }) {
				r.sums = append(r.sums, more)
			}
		}
		if len(r.sums) > maxSums {
			r.sums = nil
		}
	}
	return r
}

func sameLoad(a, b store.Load) bool {
	return a.Pods == b.Pods && a.Mounts == b.Mounts && a.Requested.CPU == b.Requested.CPU && reflect.DeepEqual(a.Requested, b.Requested)
}

func larger(a, b store.Load) store.Load {
	sum := a.Requested.Plus(b.Requested, 1)
	for name := range b.Requested.Other {
		sum.Other[name] = max(a.Requested.Other[name], b.Requested.Other[name])
	}
	sum.CPU, sum.Memory = max(a.Requested.CPU, b.Requested.CPU), max(a.Requested.Memory, b.Requested.Memory)
	sum.Storage = max(a.Requested.Storage, b.Requested.Storage)
	return store.Load{Pods: 1, Mounts: max(a.Mounts, b.Mounts), Requested: sum}
}

func (r *roomTraits) appendTo(traits []byte, at int, node *store.Node) (more []byte, holds int) {
	load := r.probe.loadOf(node.Name, r.loads[at])
	free, freePods := node.Allocatable.Plus(load.Requested, -1), node.MaxPods-load.Pods
	fits := func(added store.Load, times int64) bool {
		return times*added.Pods <= freePods && covers(free, added.Requested, times)
	}
	// Which volumes count against an attach limit is not worked out here, so a node that is near one stands alone.
	freeSlots := r.freeSlots(r.slots[at], load)
	for holds < r.count && fits(r.largest, int64(holds+1)) && int64(holds+1)*r.largest.Mounts <= freeSlots {
		holds++
	}
	switch {
	case holds == r.count:
		return traits, holds
	case r.sums == nil || int64(r.count)*r.largest.Mounts > freeSlots:
		return append(traits, node.Name...), holds
	}
	for _, sum := range r.sums {
		bit := byte('-')
		if fits(sum, 1) {
			bit = '+'
		}
		traits = append(traits, bit)
	}
	return traits, holds
}

func (r *roomTraits) freeSlots(node slots, load store.Load) int64 {
	free := int64(r.count) * r.largest.Mounts
	if len(node.limits) > 0 {
		free = min(free, max(0, int64(node.lowest)-load.Mounts-int64(node.attachments)))
	}
	return free
}

// covers follows the scheduler: a pod that asks for none of a resource fits even an overcommitted node.
func covers(free, wanted store.Resources, times int64) bool {
	enough := func(free, wanted int64) bool { return wanted <= 0 || times*wanted <= free }
	for name, amount := range wanted.Other {
		if !enough(free.Other[name], amount) {
			return false
		}
	}
	return enough(free.CPU, wanted.CPU) && enough(free.Memory, wanted.Memory) && enough(free.Storage, wanted.Storage)
}
