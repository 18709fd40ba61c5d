package watchers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

func (c *Converter) node(node *corev1.Node) *store.Node {
	fact := &store.Node{
		Meta:        metaOf(&node.ObjectMeta),
		Cordoned:    node.Spec.Unschedulable,
		Allocatable: store.ResourcesOf(node.Status.Allocatable),
		MaxPods:     node.Status.Allocatable.Pods().Value(),
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
	if len(node.Labels) > 0 {
		fact.Labels = make(map[string]string, len(node.Labels))
		for key, value := range node.Labels {
			fact.Labels[c.shareName(key)] = c.shareText(value)
		}
	}
	for _, taint := range node.Spec.Taints {
		taint.TimeAdded = nil
		fact.Taints = append(fact.Taints, taint)
	}
	return fact
}
