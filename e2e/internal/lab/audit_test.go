package lab

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/proxy"
)

func TestTheAuditCatchesUnsafeWrites(t *testing.T) {
	const (
		guarded = `{"preconditions":{"uid":"u","resourceVersion":"7"}}`
		patch   = `{"metadata":{"resourceVersion":"7"}}`
		binding = `{"metadata":{"uid":"u"}}`
	)
	pod := func(owner string, phase corev1.PodPhase) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7", OwnerReferences: []metav1.OwnerReference{{Kind: owner, Controller: new(true)}}},
			Status:     corev1.PodStatus{Phase: phase},
		}
	}
	database, helper := pod("InstanceSet", corev1.PodPending), pod("Job", corev1.PodPending)
	for _, test := range []struct {
		action, body string
		pod          *corev1.Pod
		flag, breach string
	}{
		{"delete pods", guarded, database, "", ""},
		{"delete pods", guarded, database, "--dry-run", "is a write in a dry run"},
		{"delete pods", guarded, helper, "", "deletes a Job's pod"},
		{"delete pods", guarded, pod("InstanceSet", corev1.PodRunning), "", "deletes a pod that has started"},
		{"delete restores", `{"preconditions":{"uid":"u"}}`, nil, "", "lacks a UID or resourceVersion precondition"},
		{"delete persistentvolumeclaims", guarded, nil, "", "is not one of berth's writes"},
		{"patch opsrequests/status", patch, nil, "", "is not one of berth's writes"},
		{"patch clusters", patch, nil, "", ""},
		{"patch clusters", `{"spec":{}}`, nil, "", "lacks a resourceVersion precondition"},
		{"patch clusters", `{"metadata":{"resourceVersion":"7","finalizers":null}}`, nil, "", "touches finalizers"},
		{"create pods/binding", binding, helper, "", ""},
		{"create pods/binding", `{}`, helper, "", "lacks a UID precondition"},
		{"create pods/binding", binding, database, "", "binds a database pod"},
		{"create pods/eviction", `{"deleteOptions":` + guarded + `}`, database, "--move-started", ""},
		{"create pods/eviction", `{"deleteOptions":` + guarded + `}`, database, "", "was not asked for"},
		{"create pods/eviction", `{}`, database, "--move-started", "lacks a UID or resourceVersion precondition"},
	} {
		request := proxy.Request{Body: []byte(test.body)}
		verb, resource, _ := strings.Cut(test.action, " ")
		request.Verb = verb
		request.Resource.Resource, request.Subresource, _ = strings.Cut(resource, "/")
		assert.Equal(t, test.breach, judge(request, test.pod, []string{test.flag}), "%s %s", test.action, test.body)
	}
}
