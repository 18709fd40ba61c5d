package diagnose

import (
	"cmp"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ExplainBackup says why a Backup cannot be restored from. who names what asks for it.
func ExplainBackup(v *view.View, key store.Key, who string) model.Plan {
	backup, exists := v.Snap.Get(key).(*store.Backup)
	if !exists {
		return model.Blocking(model.BackupUnusable, model.Textf("%s is to restore Backup %s, which does not exist in the namespace %s.",
			who, key.Name, key.Namespace)).
			Explain(model.NotScheduling, model.Textf("Check the name and the namespace, and start again with the right ones.")).
			Run(model.Command{"kubectl", "get", "backups.dataprotection.kubeblocks.io", "--all-namespaces"})
	}
	return model.Blocking(model.BackupUnusable, model.Textf("%s is to restore Backup %s, which is %s and not Completed.",
		who, key.Name, cmp.Or(backup.Phase, "New"))).
		Explain(model.NotScheduling, model.Textf("%s", LastWord(backup, backup.LastWord))).
		Also(model.Textf("Start again from a Completed Backup.")).
		Run(kubectl.Describe(backup))
}
