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
}

func (p *probe) ownSpreads() []*spread {
	var spreads []*spread
	for i := range p.pod.Spec.Spread {
		switch rule := &p.pod.Spec.Spread[i]; {
		case rule.WhenUnsatisfiable == corev1.ScheduleAnyway:
		case !validSpread(rule) || !p.tables.isValid(rule.LabelSelector):
			p.cannotCheck("the pod's invalid spread of pods matching " + Describe(rule.LabelSelector))
		default:
			// Unlike an affinity term's, these keys are merged by the scheduler too, with the labels of the moment.
			selector := narrowed(rule.LabelSelector, rule.MatchLabelKeys, metav1.LabelSelectorOpIn, p.pod.Labels)
			spreads = append(spreads, &spread{census: census{key: rule.TopologyKey}, rule: rule, selector: flattened(selector)})
		}
	}
	return spreads
}

// eligible holds for the nodes whose domains and pods a constraint compares.
func (p *probe) eligible(s *spread, node *store.Node) bool {
	return hasEveryKey(node, p.spreads) && p.includes(s.rule, node)
}

func validSpread(rule *corev1.TopologySpreadConstraint) bool {
	known := func(policy *corev1.NodeInclusionPolicy) bool {
		return policy == nil || *policy == corev1.NodeInclusionPolicyHonor || *policy == corev1.NodeInclusionPolicyIgnore
	}
	return rule.WhenUnsatisfiable == corev1.DoNotSchedule && rule.TopologyKey != "" && rule.MaxSkew > 0 &&
		known(rule.NodeAffinityPolicy) && known(rule.NodeTaintsPolicy)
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

// floorOf is zero while there are fewer domains than minDomains.
func (p *probe) floorOf(s *spread) floor {
	f := floor{lowest: math.MaxInt32, second: math.MaxInt32}
	seen := map[string]bool{}
	nodes := p.allNodes()
	for i, label := range nodes.column(s.key) {
		domain := label.value
		if !label.set || seen[domain] || !p.eligible(s, nodes.rows[i]) {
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
	floor, itself := p.floorOf(s), 0
	if matches(s.selector, p.pod.Labels) {
		itself = 1
	}
	unlabelled := "lacks the label " + s.key + ", which the pod spreads by"
	crowded := fmt.Sprintf("%stoo many pods matching %s for a skew of at most %d", within(s.key), Describe(s.selector), s.rule.MaxSkew)
	domainOf := p.labelReader(s.key)
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		domain := domainOf(node)
		if !domain.set {
			return append(found, Blocker{Reason: TopologySpread, Summary: unlabelled, Spread: s.rule})
		}
		if pods := s.around(node, domain); len(pods)+itself-floor.given(domain.value, len(pods)) > int(s.rule.MaxSkew) {
			return append(found, Blocker{Reason: TopologySpread, Summary: crowded, Pods: pods, Spread: s.rule})
		}
		return found
	})
}
