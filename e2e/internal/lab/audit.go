package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/proxy"
)

// allowedRepairs is every write that berth may make, besides Events and its Lease.
var allowedRepairs = []string{
	"create pods/binding", "create pods/eviction", "create pods", "delete pods", "delete restores",
	"patch pods", "patch persistentvolumeclaims", "patch clusters", "patch instancesets",
	"patch addons", "patch backuprepos", "patch backups", "patch opsrequests", "create opsrequests",
}

// auditWrite judges each write as it goes by, against the pod as it then is.
func (b *Berth) auditWrite(request proxy.Request) int {
	if !request.IsRepair() {
		return proxy.Pass
	}
	var pod *corev1.Pod
	if request.Resource.Resource == "pods" && request.Name != "" {
		pod, _ = b.lab.Pods.client.Get(b.lab.ctx(), request.Namespace, request.Name)
	}
	if breach := judge(request, pod, b.args); breach != "" {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.breaches = append(b.breaches, fmt.Sprintf("%s %s %s", request.Action(), request.Name, breach))
	}
	return proxy.Pass
}

// judge says what is wrong with a write, if anything. pod is its target, if that is a pod that exists.
func judge(request proxy.Request, pod *corev1.Pod, flags []string) string {
	var body struct {
		Metadata      metav1.ObjectMeta
		Preconditions *metav1.Preconditions
		DeleteOptions metav1.DeleteOptions
	}
	_ = json.Unmarshal(request.Body, &body) // A JSON patch is a list, and leaves it empty.
	switch {
	case slices.Contains(flags, "--dry-run"):
		return "is a write in a dry run"
	case !slices.Contains(allowedRepairs, request.Action()):
		return "is not one of berth's writes"
	case request.Action() == "create opsrequests" && !slices.Contains(flags, "--recover-after"):
		return "was not asked for"
	case request.Verb == "patch":
		return judgePatch(request.Body)
	case request.Verb == "delete":
		return judgeDelete(body.Preconditions, pod)
	case request.Subresource == "eviction" && !slices.Contains(flags, "--move-started"):
		return "was not asked for"
	case request.Subresource == "eviction" && !complete(body.DeleteOptions.Preconditions):
		return "lacks a UID or resourceVersion precondition"
	case request.Subresource == "binding" && body.Metadata.UID == "":
		return "lacks a UID precondition"
	case request.Subresource == "binding" && pod != nil && kube.OwnerKind(pod) == kb.InstanceSets.Name:
		return "binds a database pod"
	}
	return ""
}

func judgePatch(patch []byte) string {
	switch {
	case !bytes.Contains(patch, []byte("resourceVersion")):
		return "lacks a resourceVersion precondition"
	case bytes.Contains(patch, []byte("finalizers")):
		return "touches finalizers"
	}
	return ""
}

func complete(p *metav1.Preconditions) bool {
	return p != nil && p.UID != nil && *p.UID != "" && p.ResourceVersion != nil && *p.ResourceVersion != ""
}

func judgeDelete(preconditions *metav1.Preconditions, pod *corev1.Pod) string {
	switch {
	case !complete(preconditions):
		return "lacks a UID or resourceVersion precondition"
	case pod == nil:
	case kube.OwnerKind(pod) == "Job":
		return "deletes a Job's pod"
	// If the pod has changed since berth read it, the precondition protects it.
	case pod.ResourceVersion == *preconditions.ResourceVersion && pod.Status.Phase != corev1.PodPending:
		return "deletes a pod that has started"
	}
	return ""
}

// audit runs once the process and its proxy have stopped.
func (b *Berth) audit() {
	t := b.lab.t
	for _, breach := range b.breaches {
		t.Errorf("unsafe write: %s", breach)
	}
	for _, request := range b.Proxy.Requests(func(proxy.Request) bool { return true }) {
		if request.Status == http.StatusForbidden && !request.Injected && !b.MayBeForbidden {
			t.Errorf("the chart does not grant what berth asked for: %s", request)
		}
		if request.Resource.Resource == "events" && bytes.Contains(request.Body, []byte(Password)) {
			t.Errorf("an Event quotes the restore annotation: %s", request.Body)
		}
	}
	log := b.Log()
	if strings.Contains(log, Password) {
		t.Errorf("berth's log quotes the restore annotation")
	}
	if _, race, found := strings.Cut(log, "WARNING: DATA RACE"); found {
		t.Errorf("berth has a data race:%.4000s", race)
	}
}
