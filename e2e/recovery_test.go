package e2e_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
	"github.com/berth/berth/e2e/internal/sim"
)

// requireRecovered loses the node of a Cluster's primary. The replica must stay Pending until the Cluster opts in,
// and then be rebuilt by one request, although the API server turns down the first tries and berth restarts.
func requireRecovered(t *testing.T, l *lab.Lab, cluster, workload string, role string) {
	t.Helper()
	lost, found := l.WaitRole(cluster, role), footprintOf(l, cluster)
	var survivors []string
	for _, pod := range l.Pods.List(kb.LabelWorkload + "=" + workload) {
		if pod.Name != lost.Name {
			survivors = append(survivors, pod.Spec.NodeName)
		}
	}
	b := l.PrepareBerth("--recover-after", "2s")
	var tries atomic.Int32
	b.Proxy.Before(func(request proxy.Request) int {
		if request.Action() == "create opsrequests" && tries.Add(1) <= 10 {
			return http.StatusServiceUnavailable
		}
		return proxy.Pass
	})
	b.Start()
	loseNode(t, l, lost.Spec.NodeName)
	stuck := waitPodStuck(l, lost.Name)
	l.WaitEventSaying("Cluster/"+cluster, "NodeMissing", lost.Name)
	l.RequireStuck(stuck)
	require.Empty(t, l.Ops.List(""))

	l.Clusters.Annotate(cluster, "berth/recover", "true")

	l.WaitEvent("Cluster/"+cluster, "RequestCreated")
	b.Kill()
	b.Start()
	request := l.Ops.List("berth/made-for=recovery")[0]
	assert.False(t, request.Spec.Force)
	l.WaitSucceed(request.Name)
	requireReplicasOn(t, l, workload, append(survivors, request.Spec.RebuildFrom[0].Instances[0].TargetNodeName)...)
	l.Eventually("the restarted berth has ended the move", func() bool { return footprintOf(l, cluster).Record == "" })
	l.Settle()
	assert.Len(t, l.Ops.List(""), 1)
	assert.Equal(t, found, footprintOf(l, cluster))
}

func TestRolesRecoveryRebuildsALostReplicaOnceAndNeverTheOnlyOne(t *testing.T) {
	t.Parallel()
	l := rolesLab(t, 3)
	l.RunCluster(lab.Replicated(spreadOut("a", 2, sim.Local)))
	uncordon := cordon(l, l.WaitRole("a", lab.Secondary).Spec.NodeName, freeNode(t, l, "a"))
	l.RunCluster(lab.Replicated(spreadOut("sole", 1, sim.Local)))
	uncordon()
	l.Clusters.Annotate("sole", "berth/recover", "true")
	onlyCopy := volumeOf(l, l.Pods.Get("sole-db-0"))

	requireRecovered(t, l, "a", "a-db", lab.Primary)

	waitWarning(t, l, "Cluster/sole", "NoOtherCopy", "bring the node back")
	assert.Equal(t, onlyCopy, volumeOf(l, waitPodStuck(l, "sole-db-0")))
}
