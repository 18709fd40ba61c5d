package kubeblocks

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/store"
)

// rule is one inter-pod rule of a policy. Its pointers lead into that policy.
type rule struct {
	// kind is the list that it stands in; path is its JSON pointer within the policy.
	kind, path  string
	topologyKey string
	selector    *metav1.LabelSelector
	// term is nil for a spread constraint.
	term *corev1.PodAffinityTerm
}

const (
	required   = "/requiredDuringSchedulingIgnoredDuringExecution"
	preferred  = "/preferredDuringSchedulingIgnoredDuringExecution"
	attraction = "/affinity/podAffinity"
	repulsion  = "/affinity/podAntiAffinity"
	spread     = "/topologySpreadConstraints"
)

// rulesOf lists every place in a policy where a selector of pods can stand.
func rulesOf(p *store.Policy) []rule {
	var rules []rule
	addTerm := func(kind, path string, term *corev1.PodAffinityTerm) {
		rules = append(rules, rule{kind, kind + path, term.TopologyKey, term.LabelSelector, term})
	}
	add := func(side string, must []corev1.PodAffinityTerm, may []corev1.WeightedPodAffinityTerm) {
		for i := range must {
			addTerm(side+required, fmt.Sprintf("/%d", i), &must[i])
		}
		for i := range may {
			addTerm(side+preferred, fmt.Sprintf("/%d/podAffinityTerm", i), &may[i].PodAffinityTerm)
		}
	}
	if a := p.Affinity; a != nil && a.PodAffinity != nil {
		add(attraction, p.Attractions(), a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := p.Affinity; a != nil && a.PodAntiAffinity != nil {
		add(repulsion, p.Repulsions(), a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	for i, constraint := range p.Spread {
		rules = append(rules, rule{spread, fmt.Sprintf("%s/%d", spread, i), constraint.TopologyKey, constraint.LabelSelector, nil})
	}
	return rules
}

// cloneRules returns a copy of a policy whose rules may be changed in place.
func cloneRules(p store.Policy) store.Policy {
	p.Affinity, p.Spread = p.Affinity.DeepCopy(), slices.Clone(p.Spread)
	for i := range p.Spread {
		p.Spread[i] = *p.Spread[i].DeepCopy()
	}
	return p
}

// WithinShard narrows a policy's required anti-affinity by a topology key to the pods of one shard. It also returns the
// JSON pointer, within the policy, of the label that does so; that is "" if there is no such rule.
func WithinShard(p store.Policy, topologyKey, shard string) (narrowed store.Policy, path string) {
	narrowed = cloneRules(p)
	for _, r := range rulesOf(&narrowed) {
		if r.kind == repulsion+required && r.topologyKey == topologyKey && r.selector != nil && len(r.selector.MatchLabels) > 0 {
			r.selector.MatchLabels[store.LabelComponent] = shard
			return narrowed, r.path + "/labelSelector/matchLabels/" + kubectl.Pointer(store.LabelComponent)
		}
	}
	return p, ""
}

// SelectedLabels lists the label keys that a policy's rules look at.
func SelectedLabels(p *store.Policy) []string {
	var keys []string
	for _, r := range rulesOf(p) {
		if r.term != nil {
			keys = slices.Concat(keys, r.term.MatchLabelKeys, r.term.MismatchLabelKeys)
		}
		if r.selector == nil {
			continue
		}
		for key := range r.selector.MatchLabels {
			keys = append(keys, key)
		}
		for _, expression := range r.selector.MatchExpressions {
			keys = append(keys, expression.Key)
		}
	}
	for _, constraint := range p.Spread {
		keys = append(keys, constraint.MatchLabelKeys...)
	}
	return keys
}

// SoftRepulsions returns, as terms, the rules of a policy that part pods where they can: preferred anti-affinity and spreads.
func SoftRepulsions(p store.Policy) []corev1.PodAffinityTerm {
	var terms []corev1.PodAffinityTerm
	for _, r := range rulesOf(&p) {
		switch r.kind {
		case repulsion + preferred:
			terms = append(terms, *r.term)
		case spread:
			terms = append(terms, corev1.PodAffinityTerm{TopologyKey: r.topologyKey, LabelSelector: r.selector})
		}
	}
	return terms
}
