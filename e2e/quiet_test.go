package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

func TestHealthyOperationsDrawNoWriteButEvents(t *testing.T) {
	t.Parallel()
	opts := crowded()
	opts.ControllerNodes = []string{"n1", "n2"} // The helpers inherit the rule, and n3 satisfies it.
	l := lab.New(t, opts)
	b := l.StartBerth()

	l.EnableAddon("redis")
	l.RunRepo(lab.ObjectStorage)
	backup := l.RunBackup("nightly", l.RunCluster(lab.Database("old", 2, sim.Local, lab.OneReplicaPerNode("old"))))
	if lab.Release(t) == "0.9" {
		// There a request keeps the source's name, so only a Cluster with a rule of its own is healthy.
		restored := l.RestoredCluster("new", backup, kb.Parallel)
		restored.Spec.ComponentSpecs[0].SchedulingPolicy = lab.OneReplicaPerNode("new")
		l.Clusters.Create(restored)
	} else {
		l.RunOps(lab.RestoreRequest("restore", "new", backup))
	}
	requireRestored(t, l, "new")
	target := freeNode(t, l, "old")
	l.RunOps(lab.InPlace("in-place", "old", "old-db-1", target))
	assert.Equal(t, target, l.NodeOf("old-db-1"))
	target = freeNode(t, l, "new")
	l.RunOps(lab.ScaleOut("scale-out", "new", "new-db-1", target))
	assert.Equal(t, target, l.NodeOf("new-db-2"))
	l.Addons.WaitPhase("redis", kb.Enabled)

	l.Settle()
	assert.Empty(t, b.Repairs())
}

func TestDryRunSaysWhatItWouldDo(t *testing.T) {
	t.Parallel()
	opts := crowded()
	opts.ControllerNodes = []string{"n1", "n2"}
	l := lab.New(t, opts)
	backup := backupBesideItsSource(l)
	l.AddControllerPod("n3")
	l.EnableAddon("redis")
	l.Clusters.Create(l.RestoredCluster("new", backup, kb.Parallel))
	install, restore := l.WaitUnschedulable(lab.AddonPods("redis")), l.WaitUnschedulable(lab.RestorePods("new"))

	b := l.StartBerth("--dry-run")

	l.WaitEvent("Addon/redis", "DryRun")
	l.WaitEvent("Cluster/new", "DryRun")
	l.RequireStuck(install)
	l.RequireStuck(restore)
	assert.Empty(t, b.Repairs())

	t.Log("the same faults are repaired without the flag")
	b.Stop()
	l.StartBerth()
	l.Addons.WaitPhase("redis", kb.Enabled)
	requireRestored(t, l, "new")
}
