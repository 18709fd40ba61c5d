package e2e_test

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// noteUnschedulable returns a function that lists the new pods which have been Unschedulable at any time.
func noteUnschedulable(t *testing.T, l *lab.Lab) func() []string {
	t.Helper()
	var mu sync.Mutex
	refused := map[string]bool{}
	earlier := l.Pods.List("")
	note := func(object any) {
		pod := object.(*corev1.Pod)
		isNew := !slices.ContainsFunc(earlier, func(p *corev1.Pod) bool { return p.UID == pod.UID })
		// On a busy machine, the scheduler can hear of a pod before its claim.
		if isNew && kube.Unschedulable(pod) && !strings.Contains(lab.SchedulerSays(pod), "not found") {
			mu.Lock()
			defer mu.Unlock()
			refused[pod.Name] = true
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	informer := informers.NewSharedInformerFactory(l.Client, 0).Core().V1().Pods().Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: note, UpdateFunc: func(_, pod any) { note(pod) }})
	require.NoError(t, err)
	go informer.RunWithContext(ctx)
	l.Eventually("the pods are listed", informer.HasSynced)
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(maps.Keys(refused))
	}
}

// submit gives kubectl a manifest, and returns what it prints on standard error: the server's warnings.
func submit(t *testing.T, l *lab.Lab, manifest string, args ...string) string {
	t.Helper()
	var warnings strings.Builder
	kubectl := exec.CommandContext(t.Context(), "kubectl", append(args, "--validate=false", "-f", "-")...)
	kubectl.Env = append(os.Environ(), "KUBECONFIG="+l.Kubeconfig, "KUBECACHEDIR="+filepath.Join(l.Dir, "kubectl"))
	kubectl.Stdin, kubectl.Stderr = strings.NewReader(manifest), &warnings
	require.NoError(t, kubectl.Run(), "%s", &warnings)
	return warnings.String()
}

// requireReplays stops berth, and wants its event log to replay and to show some changes made at admission.
func requireReplays(t *testing.T, l *lab.Lab, b *lab.Berth, log string, reasons ...string) {
	t.Helper()
	b.Stop()
	verified := l.Command("replay", log, "--verify")
	require.Zero(t, verified.ExitCode, verified)
	timelines := l.Command("replay", log)
	for _, reason := range reasons {
		assert.Contains(t, timelines.Stdout, reason+": ")
	}
	recorded, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.NotContains(t, string(recorded), lab.Password)
}

func podReviews(b *lab.Berth) float64 {
	return metricSum(b, `berth_admission_reviews_total{kind="Pod"`)
}

// distrustWebhook gives the registration the authority of another certificate than berth's.
func distrustWebhook(t *testing.T, l *lab.Lab, b *lab.Berth) {
	t.Helper()
	registrations := l.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	registration, err := registrations.Get(t.Context(), "berth", metav1.GetOptions{})
	require.NoError(t, err)
	for i := range registration.Webhooks {
		registration.Webhooks[i].ClientConfig.CABundle = l.Config.CAData
	}
	_, err = registrations.Update(t.Context(), registration, metav1.UpdateOptions{})
	require.NoError(t, err)
	l.Eventually("the API server no longer reaches berth", func() bool { return !b.Reached() })
}

func TestAdmissionKeepsHelperJobsSchedulable(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	log := filepath.Join(l.Dir, "events.jsonl")

	t.Log("the control: the webhook is registered, and nothing serves it")
	webhook := l.RegisterWebhook()
	everUnschedulable := noteUnschedulable(t, l)
	l.EnableAddon("control")
	stuck := []*corev1.Pod{l.WaitUnschedulable(lab.AddonPods("control"))}
	control := lab.BackupRepo(sim.Local)
	control.Name = "control"
	stuck = append(stuck, l.WaitStuckJob(l.Repos.Create(control)))
	l.Addons.Annotate("control", "berth/ignore", "true")
	l.Repos.Annotate("control", "berth/ignore", "true")

	t.Log("a follower answers, so no repair can be what helps")
	leader := startReplica(l, endlessLease)
	waitLeader(l, leader)
	leader.Kill()
	b := l.StartBerth(webhook.Flags("--leader-elect", "--leader-elect-lease-duration", endlessLease, "--event-log", log)...)
	b.WaitReached()

	installAddon(l, "redis")
	l.RunRepo(sim.Local)

	assert.False(t, leads(b))
	assert.Empty(t, written(b), "no Binding, nor any other write")
	assert.ElementsMatch(t, []string{stuck[0].Name, stuck[1].Name}, everUnschedulable())
	l.WaitEvent("Addon/redis", "RuleWaived")
	l.WaitEvent("BackupRepo/"+lab.Repo, "RuleWaived")
	assert.Equal(t, kb.Enabling, l.Addons.Phase("control"))

	t.Log("what BerthWebhookNotReached compares: with the certificate changed, pods come and reviews do not")
	expected := metricSum(b, "berth_admission_expected_pods_total")
	assert.Positive(t, expected)
	distrustWebhook(t, l, b)
	reviews := podReviews(b)
	l.EnableAddon("unasked")
	l.Eventually("berth has seen the pod", func() bool { return metricSum(b, "berth_admission_expected_pods_total") > expected })
	assert.Equal(t, reviews, podReviews(b))

	requireReplays(t, l, b, log, "RuleWaived")
}
