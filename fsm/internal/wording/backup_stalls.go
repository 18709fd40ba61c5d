package wording

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const ControllerMayBeDown Fixed = "A data-protection controller that is not running is one cause."
const SeeStatefulSetEvents Fixed = "The Events of its StatefulSet may say why."
const BackupJobFailed Fixed = "That Job has failed, so do not count on this Backup."
const RepoOrControllerDown Fixed = "A BackupRepo that is not Ready is one cause, and a data-protection controller that is not running is " +
	"another."
const BackupGoesWithFiles Fixed = "KubeBlocks lets it go once it has removed its files, which it does only under the deletionPolicy Delete."
const RepoKeptWhileUsed Fixed = "KubeBlocks keeps a repository while any Backup is in it or any pod mounts it. Deleting those Backups " +
	"destroys their data."

type NoJobAtWork struct{ Object store.Key }

func (f NoJobAtWork) String() string {
	return fmt.Sprintf("%s is unfinished, and no Job is at work on it.", f.Object)
}

type ArchiveHasNoPod struct{ Backup *store.Backup }

func (f ArchiveHasNoPod) String() string {
	return fmt.Sprintf("The continuous Backup %s has no pod, so no logs are being archived.", f.Backup.Name)
}

type BackupStandsStill struct {
	Backup *store.Backup
	For    model.Phrase
}

func (f BackupStandsStill) String() string {
	return fmt.Sprintf("Backup %s has waited a long time for %s.", f.Backup.Name, model.Say(f.For))
}

type BackupHeldUp struct {
	Backup *store.Backup
	Why    model.Phrase
}

func (f BackupHeldUp) String() string {
	return fmt.Sprintf("Backup %s does not begin. %s", f.Backup.Name, f.Why)
}

type BackupNotBegun struct{ Backup *store.Backup }

func (f BackupNotBegun) String() string {
	return fmt.Sprintf("Backup %s is still %s, so no backup is being taken.", f.Backup.Name, cmp.Or(f.Backup.Phase, "without a phase"))
}

type DeletedButThere struct{ Object store.Key }

func (f DeletedButThere) String() string {
	return fmt.Sprintf("%s has been deleted, and is still there.", f.Object)
}
