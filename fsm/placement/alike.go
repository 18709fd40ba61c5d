package placement

import (
	"encoding/binary"
	"reflect"
	"slices"

	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/store"
)

// maxSums bounds how many combinations of the pods' requests tell nodes apart. Past it, any difference in room does.
const maxSums = 256

// Group is nodes that some pods cannot tell apart, in order of name.
type Group struct {
	Nodes []*store.Node
	// Holds is how many of the pods each node has room for, whichever of them they are.
	Holds int
}

// Alike groups the nodes so that, wherever the pods and their new volumes are put, swapping two nodes of a group
// changes no verdict on any of the pods. A search over placements then needs only one empty node of each group.
func (w World) Alike(pods []*store.Pod) []Group {
	if len(pods) == 0 {
		return nil
	}
	w = w.Without(pods...)
	nodes, _ := w.tables.allNodes(w.snap)
	distinct := w.distinct(pods)
	verdicts := make([][]Fit, len(distinct))
	for i, pod := range distinct {
		verdicts[i] = w.Diagnose(pod)
	}
	labels, room := w.labelTraits(distinct), w.newRoomTraits(pods)
	var groups []Group
	var traits []byte
	at := map[string]int{}
	for i, node := range nodes {
		traits = traits[:0]
		for _, fits := range verdicts {
			traits = appendVerdict(traits, fits[i])
		}
		for _, trait := range labels {
			traits = append(append(traits, trait(node)...), 0)
		}
		holds := 0
		traits, holds = room.appendTo(traits, i, node)
		if _, seen := at[string(traits)]; !seen {
			at[string(traits)] = len(groups)
			groups = append(groups, Group{Holds: holds})
		}
		group := &groups[at[string(traits)]]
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

// labelTraits returns what the pods' rules and new volumes can see of a node's labels.
func (w World) labelTraits(pods []*store.Pod) []func(*store.Node) string {
	var traits []func(*store.Node) string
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
func (w World) domainTrait(key string) func(*store.Node) string {
	counts := w.tables.labelCounts(w.snap, key)
	return func(node *store.Node) string {
		switch value, labelled := node.Labels[key]; {
		case !labelled:
			return "unlabelled"
		case counts[value] == 1:
			return "alone"
		default:
			return "=" + value
		}
	}
}

// spreadTraits tell nodes apart by the pods that a spread constraint already counts there.
func (w World) spreadTraits(pod *store.Pod) []func(*store.Node) string {
	if len(pod.Spec.Spread) == 0 {
		return nil
	}
	p := newProbe(w, pod)
	p.prepare()
	var traits []func(*store.Node) string
	for _, s := range p.spreads {
		traits = append(traits, func(node *store.Node) string {
			return string(binary.AppendUvarint(nil, uint64(len(s.around(node)))))
		})
	}
	return traits
}

func (w World) classTrait(class string) func(*store.Node) string {
	reach, allows := w.Reach(class), w.ClassAllows(class)
	return func(node *store.Node) string {
		trait := "forbidden "
		if allows(node) {
			trait = "allowed "
		}
		if reach.zones(node) {
			trait += reach.Domain(node)
		}
		return trait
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
