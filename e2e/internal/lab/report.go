package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/e2e/internal/kb"
)

// everything skips what cannot be listed, so that a broken lab still gives a report.
func (l *Lab) everything() []unstructured.Unstructured {
	var objects []unstructured.Unstructured
	for _, resource := range l.kinds {
		if list, err := l.Dynamic.Resource(resource).List(l.ctx(), metav1.ListOptions{}); err == nil {
			objects = append(objects, list.Items...)
		}
	}
	return objects
}

// Dump writes the cluster to a file as `kubectl get -A -o yaml` would, and returns the path.
func (l *Lab) Dump() string {
	l.t.Helper()
	list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}, Items: l.everything()}
	for i := range list.Items {
		list.Items[i].SetManagedFields(nil)
	}
	data, err := yaml.Marshal(&list)
	l.must(err)
	path := filepath.Join(l.Dir, "cluster.yaml")
	l.must(os.WriteFile(path, data, 0o600))
	return path
}

// SchedulerSays is the scheduler's message about a pod that it cannot place.
func SchedulerSays(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled {
			message, _, _ := strings.Cut(c.Message, ". ") // The rest is about preemption.
			return message
		}
	}
	return ""
}

func (l *Lab) report() {
	var text strings.Builder
	for _, object := range l.everything() {
		field := func(path ...string) string {
			value, _, _ := unstructured.NestedString(object.Object, path...)
			return value
		}
		switch object.GetKind() {
		case "Namespace", "Node", "StorageClass", "PersistentVolume":
			continue
		}
		fmt.Fprintln(&text, object.GetKind(), Key(&object), field("status", "phase"), field("spec", "nodeName"),
			object.GetAnnotations()[kb.AnnotationPins])
	}
	if pods, err := l.Client.CoreV1().Pods("").List(l.ctx(), metav1.ListOptions{FieldSelector: "spec.nodeName="}); err == nil {
		for _, pod := range pods.Items {
			fmt.Fprintf(&text, "%s: %s\n", pod.Name, SchedulerSays(&pod))
		}
	}
	l.t.Logf("the cluster:\n%s", &text)
	for _, b := range l.berths {
		b.report()
	}
	l.Dump()
}
