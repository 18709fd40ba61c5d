package simulation

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

const (
	systemNamespace = "kb-system"
	namespace       = "shop"
	part            = "db"
	labelName       = "app.kubernetes.io/name"

	nodeCPU     = 4000
	databaseCPU = 1000
	helperCPU   = 300
)

// addNodes makes the nodes n1, n2 and so on, two to a zone, with the namespaces and one StorageClass.
func (w *world) addNodes(count int, class string) []*store.Node {
	for _, name := range []string{systemNamespace, namespace} {
		create(w, &store.Namespace{Meta: store.Meta{Name: name}})
	}
	create(w, &store.StorageClass{Meta: store.Meta{Name: class}, Provisioner: "disks.example.com", WaitsForPod: true})
	for i := range count {
		name := fmt.Sprintf("n%d", i+1)
		create(w, &store.Node{
			Meta: store.Meta{Name: name}, Ready: true, Allocatable: cpu(nodeCPU), MaxPods: 110,
			Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: fmt.Sprintf("zone-%d", i/2)},
		})
	}
	return all[*store.Node](w)
}

func cpu(thousandths int64) store.Resources { return store.Resources{CPU: thousandths} }

// apartFrom is a policy with one required anti-affinity term for each value of a label.
func apartFrom(key string, values ...string) store.Policy {
	var terms []corev1.PodAffinityTerm
	for _, value := range values {
		terms = append(terms, corev1.PodAffinityTerm{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}},
		})
	}
	rule := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
	return store.Policy{Affinity: &corev1.Affinity{PodAntiAffinity: rule}}
}

func labelsOf(pairs ...string) store.Labels {
	set := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		set[pairs[i]] = pairs[i+1]
	}
	return store.LabelsOf(set)
}

func clusterLabels(cluster string, more ...string) store.Labels {
	return labelsOf(append([]string{store.LabelManagedBy, "kubeblocks", store.LabelCluster, cluster, store.LabelComponent, part}, more...)...)
}

func newPod(namespace, name string, labels store.Labels, policy store.Policy, requests int64) store.Pod {
	pod := secretivePod()
	spec := *pod.Spec
	spec.Policy, spec.Requests = policy, cpu(requests)
	pod.Meta, pod.Labels, pod.Spec = store.Meta{Namespace: namespace, Name: name}, labels, &spec
	return pod
}

// leaveRoom fills a node with a bystander until only so much is free.
func (w *world) leaveRoom(node *store.Node, free int64) {
	used := int64(0)
	for _, pod := range all[*store.Pod](w) {
		if pod.Node == node.Name {
			used += pod.Spec.Requests.CPU
		}
	}
	pod := newPod(namespace, "batch-"+node.Name, "", store.Policy{}, nodeCPU-used-free)
	pod.Node = node.Name
	w.addPod(pod, podTruth{})
}

// arrive hands the scheduler a bystander that asks for one node.
func (w *world) arrive(pod store.Pod, node string) bool {
	pod.Spec = selecting(pod.Spec, node)
	w.addPod(pod, podTruth{})
	return true
}

func newClaim(namespace, name, class string) *store.Claim {
	return &store.Claim{
		Meta:      store.Meta{Namespace: namespace, Name: name},
		ClaimSpec: store.ClaimSpec{Class: class, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Bytes: 1 << 30},
	}
}

func dataClaim(pod string) string { return "data-" + pod }

func member(cluster string, ordinal int) string {
	return fmt.Sprintf("%s-%s-%d", cluster, part, ordinal)
}

// selecting returns a copy of a spec that selects one hostname.
func selecting(spec *store.PodSpec, hostname string) *store.PodSpec {
	changed := *spec
	changed.NodeSelector = map[string]string{corev1.LabelHostname: hostname}
	return &changed
}
