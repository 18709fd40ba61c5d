package e2e_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
)

// complaints returns the warnings and errors in berth's log.
func complaints(b *lab.Berth) []string {
	return slices.DeleteFunc(strings.Split(b.Log(), "\n"), func(line string) bool {
		return !strings.Contains(line, `"level":"WARN"`) && !strings.Contains(line, `"level":"ERROR"`)
	})
}

func assertProbes(t *testing.T, b *lab.Berth, health, readiness int) {
	t.Helper()
	healthz, _ := b.Get("/healthz")
	readyz, _ := b.Get("/readyz")
	assert.Equal(t, []int{health, readiness}, []int{healthz, readyz})
}

// requireExitWith starts a standalone berth, which must end with one line.
func requireExitWith(t *testing.T, l *lab.Lab, b *lab.Berth, message string) {
	t.Helper()
	b.Start()
	b.ExpectExit()
	l.Eventually("berth exits", b.Exited)
	assert.Equal(t, 2, b.ExitCode())
	assert.Equal(t, 1, strings.Count(b.Log(), "\n"), b.Log())
	require.Contains(t, b.Log(), "berth: "+message)
}

// requireWaitingWith starts a sidecar, which must complain once and stay alive.
func requireWaitingWith(t *testing.T, l *lab.Lab, b *lab.Berth, message string) {
	t.Helper()
	b.Start()
	l.Eventually("berth complains", func() bool { return len(complaints(b)) > 0 })
	require.Contains(t, complaints(b)[0], message)
	assertProbes(t, b, http.StatusOK, http.StatusServiceUnavailable)
}

func TestStartWithAnUnreachableServer(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	// These two go past the proxy, to the port that the API server has left.
	standalone, sidecar := l.PrepareBerth("--kubeconfig", l.Kubeconfig), l.PrepareBerth("--kubeconfig", l.Kubeconfig, "--sidecar")
	l.StopAPIServer()

	requireExitWith(t, l, standalone, "cannot reach the API server at "+l.Config.Host)
	requireWaitingWith(t, l, sidecar, "cannot reach the API server at "+l.Config.Host)

	require.NoError(t, l.StartAPIServer(t.Context()))
	sidecar.WaitReady()
	installAddon(l, "redis")
	assert.Equal(t, 1, strings.Count(sidecar.Log(), "connection refused"))
}

// withholdBinding takes pods/binding out of berth's role.
func withholdBinding(t *testing.T, l *lab.Lab) (restore func()) {
	t.Helper()
	roles := l.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(t.Context(), "berth", metav1.GetOptions{})
	require.NoError(t, err)
	grant := func(rules []rbacv1.PolicyRule, binds bool) {
		role.Rules = rules
		role, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
		require.NoError(t, err)
		l.Eventually("the role is in force", func() bool {
			review, err := l.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               "system:serviceaccount:" + lab.BerthNamespace + ":berth",
					ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "binding"},
				},
			}, metav1.CreateOptions{})
			return err == nil && review.Status.Allowed == binds
		})
	}
	all := role.Rules
	grant(
		slices.DeleteFunc(slices.Clone(all), func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "pods/binding") }),
		false,
	)
	return func() { grant(all, true) }
}

func TestStartWithoutARight(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	standalone, sidecar := l.PrepareBerth(), l.PrepareBerth("--sidecar")
	restore := withholdBinding(t, l)

	requireExitWith(t, l, standalone, "berth lacks the right to create pods/binding;")
	requireWaitingWith(t, l, sidecar, "lacks the right to create pods/binding;")
	once := len(standalone.Did("create selfsubjectaccessreviews"))
	l.Eventually("the sidecar has asked again", func() bool { return len(sidecar.Did("create selfsubjectaccessreviews")) >= 2*once })

	restore()
	sidecar.WaitReady()
	assert.Len(t, complaints(sidecar), 1)
	installAddon(l, "redis")
}

// uninstallKubeBlocks deletes the definitions that have no object, as have all that berth follows in a new lab.
func uninstallKubeBlocks(t *testing.T, l *lab.Lab) (removed []*unstructured.Unstructured) {
	t.Helper()
	l.StopKubeBlocks()
	definitions := l.Dynamic.Resource(controlplane.CRDResource)
	list, err := definitions.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, crd := range list.Items {
		resource := schema.ParseGroupResource(crd.GetName())
		versions, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
		objects, err := l.Dynamic.Resource(resource.WithVersion(versions[0])).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		if len(objects.Items) == 0 {
			require.NoError(t, definitions.Delete(t.Context(), crd.GetName(), metav1.DeleteOptions{}))
			crd.SetUID("")
			crd.SetResourceVersion("")
			removed = append(removed, &crd)
		}
	}
	l.Eventually("the definitions are gone", func() bool {
		left, err := definitions.List(t.Context(), metav1.ListOptions{})
		return err == nil && len(left.Items) == len(list.Items)-len(removed)
	})
	return removed
}

func TestStartBeforeKubeBlocksIsInstalled(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	definitions := uninstallKubeBlocks(t, l)

	sidecar, standalone := l.StartBerth("--sidecar"), l.StartBerth()

	for _, b := range []*lab.Berth{sidecar, standalone} {
		require.Len(t, complaints(b), 1)
		assert.Contains(t, complaints(b)[0], "no KubeBlocks CRD is served")
	}
	standalone.Stop()
	require.NoError(t, l.CreateCRDs(t.Context(), definitions))
	l.StartKubeBlocks()
	installAddon(l, "redis")
	assert.Len(t, sidecar.Did(writeBinding), 1)
}

func TestStartWaitsForEveryInformerAndPassesOverAMalformedObject(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	if !l.Real { // The real schema turns it down.
		l.Apply(`{apiVersion: apps.kubeblocks.io/v1, kind: Cluster, metadata: {namespace: default, name: odd}, spec: {componentSpecs: none}}`)
	}
	jamAddon(t, l, "redis")
	b := l.PrepareBerth()
	answerAgain := b.Proxy.Before(func(r proxy.Request) int {
		if r.Resource.Resource == "persistentvolumes" {
			return http.StatusInternalServerError
		}
		return proxy.Pass
	})

	b.Start()

	l.Eventually(
		"one informer has failed twice",
		func() bool { return metricSum(b, `berth_watch_errors_total{kind="PersistentVolume"}`) >= 2 },
	)
	assertProbes(t, b, http.StatusOK, http.StatusServiceUnavailable)
	assert.Zero(t, metricSum(b, "berth_synced "))
	assert.Empty(t, writesAndEvents(b), "a proof needs every kind")

	answerAgain()

	b.WaitReady()
	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Equal(t, 1.0, metricSum(b, "berth_synced "))
	if !l.Real {
		assert.Regexp(t, `"level":"WARN","msg":"ignoring an object".*odd`, b.Log())
	}
}

// jamAddonWithSecrets leaves a stuck addon pod that has a secret in an env value, on its command line and in an annotation.
func jamAddonWithSecrets(t *testing.T, l *lab.Lab, name, secret string) *corev1.Pod {
	t.Helper()
	jamAddon(t, l, name)
	l.StopKubeBlocks()
	defer l.StartKubeBlocks()
	plain := l.WaitUnschedulable(lab.AddonPods(name))
	job := l.Jobs.Get(kb.Namespace + "/" + plain.Labels[batchv1.JobNameLabel])
	deleteJob(t, l, lab.Key(job))
	l.Pods.WaitGone(lab.Key(plain))

	job.UID, job.ResourceVersion, job.Spec.Selector, job.Status = "", "", nil, batchv1.JobStatus{}
	template := &job.Spec.Template
	delete(template.Labels, batchv1.ControllerUidLabel)
	delete(template.Labels, "controller-uid")
	template.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: secret}
	template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TOKEN", Value: secret}}
	template.Spec.Containers[0].Command = []string{"helm", "--password", secret}
	template.Spec.Containers[0].Args = []string{"--set", "token=" + secret}
	l.Jobs.Create(job)
	return l.WaitUnschedulable(lab.AddonPods(name))
}

func TestRecordsOfARestoreHoldNoSecret(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	backupBesideItsSource(l)
	jamRestore(t, l, "new")
	require.Contains(t, l.Clusters.Get("new").Annotations[kb.AnnotationRestore], lab.Password)
	requireNoSecretRecorded(t, l, "Cluster/new", "RestoreReplaced", "restore", "new-db-0", func() { requireRestored(t, l, "new") })
}

func TestRecordsOfAPlacedPodHoldNoSecret(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	pod := jamAddonWithSecrets(t, l, "redis", lab.Password)
	require.Equal(t, lab.Password, pod.Spec.Containers[0].Env[0].Value)
	requireNoSecretRecorded(t, l, "Addon/redis", "PodBound", "addon-install", pod.Name, func() { l.Addons.WaitPhase("redis", kb.Enabled) })
}

// requireNoSecretRecorded runs berth at its most talkative through one repair, and reads all that it put out.
func requireNoSecretRecorded(t *testing.T, l *lab.Lab, subject, write, machine, pod string, waitEnd func()) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "events.jsonl")
	b := l.StartBerth("--event-log", path, "--log-level", "debug")
	waitEnd()
	l.WaitEvent(subject, "Repaired")
	l.Eventually("the metrics show the repair", func() bool {
		return metricSum(b, `berth_repairs_total{reason="`+write+`"}`) == 1 &&
			metricSum(b, `berth_time_to_repair_seconds_count{machine="`+machine+`"}`) >= 1 && openOperations(b) == 0
	})
	_, metrics := b.Get("/metrics")
	b.Stop()

	recorded, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(recorded), pod)
	events, err := json.Marshal(l.Events(""))
	require.NoError(t, err)
	for output, text := range map[string]string{"event log": string(recorded), "log": b.Log(), "Events": string(events), "metrics": metrics} {
		assert.Contains(t, text, write, output)
		assert.NotContains(t, text, lab.Password, output)
	}
	verified := l.Command("replay", path, "--verify")
	assert.Zero(t, verified.ExitCode, verified.Stdout+verified.Stderr)
	assert.Empty(t, verified.Stderr)
}
