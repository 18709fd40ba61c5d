package wording

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const RestoreAnnotationMalformed Fixed = "The restore annotation is not the JSON that KubeBlocks expects."
const ActionSetsUnseen Fixed = "berth sees no ActionSet, so it has not checked any Job that loads data once the database is up."
const HostnameIsNotName Fixed = "has a hostname label that is not its name"
const NameArchiveOrNoTime Fixed = "Name the continuous Backup, or leave the time out."
const ArchiveMayBeEmpty Fixed = "KubeBlocks refuses an archive that has stored nothing yet. A dump from an earlier release of berth " +
	"lacks the times too."

type LoadingJob struct{ Backup *store.Backup }

func (f LoadingJob) String() string { return "the Job that loads " + f.Backup.Name }

type RestoreOfNoPart struct{ Part string }

func (f RestoreOfNoPart) String() string {
	return fmt.Sprintf("The restore is for %s, which is no component of this Cluster, so the database would start empty.", f.Part)
}

type ClusterHasParts struct{ Parts []string }

func (f ClusterHasParts) String() string {
	return fmt.Sprintf("The Cluster has %s.", model.List(f.Parts))
}

type NotRestoredAgain struct{ Part string }

func (f NotRestoredAgain) String() string {
	return fmt.Sprintf("The component %s exists already, so KubeBlocks does not begin its restore again.", f.Part)
}

type BackupBeingDeleted struct{ Object store.Key }

func (f BackupBeingDeleted) String() string { return fmt.Sprintf("%s is being deleted.", f.Object) }

type BackupNotCompleted struct {
	Object store.Key
	Phase  string
}

func (f BackupNotCompleted) String() string {
	return fmt.Sprintf("%s is %s and not Completed.", f.Object, cmp.Or(f.Phase, "New"))
}

type BackupInUnreadyRepo struct {
	Repo   *store.BackupRepo
	Backup *store.Backup
}

func (f BackupInUnreadyRepo) String() string {
	return fmt.Sprintf("BackupRepo %s, which holds Backup %s, is %s and not Ready.", f.Repo.Name, f.Backup.Name, cmp.Or(f.Repo.Phase, "New"))
}

type NoSuchActionSet struct {
	ActionSet string
	Backup    *store.Backup
}

func (f NoSuchActionSet) String() string {
	return fmt.Sprintf("ActionSet %s, which restores Backup %s, does not exist.", f.ActionSet, f.Backup.Name)
}

type RepoHasNoClaimYet struct {
	Backup    *store.Backup
	Namespace string
}

func (f RepoHasNoClaimYet) String() string {
	return fmt.Sprintf("The repository of Backup %s has no claim in the namespace %s yet, so berth cannot tell which nodes could read it, "+
		"or whether that claim would hold the Backup.", f.Backup.Name, f.Namespace)
}

type LoadingHasNoNode struct {
	Job       LoadingJob
	Obstacles Obstacles
}

func (f LoadingHasNoNode) String() string {
	return fmt.Sprintf("The database would start, but %s would have no node: %s.", f.Job, f.Obstacles)
}

type LoadingBarredFromPrimary struct {
	Job       LoadingJob
	Node, Pod string
	Why       model.Phrase
}

func (f LoadingBarredFromPrimary) String() string {
	return fmt.Sprintf("The database would start, but %s must run on the primary's node. That could be %s, with pod %s, and that node %s.",
		f.Job, f.Node, f.Pod, f.Why)
}

type PointInTimeIgnored struct{ Backup *store.Backup }

func (f PointInTimeIgnored) String() string {
	return fmt.Sprintf("Backup %s is no log archive, so KubeBlocks ignores the point in time and restores the Backup as it was taken.",
		f.Backup.Name)
}

type ArchiveTimesUnknown struct{ Archive *store.Backup }

func (f ArchiveTimesUnknown) String() string {
	return fmt.Sprintf("The log archive %s does not say which times it covers.", f.Archive.Name)
}

type ReplayedOnBase struct{ Archive, Base *store.Backup }

func (f ReplayedOnBase) String() string {
	return fmt.Sprintf("The log archive %s is replayed on top of Backup %s.", f.Archive.Name, f.Base.Name)
}
