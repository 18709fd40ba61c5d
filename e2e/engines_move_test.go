//go:build engines

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

func TestEngineIsMovedAndRecovered(t *testing.T) {
	t.Parallel()
	for _, engine := range []lab.Engine{lab.PostgreSQL, lab.Redis} {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			l := engineLab(t, engine, 5)
			cluster := engine.Cluster("a", sim.Network) // Sentinels have no primary, so berth would rebuild none.
			cluster.Spec.ComponentSpecs[0] = engine.Cluster("a", sim.Local).Spec.ComponentSpecs[0]
			l.RunCluster(cluster)
			primary, standby := l.WaitRole("a", engine.Primary), l.WaitRole("a", engine.Secondary)

			t.Log("the primary's node is retired")
			result := runMove(t, l, 0, "node/"+primary.Spec.NodeName)

			assert.Equal(t, []string{"Switchover Done", "RebuildByScaleOut Done"}, result.steps())
			assert.Equal(t, standby.UID, l.WaitRole("a", engine.Primary).UID)
			requireReplicasOn(t, l, "a-"+engine.Name, standby.Spec.NodeName, result.Steps[1].To)
			for _, step := range result.Steps {
				l.Ops.Delete(step.Request)
				l.Ops.WaitGone(step.Request)
			}

			t.Log("the new primary's node is lost")
			requireRecovered(t, l, "a", "a-"+engine.Name, engine.Primary)
		})
	}
}
