package controlplane_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/standin"
)

func TestAReturnedControlPlaneIsAsNew(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), &controlplane.Pool{}
	defer pool.Close()
	first, err := pool.Take(ctx, nil)
	require.NoError(t, err)
	defer first.Stop()
	held := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "held", Finalizers: []string{"example.com/forever"}}}
	_, err = first.Client.CoreV1().Namespaces().Create(ctx, held, metav1.CreateOptions{})
	require.NoError(t, err)
	label := []byte(`{"metadata":{"labels":{"changed":"yes"}}}`)
	_, err = first.Client.CoreV1().Namespaces().Patch(ctx, "kube-system", types.MergePatchType, label, metav1.PatchOptions{})
	require.NoError(t, err)
	require.NoError(t, first.Client.RbacV1().ClusterRoles().Delete(ctx, "view", metav1.DeleteOptions{}))
	require.NoError(t, pool.Return(ctx, first))

	second, err := pool.Take(ctx, nil)

	require.NoError(t, err)
	assert.Equal(t, first.Config.Host, second.Config.Host)
	assert.NotEqual(t, first.Dir, second.Dir)
	cached, err := second.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	require.NotEmpty(t, cached.Items)
	for _, namespace := range cached.Items {
		assert.NotEqual(t, held.Name, namespace.Name)
		assert.NotContains(t, namespace.Labels, "changed")
	}
	_, err = second.Client.RbacV1().ClusterRoles().Get(ctx, "view", metav1.GetOptions{})
	require.NoError(t, err)

	require.NoError(t, second.CreateCRDs(ctx, standin.CRDs()[:1]))
	require.ErrorContains(t, pool.Return(ctx, second), "the CRDs have changed")
	assert.NoDirExists(t, second.Dir)
}
