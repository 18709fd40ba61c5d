//go:build engines

package e2e_test

import (
	"testing"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

func TestEngineIsRestoredApartAtAdmission(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Machines.SetAttachDelay(0)
	l.InstallEngines(lab.PostgreSQL)
	l.RunRepo(lab.ObjectStorage)
	uncordon := cordon(l, "n3")
	source := l.RunCluster(lab.PostgreSQL.Cluster("old", sim.Local))
	uncordon()
	backup := l.RunEngineBackup("nightly", source, lab.PostgreSQL.BackupMethod)
	manifestOf := func(name string) string { return l.Clusters.Manifest(l.RestoredCluster(name, backup, kb.Parallel)) }

	b, log := requireRestoredApart(t, l, manifestOf)

	requireReplays(t, l, b, log, "SelectorsRenamed", "SelectorsKept")
	requireRolledWithoutBerth(t, l, manifestOf("new"))
}
