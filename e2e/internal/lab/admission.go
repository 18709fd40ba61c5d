package lab

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
)

// AnnotationAdmitted marks a pod or Job that was changed at admission.
const AnnotationAdmitted = "berth/admitted"

// PolicyFlags make the API server of Kubernetes 1.34 or 1.35 serve MutatingAdmissionPolicies.
var PolicyFlags = []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}

// Webhook is the chart's registration and certificate, with a Service that leads to a port on loopback.
type Webhook struct {
	// Address is where the API server calls, and CertDir holds the chart's tls.crt and tls.key.
	Address, CertDir string
}

// Flags make `berth run` serve the webhook.
func (w Webhook) Flags(more ...string) []string {
	return append([]string{"--webhook-listen", w.Address, "--webhook-cert-dir", w.CertDir}, more...)
}

// StartAdmitting registers the webhook and starts a berth that serves it.
func (l *Lab) StartAdmitting(flags ...string) *Berth {
	l.t.Helper()
	b := l.StartBerth(l.RegisterWebhook().Flags(flags...)...)
	b.WaitReached()
	return b
}

// RegisterWebhook applies the chart's webhook, which nothing serves yet. Call it once.
func (l *Lab) RegisterWebhook() Webhook {
	l.t.Helper()
	w, register := l.PrepareWebhook()
	register()
	return w
}

// PrepareWebhook is RegisterWebhook in two steps.
func (l *Lab) PrepareWebhook() (w Webhook, register func()) {
	l.t.Helper()
	l.installChart(nil)
	var registration admissionregistrationv1.MutatingWebhookConfiguration
	w = Webhook{Address: l.FreeAddress(), CertDir: filepath.Join(l.Dir, "webhook")}
	host, portText, err := net.SplitHostPort(w.Address)
	l.must(err)
	port, err := strconv.ParseInt(portText, 10, 32)
	l.must(err)
	for _, object := range l.renderChart("templates/webhook.yaml") {
		switch object.GetKind() {
		case "Secret":
			l.mountSecret(object, w.CertDir)
		case "Service":
			object.Object["spec"] = map[string]any{"type": string(corev1.ServiceTypeExternalName), "externalName": host}
			l.create(object)
		default:
			l.must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &registration))
			for _, webhook := range registration.Webhooks {
				*webhook.ClientConfig.Service.Port = int32(port)
				if !l.Real { // The default suite must hold on a machine that stalls for seconds.
					*webhook.TimeoutSeconds = 30
				}
			}
		}
	}
	return w, func() {
		_, err := l.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(l.ctx(), &registration, metav1.CreateOptions{})
		l.must(err)
	}
}

func (l *Lab) renderChart(template string, flags ...string) []*unstructured.Unstructured {
	l.t.Helper()
	root, err := moduleRoot()
	l.must(err)
	chart := filepath.Join(root, "deploy", "helm", "berth")
	manifest, err := output("helm", append([]string{"template", "berth", chart, "-n", BerthNamespace, "--show-only", template}, flags...)...)
	l.must(err)
	objects, err := controlplane.Decode([]byte(manifest))
	l.must(err)
	return objects
}

func (l *Lab) mountSecret(secret *unstructured.Unstructured, dir string) {
	l.t.Helper()
	data, _, err := unstructured.NestedStringMap(secret.Object, "data")
	l.must(err)
	l.must(os.MkdirAll(dir, 0o700))
	for name, encoded := range data {
		content, err := base64.StdEncoding.DecodeString(encoded)
		l.must(err)
		l.must(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

// InstallPinPolicy applies the chart's MutatingAdmissionPolicy in a lab with PolicyFlags. The API server takes it up
// a moment later.
func (l *Lab) InstallPinPolicy() {
	l.t.Helper()
	requests := l.Line.Served(kb.OpsRequests.Resource).GroupVersion().String()
	served := "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy," + requests + "/OpsRequest"
	for _, object := range l.renderChart("templates/pin-policy.yaml", "--set", "admission.pinPolicy=true", "--api-versions", served) {
		l.create(object)
	}
}

// WaitReached waits until the API server asks this berth about a pod, which it does a moment after the registration.
func (b *Berth) WaitReached() {
	b.lab.t.Helper()
	b.lab.Eventually("the API server reaches the webhook", b.Reached)
}

// Reached submits a pod as a dry run, and reports whether this berth reviewed it.
func (b *Berth) Reached() bool {
	b.lab.t.Helper()
	answered := func() string {
		_, metrics := b.Get("/metrics")
		lines := strings.Split(metrics, "\n")
		return fmt.Sprint(slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, `kind="Pod",outcome="unchanged"`) }))
	}
	probe := &corev1.Pod{ObjectMeta: Meta("probe"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}}}
	probe.Labels = map[string]string{kb.LabelManagedBy: "kubeblocks"}
	before := answered()
	b.lab.DryRun(probe)
	return answered() != before
}

// DryRun returns a pod as the API server would store it.
func (l *Lab) DryRun(pod *corev1.Pod) *corev1.Pod {
	l.t.Helper()
	admitted, err := l.Client.CoreV1().Pods(pod.Namespace).Create(l.ctx(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	l.must(err)
	return admitted
}

// Manifest is an object as a user would write it for the lab's release of KubeBlocks.
func (o Objects[T]) Manifest(object *T) string {
	o.lab.t.Helper()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	o.lab.must(err)
	delete(fields, "status")
	raw := &unstructured.Unstructured{Object: fields}
	raw.SetGroupVersionKind(o.client.Kind.Resource.GroupVersion().WithKind(o.client.Kind.Name))
	if o.client.Translate != nil {
		o.client.Translate(raw)
	}
	text, err := raw.MarshalJSON()
	o.lab.must(err)
	return string(text)
}
