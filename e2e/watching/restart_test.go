package watching

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// A server that is starting answers before it knows its custom resources and its roles.
func TestNothingSeemsDeletedWhileTheServerRestarts(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{})
	cluster, pod := inDefault(store.KindCluster, "db"), inDefault(store.KindPod, "p")
	define(t, cp, store.KindCluster, clusters, "")
	create(t, cp, clusters, cluster, "")
	create(t, cp, pods, pod, podSpec)
	config := withRights(t, cp, "berth", watchers.Rights())
	o := observe(t, config)
	o.awaitSync(t)

	var mu sync.Mutex
	missed := map[string]int{}
	keepReading := func(ctx context.Context, who string, next func() *watchers.Watchers) {
		for ctx.Err() == nil {
			facts, unread, err := next().ReadAllowed(ctx, "default")
			if err == nil && !slices.ContainsFunc(facts, func(f store.Fact) bool { return store.KeyOf(f) == cluster }) {
				mu.Lock()
				missed[fmt.Sprintf("%s, with %d kinds refused", who, len(unread))]++
				mu.Unlock()
			}
		}
	}
	steady := reader(t, config)
	_, _, err := steady.ReadAllowed(t.Context(), "default")
	require.NoError(t, err)

	cp.StopAPIServer()
	eventually(t, "a store that is not kept up to date is not synced", func() bool { return !o.Synced() })
	reading, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	readers.Go(func() { keepReading(reading, "one reader", func() *watchers.Watchers { return steady }) })
	readers.Go(func() {
		keepReading(reading, "a new reader", func() *watchers.Watchers { return reader(t, cp.Config) })
	})
	require.NoError(t, cp.StartAPIServer(t.Context()))
	stop()
	readers.Wait()
	require.NoError(t, cp.Client.CoreV1().Pods("default").Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	o.awaitSync(t)

	assert.Empty(t, missed)
	assert.Len(t, o.history(cluster), 1, "the Cluster was never emitted as gone")
	eventually(t, "the control: a real deletion arrives", func() bool { return o.latest(pod) == nil })
}
