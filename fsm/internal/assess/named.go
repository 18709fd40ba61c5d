package assess

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berth/berth/fsm/internal/lists"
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
			if note := unmetPreference(pod, store.Get[*store.Node](s.Snap, "", pod.Node)); note != "" {
				a.Notes = append(a.Notes, note)
			}
		}
	}
	return nil
}

func (q Query) notFound(e Evidence, elsewhere []string) error {
	text := fmt.Sprintf("there is no %s %q", q.Kind, q.Name)
	if slices.Contains(e.Forbidden, q.Kind) {
		text = fmt.Sprintf("these credentials show no %s %q", q.Kind, q.Name)
	}
	if q.Namespace != "" && q.Kind.Spec().Namespaced {
		text += fmt.Sprintf(" in the namespace %q", q.Namespace)
	}
	if e.FromFiles {
		text += " in the files"
	}
	if len(elsewhere) > 0 {
		text += "; try -n " + strings.Trim(strconv.Quote(elsewhere[0]), `"`)
	}
	return errors.New(text)
}

// describe says how an object stands that no blocked operation involves.
func (s Sight) describe(f store.Fact, followed bool) string {
	key := store.KeyOf(f)
	pod, isPod := f.(*store.Pod)
	switch {
	case isPod && pod.Stuck() && !followed:
		return fmt.Sprintf("%s has found no node, but it is part of no KubeBlocks operation that berth follows. "+
			"`kubectl describe pod` has the scheduler's reason.", key)
	case isPod && pod.Node == "" && !pod.Stuck() && !pod.Finished() && !pod.Deleting:
		return fmt.Sprintf("%s has no node yet, and the scheduler has not turned it down.", key)
	}
	return s.progressOf(f).Summary
}

// unmetPreference answers "why is it there?" for a pod on a node that its preferred node affinity does not select.
func unmetPreference(pod *store.Pod, node *store.Node) string {
	if node == nil || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return ""
	}
	candidate := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}
	var unmet []string
	for _, term := range pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms, err := nodeaffinity.NewPreferredSchedulingTerms([]corev1.PreferredSchedulingTerm{term})
		if text := describeTerm(term.Preference); err == nil && text != "" && term.Weight > 0 && terms.Score(candidate) == 0 {
			unmet = append(unmet, text)
		}
	}
	if len(unmet) == 0 {
		return ""
	}
	return fmt.Sprintf("Node %s does not match its node affinity (%s), but that is only a preference, which the scheduler may pass over. "+
		"To insist, put the term under requiredDuringSchedulingIgnoredDuringExecution.", node.Name, strings.Join(unmet, "; "))
}

func describeTerm(term corev1.NodeSelectorTerm) string {
	return strings.Join(lists.Map(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) string {
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, ",")))
	}), " and ")
}
