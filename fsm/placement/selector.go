package placement

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

const (
	selectsNothing    = "<nothing>"
	selectsEverything = "<anything>"
)

// Describe writes a selector as kubectl's -l takes it. It also describes one that is invalid.
func Describe(selector *metav1.LabelSelector) string {
	if selector == nil {
		return selectsNothing
	}
	parts := make([]string, 0, len(selector.MatchLabels)+len(selector.MatchExpressions))
	for key, value := range selector.MatchLabels {
		parts = append(parts, key+"="+value)
	}
	for _, r := range selector.MatchExpressions {
		parts = append(parts, describeRequirement(r.Key, string(r.Operator), r.Values))
	}
	if len(parts) == 0 {
		return selectsEverything
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), ",")
}

func describeRequirement(key, operator string, values []string) string {
	switch {
	case operator == string(metav1.LabelSelectorOpExists):
		return key
	case operator == string(metav1.LabelSelectorOpDoesNotExist):
		return "!" + key
	case operator == string(metav1.LabelSelectorOpIn) && len(values) == 1:
		return key + "=" + values[0]
	}
	return key + " " + strings.ToLower(operator) + " (" + strings.Join(values, ",") + ")"
}

// Selects reports whether a term of owner selects other, by labels and namespace. An invalid term selects nothing.
func (w World) Selects(owner *store.Pod, term *corev1.PodAffinityTerm, other *store.Pod) bool {
	return wellFormed(term.LabelSelector) && wellFormed(term.NamespaceSelector) &&
		matches(w.selectorOf(owner, term), other.Labels) && w.covers(owner, term, other.Namespace)
}

// covers reports whether a term of owner looks into a namespace.
func (w *World) covers(owner *store.Pod, term *corev1.PodAffinityTerm, namespace string) bool {
	switch {
	case slices.Contains(term.Namespaces, namespace):
		return true
	case term.NamespaceSelector == nil:
		return len(term.Namespaces) == 0 && namespace == owner.Namespace
	}
	return isEmpty(term.NamespaceSelector) || matches(term.NamespaceSelector, w.namespaceLabels(namespace))
}

func (w *World) namespaceLabels(name string) store.Labels {
	namespace := store.Get[*store.Namespace](w.snap, "", name)
	switch {
	case namespace == nil:
		return store.Labels(corev1.LabelMetadataName + "=" + name)
	case !namespace.Labels.Has(corev1.LabelMetadataName):
		return namespace.Labels.With(corev1.LabelMetadataName, name)
	}
	return namespace.Labels
}

// selectorOf returns a term's selector as the API server stores it, with matchLabelKeys and mismatchLabelKeys merged
// in. It merges once, on creation: to merge a stored pod again would go wrong if its labels have changed since.
func (w *World) selectorOf(owner *store.Pod, term *corev1.PodAffinityTerm) *metav1.LabelSelector {
	if len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) == 0 {
		return term.LabelSelector
	}
	stored := store.Get[*store.Pod](w.quiet, owner.Namespace, owner.Name)
	if stored != nil && stored.Spec == owner.Spec && stored.UID == owner.UID {
		return term.LabelSelector
	}
	selector := narrowed(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn, owner.Labels)
	return narrowed(selector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, owner.Labels)
}

// narrowed returns a selector that also compares each of keys with its value in own, where own has one.
func narrowed(
	selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator, own store.Labels,
) *metav1.LabelSelector {
	if selector == nil || len(keys) == 0 {
		return selector
	}
	narrow := &metav1.LabelSelector{MatchLabels: selector.MatchLabels, MatchExpressions: slices.Clip(selector.MatchExpressions)}
	for _, key := range keys {
		if value, set := own.Lookup(key); set {
			requirement := metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}}
			narrow.MatchExpressions = append(narrow.MatchExpressions, requirement)
		}
	}
	return narrow
}

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// valid reports whether the API server would take a selector.
func valid(selector *metav1.LabelSelector) bool {
	_, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil
}

// wellFormed is the part of valid that matches depends on, and is cheap enough to ask of every pod's rule.
func wellFormed(selector *metav1.LabelSelector) bool {
	return selector == nil || !slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		switch r.Operator {
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
			return len(r.Values) == 0
		case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
			return len(r.Values) > 0
		}
		return true
	})
}

// matches applies a well-formed selector as it stands. apimachinery would first compile it, with a regular expression
// for each key and value, and most selectors here belong to other pods and are applied once.
func matches(selector *metav1.LabelSelector, labels store.Labels) bool {
	if selector == nil {
		return false
	}
	for key, wanted := range selector.MatchLabels {
		if value, set := labels.Lookup(key); !set || value != wanted {
			return false
		}
	}
	return meets(selector.MatchExpressions, labels)
}

func meets(requirements []metav1.LabelSelectorRequirement, labels store.Labels) bool {
	for i := range requirements {
		r := &requirements[i]
		// Most pods lack the one wanted value altogether, which is quicker to see than where the key is.
		if r.Operator == metav1.LabelSelectorOpIn && len(r.Values) == 1 && !strings.Contains(string(labels), r.Values[0]) {
			return false
		}
		if value, set := labels.Lookup(r.Key); !satisfies(r, value, set) {
			return false
		}
	}
	return true
}

func satisfies(r *metav1.LabelSelectorRequirement, value string, set bool) bool {
	found := set && (len(r.Values) == 0 || slices.Contains(r.Values, value))
	return found == (r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists)
}

// flattened returns the same selector without a map, for one that is applied to many pods.
func flattened(selector *metav1.LabelSelector) *metav1.LabelSelector {
	if selector == nil || len(selector.MatchLabels) == 0 {
		return selector
	}
	flat := new(metav1.LabelSelector)
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		flat.MatchExpressions = append(flat.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	flat.MatchExpressions = append(flat.MatchExpressions, selector.MatchExpressions...)
	return flat
}
