package assess

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// describeNamed adds what there is to say of the named object itself.
func (s Sight) describeNamed(a *Assessment) error {
	within, elsewhere := a.find(s.Snap)
	if len(within) == 0 && len(a.Operations) == 0 {
		return a.notFound(s.Evidence, elsewhere)
	}
	if slices.ContainsFunc(a.Operations, Judged.Blocked) {
		return nil
	}
	for _, f := range within {
		a.Notes = append(a.Notes, s.describe(f, len(a.Operations) > 0))
		if pod, isPod := f.(*store.Pod); isPod {
			if note := unmetPreference(pod, store.Get[*store.Node](s.Snap, "", pod.Node)); note != nil {
				a.Notes = append(a.Notes, note.String())
			}
		}
	}
	return nil
}

func (q Query) notFound(e Evidence, elsewhere []string) error {
	return errors.New(wording.NoSuchObject{
		Key: store.Key{Kind: q.Kind, Namespace: q.Namespace, Name: q.Name}, Elsewhere: elsewhere,
		Forbidden: slices.Contains(e.Forbidden, q.Kind), InFiles: e.FromFiles,
	}.String())
}

// describe says how an object stands that no blocked operation involves.
func (s Sight) describe(f store.Fact, followed bool) string {
	key := store.KeyOf(f)
	pod, isPod := f.(*store.Pod)
	switch {
	case isPod && pod.Stuck() && !followed:
		return wording.StuckButNotFollowed{Key: key}.String()
	case isPod && pod.Node == "" && !pod.Stuck() && !pod.Finished() && !pod.Deleting:
		return wording.NotYetTurnedDown{Key: key}.String()
	}
	return s.progressOf(f).Summary
}

// unmetPreference answers "why is it there?" for a pod on a node that its preferred node affinity does not select.
func unmetPreference(pod *store.Pod, node *store.Node) model.Phrase {
	if node == nil || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	candidate := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}
	var unmet []corev1.NodeSelectorTerm
	for _, term := range pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms, err := nodeaffinity.NewPreferredSchedulingTerms([]corev1.PreferredSchedulingTerm{term})
		empty := len(term.Preference.MatchExpressions)+len(term.Preference.MatchFields) == 0
		if err == nil && !empty && term.Weight > 0 && terms.Score(candidate) == 0 {
			unmet = append(unmet, term.Preference)
		}
	}
	if len(unmet) == 0 {
		return nil
	}
	return wording.PreferenceUnmet{Node: node, Terms: unmet}
}
