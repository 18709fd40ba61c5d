package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const CorrectRestoreAnnotation Fixed = "Correct it. Do not remove it, because the database would then start on empty volumes."
const KeepRestoreRequest Fixed = "Do not just remove the request for the restore from the Cluster: its database would start empty."
const AwaitRestore Fixed = "Keep clients away until there is one. From 1.2.0-alpha.2, KubeBlocks ignores the restore annotation, and you " +
	"must use spec.restore."
const RestoreWithSpec Fixed = "From 1.2.0-alpha.2, KubeBlocks ignores that annotation, and the database starts empty. Keep clients away, " +
	"and restore into a new cluster with spec.restore."
const TakesItsTurn Fixed = "It will take its turn, so no repair is needed."
const RulesMeantForDatabase Fixed = "Restore pods get the database's labels and rules, although the rules are meant for the database."
const AwaitsAllRestorePods Fixed = "berth will look again once the Restore has all its pods, and those of any earlier one are gone."
const FindCauseAndRestore Fixed = "Keep clients away, find the cause, and restore into a new cluster."
const MayBeHalfWritten Fixed = "berth does not start it again, since its volumes may be half written."
const KeepClientsAway Fixed = "Keep clients away. KubeBlocks never retries a Restore."
const KeepClientsAwayIfRunning Fixed = "Keep clients away, even if the Cluster is Running. KubeBlocks never retries a Restore."
const RefusedBeforeWriting Fixed = "KubeBlocks refused it before it wrote anything."
const OtherJobsAreMoot Fixed = "Do not wait for its other Jobs: KubeBlocks fails the Restore when they end."
const RemoveCauseAndRestore Fixed = "Remove the cause, then restore into a new cluster."
const SidecarAwaitsSignal Fixed = "The sidecar waits for a signal from KubeBlocks's data-protection controller, so check that this is " +
	"running, and read its log. Do not delete the pods or the Jobs: that counts as a failure."

type RestoreUnreadable struct{ Cluster *store.Cluster }

func (f RestoreUnreadable) String() string {
	return fmt.Sprintf("The restore annotation of Cluster %s is not the JSON that KubeBlocks expects.", f.Cluster.Name)
}

type NotRestoredYet struct{ Cluster, Backup string }

func (f NotRestoredYet) String() string {
	return fmt.Sprintf("The data has not been restored so far: Cluster %s is Running, and no Restore has been made of Backup %s.", f.Cluster,
		f.Backup)
}

type NeverRestored struct{ Cluster, Backup string }

func (f NeverRestored) String() string {
	return fmt.Sprintf("The data was not restored: Cluster %s is Running, but no Restore was ever made for its annotation that names Backup "+
		"%s.", f.Cluster, f.Backup)
}

type AwaitsSibling struct {
	Pod      *store.Pod
	Siblings []*store.Pod
}

func (f AwaitsSibling) String() string {
	return fmt.Sprintf("Pod %s waits for another pod of the same restore to finish: %s.", f.Pod.Name,
		model.ListPods(f.Pod.Namespace, f.Siblings))
}

type SiblingDeadlock struct {
	Pod     *store.Pod
	Restore string
}

func (f SiblingDeadlock) String() string {
	return fmt.Sprintf("Pod %s must avoid the other pods of Restore %s, but KubeBlocks keeps those running until this one has finished.",
		f.Pod.Name, f.Restore)
}

type ClusterRestoreFailed struct{ Cluster *store.Cluster }

func (f ClusterRestoreFailed) String() string {
	return fmt.Sprintf("The restore of Cluster %s has failed, and KubeBlocks never retries one.", f.Cluster.Name)
}

type RestoreFailed struct{ Restore string }

func (f RestoreFailed) String() string {
	return fmt.Sprintf("Restore %s has failed, and KubeBlocks never retries one.", f.Restore)
}

type DataNotLoaded struct {
	Cluster *store.Cluster
	Restore string
}

func (f DataNotLoaded) String() string {
	return fmt.Sprintf("Cluster %s does not hold the restored data, even if it is Running: Restore %s, which was to load it into the "+
		"running database, has failed.", f.Cluster.Name, f.Restore)
}

type StartedHalfFilled struct {
	Pod     *store.Pod
	Restore string
}

func (f StartedHalfFilled) String() string {
	return fmt.Sprintf("Pod %s has been started on a volume that may be empty or half written: Restore %s, which was to fill it, has failed.",
		f.Pod.Name, f.Restore)
}

type RestoreJobFailed struct{ Job, Restore string }

func (f RestoreJobFailed) String() string {
	return fmt.Sprintf("Job %s has failed for good, so Restore %s cannot succeed.", f.Job, f.Restore)
}

type RestoreHeldOpen struct {
	Pod              *store.Pod
	Restore, Sidecar string
}

func (f RestoreHeldOpen) String() string {
	return fmt.Sprintf("The data of Restore %s has been copied, but the %s sidecar of pod %s keeps its Job from completing.", f.Restore,
		f.Sidecar, f.Pod.Name)
}

type RestoreStandsStill struct {
	Cluster *store.Cluster
	For     model.Phrase
}

func (f RestoreStandsStill) String() string {
	return fmt.Sprintf("The restore of Cluster %s has waited a long time for %s.", f.Cluster.Name, model.Say(f.For))
}
