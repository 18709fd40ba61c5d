package fsm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// A diagnosis must fit a screen at 5,000 nodes.
const (
	maxGroups       = 8
	maxNodesInGroup = 5
)

// survey is the verdict of every node on one pod.
type survey []placement.Fit

// survey judges a pod, and notes whether a pod leaving some node could change the answer.
func (s *scene) survey(world placement.World, pod *store.Pod) survey {
	fits := world.Diagnose(pod)
	s.noteShortage(fits...)
	return fits
}

func (s *scene) check(world placement.World, pod *store.Pod, node string) placement.Fit {
	fit := world.Check(pod, node)
	s.noteShortage(fit)
	return fit
}

func (s *scene) noteShortage(fits ...placement.Fit) {
	s.shortOfRoom = s.shortOfRoom || slices.ContainsFunc(fits, func(fit placement.Fit) bool {
		return slices.ContainsFunc(fit.Blockers, is(placement.Insufficient, placement.HostPort, placement.AttachLimit))
	})
}

func is(reasons ...placement.Reason) func(placement.Blocker) bool {
	return func(b placement.Blocker) bool { return slices.Contains(reasons, b.Reason) }
}

var (
	// interPod holds for the only blockers that a Binding may waive.
	interPod = is(placement.PodAntiAffinity, placement.RepelledByPod, placement.TopologySpread)
	// rulesOut holds for blockers that say that a node was never a candidate.
	rulesOut = is(placement.NodeSelector, placement.VolumeElsewhere, placement.ClaimSelected, placement.ClassTopology)
	// everywhere holds for blockers that lie in the pod and its claims, so that no node would help.
	everywhere = is(placement.ClaimMissing, placement.ClassMissing, placement.ClaimUnbound, placement.StaticVolume, placement.Unmodelled)
)

// fitting returns the nodes that the pod fits.
func (v survey) fitting() survey { return filter(v, placement.Fit.OK) }

// blockedOnlyBy returns the nodes that have blockers, all of one sort.
func (v survey) blockedOnlyBy(sort func(placement.Blocker) bool) survey {
	return filter(v, func(fit placement.Fit) bool { return !fit.OK() && every(fit.Blockers, sort) })
}

// roomiestFirst orders nodes by headroom, then by name.
func (v survey) roomiestFirst() survey {
	return slices.SortedStableFunc(slices.Values(v), func(a, b placement.Fit) int { return cmp.Compare(b.Headroom, a.Headroom) })
}

func (v survey) names() []string {
	var names []string
	for _, fit := range v[:min(len(v), maxNamed+1)] {
		names = append(names, fit.Node.Name)
	}
	return names
}

// blockingPods returns each pod that blocks, once.
func (v survey) blockingPods() []*store.Pod {
	var pods []*store.Pod
	for _, fit := range v {
		for _, b := range fit.Blockers {
			for _, pod := range b.Pods {
				if len(pods) > maxNamed {
					return pods
				} else if !slices.Contains(pods, pod) {
					pods = append(pods, pod)
				}
			}
		}
	}
	return pods
}

// deciding returns the blockers that matter on a node: what blocks all nodes, else what rules it out, else all.
func deciding(fit placement.Fit) []placement.Blocker {
	for _, sort := range []func(placement.Blocker) bool{everywhere, is(placement.NodeSelector), rulesOut} {
		if blockers := filter(fit.Blockers, sort); len(blockers) > 0 {
			return blockers
		}
	}
	// Pods that repel each other by one rule would be listed twice.
	return filter(fit.Blockers, func(b placement.Blocker) bool {
		return b.Reason != placement.RepelledByPod || !slices.ContainsFunc(fit.Blockers, func(own placement.Blocker) bool {
			return own.Reason == placement.PodAntiAffinity && slices.Equal(own.Pods, b.Pods)
		})
	})
}

// nodeSet is the nodes with the same deciding blockers.
type nodeSet struct {
	summary  string
	blockers []placement.Blocker
	fits     survey
}

// distance ranks how far the nodes are from fitting.
func (n *nodeSet) distance() int {
	const far = 1000
	switch {
	case slices.ContainsFunc(n.blockers, is(placement.NodeSelector)):
		return 2 * far
	case slices.ContainsFunc(n.blockers, rulesOut):
		return far
	}
	return len(n.blockers)
}

// sets groups the nodes, nearest miss first.
func (v survey) sets() []*nodeSet {
	var sets []*nodeSet
	bySummary := map[string]*nodeSet{}
	for _, fit := range v {
		blockers := deciding(fit)
		summary := summarise(blockers)
		set := bySummary[summary]
		if set == nil {
			set = &nodeSet{summary: summary, blockers: blockers}
			bySummary[summary], sets = set, append(sets, set)
		}
		set.fits = append(set.fits, fit)
	}
	slices.SortStableFunc(sets, func(a, b *nodeSet) int {
		return cmp.Or(cmp.Compare(a.distance(), b.distance()), cmp.Compare(len(b.fits), len(a.fits)))
	})
	return sets
}

func summarise(blockers []placement.Blocker) string {
	switch len(blockers) {
	case 0:
		return "fits"
	case 1:
		return blockers[0].Summary
	}
	summaries := make([]string, len(blockers))
	for i, b := range blockers {
		summaries[i] = b.Summary
	}
	return strings.Join(summaries, ", and ")
}

// detail names what is particular to one node: the blocking pods and the shortfall.
func detail(namespace string, blockers []placement.Blocker) string {
	var parts []string
	for _, b := range blockers {
		if len(b.Pods) > 0 {
			parts = append(parts, list(podNames(namespace, b.Pods)))
		}
		if b.Short != "" {
			parts = append(parts, b.Short)
		}
	}
	return strings.Join(slices.Compact(parts), "; ")
}

func groupsOf(namespace string, sets []*nodeSet) []NodeGroup {
	var groups []NodeGroup
	for i, set := range sets {
		if i < maxGroups {
			groups = append(groups, NodeGroup{Summary: set.summary})
		} else {
			groups[maxGroups-1].Summary = "is blocked in one of several other ways"
		}
		group := &groups[len(groups)-1]
		group.Count += len(set.fits)
		for _, b := range set.blockers {
			if !slices.Contains(group.Reasons, Reason(b.Reason)) {
				group.Reasons = append(group.Reasons, Reason(b.Reason))
			}
		}
		for _, fit := range set.fits[:min(len(set.fits), maxNodesInGroup-len(group.Nodes))] {
			group.Nodes = append(group.Nodes, NodeNote{Name: fit.Node.Name, Detail: detail(namespace, deciding(fit))})
		}
	}
	return groups
}

// obstacles tells, as a clause, what the nearest misses have against a pod.
func obstacles(namespace string, sets []*nodeSet) string {
	if len(sets) == 0 {
		return "there are no nodes"
	}
	var clauses []string
	for _, set := range sets[:min(len(sets), maxNamed)] {
		clause := list(set.fits.names()) + " " + set.summary
		switch {
		case len(sets) == 1 && len(set.fits) > 1:
			clause = "every node " + set.summary
		case len(set.fits) > 1:
			clause = "each of " + clause
		}
		var blocking survey
		for _, fit := range set.fits[:min(len(set.fits), maxNamed+1)] {
			blocking = append(blocking, placement.Fit{Blockers: deciding(fit)})
		}
		if pods := blocking.blockingPods(); len(pods) > 0 {
			clause += " (" + list(podNames(namespace, pods)) + ")"
		}
		clauses = append(clauses, clause)
	}
	return strings.Join(clauses, "; ")
}

// objection tells, as a predicate, what one node has against a pod.
func objection(namespace string, fit placement.Fit) string {
	blockers := deciding(fit)
	if pods := (survey{{Blockers: blockers}}).blockingPods(); len(pods) > 0 {
		return summarise(blockers) + " (" + list(podNames(namespace, pods)) + ")"
	}
	return summarise(blockers)
}
