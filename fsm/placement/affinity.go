package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// term is one of the pod's own affinity or anti-affinity terms.
type term struct {
	census
	probe    *probe
	rule     *corev1.PodAffinityTerm
	selector *metav1.LabelSelector
	// everyNamespace follows a flaw of the scheduler, which tries the namespaceSelector of the pod being placed
	// against no labels as well. One made only of NotIn and DoesNotExist so takes in every namespace.
	everyNamespace bool
	// lastNamespace and lastCovered remember one answer of covers; pods come namespace by namespace.
	lastNamespace string
	lastCovered   bool
}

func (p *probe) ownTerms(rules []corev1.PodAffinityTerm) []*term {
	var terms []*term
	for i := range rules {
		rule := &rules[i]
		if rule.TopologyKey == "" || !p.tables.isValid(rule.LabelSelector) || !p.tables.isValid(rule.NamespaceSelector) {
			p.cannotCheck("the pod's invalid rule on pods matching " + Describe(rule.LabelSelector))
			continue
		}
		terms = append(terms, &term{
			census: census{key: rule.TopologyKey}, probe: p, rule: rule, selector: flattened(p.selectorOf(p.pod, rule)),
			everyNamespace: matches(rule.NamespaceSelector, ""),
			lastNamespace:  p.pod.Namespace, lastCovered: p.covers(p.pod, rule, p.pod.Namespace),
		})
	}
	return terms
}

func (t *term) covers(namespace string) bool {
	if t.everyNamespace {
		return true
	}
	if namespace != t.lastNamespace {
		t.lastNamespace, t.lastCovered = namespace, t.probe.covers(t.probe.pod, t.rule, namespace)
	}
	return t.lastCovered
}

func (t *term) selects(other *store.Pod) bool {
	return t.selector != nil && meets(t.selector.MatchExpressions, other.Labels) && t.covers(other.Namespace)
}

// selectedByAll is how the scheduler reads affinity: only a pod that every term selects satisfies any of them.
func selectedByAll(terms []*term, other *store.Pod) bool {
	return !slices.ContainsFunc(terms, func(t *term) bool { return !t.selects(other) })
}

// filterAttractions leaves out nominated pods, which may never arrive.
func (p *probe) filterAttractions(terms []*term) {
	// The first pod of a group that attracts itself may go to any node with the topology labels.
	first := selectedByAll(terms, p.pod) && !slices.ContainsFunc(terms, func(t *term) bool { return len(t.byDomain) > 0 })
	var wanted []string
	for _, t := range terms {
		if described := Describe(t.selector); !slices.Contains(wanted, described) {
			wanted = append(wanted, described)
		}
	}
	for _, t := range terms {
		unlabelled := Blocker{Reason: PodAffinity, Term: t.rule, Summary: "lacks the label " + t.key + ", which the pod's affinity needs"}
		alone := Blocker{Reason: PodAffinity, Term: t.rule,
			Summary: within(t.key) + "no pod matching " + strings.Join(wanted, " and ") + ", which the pod's affinity needs"}
		p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
			switch domain, labelled := node.Labels[t.key]; {
			case !labelled:
				return append(found, unlabelled)
			case !first && len(t.byDomain[domain]) == 0:
				return append(found, alone)
			}
			return found
		})
	}
}

func (p *probe) filterRepulsion(t *term) {
	if len(t.byDomain)+len(t.nominees) == 0 {
		return
	}
	t.sort()
	summary := within(t.key) + "a pod matching " + Describe(t.selector) + ", which the pod's anti-affinity forbids"
	domainOf := p.labelReader(t.key)
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		if pods := t.around(node, domainOf(node)); len(pods) > 0 {
			return append(found, Blocker{Reason: PodAntiAffinity, Summary: summary, Pods: pods, Term: t.rule})
		}
		return found
	})
}
