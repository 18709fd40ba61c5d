package diagnose

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// A diagnosis must fit a screen at 5,000 nodes.
const (
	maxGroups       = 8
	maxNodesInGroup = 5
)

var isNodeSelector = view.Is(placement.NodeSelector)

// deciding returns the blockers that matter on a node: what blocks all nodes, else what rules it out, else all.
func deciding(fit placement.Fit) []placement.Blocker {
	if len(fit.Blockers) <= 1 {
		return fit.Blockers
	}
	for _, sort := range []func(placement.Blocker) bool{view.Everywhere, isNodeSelector, view.RulesOut} {
		if blockers := lists.Filter(fit.Blockers, sort); len(blockers) > 0 {
			return blockers
		}
	}
	// Pods that repel each other by one rule would be listed twice.
	return lists.Filter(fit.Blockers, func(b placement.Blocker) bool {
		return b.Reason != placement.RepelledByPod || !slices.ContainsFunc(fit.Blockers, func(own placement.Blocker) bool {
			return own.Reason == placement.PodAntiAffinity && slices.Equal(own.Pods, b.Pods)
		})
	})
}

// nodeSet is the nodes with the same deciding blockers.
type nodeSet struct {
	summary  string
	blockers []placement.Blocker
	fits     view.Fits
}

// distance ranks how far the nodes are from fitting.
func (n *nodeSet) distance() int {
	const far = 1000
	switch {
	case slices.ContainsFunc(n.blockers, isNodeSelector):
		return 2 * far
	case slices.ContainsFunc(n.blockers, view.RulesOut):
		return far
	}
	return len(n.blockers)
}

// setsOf groups the nodes, nearest miss first.
func setsOf(fits view.Fits) []*nodeSet {
	var sets []*nodeSet
	bySummary := map[string]*nodeSet{}
	for _, fit := range fits {
		blockers := deciding(fit)
		summary := wording.Blockers(blockers).String()
		set := bySummary[summary]
		if set == nil {
			set = &nodeSet{summary: summary, blockers: blockers}
			sets, bySummary[summary] = append(sets, set), set
		}
		set.fits = append(set.fits, fit)
	}
	slices.SortStableFunc(sets, func(a, b *nodeSet) int {
		return cmp.Or(cmp.Compare(a.distance(), b.distance()), cmp.Compare(len(b.fits), len(a.fits)))
	})
	return sets
}

// NodeGroups is the table of nodes in a diagnosis.
func NodeGroups(namespace string, fits view.Fits) []model.NodeGroup {
	return groupsOf(namespace, setsOf(fits))
}

func groupsOf(namespace string, sets []*nodeSet) []model.NodeGroup {
	var groups []model.NodeGroup
	for i, set := range sets {
		if i < maxGroups {
			groups = append(groups, model.NodeGroup{Summary: set.summary})
		} else {
			groups[maxGroups-1].Summary = wording.BlockedVariously.String()
		}
		group := &groups[len(groups)-1]
		group.Count += len(set.fits)
		for _, b := range set.blockers {
			if !slices.Contains(group.Reasons, model.Reason(b.Reason)) {
				group.Reasons = append(group.Reasons, model.Reason(b.Reason))
			}
		}
		for _, fit := range lists.First(set.fits, maxNodesInGroup-len(group.Nodes)) {
			detail := wording.Particulars{Namespace: namespace, Blockers: deciding(fit)}
			group.Nodes = append(group.Nodes, model.NodeNote{Name: fit.Node.Name, Detail: detail.String()})
		}
	}
	return groups
}

// Obstacles tells, as a clause, what the nearest misses have against a pod.
func Obstacles(namespace string, fits view.Fits) wording.Obstacles {
	return obstacles(namespace, setsOf(fits), model.MaxNamed)
}

// NearestObstacle is Obstacles for the very nearest only.
func NearestObstacle(namespace string, fits view.Fits) wording.Obstacles {
	return obstacles(namespace, setsOf(fits), 1)
}

func obstacles(namespace string, sets []*nodeSet, most int) wording.Obstacles {
	found := wording.Obstacles{Alike: len(sets) == 1}
	for _, set := range lists.First(sets, most) {
		fits := lists.First(set.fits, model.MaxNamed+1)
		objection := wording.NodeObjection{Namespace: namespace, Blockers: set.blockers, Pods: blockingPods(fits)}
		found.Nearest = append(found.Nearest, wording.NearMiss{Nodes: fits.NodeNames(), Objection: objection})
	}
	return found
}

// Objection tells, as a predicate, what one node has against a pod.
func Objection(namespace string, fit placement.Fit) wording.NodeObjection {
	return wording.NodeObjection{Namespace: namespace, Blockers: deciding(fit), Pods: blockingPods(view.Fits{fit})}
}

func blockingPods(fits view.Fits) []*store.Pod {
	decided := lists.Map(fits, func(fit placement.Fit) placement.Fit { return placement.Fit{Blockers: deciding(fit)} })
	return view.Fits(decided).BlockingPods()
}
