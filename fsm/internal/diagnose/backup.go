package diagnose

import (
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ExplainBackup says why a Backup cannot be restored from. asker is the Cluster or the request.
func ExplainBackup(v *view.View, key store.Key, asker store.Fact) model.Plan {
	backup, exists := v.Snap.Get(key).(*store.Backup)
	if !exists {
		return model.Blocking(model.BackupUnusable, wording.BackupMissing{Asker: asker, Backup: key}).
			Explain(model.NotScheduling, wording.CheckBackupName).
			Run(model.Command{"kubectl", "get", "backups.dataprotection.kubeblocks.io", "--all-namespaces"})
	}
	return model.Blocking(model.BackupUnusable, wording.BackupIncomplete{Asker: asker, Backup: backup}).
		Explain(model.NotScheduling, LastWord(backup, backup.LastWord)).Also(wording.UseCompletedBackup).Run(kubectl.Describe(backup))
}
