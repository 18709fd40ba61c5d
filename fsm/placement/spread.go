package placement

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// spread is one of the pod's DoNotSchedule constraints.
type spread struct {
	census
	rule     *corev1.TopologySpreadConstraint
	selector *metav1.LabelSelector
	// eligible is the nodes whose domains and pods the constraint compares.
	eligible map[*store.Node]bool
}

func (p *probe) ownSpreads() []*spread {
	var spreads []*spread
	for i := range p.pod.Spec.Spread {
		switch rule := &p.pod.Spec.Spread[i]; {
		case rule.WhenUnsatisfiable == corev1.ScheduleAnyway:
		case !validSpread(rule):
			p.cannotCheck("the pod's invalid spread of pods matching " + Describe(rule.LabelSelector))
		default:
			// Unlike an affinity term's, these keys are merged by the scheduler too, with the labels of the moment.
			selector := narrowed(rule.LabelSelector, rule.MatchLabelKeys, metav1.LabelSelectorOpIn, p.pod.Labels)
			spreads = append(spreads, &spread{census: newCensus(rule.TopologyKey), rule: rule, selector: flattened(selector)})
		}
	}
	for _, s := range spreads {
		s.eligible = make(map[*store.Node]bool, len(p.allNodes()))
		for _, node := range p.allNodes() {
			if hasEveryKey(node, spreads) && p.includes(s.rule, node) {
				s.eligible[node] = true
			}
		}
	}
	return spreads
}

func validSpread(rule *corev1.TopologySpreadConstraint) bool {
	known := func(policy *corev1.NodeInclusionPolicy) bool {
		return policy == nil || *policy == corev1.NodeInclusionPolicyHonor || *policy == corev1.NodeInclusionPolicyIgnore
	}
	return rule.WhenUnsatisfiable == corev1.DoNotSchedule && rule.TopologyKey != "" && rule.MaxSkew > 0 &&
		known(rule.NodeAffinityPolicy) && known(rule.NodeTaintsPolicy) && valid(rule.LabelSelector)
}

func hasEveryKey(node *store.Node, spreads []*spread) bool {
	return !slices.ContainsFunc(spreads, func(s *spread) bool {
		_, labelled := node.Labels[s.key]
		return !labelled
	})
}

// includes applies a constraint's node policies. By default it honours node affinity and ignores taints.
func (p *probe) includes(rule *corev1.TopologySpreadConstraint, node *store.Node) bool {
	if rule.NodeAffinityPolicy == nil || *rule.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor {
		// An affinity that cannot be parsed is a blocker of its own.
		if wanted, _ := p.wantsNode.Match(p.asAPINode(node)); !wanted {
			return false
		}
	}
	if rule.NodeTaintsPolicy != nil && *rule.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor {
		for i := range node.Taints {
			if p.repelledBy(&node.Taints[i]) {
				return false
			}
		}
	}
	return true
}

// counts follows the scheduler: a bound pod does not count while it terminates, nor for an empty selector.
func (s *spread) counts(own, other *store.Pod) bool {
	if s.selector == nil || other.Node != "" && (other.Deleting || isEmpty(s.selector)) {
		return false
	}
	return meets(s.selector.MatchExpressions, other.Labels) && other.Namespace == own.Namespace
}

// floor is the counts of the emptiest domains.
type floor struct {
	emptiest       string
	lowest, second int
}

// floor is zero while there are fewer domains than minDomains.
func (s *spread) floor(nodes []*store.Node) floor {
	f := floor{lowest: math.MaxInt32, second: math.MaxInt32}
	seen := map[string]bool{}
	for _, node := range nodes {
		domain := node.Labels[s.key]
		if seen[domain] || !s.eligible[node] {
			continue
		}
		seen[domain] = true
		if count := len(s.byDomain[domain]); count < f.lowest {
			f = floor{emptiest: domain, lowest: count, second: f.lowest}
		} else {
			f.second = min(f.second, count)
		}
	}
	if len(seen) == 0 || s.rule.MinDomains != nil && len(seen) < int(*s.rule.MinDomains) {
		return floor{}
	}
	return f
}

// given returns the lowest count when one domain has a count that nominated pods may have raised.
func (f floor) given(domain string, count int) int {
	if domain == f.emptiest {
		return min(count, f.second)
	}
	return f.lowest
}

func (p *probe) filterSpread(s *spread) {
	s.sort()
	floor, itself := s.floor(p.allNodes()), 0
	if matches(s.selector, p.pod.Labels) {
		itself = 1
	}
	unlabelled := "lacks the label " + s.key + ", which the pod spreads by"
	crowded := fmt.Sprintf("%stoo many pods matching %s for a skew of at most %d", within(s.key), Describe(s.selector), s.rule.MaxSkew)
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		domain, labelled := node.Labels[s.key]
		if !labelled {
			return append(found, Blocker{Reason: TopologySpread, Summary: unlabelled, Spread: s.rule})
		}
		if pods := s.around(node); len(pods)+itself-floor.given(domain, len(pods)) > int(s.rule.MaxSkew) {
			return append(found, Blocker{Reason: TopologySpread, Summary: crowded, Pods: pods, Spread: s.rule})
		}
		return found
	})
}
