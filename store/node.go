package store

import corev1 "k8s.io/api/core/v1"

// Namespace is a namespace.
type Namespace struct {
	Meta
	Labels Labels `json:"labels,omitempty"`
}

// Kind implements Fact.
func (*Namespace) Kind() Kind { return KindNamespace }

// Node is a node. Its labels stay a map, the form that component-helpers matches against.
type Node struct {
	Meta
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      []corev1.Taint    `json:"taints,omitempty"`
	Cordoned    bool              `json:"cordoned,omitempty"`
	Ready       bool              `json:"ready,omitempty"`
	Allocatable Resources         `json:"allocatable,omitzero"`
	MaxPods     int64             `json:"maxPods,omitempty"`
	// NotReadySince is when it stopped being Ready; zero while it is, or if that is unknown.
	NotReadySince Seconds `json:"notReadySince,omitempty"`
	// LetGo is set by AnnotationLetGo.
	LetGo bool `json:"letGo,omitempty"`
	// Claim names the NodeClaim that owns it, if Karpenter made it.
	Claim string `json:"claim,omitempty"`
}

// Kind implements Fact.
func (*Node) Kind() Kind { return KindNode }

// Hostname returns the label that KubeBlocks pins by. It need not equal the node's name.
func (n *Node) Hostname() string { return n.Labels[corev1.LabelHostname] }

// Load is the sum of the pods that occupy one node. The store keeps it current.
type Load struct {
	Node      string
	Pods      int64
	Requested Resources
	// Mounts counts their claims, a shared one once for each pod.
	Mounts int64
}

// With returns the load with times copies of a pod added; a negative count takes them away.
func (l Load) With(pod *Pod, times int64) Load {
	l.Pods += times
	l.Requested = l.Requested.Plus(pod.Spec.Requests, times)
	l.Mounts += times * int64(len(pod.Claims))
	return l
}
