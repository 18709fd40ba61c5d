package install_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/standin"
)

const standInChart = "testdata/manager"

var managerChart = flag.String("manager-chart", standInChart, "the chart to add the sidecar to, such as KubeBlocks's own")

func TestSidecar(t *testing.T) {
	t.Parallel()
	version, err := exec.CommandContext(t.Context(), "helm", "version", "--short").Output()
	require.NoError(t, err)
	// Helm 4 keeps to the method that made a release, and Helm 3 has only the client-side one.
	methods, replace := map[string][]string{"client-side": nil}, []string{"--force"}
	if !strings.HasPrefix(string(version), "v3.") {
		methods = map[string][]string{"client-side": {"--server-side=false"}, "server-side": {"--server-side=true"}}
		replace = []string{"--force-replace", "--server-side=false"}
	}
	for method, flags := range methods {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			cp := startControlPlane(t)
			if *managerChart == standInChart {
				require.NoError(t, cp.CreateCRDs(t.Context(), standin.CRDs()))
			} else {
				// KubeBlocks's templates look objects up, so its CRDs go in first.
				require.NoError(t, cp.InstallCRDs(t.Context(), filepath.Join(*managerChart, "crds")))
			}
			sidecarLifetime(newNamespace(t, cp, "kb-system", nil), flags, replace)
		})
	}
}

func sidecarLifetime(n namespace, method, replace []string) {
	t := n.t
	// The hooks of KubeBlocks's chart are Jobs, which nothing here would run.
	manager := func(tag string, flags ...string) {
		upgrade := []string{"upgrade", "--install", "kubeblocks", *managerChart, "--no-hooks", "--skip-crds", "--set", "image.tag=" + tag}
		n.helm(append(upgrade, flags...)...)
	}
	requireBoth := func(tag string) {
		t.Helper()
		containers := n.template("kubeblocks").Spec.Containers
		require.Len(t, containers, 2)
		// `kubectl logs` and `kubectl exec` take the first container.
		require.True(t, strings.HasSuffix(containers[0].Image, ":"+tag), "the first container runs %s", containers[0].Image)
		require.Equal(t, "berth", containers[1].Name)
		n.requireServiceReaches("berth", "kubeblocks")
	}

	manager("first", method...)
	alone := n.template("kubeblocks")
	n.requireRight("kubeblocks", bindPods, false)

	notes := n.helm("install", "berth", chart, "--set", "sidecar.enabled=true,eventLog.enabled=true,imagePullSecrets[0].name=for-berth")
	commands := regexp.MustCompile(`(?m)^ +kubectl .*$`).FindAllString(notes, -1)
	require.Len(t, commands, 2, notes)
	assert.Contains(t, notes, "Only RBAC limits those writes, because a sidecar has the manager's account")
	add, remove := func() { n.run("sh", "-c", commands[0]) }, func() { n.run("sh", "-c", commands[1]) }

	t.Log("the command in the release's notes adds berth")
	add()
	requireBoth("first")
	n.requireRight("kubeblocks", bindPods, true)
	pod := n.template("kubeblocks").Spec
	assert.Equal(t, alone.Spec.Containers[0], pod.Containers[0])
	assert.Nil(t, berthIn(t, pod).ReadinessProbe)
	assert.Nil(t, berthIn(t, pod).LivenessProbe)
	assert.Contains(t, berthIn(t, pod).Args, "--sidecar")
	n.requireBerthWorks(pod, "berth")
	n.requireWebhookServiceReaches("berth-webhook", "kubeblocks")

	t.Log("it survives an upgrade and a rollback of the manager")
	manager("second")
	requireBoth("second")
	n.helm("rollback", "kubeblocks", "--no-hooks")
	requireBoth("first")

	t.Log("the same command passes on new values, and drops what they no longer ask for")
	n.helm("upgrade", "berth", chart, "--reuse-values", "--set", "eventLog.enabled=false,admission.enabled=false,image.tag=newer")
	add()
	requireBoth("first")
	pod = n.template("kubeblocks").Spec
	assert.Equal(t, "berth:newer", berthIn(t, pod).Image)
	assert.Equal(t, alone.Spec.Volumes, pod.Volumes)

	t.Log("the other command leaves the manager as it was")
	remove()
	assert.Equal(t, alone, n.template("kubeblocks"))

	t.Log("the control: an upgrade that replaces the Deployment loses berth, until it is added again")
	add()
	manager("third", replace...)
	require.Len(t, n.template("kubeblocks").Spec.Containers, 1)
	add()
	requireBoth("third")

	t.Log("uninstalling berth takes its rights and spares the manager")
	remove()
	n.helm("uninstall", "berth")
	n.requireRight("kubeblocks", bindPods, false)
	require.Len(t, n.template("kubeblocks").Spec.Containers, 1)
	n.helm("uninstall", "kubeblocks", "--no-hooks")
}
