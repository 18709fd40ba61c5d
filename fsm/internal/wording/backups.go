package wording

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const ChooseTimeInRange Fixed = "Choose a time in that range."
const PointInTimeMalformed Fixed = "The point in time to restore to is not written like 2026-01-31T08:00:00Z."
const ArchiveWithoutBase Fixed = "The archive cannot be restored by itself. A full Backup that is taken now serves only for times after " +
	"its own end."
const GiveMoreShards Fixed = "Give it at least as many shards as the Backup."
const CheckBackupName Fixed = "Check the name and the namespace, and start again with the right ones."
const UseCompletedBackup Fixed = "Start again from a Completed Backup."
const CorrectRepo Fixed = "Correct it in place, and KubeBlocks checks it again."
const SnapshotIsLocal Fixed = "Such a snapshot can be restored only on the node where it was taken, and the scheduler does not know " +
	"that. Restore from a file-based backup, or allow the pod only on that node."

func moment(at store.Seconds) string { return at.Time().Format(time.RFC3339) }

type ArchiveCovers struct{ Archive *store.Backup }

func (f ArchiveCovers) String() string {
	return "It covers " + moment(f.Archive.From) + " to " + moment(f.Archive.Until) + "."
}

type NoPointInTime struct{ Archive *store.Backup }

func (f NoPointInTime) String() string {
	return fmt.Sprintf("Backup %s is a log archive, and the restore names no point in time.", f.Archive.Name)
}

type PointInTimeOutOfRange struct {
	Archive *store.Backup
	At      store.Seconds
}

func (f PointInTimeOutOfRange) String() string {
	return fmt.Sprintf("The point in time %s is out of the range of the log archive %s.", moment(f.At), f.Archive.Name)
}

type NoBaseBackup struct {
	Archive *store.Backup
	At      store.Seconds
}

func (f NoBaseBackup) String() string {
	return fmt.Sprintf("The restore to %s has no base: no full Backup was completed between %s, when the log archive %s begins, and that "+
		"time.", moment(f.At), moment(f.Archive.From), f.Archive.Name)
}

type EarliestBase struct{ Backup *store.Backup }

func (f EarliestBase) String() string {
	return fmt.Sprintf("The earliest time that has one is %s, the end of Backup %s.", moment(f.Backup.Until), f.Backup.Name)
}

type ParentBackupMissing struct{ Backup *store.Backup }

func (f ParentBackupMissing) String() string {
	return fmt.Sprintf("Backup %s holds only the changes since Backup %s, which does not exist or cannot be restored.", f.Backup.Name,
		f.Backup.Parent)
}

type TooFewShards struct {
	Backup *store.Backup
	Part   store.Part
}

func (f TooFewShards) String() string {
	return fmt.Sprintf("Backup %s holds %s, and the sharding %s has only %d.", f.Backup.Name, model.Count(int(f.Backup.Shards), "shard"),
		f.Part.Name, f.Part.Shards)
}

type BackupMissing struct {
	Asker  store.Fact
	Backup store.Key
}

func (f BackupMissing) String() string {
	return fmt.Sprintf("%s is to restore Backup %s, which does not exist in the namespace %s.", titled(f.Asker), f.Backup.Name,
		f.Backup.Namespace)
}

type BackupIncomplete struct {
	Asker  store.Fact
	Backup *store.Backup
}

func (f BackupIncomplete) String() string {
	return fmt.Sprintf("%s is to restore Backup %s, which is %s and not Completed.", titled(f.Asker), f.Backup.Name,
		cmp.Or(f.Backup.Phase, "New"))
}

// repoRemedies is keyed by the reason of a BackupRepo's failed condition.
var repoRemedies = map[string]string{
	"StorageProviderNotFound":   "Correct spec.storageProviderRef, or install that StorageProvider.",
	"StorageProviderNotReady":   "Its StorageProvider is not ready. A CSI driver that is not installed is the usual cause.",
	"InvalidStorageProvider":    "Its StorageProvider does not support this spec.accessMethod.",
	"CredentialSecretNotFound":  "Create the Secret that spec.credential names.",
	"PrepareCSISecretFailed":    "Check spec.config and the Secret against what its StorageProvider asks for.",
	"PrepareStorageClassFailed": "Check spec.config against what its StorageProvider asks for.",
	"BadPVCTemplate":            "The claim template of its StorageProvider cannot be filled in from spec.config.",
	"PreCheckFailed": "A test Job could not write to the storage. Check the endpoint, the bucket and the credentials. " +
		"The condition PreCheckPassed holds the Job's log.",
}

type RepoRemedy struct{ Repo *store.BackupRepo }

func (f RepoRemedy) String() string { return repoRemedies[f.Repo.LastWord.Reason] }

type FailedJob struct {
	Job    *store.Job
	HasPod bool
}

func (f FailedJob) String() string {
	return "Job " + f.Job.Name + " has failed, and " + either(f.HasPod, "its log says why.", "no pod is left of it.")
}

type RepoFailed struct{ Repo *store.BackupRepo }

func (f RepoFailed) String() string {
	return fmt.Sprintf("BackupRepo %s has failed, so no Backup can be written to it or restored from it.", f.Repo.Name)
}

type RepoNotReady struct{ Repo *store.BackupRepo }

func (f RepoNotReady) String() string {
	return fmt.Sprintf("Its BackupRepo %s is %s.", f.Repo.Name, cmp.Or(f.Repo.Phase, "new"))
}
