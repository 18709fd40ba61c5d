package view

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// On returns a copy of a pod that is bound to a node, or to none.
func On(pod *store.Pod, node string) *store.Pod {
	placed := *pod
	placed.Node, placed.Nominated = node, ""
	return &placed
}

// WithSpec returns an unbound copy of a pod with a changed spec. The change must replace what it alters.
func WithSpec(pod *store.Pod, change func(*store.PodSpec)) *store.Pod {
	changed, spec := On(pod, ""), *pod.Spec
	change(&spec)
	changed.Spec = &spec
	return changed
}

// WithPolicy returns an unbound copy of a pod with other scheduling rules.
func WithPolicy(pod *store.Pod, policy store.Policy) *store.Pod {
	return WithSpec(pod, func(spec *store.PodSpec) { spec.Policy = policy })
}

// Tolerating returns an unbound copy of a pod with more tolerations.
func Tolerating(pod *store.Pod, more []corev1.Toleration) *store.Pod {
	return WithSpec(pod, func(spec *store.PodSpec) { spec.Tolerations = slices.Concat(spec.Tolerations, more) })
}

// Pinned returns an unbound copy of a pod that selects a hostname, or none.
func Pinned(pod *store.Pod, hostname string) *store.Pod {
	selector := map[string]string{}
	maps.Copy(selector, pod.Spec.NodeSelector)
	delete(selector, corev1.LabelHostname)
	if hostname != "" {
		selector[corev1.LabelHostname] = hostname
	}
	return WithSpec(pod, func(spec *store.PodSpec) { spec.NodeSelector = selector })
}

// Bound reports whether a pod has a node.
func Bound(pod *store.Pod) bool { return pod.Node != "" }

// EmptyClaim returns a new claim that asks for the same as another.
func EmptyClaim(like *store.Claim, name string) *store.Claim {
	return &store.Claim{Meta: store.Meta{Namespace: like.Namespace, Name: name}, ClaimSpec: like.ClaimSpec}
}
