package main

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
)

// controllerSpec keeps to the system nodes, one to each. An install inherits it, and so fits nowhere.
func controllerSpec() corev1.PodSpec {
	return corev1.PodSpec{
		Containers:    []corev1.Container{{Name: "main", Image: "example.com/kubeblocks"}},
		RestartPolicy: corev1.RestartPolicyNever,
		NodeSelector:  map[string]string{"pool": "system"},
		Affinity:      lab.Repel(map[string]string{kb.LabelName: "kubeblocks"}).Affinity,
	}
}

func metaOf(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uidOf(name), Labels: labels, CreationTimestamp: metav1.Now()}
}

// systemNodes returns three nodes, and the pod of KubeBlocks's controller on each.
func systemNodes() (nodes []*corev1.Node, controllers []*corev1.Pod) {
	for i := range 3 {
		node := newNode(fmt.Sprint("system-", i), "system", i)
		pod := &corev1.Pod{
			ObjectMeta: metaOf(kb.Namespace, "kubeblocks-"+node.Name, map[string]string{kb.LabelName: "kubeblocks"}),
			Spec:       controllerSpec(),
		}
		pod.Spec.NodeName, pod.Status.Phase = node.Name, corev1.PodRunning
		nodes, controllers = append(nodes, node), append(controllers, pod)
	}
	return nodes, controllers
}

// install is the operation that the measures use: an Addon, its Job and the Job's unschedulable pod.
type install struct {
	addon *unstructured.Unstructured
	job   *batchv1.Job
	pod   *corev1.Pod
}

// newInstall returns one that berth repairs by placing its pod.
func newInstall(name string) install {
	addon := new(unstructured.Unstructured)
	addon.SetGroupVersionKind(kb.Addons.Resource.GroupVersion().WithKind(kb.Addons.Name))
	addon.SetName(name)
	addon.SetUID(uidOf(name))
	addon.Object["status"] = map[string]any{"phase": "Enabling"}
	labels := map[string]string{kb.LabelAddon: name, kb.LabelManagedBy: "kubeblocks"}
	job := newJob(metaOf(kb.Namespace, "install-"+name, labels))
	pod := stuckPod(metaOf(kb.Namespace, job.Name+"-x7k2p", labels), controllerSpec())
	pod.OwnerReferences = kube.Jobs.Owner(job)
	return install{addon, job, pod}
}

// newOversizedInstall returns one that may go anywhere, and stays blocked because no node has the room.
func newOversizedInstall(name string) install {
	in := newInstall(name)
	in.pod.Spec.NodeSelector = nil
	in.pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("64")}
	return in
}

func newJob(meta metav1.ObjectMeta) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: controllerSpec()}}}
}

func stuckPod(meta metav1.ObjectMeta, spec corev1.PodSpec) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: meta, Spec: spec, Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}}
}
