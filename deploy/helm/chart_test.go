// Package helm_test checks what the chart renders. The tests in e2e/install put it on an API server.
package helm_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// template renders the chart as release berth in namespace ops.
func template(t *testing.T, values string, flags ...string) ([]byte, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "helm", "template", "berth", "./berth", "--namespace=ops", "--values=-")
	cmd.Args, cmd.Stdin = append(cmd.Args, flags...), strings.NewReader(values)
	manifest, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, errors.New(string(exit.Stderr))
	}
	return manifest, err
}

// render returns the objects under keys such as "Deployment/berth".
func render(t *testing.T, values string, flags ...string) map[string]*unstructured.Unstructured {
	t.Helper()
	manifest, err := template(t, values, flags...)
	require.NoError(t, err)
	objects := map[string]*unstructured.Unstructured{}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object == nil {
			continue
		}
		key := object.GetKind() + "/" + object.GetName()
		if namespace := object.GetNamespace(); namespace != "" && namespace != "ops" {
			key += " in " + namespace
		}
		objects[key] = object
	}
}

func as[T any](t *testing.T, object *unstructured.Unstructured) (typed T) {
	t.Helper()
	require.NotNil(t, object)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
	return typed
}

func TestValuesBecomeFlags(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	pod := as[appsv1.Deployment](t, render(t, `
image: {repository: own/berth, digest: "`+digest+`"}
dryRun: true
namespaces: [a, "1"]
disable: [place, repin]
moveStarted: true
maxAttempts: 2
maxRepairsPerMinute: 1000000
staleAfter: 90m
controllerSelector: "app in (a, b), !canary"
log: {format: text, level: warn}
eventLog: {enabled: true, maxSize: 8Mi, keep: 3}
leaseDuration: 30s
port: 9000
admission: {port: 9001}
extraArgs: ["--as=a: b", --request-timeout=1m]
extraEnv: [{name: GOMEMLIMIT, value: 232MiB}]
`)["Deployment/berth"]).Spec.Template.Spec

	berth := pod.Containers[0]
	assert.Equal(t, "own/berth@"+digest, berth.Image)
	assert.ElementsMatch(t, []string{
		"run", "--listen=:9000", "--dry-run", "--namespaces=a,1", "--disable=place,repin", "--move-started",
		"--max-attempts=2", "--max-repairs-per-minute=1000000", "--stale-after=90m", "--controller-selector=app in (a, b), !canary",
		"--log-format=text", "--log-level=warn",
		"--event-log=/var/log/berth/events.log", "--event-log-max-size=8Mi", "--event-log-keep=3",
		"--webhook-listen=:9001", "--webhook-cert-dir=/etc/berth/webhook",
		"--leader-elect", "--leader-elect-namespace=ops", "--leader-elect-lease=berth", "--leader-elect-lease-duration=30s",
		"--as=a: b", "--request-timeout=1m",
	}, berth.Args)
	assert.Equal(t, []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: "232MiB"}}, berth.Env)
	assert.EqualValues(t, 9000, berth.Ports[0].ContainerPort)
	assert.Equal(t, []corev1.VolumeMount{
		{Name: pod.Volumes[0].Name, MountPath: "/var/log/berth"},
		{Name: pod.Volumes[1].Name, MountPath: "/etc/berth/webhook", ReadOnly: true},
	}, berth.VolumeMounts)
	assert.NotNil(t, pod.Volumes[0].EmptyDir)
}

func TestTheOwnerOfTheBudgetsExistsOnlyWhileBerthKeepsThem(t *testing.T) {
	objects := render(t, "{onDrain: move, maxMoves: 3}")
	assert.Empty(t, as[rbacv1.ClusterRole](t, objects["ClusterRole/berth-budgets"]).Rules)
	assert.Subset(t, as[appsv1.Deployment](t, objects["Deployment/berth"]).Spec.Template.Spec.Containers[0].Args,
		[]string{"--on-drain=move", "--max-moves=3", "--budget-owner=berth-budgets"})
	for _, values := range []string{"onDrain: off", "{onDrain: null, maxMoves: null}", "{onDrain: move, dryRun: true}"} {
		manifest, err := template(t, values)
		require.NoError(t, err)
		assert.NotContains(t, string(manifest), "berth-budgets", values)
	}
}

func TestMistakesInValuesAreNamed(t *testing.T) {
	for values, want := range map[string]string{
		`dryrun: true`:                           "dryrun",
		`dryRun: "false"`:                        "dryRun",
		`dryRun: null`:                           "dryRun",
		`disable: [plaice]`:                      "disable",
		`disable: place`:                         "disable",
		`namespaces: ["a,b"]`:                    "namespaces",
		`onDrain: on`:                            "onDrain",
		`maxAttempts: 0`:                         "maxAttempts",
		`staleAfter: 1d`:                         "staleAfter",
		`image: {tag: 1.10}`:                     "tag",
		`eventLog: {maxSize: 64MB}`:              "maxSize",
		`{sidecar: {enabled: true}, port: 8080}`: "manager listens on 8080",
		`podLabels: {app.kubernetes.io/name: kubeblocks}`:            "app.kubernetes.io/name is set by the chart",
		`{eventLog: {existingClaim: log}, replicas: 2}`:              "set replicas to 1",
		`{eventLog: {existingClaim: log}, sidecar: {enabled: true}}`: "a sidecar takes none",
		`{networkPolicy: {enabled: true}, sidecar: {enabled: true}}`: "would cut off KubeBlocks's manager",
		`networkPolicy: {metricsFrom: [{cidr: 10.0.0.0/8}]}`:         "metricsFrom",
	} {
		t.Run(values, func(t *testing.T) {
			_, err := template(t, values)
			require.ErrorContains(t, err, want)
		})
	}
}

func TestAnEventLogOnAClaimHasOneWriterThatMayWrite(t *testing.T) {
	deployment := as[appsv1.Deployment](t, render(t, "eventLog: {existingClaim: log}")["Deployment/berth"]).Spec
	pod := deployment.Template.Spec
	assert.Equal(t, "log", pod.Volumes[0].PersistentVolumeClaim.ClaimName)
	assert.Contains(t, pod.Containers[0].Args, "--event-log="+pod.Containers[0].VolumeMounts[0].MountPath+"/events.log")
	assert.EqualValues(t, 65532, *pod.SecurityContext.FSGroup)
	assert.Zero(t, deployment.Strategy.RollingUpdate.MaxSurge.IntValue())
}

func TestTheNetworkPolicyOpensBerthsPortsToTheGivenPeers(t *testing.T) {
	assert.NotContains(t, render(t, ""), "NetworkPolicy/berth")
	objects := render(t, `networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
  apiServerTo: [{ipBlock: {cidr: 10.0.0.0/28}}]
  apiServerPorts: [6443]`)
	policy := as[networkingv1.NetworkPolicy](t, objects["NetworkPolicy/berth"]).Spec
	pod := as[appsv1.Deployment](t, objects["Deployment/berth"])
	assert.Equal(t, *pod.Spec.Selector, policy.PodSelector)
	require.Len(t, policy.Ingress, 2)
	for i, port := range pod.Spec.Template.Spec.Containers[0].Ports {
		assert.Equal(t, port.ContainerPort, policy.Ingress[i].Ports[0].Port.IntVal)
	}
	assert.Equal(t, "monitoring", policy.Ingress[0].From[0].NamespaceSelector.MatchLabels["team"])
	assert.Empty(t, policy.Ingress[1].From)
	assert.Equal(t, "10.0.0.0/28", policy.Egress[0].To[0].IPBlock.CIDR)
	assert.EqualValues(t, 6443, policy.Egress[0].Ports[0].Port.IntVal)
}

// KubeBlocks finds its own Deployment by label, and its replicas repel pods with those labels.
func TestNothingPassesForKubeBlocks(t *testing.T) {
	objects := render(t, "")
	labels := []map[string]string{as[appsv1.Deployment](t, objects["Deployment/berth"]).Spec.Template.Labels}
	for _, object := range objects {
		labels = append(labels, object.GetLabels())
	}
	for _, set := range labels {
		assert.Equal(t, "berth", set["app.kubernetes.io/name"])
		assert.NotContains(t, set, "app.kubernetes.io/component")
	}
}

func TestMonitoringShipsTheFilesUnchanged(t *testing.T) {
	objects := render(t, `
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
dashboard: {enabled: true}
`)
	dashboard, err := os.ReadFile("berth/files/dashboard.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(dashboard), as[corev1.ConfigMap](t, objects["ConfigMap/berth-dashboard"]).Data["berth.json"])

	file, err := os.ReadFile("berth/files/alerts.yaml")
	require.NoError(t, err)
	var alerts map[string]any
	require.NoError(t, yaml.Unmarshal(file, &alerts))
	assert.Equal(t, alerts, objects["PrometheusRule/berth"].Object["spec"])

	monitor, service := objects["ServiceMonitor/berth"], as[corev1.Service](t, objects["Service/berth"])
	selector, _, err := unstructured.NestedStringMap(monitor.Object, "spec", "selector", "matchLabels")
	require.NoError(t, err)
	require.NotEmpty(t, selector)
	assert.Subset(t, service.Labels, selector)
	assert.Equal(t, "prometheus", monitor.GetLabels()["release"])
	assert.Equal(t, "prometheus", objects["PrometheusRule/berth"].GetLabels()["release"])
}
