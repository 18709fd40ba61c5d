package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

// filterByNeighbours adds the rules between pods. One pass over the pods that could matter feeds them all.
func (p *probe) filterByNeighbours() {
	attractions, repulsions := p.ownTerms(p.pod.Spec.Attractions()), p.ownTerms(p.pod.Spec.Repulsions())
	spreads := p.ownSpreads()
	p.spreads = spreads
	repellers := &repellers{probe: p}

	p.visitNeighbours(slices.Concat(attractions, repulsions), func(other *store.Pod, stored bool) {
		// Most pods match nothing, so whether a pod counts at all is asked last.
		count := func(in *census) {
			if node, nominated := p.whereCounts(other, stored); node != nil {
				in.add(other, node, nominated)
			}
		}
		if len(attractions) > 0 && selectedByAll(attractions, other) {
			for _, t := range attractions {
				count(&t.census)
			}
		}
		for _, t := range repulsions {
			if t.selects(other) {
				count(&t.census)
			}
		}
		for _, s := range spreads {
			if s.counts(p.pod, other) {
				if node, _ := p.whereCounts(other, stored); node != nil && p.eligible(s, node) {
					count(&s.census)
				}
			}
		}
		repellers.consider(other, stored)
	})

	p.filterAttractions(attractions)
	for _, t := range repulsions {
		p.filterRepulsion(t)
	}
	repellers.filter(RepelledByPod)
	for _, s := range spreads {
		p.filterSpread(s)
	}
	repellers.filter(Unmodelled)
}

// whereCounts returns the node that another pod counts on, or nil.
func (p *probe) whereCounts(other *store.Pod, stored bool) (node *store.Node, nominated bool) {
	name, nominated := seat(other)
	if name == "" || stored && p.replaced(other) {
		return nil, false
	}
	return p.node(name), nominated
}

// visitNeighbours visits, once each, the pods that terms could select or whose own rules could select the pod.
func (p *probe) visitNeighbours(terms []*term, visit func(other *store.Pod, stored bool)) {
	var selectors []*metav1.LabelSelector
	for _, t := range terms {
		selectors = append(selectors, t.rule.LabelSelector)
	}
	for _, s := range p.spreads {
		selectors = append(selectors, s.selector)
	}
	p.visitStored(terms, selectors, visit)
	for other := range p.added(p.settled.concerning(p.pod, selectors)) {
		visit(other, false)
	}
}

func (p *probe) visitStored(terms []*term, selectors []*metav1.LabelSelector, visit func(other *store.Pod, stored bool)) {
	namespaces, bounded := p.namespacesOf(terms)
	if !bounded {
		for _, other := range p.tables.allPods(p.snap) {
			visit(other, true)
		}
		return
	}
	for _, namespace := range namespaces {
		for _, other := range p.tables.podsIn(p.snap, namespace).concerning(p.pod, selectors) {
			visit(other, true)
		}
	}
	for _, other := range p.tables.farRepellers(p.snap) {
		if !slices.Contains(namespaces, other.Namespace) {
			visit(other, true)
		}
	}
	for other := range p.snap.NominatedPods() {
		if !slices.Contains(namespaces, other.Namespace) {
			visit(other, true)
		}
	}
}

// namespacesOf returns the pod's namespace and all that terms can look into. They are not bounded if a term could
// select a namespace that the store does not know.
func (p *probe) namespacesOf(terms []*term) (namespaces []string, bounded bool) {
	namespaces = []string{p.pod.Namespace}
	for _, t := range terms {
		namespaces = append(namespaces, t.rule.Namespaces...)
		selector := flattened(t.rule.NamespaceSelector)
		if selector == nil {
			continue
		}
		if at := slices.IndexFunc(selector.MatchExpressions, listsNames); at >= 0 {
			namespaces = append(namespaces, selector.MatchExpressions[at].Values...)
			continue
		}
		if !slices.ContainsFunc(selector.MatchExpressions, needsGivenLabel) {
			return nil, false
		}
		for namespace := range store.All[*store.Namespace](p.snap) {
			if t.covers(namespace.Name) {
				namespaces = append(namespaces, namespace.Name)
			}
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), true
}

func listsNames(r metav1.LabelSelectorRequirement) bool {
	return r.Key == corev1.LabelMetadataName && r.Operator == metav1.LabelSelectorOpIn
}

func needsGivenLabel(r metav1.LabelSelectorRequirement) bool {
	return r.Key != corev1.LabelMetadataName && (r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists)
}

// census is the pods that a rule selects, by the value of its topology key on their nodes.
type census struct {
	key      string
	byDomain map[string][]*store.Pod
	// nominees is by node.
	nominees map[string][]*store.Pod
}

func (c *census) add(pod *store.Pod, node *store.Node, nominated bool) {
	switch domain, labelled := node.Labels[c.key]; {
	case labelled && nominated:
		c.nominees = appendAt(c.nominees, node.Name, pod)
	case labelled:
		c.byDomain = appendAt(c.byDomain, domain, pod)
	}
}

// appendAt makes the map if there is none yet. Most probes never need theirs.
func appendAt[K comparable, V any](lists map[K][]V, key K, value V) map[K][]V {
	if lists == nil {
		lists = map[K][]V{}
	}
	lists[key] = append(lists[key], value)
	return lists
}

// sort must come between the last add and the first around.
func (c *census) sort() {
	for domain, pods := range c.byDomain {
		c.byDomain[domain] = sortPods(pods)
	}
}

// around returns the pods in a node's domain, with those nominated for that node.
func (c *census) around(node *store.Node, domain label) []*store.Pod {
	if !domain.set {
		return nil
	}
	if nominees := c.nominees[node.Name]; len(nominees) > 0 {
		return sortPods(slices.Concat(c.byDomain[domain.value], nominees))
	}
	return c.byDomain[domain.value]
}

// within starts a summary that is about a node's domain.
func within(topologyKey string) string {
	if topologyKey == corev1.LabelHostname {
		return "has "
	}
	return "is in a " + topologyKey + " that has "
}
