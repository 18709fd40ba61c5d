package install_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/process"
	"github.com/berth/berth/e2e/internal/standin"
)

func (n namespace) secret(name string) map[string][]byte {
	n.t.Helper()
	secret, err := n.Client.CoreV1().Secrets(n.name).Get(n.t.Context(), name, metav1.GetOptions{})
	require.NoError(n.t, err)
	return secret.Data
}

// webhookFlags mounts a pod's certificate in a folder, and moves its webhook to loopback.
func (n namespace) webhookFlags(pod corev1.PodSpec, dir string) []string {
	n.t.Helper()
	at := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "berth-webhook" })
	if at < 0 {
		return nil
	}
	for name, content := range n.secret(pod.Volumes[at].Secret.SecretName) {
		require.NoError(n.t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	port, err := process.FreePort()
	require.NoError(n.t, err)
	return lab.Webhook{Address: process.Loopback(port), CertDir: dir}.Flags()
}

func (n namespace) requireWebhookServiceReaches(name, deployment string) {
	n.t.Helper()
	service, err := n.Client.CoreV1().Services(n.name).Get(n.t.Context(), name, metav1.GetOptions{})
	require.NoError(n.t, err)
	template := n.template(deployment)
	require.NotEmpty(n.t, service.Spec.Selector)
	require.Subset(n.t, template.Labels, service.Spec.Selector)
	berth := berthIn(n.t, template.Spec)
	at := slices.IndexFunc(berth.Ports, func(p corev1.ContainerPort) bool { return p.Name == service.Spec.Ports[0].TargetPort.StrVal })
	require.GreaterOrEqual(n.t, at, 0)
	require.Contains(n.t, berth.Args, fmt.Sprint("--webhook-listen=:", berth.Ports[at].ContainerPort))
}

func (n namespace) requirePinPolicyIsRefused() {
	n.t.Helper()
	helm := exec.CommandContext(n.t.Context(), "helm", "install", "berth", chart, "-n", n.name, "--set", "admission.pinPolicy=true")
	helm.Env = []string{"HOME=" + n.Dir, "KUBECONFIG=" + n.Kubeconfig}
	output, err := helm.CombinedOutput()
	require.Error(n.t, err)
	require.Contains(n.t, string(output), "this cluster serves no MutatingAdmissionPolicy")
}

func TestAdmissionLifetime(t *testing.T) {
	t.Parallel()
	cp := startControlPlane(t, lab.PolicyFlags...)
	require.NoError(t, cp.CreateCRDs(t.Context(), standin.CRDs()))
	n := newNamespace(t, cp, "ops", nil)
	trusted := func() []byte {
		t.Helper()
		registration, err := n.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(t.Context(), "berth", metav1.GetOptions{})
		require.NoError(t, err)
		return registration.Webhooks[0].ClientConfig.CABundle
	}
	registered := func() []string {
		const kinds = "mutatingwebhookconfigurations,mutatingadmissionpolicies,mutatingadmissionpolicybindings,secrets"
		return strings.Fields(n.run("kubectl", "get", kinds, "-n", n.name, "-o", "name", "-l", "app.kubernetes.io/name=berth"))
	}

	n.helm("install", "berth", chart, "--set", "admission.pinPolicy=true")
	assert.Len(t, registered(), 4)
	n.requireWebhookServiceReaches("berth-webhook", "berth")
	n.requireRight("berth", bindPods, true)
	n.requireRight("berth", authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: n.name}, false)
	n.requireRight("berth", authorizationv1.ResourceAttributes{
		Verb: "list", Group: "admissionregistration.k8s.io", Resource: "mutatingwebhookconfigurations",
	}, false)

	t.Log("an upgrade keeps the certificate")
	first := n.secret("berth-webhook")
	n.helm("upgrade", "berth", chart, "--reuse-values", "--set", "image.tag=newer")
	assert.Equal(t, first, n.secret("berth-webhook"))
	assert.Equal(t, first["tls.crt"], trusted())

	t.Log("deleting the Secret first renews it")
	n.run("kubectl", "delete", "secret", "berth-webhook", "-n", n.name)
	n.helm("upgrade", "berth", chart, "--reuse-values")
	assert.NotEqual(t, first["tls.crt"], trusted())
	assert.Equal(t, n.secret("berth-webhook")["tls.crt"], trusted())

	t.Log("a named Secret gives its own authority")
	first["ca.crt"] = first["tls.crt"]
	own := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "own"}, Data: first}
	_, err := n.Client.CoreV1().Secrets(n.name).Create(t.Context(), own, metav1.CreateOptions{})
	require.NoError(t, err)
	n.helm("upgrade", "berth", chart, "--set", "admission.secretName=own")
	assert.Equal(t, first["ca.crt"], trusted())

	t.Log("switching it off, or uninstalling, leaves nothing in the path of a pod")
	n.helm("upgrade", "berth", chart, "--set", "admission.enabled=false")
	assert.Empty(t, registered())
	n.helm("upgrade", "berth", chart, "--set", "admission.pinPolicy=true")
	assert.Len(t, registered(), 4)
	n.helm("uninstall", "berth")
	assert.Empty(t, registered())
}
