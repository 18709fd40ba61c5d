package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

func TestRepoPreCheckGetsANodeAndAVolume(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	pod := l.WaitStuckJob(l.Repos.Create(lab.BackupRepo(sim.Local)))
	l.RequireStuck(pod)
	require.Equal(t, kb.PreChecking, l.Repos.Phase(lab.Repo))

	b := l.StartBerth()

	l.Repos.WaitPhase(lab.Repo, kb.Ready)
	selections := b.Did("patch persistentvolumeclaims")
	require.Len(t, selections, 1)
	require.Contains(t, bindings(t, b), pod.Name)
	assert.Contains(t, string(selections[0].Body), `"`+bindings(t, b)[pod.Name]+`"`, "the volume is made where the pod goes")
	l.WaitEvent("BackupRepo/"+lab.Repo, "PodBound")
}

func TestBackupDeletionIsPlaced(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	b := l.StartBerth()
	l.RunRepo(sim.Network)
	// The rule sees only pods of its own namespace, so only Jobs there stick.
	backup := l.RunBackup("nightly", l.RunCluster(lab.Database(kb.Namespace+"/a", 1, sim.Network, nil)))
	b.Stop()
	l.Backups.Delete(lab.Key(backup))
	pod := l.WaitStuckJob(backup)
	l.RequireStuck(pod)
	require.Equal(t, kb.Deleting, l.Backups.Phase(lab.Key(backup)))

	b.Start()

	l.Backups.WaitGone(lab.Key(backup))
	assert.Contains(t, bindings(t, b), pod.Name)
}
