package controlplane_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/e2e/internal/controlplane"
)

func TestATokenSurvivesARestartAndGrantsNothing(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "nobody"}}
	_, err := cp.Client.CoreV1().ServiceAccounts("kube-system").Create(t.Context(), account, metav1.CreateOptions{})
	require.NoError(t, err)
	config, err := cp.ServiceAccountConfig(t.Context(), "kube-system", "nobody")
	require.NoError(t, err)

	require.NoError(t, cp.RestartAPIServer(t.Context()))

	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	require.True(t, apierrors.IsForbidden(err), "want Forbidden, got %v", err)
}

func TestAServiceHasAnAddressOnLoopback(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	service, err := cp.Client.CoreV1().Services("kube-system").Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "webhook"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 443}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	require.True(t, net.ParseIP(service.Spec.ClusterIP).IsLoopback(), service.Spec.ClusterIP)
}

func TestAMissingProgramIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := controlplane.Start(t.Context(), controlplane.Options{})
	require.ErrorContains(t, err, "etcd is not on PATH")
}
