package sim_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/sim"
)

func TestTheKubeletRejectsMisfitsAndObeysTheTest(t *testing.T) {
	cp := controlplane.ForTest(t, controlplane.Options{})
	machines := sim.Start(cp.Config, slog.New(slog.DiscardHandler))
	defer machines.Stop()
	_, err := cp.Client.CoreV1().Nodes().Create(t.Context(), sim.Node("n1", "zone-1"), metav1.CreateOptions{})
	require.NoError(t, err)
	pods := cp.Client.CoreV1().Pods("kube-system")
	bind := func(name, cpus string, selector map[string]string) {
		_, err := pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
			NodeName: "n1", NodeSelector: selector,
			Containers: []corev1.Container{{Name: "c", Image: "c", Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpus)},
			}}},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	await := func(name string, holds func(*corev1.Pod) bool) {
		t.Helper()
		require.Eventually(t, func() bool {
			pod, err := pods.Get(t.Context(), name, metav1.GetOptions{})
			return err == nil && holds(pod)
		}, time.Minute, 50*time.Millisecond)
	}

	release := machines.Hold(sim.Named("first"))
	bind("first", "6", nil)
	await("first", func(p *corev1.Pod) bool { return p.Status.StartTime != nil && p.Status.Phase == corev1.PodPending })
	release()
	await("first", kube.Ready)
	machines.MakeUnready(sim.Named("first"))
	await("first", func(p *corev1.Pod) bool { return !kube.Ready(p) && p.Status.Phase == corev1.PodRunning })

	bind("big", "3", nil)
	await("big", kube.Finished)
	bind("picky", "1", map[string]string{"disk": "ssd"})
	await("picky", kube.Finished)
	bind("small", "2", nil)
	await("small", kube.Ready)
	assert.Equal(t, []string{"big on n1: OutOfcpu", "picky on n1: NodeAffinity"}, machines.Rejected())
}
