//go:build engines

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

// movable leaves the Sentinels of a Redis on volumes that can follow them.
func movable(engine lab.Engine) *kb.Cluster {
	cluster := engine.Cluster("a", sim.Network)
	cluster.Spec.ComponentSpecs[0] = engine.Cluster("a", sim.Local).Spec.ComponentSpecs[0]
	return cluster
}

// No server runs here, so this shows what KubeBlocks makes of berth's writes. The suite in e2e/data counts rows.
func TestEngineIsMovedAndRecovered(t *testing.T) {
	t.Parallel()
	for _, engine := range []lab.Engine{lab.PostgreSQL, lab.Redis} {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			l := engineLab(t, engine.Vouched(), 5)
			l.RunCluster(movable(engine))
			primary, standby, found := l.WaitRole("a", engine.Primary), l.WaitRole("a", engine.Secondary), footprintOf(l, "a")

			t.Log("the primary's node is retired")
			result := runMove(t, l, 0, "node/"+primary.Spec.NodeName)

			require.Equal(t, []string{"AddSpare Done", "Switchover Done", "Replace Done", "RemoveSpare Done"}, result.steps())
			assert.Equal(t, standby.UID, l.WaitRole("a", engine.Primary).UID)
			requireReplicasOn(t, l, "a-"+engine.Name, standby.Spec.NodeName, result.Steps[2].To)
			assert.Equal(t, found, footprintOf(l, "a"))
			for _, request := range l.Ops.List("") {
				l.Ops.Delete(request.Name)
				l.Ops.WaitGone(request.Name)
			}

			t.Log("the new primary's node is lost")
			requireRecovered(t, l, "a", "a-"+engine.Name, engine.Primary)
		})
	}
}

func TestEngineThatGivesNoAnswerIsNotMoved(t *testing.T) {
	t.Parallel()
	for _, engine := range []lab.Engine{lab.PostgreSQL, lab.Redis} {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			l := engineLab(t, engine, 5)
			l.RunCluster(movable(engine))
			standby, found := l.WaitRole("a", engine.Secondary), footprintOf(l, "a")
			volume := volumeOf(l, standby)

			result := runMove(t, l, 1, "pod/"+standby.Name)

			require.Len(t, result.Operations, 1)
			assert.Equal(t, "NotProven", result.Operations[0].Reason, result.Operations[0].Cause)
			assert.Equal(t, found, footprintOf(l, "a"))
			requireUntouched(t, l, standby, volume)
		})
	}
}
