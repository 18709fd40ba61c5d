package kubeblocks

import (
	"cmp"

	"github.com/berth/berth/store"
)

// Owners is what a helper Job, or a bare pod, works for.
type Owners struct {
	// Chain leads from the user's object down to the Job's owner.
	Chain []store.Key
	// Restore is the Job's owner, if that is a Restore that exists.
	Restore *store.Restore
	// FillsDatabase is whether it fills the volumes of a restore or a rebuild, whose own machine speaks for it.
	FillsDatabase bool
}

// OwnersOf traces a Job or a bare pod up to the object that the user made.
func OwnersOf(snap *store.Snapshot, namespace string, labels store.Labels, owner *store.Owner) Owners {
	var found Owners
	if OwnedByKind(owner, store.KindRestore) {
		found.Restore = store.Get[*store.Restore](snap, namespace, owner.Name)
		cluster := store.Get[*store.Cluster](snap, namespace, labels.Get(store.LabelCluster))
		if found.FillsDatabase = fillsDatabase(snap, found.Restore, owner, cluster); found.FillsDatabase {
			return found
		}
		if found.Restore != nil {
			labels, owner = cmp.Or(found.Restore.Labels, labels), found.Restore.Owner
		}
	}
	link := func(kind store.Kind, namespace, name string) {
		found.Chain = append(found.Chain, store.Key{Kind: kind, Namespace: namespace, Name: name})
	}
	switch {
	case OwnedByKind(owner, store.KindBackupRepo):
		link(store.KindBackupRepo, "", owner.Name)
	case OwnedByKind(owner, store.KindBackup), OwnedByKind(owner, store.KindRequest):
		link(owner.Kind, namespace, owner.Name)
	case found.Restore == nil && labels.Has(store.LabelBackup):
		link(store.KindBackup, namespace, labels.Get(store.LabelBackup))
	case labels.Has(store.LabelCluster):
		link(store.KindCluster, namespace, labels.Get(store.LabelCluster))
	}
	if found.Restore != nil {
		link(store.KindRestore, namespace, found.Restore.Name)
	}
	return found
}

func fillsDatabase(snap *store.Snapshot, restore *store.Restore, owner *store.Owner, cluster *store.Cluster) bool {
	switch {
	case restore == nil:
		return cluster != nil && len(cluster.Restoring) > 0
	case !owner.Is(restore) || restore.Deleting:
		return true // it is left over from a Restore that is being replaced
	case !restore.PreparesData:
		return false
	}
	return OwnedByKind(restore.Owner, store.KindComponent) && cluster != nil || OwnedByRebuild(snap, restore.Namespace, restore.Owner)
}

// JobLabels returns the labels that say whose a Job is. Some Jobs have them only on their pods.
func JobLabels(job *store.Job, pod *store.Pod) store.Labels {
	if pod != nil && !Made(job.Labels, job.Owner) {
		return pod.Labels
	}
	return job.Labels
}

// JobShownBy returns the Job that a fact shows to be worth a look, or the zero Key.
func JobShownBy(f store.Fact) store.Key {
	switch f := f.(type) {
	case *store.Job:
		if !f.Finished && (Made(f.Labels, f.Owner) || f.StartsBackups) {
			return store.KeyOf(f)
		}
	case *store.Pod:
		if OwnedByKind(f.Owner, store.KindJob) && (f.Stuck() || f.StartsBackups && !f.Finished()) {
			return store.Key{Kind: store.KindJob, Namespace: f.Namespace, Name: f.Owner.Name}
		}
	}
	return store.Key{}
}
