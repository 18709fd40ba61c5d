package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type RestoreProgressed struct{ Restore *store.Restore }

func (f RestoreProgressed) String() string {
	return fmt.Sprintf("Restore %s has already run some of its Jobs", f.Restore.Name)
}

type RestoreUnwanted struct{ Restore *store.Restore }

func (f RestoreUnwanted) String() string {
	return fmt.Sprintf("the Cluster's annotation no longer asks for Restore %s", f.Restore.Name)
}

type SourceBackupDeleted struct{ Backup store.Key }

func (f SourceBackupDeleted) String() string {
	return fmt.Sprintf("Backup %s has been deleted, so no new Restore could be made", f.Backup.Name)
}

type SourceBackupFailed struct{ Backup store.Key }

func (f SourceBackupFailed) String() string {
	return fmt.Sprintf("Backup %s has failed, so no new Restore could be made", f.Backup.Name)
}

type ClaimGiven struct{ Claim *store.Claim }

func (f ClaimGiven) String() string {
	return fmt.Sprintf("the claim %s has been given a node or a volume", f.Claim.Name)
}

type JobHadPod struct{ Job *store.Job }

func (f JobHadPod) String() string {
	return fmt.Sprintf("Job %s has had a pod before", f.Job.Name)
}

type PodHadNode struct{ Pod *store.Pod }

func (f PodHadNode) String() string { return fmt.Sprintf("pod %s has been on a node", f.Pod.Name) }

type UntilRestoreRuns struct{ Restore *store.Restore }

func (f UntilRestoreRuns) String() string {
	return fmt.Sprintf("the Restore %s is Running", f.Restore.Name)
}

type UntilJobsTried struct{ Restore *store.Restore }

func (f UntilJobsTried) String() string {
	return fmt.Sprintf("each Job of Restore %s has one pod, and the scheduler has tried to place it", f.Restore.Name)
}

type RestoreMayHaveStarted struct{ Sign model.Phrase }

func (f RestoreMayHaveStarted) String() string {
	return fmt.Sprintf("berth does not start this Restore again, because %s, and KubeBlocks would reuse its volumes without wiping them. "+
		"Restore into a new cluster whose selectors name itself.", f.Sign)
}

type LooksAgainOnce struct{ Until model.Phrase }

func (f LooksAgainOnce) String() string {
	return fmt.Sprintf("berth will look again once %s.", f.Until)
}

type GoOnOnce struct{ Until model.Phrase }

func (f GoOnOnce) String() string { return fmt.Sprintf("go on once %s", f.Until) }

type MomentAwaited struct{ Until model.Phrase }

func (f MomentAwaited) String() string { return fmt.Sprintf("the moment when %s", f.Until) }

type UntilStrayGone struct{ Pod *store.Pod }

func (f UntilStrayGone) String() string {
	return fmt.Sprintf("pod %s of an earlier Restore is gone", f.Pod.Name)
}

type UntilComponentsMade struct{ Part string }

func (f UntilComponentsMade) String() string {
	return fmt.Sprintf("each Component of %s exists", f.Part)
}

type UntilRestoresHavePods struct{ Component *store.Component }

func (f UntilRestoresHavePods) String() string {
	return fmt.Sprintf("each Restore of Component %s has its pods", f.Component.Name)
}

type UntilRestoreEnds struct{ Component *store.Component }

func (f UntilRestoreEnds) String() string {
	return fmt.Sprintf("the running Restore of Component %s has finished", f.Component.Name)
}

type UntilPodsTried struct{ Component *store.Component }

func (f UntilPodsTried) String() string {
	return fmt.Sprintf("the scheduler has tried to place each pod of Component %s", f.Component.Name)
}
