package backup

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// deletionErrors are the reasons of the Events in which KubeBlocks gives up on deleting a Backup.
var deletionErrors = []string{"Retain", "DeleteBackupFilesFailed"}

// deletedAt is zero for an object that is not being deleted, and for a Restore.
func deletedAt(object store.Fact) store.Seconds {
	switch f := object.(type) {
	case *store.Backup:
		return f.DeletedAt
	case *store.BackupRepo:
		return f.DeletedAt
	}
	return 0
}

func failedRepo(object store.Fact) *store.BackupRepo {
	if repo, is := object.(*store.BackupRepo); is && !repo.Deleting && repo.Phase == kubeblocks.Failed {
		return repo
	}
	return nil
}

// deletionHangs needs a word of KubeBlocks's, since removing a large Backup's files may take any time.
func deletionHangs(v *view.View, object store.Fact) bool {
	if backup, is := object.(*store.Backup); is {
		reported := slices.ContainsFunc(v.Snap.EventsOf(store.KeyOf(backup)), func(e *store.Event) bool {
			return slices.Contains(deletionErrors, e.Reason)
		})
		return (reported || diagnose.RepoTrouble(v, backup) != nil) && v.Elapsed(backup.DeletedAt, model.StallAfter)
	}
	return v.Elapsed(deletedAt(object), diagnose.SilentFor)
}

func explainDeletion(v *view.View, object store.Fact) model.Plan {
	p := model.Blocking(model.DeletionBlocked, wording.DeletedButThere{Object: store.KeyOf(object)}).Explain(model.NeedsPerson, nil)
	switch f := object.(type) {
	case *store.Backup:
		p = p.Also(diagnose.Reported(v, f, deletionErrors...)).Also(diagnose.RepoTrouble(v, f)).Also(wording.BackupGoesWithFiles)
	case *store.BackupRepo:
		p = p.Also(diagnose.LastWord(f, f.LastWord)).Also(wording.RepoKeptWhileUsed)
	}
	return p.Also(wording.KeepFinalizers).Run(kubectl.Describe(object))
}
