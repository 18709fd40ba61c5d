package move

import (
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// sourceLag is how far the source of an earlier Backup may have been behind its primary.
	sourceLag = time.Hour
	// backupFor is the patience with a Backup, or with a rebuild from one. Neither shows its progress.
	backupFor = 12 * time.Hour
)

// awaitBackup finds no step once the record names a Backup from which the replica can be filled, or if it needs none.
func (m *mover) awaitBackup() step {
	method, fresh := m.group.Engine.BackupMethod, relocate.RequestName("move", m.named(m.record.Pod), m.record.Began.Time())
	backup := store.Get[*store.Backup](m.view.Snap, m.cluster.Namespace, m.record.Backup)
	switch {
	case method == "":
		return step{}
	case m.record.Backup != fresh && (backup == nil || !m.suits(backup)):
		name := fresh
		if found := m.newestThatSuits(); found != nil {
			name = found.Name
		}
		return m.note(model.NoteMove, func(r *store.Move) { r.Backup = name })
	case backup == nil:
		w := model.NewWrite(model.CreateBackup, m.group.Component)
		manifest := kubeblocks.BackupManifest(fresh, method, m.group.Component, m.record.For)
		w.Request, w.Manifest = manifest.Name, manifest.JSON
		return do(w)
	case backup.Phase == kubeblocks.Failed || backup.Deleting:
		return failing(wording.MoveFails{How: wording.MoveBackupFailed, Name: backup.Name, Pod: m.record.Pod})
	case backup.Phase != kubeblocks.Completed:
		return step{waits: wording.MoveAwaits{Step: wording.ToCompleteBackup, Name: backup.Name}, patience: backupFor}
	case !m.standing.CatchesUpFrom(backup, 0):
		return failing(wording.MoveFails{How: wording.LogsTooShort, Name: backup.Name})
	}
	return step{}
}

// suits leaves out the Backups of an earlier Cluster of the same name.
func (m *mover) suits(backup *store.Backup) bool {
	return kubeblocks.Restorable(backup) && backup.Method == m.group.Engine.BackupMethod && backup.Namespace == m.cluster.Namespace &&
		backup.Component == m.record.Part && backup.Created >= m.cluster.Created && m.standing.CatchesUpFrom(backup, sourceLag)
}

func (m *mover) newestThatSuits() (newest *store.Backup) {
	for _, backup := range store.BackupsOf(m.view.Snap, m.cluster.Namespace, m.cluster.Name) {
		if m.suits(backup) && (newest == nil || backup.Created > newest.Created) {
			newest = backup
		}
	}
	return newest
}
