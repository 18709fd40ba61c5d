package placement

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// repellers gathers the other pods whose anti-affinity selects the pod.
type repellers struct {
	probe *probe
	// keys are the topology keys of their rules.
	keys []string
	// rules holds a blocker without pods for each distinct rule, by its description. Siblings repeat a rule, and
	// come one after another: last spares describing it again.
	rules    map[string]*Blocker
	last     *Blocker
	byDomain map[domain][]*repulsion
	byRule   map[ruleIn]*repulsion
}

// domain is the nodes with one value of a label. A nominated pod's domain is its node alone, and has no key.
type domain struct{ key, value string }

type ruleIn struct {
	rule   *Blocker
	domain domain
}

// repulsion is the pods that carry one rule in one domain.
type repulsion struct {
	rule *Blocker
	pods []*store.Pod
}

func (r *repellers) consider(other *store.Pod, stored bool) {
	p, terms := r.probe, other.Spec.Repulsions()
	for i := range terms {
		term := &terms[i]
		selector := term.LabelSelector
		if !stored {
			selector = p.selectorOf(other, term)
		}
		readable := wellFormed(selector) && wellFormed(term.NamespaceSelector)
		if readable && !matches(selector, p.pod.Labels) || wellFormed(term.NamespaceSelector) && !p.covers(other, term, p.pod.Namespace) {
			continue
		}
		node, nominated := p.whereCounts(other, stored)
		if node == nil {
			return
		}
		switch value, labelled := node.Labels[term.TopologyKey]; {
		case labelled && nominated:
			r.add(other, ruleIn{r.rule(term, selector, readable), domain{value: node.Name}})
		case labelled:
			r.add(other, ruleIn{r.rule(term, selector, readable), domain{term.TopologyKey, value}})
		}
	}
}

func (r *repellers) rule(term *corev1.PodAffinityTerm, selector *metav1.LabelSelector, readable bool) *Blocker {
	if r.last != nil && selector == term.LabelSelector && (r.last.Term == term || reflect.DeepEqual(r.last.Term, term)) {
		return r.last
	}
	described := Describe(selector)
	id := strings.Join([]string{term.TopologyKey, described, strings.Join(term.Namespaces, ","), Describe(term.NamespaceSelector)}, "\n")
	rule := r.rules[id]
	if rule == nil {
		rule = &Blocker{Reason: RepelledByPod, Summary: within(term.TopologyKey) + "a pod whose anti-affinity forbids pods matching " + described}
		if !readable {
			*rule = notProven("another pod's invalid anti-affinity to pods matching " + described)
		}
		rule.Term = term
		if r.rules == nil {
			r.rules, r.byRule = map[string]*Blocker{}, map[ruleIn]*repulsion{}
		}
		r.rules[id] = rule
		if !slices.Contains(r.keys, term.TopologyKey) {
			r.keys = append(r.keys, term.TopologyKey)
		}
	}
	if selector == term.LabelSelector && len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) == 0 {
		r.last = rule
	}
	return rule
}

func (r *repellers) add(pod *store.Pod, at ruleIn) {
	group := r.byRule[at]
	if group == nil {
		group = &repulsion{rule: at.rule}
		r.byRule[at] = group
		r.byDomain = appendAt(r.byDomain, at.domain, group)
	}
	if len(group.pods) == 0 || group.pods[len(group.pods)-1] != pod {
		group.pods = append(group.pods, pod)
	}
}

// filter adds the filter for the rules that select the pod or, for Unmodelled, those that cannot be read.
func (r *repellers) filter(reason Reason) {
	present := false
	for _, group := range r.byRule {
		if group.rule.Reason == reason {
			present, group.pods = true, sortPods(group.pods)
		}
	}
	if !present {
		return
	}
	slices.Sort(r.keys)
	readers := make([]func(*store.Node) label, len(r.keys))
	for i, key := range r.keys {
		readers[i] = r.probe.labelReader(key)
	}
	collect := func(d domain, found []Blocker) []Blocker {
		for _, group := range r.byDomain[d] {
			if group.rule.Reason == reason {
				found = append(found, *group.rule)
				found[len(found)-1].Pods = group.pods
			}
		}
		return found
	}
	r.probe.filters = append(r.probe.filters, func(node *store.Node, found []Blocker) []Blocker {
		for i, key := range r.keys {
			if label := readers[i](node); label.set {
				found = collect(domain{key, label.value}, found)
			}
		}
		return collect(domain{value: node.Name}, found)
	})
}
