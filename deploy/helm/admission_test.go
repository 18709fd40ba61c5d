package helm_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

func webhooksOf(t *testing.T, objects map[string]*unstructured.Unstructured) []admissionregistrationv1.MutatingWebhook {
	t.Helper()
	webhooks := as[admissionregistrationv1.MutatingWebhookConfiguration](t, objects["MutatingWebhookConfiguration/berth"]).Webhooks
	require.NotEmpty(t, webhooks)
	return webhooks
}

func mountedSecret(t *testing.T, objects map[string]*unstructured.Unstructured) string {
	t.Helper()
	return as[appsv1.Deployment](t, objects["Deployment/berth"]).Spec.Template.Spec.Volumes[0].Secret.SecretName
}

func selects(t *testing.T, selector *metav1.LabelSelector, set string) bool {
	t.Helper()
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	require.NoError(t, err)
	given, err := labels.ConvertSelectorToLabelsMap(set)
	require.NoError(t, err)
	return parsed.Matches(given)
}

func TestTheWebhookFailsOpenAndTrustsTheChartsCertificate(t *testing.T) {
	// The second is what `helm upgrade --reuse-values` gives a release from before admission.
	for _, values := range []string{"", "admission: null"} {
		objects := render(t, values)
		secret := as[corev1.Secret](t, objects["Secret/"+mountedSecret(t, objects)])
		pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		require.NoError(t, err)
		for _, webhook := range webhooksOf(t, objects) {
			assert.Equal(t, admissionregistrationv1.Ignore, *webhook.FailurePolicy)
			assert.EqualValues(t, 2, *webhook.TimeoutSeconds)
			assert.Equal(t, admissionregistrationv1.SideEffectClassNoneOnDryRun, *webhook.SideEffects)
			service, trusted := webhook.ClientConfig.Service, x509.NewCertPool()
			assert.Contains(t, objects, "Service/"+service.Name)
			require.True(t, trusted.AppendCertsFromPEM(webhook.ClientConfig.CABundle))
			_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: trusted, DNSName: service.Name + "." + service.Namespace + ".svc"})
			require.NoError(t, err)
		}
	}
}

func TestAKSLeavesTheWebhooksSelectorsAlone(t *testing.T) {
	for _, values := range []string{"", "admission: {certManager: {enabled: true}}"} {
		assert.Equal(t, "true", render(t, values)["MutatingWebhookConfiguration/berth"].GetAnnotations()["admissions.enforcer/disabled"])
	}
}

func TestOnlyKubeBlocksPodsAreReviewedAndEachOnce(t *testing.T) {
	const (
		managed    = "app.kubernetes.io/managed-by=kubeblocks"
		helper     = "operations.kubeblocks.io/ops-name=r"
		oldHelper  = "ops.kubeblocks.io/ops-name=r"
		repository = "dataprotection.kubeblocks.io/backup-repo-name=repo"
	)
	webhooks := webhooksOf(t, render(t, "namespaces: [a, kb-system]"))
	for set, want := range map[string]int{
		"": 0, "app=shop": 0, "app.kubernetes.io/name=berth": 0, "app.kubernetes.io/name=kubeblocks,app.kubernetes.io/managed-by=Helm": 0,
		managed: 1, managed + "-dataprotection": 1, helper: 1, oldHelper: 1, repository: 1,
		managed + "," + helper + "," + repository: 1, helper + "," + oldHelper + "," + repository: 1,
	} {
		calls := 0
		for _, webhook := range webhooks {
			takesPods := slices.Contains(webhook.Rules[0].Resources, "pods")
			if takesPods && (webhook.ObjectSelector == nil || selects(t, webhook.ObjectSelector, set)) {
				calls++
			}
		}
		assert.Equal(t, want, calls, set)
	}
	for _, webhook := range webhooks {
		assert.True(t, selects(t, webhook.NamespaceSelector, corev1.LabelMetadataName+"=a"))
		assert.False(t, selects(t, webhook.NamespaceSelector, corev1.LabelMetadataName+"=b"))
	}
}

func TestOtherSourcesOfTheCertificate(t *testing.T) {
	const authority = "-----BEGIN CERTIFICATE-----"
	objects := render(t, `admission: {secretName: own, caBundle: "`+authority+`"}`)
	assert.Equal(t, "own", mountedSecret(t, objects))
	assert.Equal(t, authority, string(webhooksOf(t, objects)[0].ClientConfig.CABundle))
	assert.NotContains(t, objects, "Secret/berth-webhook")

	objects = render(t, "admission: {certManager: {enabled: true}}")
	assert.Equal(t, objects, render(t, "admission: {certManager: {enabled: true}}"), "Argo CD must find nothing to sync")
	spec := objects["Certificate/berth-webhook"].Object["spec"].(map[string]any)
	assert.Equal(t, mountedSecret(t, objects), spec["secretName"])
	assert.Equal(t, []any{"berth-webhook.ops.svc"}, spec["dnsNames"])
	assert.Contains(t, objects, fmt.Sprint("Issuer/", spec["issuerRef"].(map[string]any)["name"]))
	assert.Equal(t, "ops/berth-webhook", objects["MutatingWebhookConfiguration/berth"].GetAnnotations()["cert-manager.io/inject-ca-from"])
	assert.Empty(t, webhooksOf(t, objects)[0].ClientConfig.CABundle)
}

func TestWithoutAdmissionNothingOfItIsLeft(t *testing.T) {
	manifest, err := template(t, "{admission: {enabled: false}, writePolicy: {enabled: false}}")
	require.NoError(t, err)
	assert.NotRegexp(t, `(?i)webhook|admission|secret`, string(manifest))
	assert.Equal(t, render(t, "")["ClusterRole/berth"], render(t, "admission: {enabled: false}")["ClusterRole/berth"])
}

func TestAMissingSecretDoesNotKeepTheManagerFromStarting(t *testing.T) {
	var patch appsv1.Deployment
	text := as[corev1.ConfigMap](t, render(t, "sidecar: {enabled: true}")["ConfigMap/berth-sidecar"]).Data["add"]
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &patch))
	assert.True(t, *patch.Spec.Template.Spec.Volumes[0].Secret.Optional)
}

func TestThePinPolicyTakesWhatTheClusterServes(t *testing.T) {
	const on = "admission: {enabled: false, pinPolicy: true}\n"
	policy := func(version string) string {
		return "--api-versions=admissionregistration.k8s.io/" + version + "/MutatingAdmissionPolicy"
	}
	requests := func(group string) string { return "--api-versions=" + group + ".kubeblocks.io/v1alpha1/OpsRequest" }
	for _, c := range []struct {
		served         []string
		version, group string
	}{
		{[]string{policy("v1alpha1"), requests("apps")}, "v1alpha1", "apps"},
		{[]string{policy("v1alpha1"), policy("v1beta1"), requests("apps"), requests("operations")}, "v1beta1", "operations"},
		{[]string{policy("v1"), policy("v1beta1")}, "v1", "operations"},
	} {
		objects := render(t, on, c.served...)
		for _, kind := range []string{"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"} {
			assert.Equal(t, "admissionregistration.k8s.io/"+c.version, objects[kind+"/berth-pin"].GetAPIVersion())
		}
		param, _, _ := unstructured.NestedString(objects["MutatingAdmissionPolicy/berth-pin"].Object, "spec", "paramKind", "apiVersion")
		assert.Equal(t, c.group+".kubeblocks.io/v1alpha1", param)
	}
	for _, values := range []string{"", on + "dryRun: true", on + "disable: [repin]"} {
		assert.NotContains(t, slices.Collect(maps.Keys(render(t, values, policy("v1")))), "MutatingAdmissionPolicy/berth-pin", values)
	}
}

func TestMistakesInTheAdmissionValuesAreNamed(t *testing.T) {
	for values, want := range map[string]string{
		`admission: {pinPolicy: true}`:                               "serves no MutatingAdmissionPolicy",
		`admission: {port: 9707}`:                                    "serves its metrics on 9707",
		`{admission: {port: 9443}, sidecar: {enabled: true}}`:        "manager listens on 9443",
		`admission: {secretName: own}`:                               "no ca.crt in a Secret ops/own",
		`admission: {secretName: own, caBundle: LS0tLS1CRUdJTg==}`:   "caBundle",
		`admission: {secretName: own, certManager: {enabled: true}}`: "choose one",
		`admission: {caBundle: "-----BEGIN CERTIFICATE-----"}`:       "goes with admission.secretName",
		`admission: {enabled: "false"}`:                              "enabled",
	} {
		_, err := template(t, values)
		require.ErrorContains(t, err, want, values)
	}
}
