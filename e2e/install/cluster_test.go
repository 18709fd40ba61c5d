// Package install_test installs berth with Helm and kubectl on a real API server. There is no kubelet,
// so the tests submit a Deployment's pod themselves, and run its arguments as a local process.
package install_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/process"
)

const (
	chart    = "../../deploy/helm/berth"
	patience = 2 * time.Minute
	pace     = 100 * time.Millisecond
)

func TestMain(m *testing.M) { lab.Main(m) }

// startControlPlane has the API server call a webhook at its Service's endpoints. No pod runs, so it dials nothing.
func startControlPlane(t *testing.T, flags ...string) *controlplane.ControlPlane {
	t.Helper()
	return controlplane.ForTest(t, controlplane.Options{APIServerFlags: append([]string{"--enable-aggregator-routing=true"}, flags...)})
}

// namespace is a namespace of a control plane, and the test that works in it.
type namespace struct {
	*controlplane.ControlPlane
	t    *testing.T
	name string
}

func newNamespace(t *testing.T, cp *controlplane.ControlPlane, name string, labels map[string]string) namespace {
	t.Helper()
	_, err := cp.Client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
	require.NoError(t, err)
	return namespace{cp, t, name}
}

func (n namespace) run(program string, args ...string) string {
	n.t.Helper()
	cmd := exec.CommandContext(n.t.Context(), program, args...)
	// A home of its own keeps the developer's caches and plugins out of it.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + n.Dir, "KUBECONFIG=" + n.Kubeconfig}
	output, err := cmd.CombinedOutput()
	require.NoError(n.t, err, "%s %s:\n%s", program, strings.Join(args, " "), output)
	return string(output)
}

func (n namespace) helm(args ...string) string {
	n.t.Helper()
	return n.run("helm", append(args, "--namespace", n.name)...)
}

func (n namespace) template(deployment string) corev1.PodTemplateSpec {
	n.t.Helper()
	found, err := n.Client.AppsV1().Deployments(n.name).Get(n.t.Context(), deployment, metav1.GetOptions{})
	require.NoError(n.t, err)
	return found.Spec.Template
}

// admit submits the pod that the Deployment's ReplicaSet would.
func (n namespace) admit(deployment string) error {
	n.t.Helper()
	template := n.template(deployment)
	template.Name = deployment
	_, err := n.Client.CoreV1().Pods(n.name).Create(n.t.Context(),
		&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

// requireRight waits for the authorizer, which learns of roles through a watch, to give the answer.
func (n namespace) requireRight(account string, right authorizationv1.ResourceAttributes, want bool) {
	n.t.Helper()
	require.EventuallyWithT(n.t, func(c *assert.CollectT) {
		review, err := n.Client.AuthorizationV1().SubjectAccessReviews().Create(n.t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:" + n.name + ":" + account, ResourceAttributes: &right},
		}, metav1.CreateOptions{})
		require.NoError(c, err)
		assert.Equal(c, want, review.Status.Allowed, "%+v", right)
	}, patience, pace)
}

var bindPods = authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "binding"}

func berthIn(t *testing.T, pod corev1.PodSpec) corev1.Container {
	t.Helper()
	i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "berth" })
	require.GreaterOrEqual(t, i, 0, "the pod has no container named berth")
	return pod.Containers[i]
}

// requireBerthWorks runs the container's arguments under the pod's account, moved to loopback and to a
// temporary folder, until berth answers its probes and holds its Lease.
func (n namespace) requireBerthWorks(pod corev1.PodSpec, lease string) {
	t := n.t
	t.Helper()
	container, dir := berthIn(t, pod), t.TempDir()
	binary, err := lab.Binary()
	require.NoError(t, err)
	account, err := n.ServiceAccountConfig(t.Context(), n.name, pod.ServiceAccountName)
	require.NoError(t, err)
	kubeconfig := filepath.Join(dir, "kubeconfig")
	require.NoError(t, controlplane.WriteKubeconfig(kubeconfig, account))
	port, err := process.FreePort()
	require.NoError(t, err)

	args := append(slices.Clone(container.Args), "--kubeconfig="+kubeconfig, "--listen="+process.Loopback(port))
	args = append(args, n.webhookFlags(pod, dir)...)
	for _, mount := range container.VolumeMounts {
		for i := range args {
			args[i] = strings.Replace(args[i], "="+mount.MountPath+"/", "="+dir+"/", 1)
		}
	}
	berth, err := process.Start(filepath.Join(dir, "berth.log"), nil, binary, args...)
	require.NoError(t, err)
	defer berth.Kill()

	paths := []string{"/readyz", "/metrics"}
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		if probe != nil {
			paths = append(paths, probe.HTTPGet.Path)
		}
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, path := range paths {
			response, err := http.Get("http://" + process.Loopback(port) + path)
			require.NoError(c, err, berth.Log())
			response.Body.Close()
			require.Equal(c, http.StatusOK, response.StatusCode, "%s\n%s", path, berth.Log())
		}
		held, err := n.Client.CoordinationV1().Leases(n.name).Get(t.Context(), lease, metav1.GetOptions{})
		require.NoError(c, err, berth.Log())
		assert.NotEmpty(c, held.Spec.HolderIdentity)
	}, patience, pace)
	assert.Zero(t, berth.Terminate(patience), berth.Log())
	assert.NotContains(t, strings.ToLower(berth.Log()), "forbidden")
}
