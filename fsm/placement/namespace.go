package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

const manyPods = 500

// namespacePods is the pods of one namespace. Nearly every rule of a database names one value of the instance label,
// so they are indexed by that once they have been walked twice, or at once if there are manyPods.
type namespacePods struct {
	kept[*store.Pod]
	walks int
	// labelled and repelling hold, by instance, the positions of the pods that have it and of those whose rules name it.
	labelled, repelling map[string][]int
	// repellingAny holds those of the pods with a rule that names none.
	repellingAny []int
	// repellingLabels holds those of repellingAny whose rules may match a set of labels.
	repellingLabels map[store.Labels][]int
	// selected holds the keys that the pods' rules look at.
	selected map[string]bool
}

// instanceOf returns the one instance whose pods a well-formed selector can match, if it names one.
func instanceOf(selector *metav1.LabelSelector) (string, bool) {
	if selector == nil || !wellFormed(selector) {
		return "", false
	}
	for _, r := range selector.MatchExpressions {
		if r.Key == store.LabelCluster && r.Operator == metav1.LabelSelectorOpIn && len(r.Values) == 1 {
			return r.Values[0], true
		}
	}
	instance, named := selector.MatchLabels[store.LabelCluster]
	return instance, named
}

func (n *namespacePods) index() {
	if n.labelled != nil {
		return
	}
	n.labelled, n.repelling, n.selected = map[string][]int{}, map[string][]int{}, map[string]bool{}
	n.repellingLabels = map[store.Labels][]int{}
	for i, pod := range n.rows {
		if instance, set := pod.Labels.Lookup(store.LabelCluster); set {
			n.labelled[instance] = append(n.labelled[instance], i)
		}
		for _, term := range pod.Spec.Repulsions() {
			noteKeys(n.selected, term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
			if instance, named := instanceOf(term.LabelSelector); named && wellFormed(term.NamespaceSelector) {
				n.repelling[instance] = append(n.repelling[instance], i)
			} else {
				n.repellingAny = append(n.repellingAny, i)
			}
		}
	}
}

// concerning returns, in their order, at least the pods that some selectors match and those whose rules match a pod.
func (n *namespacePods) concerning(pod *store.Pod, selectors []*metav1.LabelSelector) []*store.Pod {
	if n.walks++; n.walks <= 2 && n.labelled == nil && len(n.rows) < manyPods {
		return n.rows
	}
	n.index()
	positions := slices.Concat(n.mayRepel(pod.Labels), n.repelling[pod.Labels.Get(store.LabelCluster)])
	for _, selector := range selectors {
		instance, named := instanceOf(selector)
		if !named {
			return n.rows
		}
		positions = append(positions, n.labelled[instance]...)
	}
	slices.Sort(positions)
	positions = slices.Compact(positions)
	pods := make([]*store.Pod, len(positions))
	for i, at := range positions {
		pods[i] = n.rows[at]
	}
	return pods
}

func (n *namespacePods) mayRepel(labels store.Labels) []int {
	positions, known := n.repellingLabels[labels]
	if known {
		return positions
	}
	for _, at := range n.repellingAny {
		if slices.ContainsFunc(n.rows[at].Spec.Repulsions(), func(term corev1.PodAffinityTerm) bool {
			return !wellFormed(term.LabelSelector) || !wellFormed(term.NamespaceSelector) || matches(term.LabelSelector, labels)
		}) {
			positions = append(positions, at)
		}
	}
	n.repellingLabels[labels] = positions
	return positions
}

func noteKeys(keys map[string]bool, selector *metav1.LabelSelector, more ...[]string) {
	for _, key := range slices.Concat(more...) {
		keys[key] = true
	}
	if selector == nil {
		return
	}
	for key := range selector.MatchLabels {
		keys[key] = true
	}
	for _, r := range selector.MatchExpressions {
		keys[r.Key] = true
	}
}
