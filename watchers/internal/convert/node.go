package convert

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

func (c *Converter) node(node *corev1.Node) *store.Node {
	fact := &store.Node{
		Meta:        metaOf(&node.ObjectMeta),
		Cordoned:    node.Spec.Unschedulable,
		Allocatable: store.ResourcesOf(node.Status.Allocatable),
		MaxPods:     node.Status.Allocatable.Pods().Value(),
		LetGo:       node.Annotations[store.AnnotationLetGo] == "true",
	}
	if owner := ownerOf(&node.ObjectMeta); owner != nil && owner.Kind == store.KindNodeClaim {
		fact.Claim = owner.Name
	}
	for _, condition := range node.Status.Conditions {
		switch {
		case condition.Type != corev1.NodeReady:
		case condition.Status == corev1.ConditionTrue:
			fact.Ready = true
		default:
			fact.NotReadySince = secondsOf(condition.LastTransitionTime)
		}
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

func (*Converter) namespace(namespace *corev1.Namespace) *store.Namespace {
	return &store.Namespace{Meta: metaOf(&namespace.ObjectMeta), Labels: store.LabelsOf(namespace.Labels)}
}
