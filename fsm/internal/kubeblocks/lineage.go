package kubeblocks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Lineage relates a restored Cluster to the one that its Backup was taken from. A nil Lineage renames nothing.
type Lineage struct {
	Backup  *store.Backup
	cluster *store.Cluster
	// components are the restored Cluster's; their names and templates tell which names are the source's pods.
	components []*store.Component
}

// renamed returns the value that a label must have to mean the restored Cluster where it meant the source.
func (l *Lineage) renamed(key, value string) string {
	source := l.Backup.Source.Name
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
func (l *Lineage) hasComponent(name string) bool {
	return slices.ContainsFunc(l.cluster.Parts, func(p store.Part) bool { return p.Name == name && p.Shards == 0 })
}

// hasPod reports whether a name is "<component>-<ordinal>" or "<component>-<template>-<ordinal>".
func (l *Lineage) hasPod(name string) bool {
	stem, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "-")
	if !numbered || strings.HasSuffix(name, "-") {
		return false
	}
	return l.hasComponent(stem) || slices.ContainsFunc(l.components, func(c *store.Component) bool {
		template, within := strings.CutPrefix(stem, c.Part()+"-")
		return within && l.hasComponent(c.Part()) && TemplateNamed(c.Templates, template).Name != ""
	})
}

// rename changes a rule in place to mean the restored Cluster, and returns the edits.
func (l *Lineage) rename(r rule) []model.Edit {
	edits := renameIn(r.selector, r.path+"/labelSelector", l.renamed)
	from, to := l.Backup.Source.Namespace, l.cluster.Namespace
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

func (l *Lineage) selectsOwnCluster(selector *metav1.LabelSelector) bool {
	return selector != nil && (selector.MatchLabels[store.LabelCluster] == l.cluster.Name ||
		slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
			return e.Key == store.LabelCluster && e.Operator == metav1.LabelSelectorOpIn && slices.Equal(e.Values, []string{l.cluster.Name})
		}))
}

func renameIn(selector *metav1.LabelSelector, path string, renamed func(key, value string) string) []model.Edit {
	if selector == nil {
		return nil
	}
	var edits []model.Edit
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		if from, to := selector.MatchLabels[key], renamed(key, selector.MatchLabels[key]); to != from {
			edits = append(edits, model.Edit{Path: path + "/matchLabels/" + kubectl.Pointer(key), From: from, To: to})
			selector.MatchLabels[key] = to
		}
	}
	for i, e := range selector.MatchExpressions {
		edits = append(edits, renameAll(e.Values, e.Key, fmt.Sprintf("%s/matchExpressions/%d/values", path, i), renamed)...)
	}
	return edits
}

// renameAll leaves alone a value whose new form is already in the list: whoever listed both meant both.
func renameAll(values []string, key, path string, renamed func(key, value string) string) []model.Edit {
	var edits []model.Edit
	listed := slices.Clone(values)
	for i, from := range listed {
		if to := renamed(key, from); !slices.Contains(listed, to) {
			edits = append(edits, model.Edit{Path: fmt.Sprintf("%s/%d", path, i), From: from, To: to})
			values[i] = to
		}
	}
	return edits
}

// fingerprint is equal for rules that say the same. A shard's name counts as the empty placeholder it was made from.
func (l *Lineage) fingerprint(r rule) string {
	selector := r.selector
	if shards := lists.Filter(l.components, func(c *store.Component) bool { return c.Labels.Has(store.LabelSharding) }); len(shards) > 0 {
		selector = selector.DeepCopy()
		renameIn(selector, "", func(key, value string) string {
			named := func(shard *store.Component) bool { return shard.Labels.Get(store.LabelComponent) == value }
			if key == store.LabelComponent && slices.ContainsFunc(shards, named) {
				return ""
			}
			return value
		})
	}
	parts := []string{r.kind, r.topologyKey, placement.Describe(selector)}
	if r.term != nil {
		parts = append(parts, strings.Join(lists.SortedUnique(r.term.Namespaces), ","), placement.Describe(r.term.NamespaceSelector))
	}
	return strings.Join(parts, "|")
}

// mayRename is false if rename would certainly change no rule of a policy, which is far quicker to see.
func (l *Lineage) mayRename(p *store.Policy) bool {
	if l == nil {
		return false
	}
	return slices.ContainsFunc(rulesOf(p), func(r rule) bool {
		return r.term != nil && l.Backup.Source.Namespace != l.cluster.Namespace || l.namesSource(r.selector)
	})
}

func (l *Lineage) namesSource(selector *metav1.LabelSelector) bool {
	if selector == nil {
		return false
	}
	for key, value := range selector.MatchLabels {
		if l.renamed(key, value) != value {
			return true
		}
	}
	return slices.ContainsFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
		return slices.ContainsFunc(e.Values, func(value string) bool { return l.renamed(e.Key, value) != value })
	})
}

// rewritten returns a policy with the rules that pass a test renamed, and the edits. The test sees the renamed rule.
func (l *Lineage) rewritten(p store.Policy, eligible func(fingerprint string) bool) (store.Policy, []model.Edit) {
	if !l.mayRename(&p) {
		return p, nil
	}
	var present []string
	for _, r := range rulesOf(&p) {
		present = append(present, l.fingerprint(r))
	}
	trial, result := cloneRules(p), cloneRules(p)
	var edits []model.Edit
	kept := rulesOf(&result)
	for i, r := range rulesOf(&trial) {
		// With a rule for its own pods beside it, the rule about the source is there on purpose.
		if len(l.rename(r)) > 0 && !slices.Contains(present, l.fingerprint(r)) && eligible(l.fingerprint(r)) {
			edits = append(edits, l.rename(kept[i])...)
		}
	}
	return result, edits
}

// Inherited renames the rules that the Backup's snapshot has too, in a place that passes the test. That is the proof
// that nobody meant them. Both sides are compared renamed, since KubeBlocks may have renamed a part itself.
func (l *Lineage) Inherited(p store.Policy, within func(store.Place) bool) (store.Policy, []model.Edit) {
	if !l.mayRename(&p) {
		return p, nil
	}
	var snapshot []string
	for _, placed := range l.Backup.Policies {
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

// CleanedInPlace renames the inherited rules of one policy of the Cluster. The edits have whole paths.
func (l *Lineage) CleanedInPlace(placed *store.PlacedPolicy) (store.Policy, []model.Edit) {
	clean, edits := l.Inherited(placed.Policy, func(place store.Place) bool { return place == placed.Place })
	return clean, Under(placed.Path, edits)
}

// Cleaned renames the inherited rules of a policy that was copied down from the Cluster.
func (l *Lineage) Cleaned(p store.Policy) store.Policy {
	clean, _ := l.Inherited(p, anyPlace)
	return clean
}

// Stale reports whether a policy has a rule that is proven to be inherited.
func (l *Lineage) Stale(p store.Policy) bool {
	_, edits := l.Inherited(p, anyPlace)
	return len(edits) > 0
}

func anyPlace(store.Place) bool { return true }

// Renamed renames every rule that names the source, whatever its origin.
func (l *Lineage) Renamed(p store.Policy) store.Policy {
	renamed, _ := l.rewritten(p, anyRule)
	return renamed
}

// Mentions returns an edit for each place where a policy names the source.
func (l *Lineage) Mentions(p store.Policy) []model.Edit {
	_, edits := l.rewritten(p, anyRule)
	return edits
}

func anyRule(string) bool { return true }

// Under puts a prefix before the path of each edit.
func Under(path string, edits []model.Edit) []model.Edit {
	for i := range edits {
		edits[i].Path = path + edits[i].Path
	}
	return edits
}

// Origin says where an inherited rule came from.
func (l *Lineage) Origin() model.Phrase {
	return wording.RuleCopied{Backup: l.Backup}
}
