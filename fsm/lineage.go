package fsm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/placement"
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
	required          = "/requiredDuringSchedulingIgnoredDuringExecution"
	preferred         = "/preferredDuringSchedulingIgnoredDuringExecution"
	attraction        = "/affinity/podAffinity"
	repulsion         = "/affinity/podAntiAffinity"
	requiredRepulsion = repulsion + required
	spread            = "/topologySpreadConstraints"
)

// rulesOf lists every place in a policy where a selector of pods can stand.
func rulesOf(p *store.Policy) []rule {
	var rules []rule
	add := func(side string, must []corev1.PodAffinityTerm, may []corev1.WeightedPodAffinityTerm) {
		for i := range must {
			term := &must[i]
			rules = append(rules, rule{side + required, fmt.Sprintf("%s%s/%d", side, required, i), term.TopologyKey, term.LabelSelector, term})
		}
		for i := range may {
			term := &may[i].PodAffinityTerm
			rules = append(rules, rule{side + preferred, fmt.Sprintf("%s%s/%d/podAffinityTerm", side, preferred, i), term.TopologyKey, term.LabelSelector, term})
		}
	}
	if a := p.Affinity; a != nil && a.PodAffinity != nil {
		add(attraction, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := p.Affinity; a != nil && a.PodAntiAffinity != nil {
		add(repulsion, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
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

// lineage relates a restored Cluster to the one that its Backup was taken from.
type lineage struct {
	backup  *store.Backup
	cluster *store.Cluster
	// components are the restored Cluster's; their names and templates tell which names are the source's pods.
	components []*store.Component
}

// renamed returns the value that a label must have to mean the restored Cluster where it meant the source.
func (l *lineage) renamed(key, value string) string {
	source := l.backup.Source.Name
	rest, prefixed := strings.CutPrefix(value, source+"-")
	switch {
	case source == "":
	case key == store.LabelCluster && value == source:
		return l.cluster.Name
	case key == store.LabelWorkload && prefixed && l.hasComponent(rest), key == store.LabelPodName && prefixed && l.hasPod(rest):
		return l.cluster.Name + "-" + rest
	}
	return value
}

// hasComponent goes by the spec, so a shard is none: its generated name differs in each cluster.
func (l *lineage) hasComponent(name string) bool {
	return slices.ContainsFunc(l.cluster.Parts, func(p store.Part) bool { return p.Name == name && p.Shards == 0 })
}

// hasPod reports whether a name is "<component>-<ordinal>" or "<component>-<template>-<ordinal>".
func (l *lineage) hasPod(name string) bool {
	stem, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "-")
	if !numbered || strings.HasSuffix(name, "-") {
		return false
	}
	return l.hasComponent(stem) || slices.ContainsFunc(l.components, func(c *store.Component) bool {
		template, within := strings.CutPrefix(stem, c.Part()+"-")
		return within && l.hasComponent(c.Part()) && templateNamed(c.Templates, template).Name != ""
	})
}

// rename changes a rule in place to mean the restored Cluster, and returns the edits.
func (l *lineage) rename(r rule) []Edit {
	edits := renameIn(r.selector, r.path+"/labelSelector", l.renamed)
	from, to := l.backup.Source.Namespace, l.cluster.Namespace
	// A rule about anybody else keeps looking where it looked.
	if r.term == nil || from == to || len(edits) == 0 && !l.selectsOwnCluster(r.selector) {
		return edits
	}
	move := func(key, value string) string {
		if key == corev1.LabelMetadataName && value == from {
			return to
		}
		return value
	}
	edits = append(edits, renameAll(r.term.Namespaces, corev1.LabelMetadataName, r.path+"/namespaces", move)...)
	return append(edits, renameIn(r.term.NamespaceSelector, r.path+"/namespaceSelector", move)...)
}

func (l *lineage) selectsOwnCluster(selector *metav1.LabelSelector) bool {
	return selector != nil && (selector.MatchLabels[store.LabelCluster] == l.cluster.Name ||
		slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
			return e.Key == store.LabelCluster && e.Operator == metav1.LabelSelectorOpIn && slices.Equal(e.Values, []string{l.cluster.Name})
		}))
}

func renameIn(selector *metav1.LabelSelector, path string, renamed func(key, value string) string) []Edit {
	if selector == nil {
		return nil
	}
	var edits []Edit
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		if from, to := selector.MatchLabels[key], renamed(key, selector.MatchLabels[key]); to != from {
			edits, selector.MatchLabels[key] = append(edits, Edit{path + "/matchLabels/" + pointer(key), from, to}), to
		}
	}
	for i, e := range selector.MatchExpressions {
		edits = append(edits, renameAll(e.Values, e.Key, fmt.Sprintf("%s/matchExpressions/%d/values", path, i), renamed)...)
	}
	return edits
}

// renameAll leaves alone a value whose new form is already in the list: whoever listed both meant both.
func renameAll(values []string, key, path string, renamed func(key, value string) string) []Edit {
	var edits []Edit
	listed := slices.Clone(values)
	for i, from := range listed {
		if to := renamed(key, from); !slices.Contains(listed, to) {
			edits, values[i] = append(edits, Edit{fmt.Sprintf("%s/%d", path, i), from, to}), to
		}
	}
	return edits
}

// fingerprint is equal for rules that say the same. A shard's name counts as the empty placeholder it was made from.
func (l *lineage) fingerprint(r rule) string {
	selector := r.selector.DeepCopy()
	renameIn(selector, "", func(key, value string) string {
		if key == store.LabelComponent && slices.ContainsFunc(l.components, func(c *store.Component) bool {
			return c.Labels.Has(store.LabelSharding) && c.Labels.Get(store.LabelComponent) == value
		}) {
			return ""
		}
		return value
	})
	parts := []string{r.kind, r.topologyKey, placement.Describe(selector)}
	if r.term != nil {
		parts = append(parts, strings.Join(sortedUnique(r.term.Namespaces), ","), placement.Describe(r.term.NamespaceSelector))
	}
	return strings.Join(parts, "|")
}

// rewritten returns a policy with the rules that pass a test renamed, and the edits. The test sees the renamed rule.
func (l *lineage) rewritten(p store.Policy, eligible func(fingerprint string) bool) (store.Policy, []Edit) {
	var present []string
	for _, r := range rulesOf(&p) {
		present = append(present, l.fingerprint(r))
	}
	trial, result := cloneRules(p), cloneRules(p)
	var edits []Edit
	kept := rulesOf(&result)
	for i, r := range rulesOf(&trial) {
		// With a rule for its own pods beside it, the rule about the source is there on purpose.
		if len(l.rename(r)) > 0 && !slices.Contains(present, l.fingerprint(r)) && eligible(l.fingerprint(r)) {
			edits = append(edits, l.rename(kept[i])...)
		}
	}
	return result, edits
}

// inherited renames the rules that the Backup's snapshot has too, in a place that passes the test. That is the proof
// that nobody meant them. Both sides are compared renamed, since KubeBlocks may have renamed a part itself.
func (l *lineage) inherited(p store.Policy, within func(store.Place) bool) (store.Policy, []Edit) {
	var snapshot []string
	for _, placed := range l.backup.Policies {
		if within(placed.Place) {
			policy := cloneRules(placed.Policy)
			for _, r := range rulesOf(&policy) {
				l.rename(r)
				snapshot = append(snapshot, l.fingerprint(r))
			}
		}
	}
	return l.rewritten(p, func(fingerprint string) bool { return slices.Contains(snapshot, fingerprint) })
}

// clusterEdits returns the edits, with whole paths, that one policy of the Cluster needs.
func (l *lineage) clusterEdits(placed *store.PlacedPolicy) []Edit {
	_, edits := l.inherited(placed.Policy, func(place store.Place) bool { return place == placed.Place })
	return under(placed.Path, edits)
}

// cleaned renames a policy that was copied down from the Cluster, and reports whether that changed it.
func (l *lineage) cleaned(p store.Policy) (store.Policy, bool) {
	clean, edits := l.inherited(p, func(store.Place) bool { return true })
	return clean, len(edits) > 0
}

// mentions renames every rule that names the source, whatever its origin.
func (l *lineage) mentions(p store.Policy) (store.Policy, []Edit) {
	return l.rewritten(p, func(string) bool { return true })
}

func under(path string, edits []Edit) []Edit {
	for i := range edits {
		edits[i].Path = path + edits[i].Path
	}
	return edits
}

func (l *lineage) origin() string {
	return fmt.Sprintf("The rule came with Backup %s, which was taken of Cluster %s/%s.", l.backup.Name, l.backup.Source.Namespace, l.backup.Source.Name)
}
