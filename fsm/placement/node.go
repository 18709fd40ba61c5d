package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/berth/berth/store"
)

func (p *probe) filterNodeChoice() {
	spec := p.pod.Spec
	p.wantsNode = nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)
	if spec.NodeName != "" {
		p.block(Blocker{Reason: NodeSelector, Summary: "is not " + spec.NodeName + ", which the pod names"},
			func(node *store.Node) bool { return node.Name != spec.NodeName })
	}
	if len(spec.NodeSelector) > 0 {
		selector := labels.SelectorFromValidatedSet(spec.NodeSelector)
		p.blockByLabels(Blocker{Reason: NodeSelector, Summary: "does not match the node selector " + labels.Set(spec.NodeSelector).String()},
			func(node *store.Node) bool { return !selector.Matches(labels.Set(node.Labels)) })
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return
	}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return
	}
	selector, err := nodeaffinity.NewNodeSelector(required)
	if err != nil {
		p.cannotCheck("the pod's invalid node affinity " + describeNodes(required))
		return
	}
	p.block(Blocker{Reason: NodeSelector, Summary: "does not match the node affinity " + describeNodes(required)},
		func(node *store.Node) bool { return !selector.Match(p.asAPINode(node)) })
}

func describeNodes(selector *corev1.NodeSelector) string {
	var terms []string
	for _, term := range selector.NodeSelectorTerms {
		var parts []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			parts = append(parts, describeRequirement(r.Key, string(r.Operator), r.Values))
		}
		if len(parts) > 0 {
			terms = append(terms, strings.Join(parts, ","))
		}
	}
	if len(terms) == 0 {
		return selectsNothing
	}
	return strings.Join(terms, " or ")
}

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func (p *probe) filterTaints() {
	for _, toleration := range p.pod.Spec.Tolerations {
		switch toleration.Operator {
		case "", corev1.TolerationOpEqual, corev1.TolerationOpExists:
		default:
			p.cannotCheck(fmt.Sprintf("the toleration operator %q", toleration.Operator))
		}
	}
	if p.repelledBy(&cordonTaint) {
		p.block(Blocker{Reason: NodeCordoned, Summary: "is cordoned"}, func(node *store.Node) bool { return node.Cordoned })
	}

	summaries := map[corev1.Taint]string{}
	p.filters = append(p.filters, func(node *store.Node, found []Blocker) []Blocker {
		for i := range node.Taints {
			taint := &node.Taints[i]
			saysCordoned := node.Cordoned && taint.MatchTaint(&cordonTaint) && p.repelledBy(&cordonTaint)
			if saysCordoned || !p.repelledBy(taint) {
				continue
			}
			timeless := corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect}
			if summaries[timeless] == "" {
				summaries[timeless] = "has the taint " + taint.ToString()
			}
			found = append(found, Blocker{Reason: Taint, Summary: summaries[timeless], Taint: taint})
		}
		return found
	})
}

func (p *probe) repelledBy(taint *corev1.Taint) bool {
	if taint.Effect != corev1.TaintEffectNoSchedule && taint.Effect != corev1.TaintEffectNoExecute {
		return false
	}
	const comparisonOperators = false
	return !schedulinghelpers.TolerationsTolerateTaint(klog.Logger{}, p.pod.Spec.Tolerations, taint, comparisonOperators)
}
