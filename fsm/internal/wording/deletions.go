package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const KeepFinalizers Fixed = "Do not remove finalizers: that skips the clean-up, and leaves behind what it was to remove."
const FindFinalizerOwner Fixed = "Find the controller that set it, and see whether that is running."
const ProtectedDataStays Fixed = "Its pods and data are untouched, but a deletion cannot be taken back, and KubeBlocks applies no more " +
	"changes to it. If the data is wanted, leave the policy alone and copy the data out first. Setting spec.terminationPolicy to Delete " +
	"lets the deletion go ahead at once, and removes the pods and the volumes with all their data. WipeOut removes the Backups too."
const DeletionGoesAhead Fixed = "The deletion then goes ahead, and removes the volumes."
const KeepPreTerminate Fixed = "The rest of the Cluster stays, and this action may be what moves the component's data there. Do not skip " +
	"it, and do not remove finalizers: the volumes would be deleted with whatever is still on them."
const SkipPreTerminate Fixed = "The annotation " + store.AnnotationSkipPreTerminate +
	"=true on a Component skips the action. The deletion then goes ahead, and removes the volumes with their data."
const StoppedCannotStart Fixed = "A Cluster that was stopped cannot be started once it has been deleted, so that is the only way on."
const ClaimGoesWithPod Fixed = "The claim and its data go as soon as that pod does."
const SnapshotHoldsClaim Fixed = "A snapshot that is still being taken of it is one cause."

type ComponentsLeft struct {
	Cluster    *store.Cluster
	Components []*store.Component
}

func (f ComponentsLeft) String() string {
	return fmt.Sprintf("Cluster %s still has %s.", f.Cluster.Name, model.List(names(f.Components)))
}

type DeletionAwaitsBackup struct {
	Cluster *store.Cluster
	Backup  *store.Backup
}

func (f DeletionAwaitsBackup) String() string {
	return fmt.Sprintf("The deletion of Cluster %s waits for that of Backup %s.", f.Cluster.Name, f.Backup.Name)
}

type DeletionAwaitsFinalizer struct{ Cluster *store.Cluster }

func (f DeletionAwaitsFinalizer) String() string {
	return fmt.Sprintf("KubeBlocks has let go of Cluster %s, and its deletion waits for the finalizer %s.", f.Cluster.Name,
		model.List(f.Cluster.Finalizers))
}

type DeletionProtected struct{ Cluster *store.Cluster }

func (f DeletionProtected) String() string {
	return fmt.Sprintf("Cluster %s has been deleted, and its terminationPolicy DoNotTerminate holds the deletion back.", f.Cluster.Name)
}

type DeletionNeedsDefinition struct {
	About store.Fact
	Why   model.Phrase
}

func (f DeletionNeedsDefinition) String() string {
	return fmt.Sprintf("KubeBlocks needs a definition to delete %s. %s", titled(f.About), f.Why)
}

type DeletionAwaitsPod struct {
	Component *store.Component
	Why       model.Phrase
}

func (f DeletionAwaitsPod) String() string {
	return fmt.Sprintf("The deletion of Component %s waits for a pod. %s", f.Component.Name, f.Why)
}

type PreTerminateFailing struct {
	Component *store.Component
	NoPod     bool
}

func (f PreTerminateFailing) String() string {
	return fmt.Sprintf("Component %s is not deleted, because its preTerminate action %s.", f.Component.Name,
		either(f.NoPod, "needs a pod, and it has none", "has not succeeded"))
}

type DeletionAwaitsClaim struct {
	Component *store.Component
	Claim     *store.Claim
	// MountedBy is nil if a finalizer holds it.
	MountedBy *store.Pod
}

func (f DeletionAwaitsClaim) String() string {
	holder := "a finalizer holds"
	if f.MountedBy != nil {
		holder = "pod " + f.MountedBy.Name + " still mounts"
	}
	return fmt.Sprintf("The deletion of Component %s waits for the claim %s, which %s.", f.Component.Name, f.Claim.Name, holder)
}
