package proxy_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/proxy"
)

func TestFaultsAreInjectedAndRequestsRecorded(t *testing.T) {
	cp := controlplane.ForTest(t, controlplane.Options{})
	front, err := proxy.Start(cp.Config)
	require.NoError(t, err)
	defer front.Close()
	maps := kubernetes.NewForConfigOrDie(front.Config(cp.Config.BearerToken)).CoreV1().ConfigMaps("kube-system")
	create := func() error {
		_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
		return err
	}

	remove := front.Before(func(proxy.Request) int { return http.StatusInternalServerError })
	require.True(t, apierrors.IsInternalError(create()))
	remove()
	remove = front.After(func(proxy.Request) int { return proxy.Drop })
	require.Error(t, create())
	remove()
	require.True(t, apierrors.IsAlreadyExists(create()), "only the answer was lost")

	writes := front.Requests(proxy.Request.IsRepair)
	require.Len(t, writes, 3)
	assert.Equal(t, "create configmaps kube-system: 500", writes[0].String())
	assert.Equal(t, []bool{false, true, false}, []bool{writes[0].Accepted(), writes[1].Accepted(), writes[2].Accepted()})
	assert.Contains(t, string(writes[0].Body), `"name":"a"`)

	watch, err := maps.Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.NotNil(t, (<-watch.ResultChan()).Object)
	front.DropWatches()
	for event := range watch.ResultChan() {
		t.Log("before the watch ended:", event.Type)
	}
}
