package e2e_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
)

// deadWebhook judges Bindings, and has no Service.
const deadWebhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: dead}
webhooks:
- name: bindings.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: default, name: absent}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
`

func TestAWebhookThatIsDownCostsNoAttempt(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	l.EnableAddon("redis")
	install := l.WaitUnschedulable(lab.AddonPods("redis"))
	l.RequireStuck(install)
	l.Apply(deadWebhook)
	l.Eventually("the webhook is in force", func() bool {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: install.Name}, Target: corev1.ObjectReference{Name: "any"}}
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		return apierrors.IsInternalError(l.Client.CoreV1().Pods(install.Namespace).Bind(t.Context(), binding, dryRun))
	})

	b := l.StartBerth("--max-attempts", "1")

	waitWarning(t, l, "Addon/redis", "RepairFailed", "500 Internal Server Error", "could not call the webhook bindings.example.com")
	l.Eventually("three failures are counted, and the last is taken back from the ledger", func() bool {
		return metricSum(b, "berth_repair_failures_total{") >= 3 && l.Addons.Get("redis").Annotations["berth/repairs"] == ""
	})
	b.Stop()
	webhooks := l.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	require.NoError(t, webhooks.Delete(t.Context(), "dead", metav1.DeleteOptions{}))
	b.Start()

	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.False(t, slices.ContainsFunc(l.Events("Addon/redis"), func(e *corev1.Event) bool { return e.Reason == "AttemptsExhausted" }))
}

func TestARightThatIsRevokedForAWhileCostsNoAttempt(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	b := l.StartBerth("--max-attempts", "1")
	b.MayBeForbidden = true
	restore := withholdBinding(t, l)
	forbidden := func() int {
		return len(b.Proxy.Requests(func(r proxy.Request) bool { return r.Subresource == "binding" && r.Status == http.StatusForbidden }))
	}

	l.EnableAddon("redis")

	waitWarning(t, l, "Addon/redis", "RepairFailed", "403 Forbidden")
	l.Eventually("berth has tried three times", func() bool { return forbidden() >= 3 })
	require.Equal(t, kb.Enabling, l.Addons.Phase("redis"))

	restore()

	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.EqualValues(t, forbidden(), metricSum(b, "berth_repair_failures_total{"))
}
